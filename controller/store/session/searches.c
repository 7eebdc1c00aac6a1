#include "store/session/searches.h"

#include "store/sql/db.h"
#include "wire/message.h"

int searches_add(Txn *txn, const char *session, const Pb__Search *search)
{
    g_autoptr(GString) title = g_string_new("Search the values of ");
    for (size_t i = 0; i < search->n_knobs; i++) {
        g_string_append_printf(title, "%s%s", i > 0 ? ", " : "", search->knobs[i]->name);
    }
    g_autoptr(GBytes) packed = message_pack(&search->base);
    Rows row = db_query(
        txn,
        "INSERT INTO hypothesis (session, number, fingerprint, source, title, search, has_targets,"
        "                        applies) "
        "VALUES ($1, next_hypothesis($1), 'knobs ' || md5($3::bytea), 'knob', $2, $3, false, true) "
        "ON CONFLICT DO NOTHING RETURNING number",
        db_text(session), db_text(title->str), db_blob(packed));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}
