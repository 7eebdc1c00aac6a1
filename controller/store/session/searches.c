#include "store/session/searches.h"

#include "store/session/state.h"
#include "store/sql/db.h"
#include "wire/message.h"

#include <stdlib.h>

/* A knob may change what the program does, so it meets every gate that a patch does. */
static int add(Txn *txn, const char *session, const Pb__Search *search, const char *fingerprint)
{
    g_autoptr(GString) title = g_string_new("Search the values of ");
    for (size_t i = 0; i < search->n_knobs; i++) {
        g_string_append_printf(title, "%s%s", i > 0 ? ", " : "", search->knobs[i]->name);
    }
    g_autoptr(GBytes) packed = message_pack(&search->base);
    Rows row = db_query(
        txn,
        "INSERT INTO hypothesis (session, number, fingerprint, source, title, search, applies,"
        "    insisted) "
        "VALUES ($1, next_hypothesis($1), coalesce($4, 'knobs ' || md5($3::bytea)), 'knob', $2, $3,"
        "        true, (SELECT status = 'target_reached' FROM session WHERE id = $1)) "
        "ON CONFLICT DO NOTHING RETURNING number",
        db_text(session), db_text(title->str), db_blob(packed), db_text(fingerprint));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

int searches_add(Txn *txn, const char *session, const Pb__Search *search)
{
    return add(txn, session, search, NULL);
}

int searches_find(Txn *txn, const char *session, const Pb__Search *search)
{
    g_autoptr(GBytes) packed = message_pack(&search->base);
    Rows row = db_query(
        txn, "SELECT max(number) AS number FROM hypothesis WHERE session = $1 AND search = $2",
        db_text(session), db_blob(packed));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

void searches_add_of_config(Txn *txn, const char *session, const Pb__Search *search)
{
    add(txn, session, search, SEARCHES_OF_CONFIG);
}

static const unsigned *read_choice(Session *session, const Pb__Search *search, const Rows *row)
{
    const char *const *values = rows_json_texts(row, "choice", session->arena);
    unsigned *choice = arena_array(session->arena, unsigned, search->n_knobs);
    for (size_t i = 0; i < search->n_knobs && values[i] != NULL; i++) {
        choice[i] = (unsigned)MIN(strtoul(values[i], NULL, 10), search->knobs[i]->n_values);
    }
    return choice;
}

void searches_load(Txn *txn, Session *session, Hypothesis *hypothesis, GBytes *packed)
{
    hypothesis->search =
        arena_keep(session->arena, message_of_bytes(&pb__search__descriptor, packed), message_free);
    if (hypothesis->search == NULL || hypothesis->search->n_knobs == 0) {
        g_clear_error(&session->damage);
        error_set(&session->damage, ERROR_FAILED, "the knobs of #%d are damaged",
                  hypothesis->number);
        return;
    }
    hypothesis->ranked = true; /* it aims at no function */
    hypothesis->entrants = arena_vector(session->arena, sizeof(Entrant));
    Rows row = db_query(
        txn,
        "SELECT to_json(choice::text[]) AS choice, revision, reason, refusal "
        "FROM entrant WHERE (session, hypothesis, parent) = ($1, $2, $3) ORDER BY id",
        db_text(session->id), db_integer(hypothesis->number), db_integer(session->best->number));
    while (rows_next(&row)) {
        const int revision = (int)rows_integer(&row, "revision");
        const Entrant entrant = {
            .revision = revision != 0 ? state_load_revision(txn, session, revision) : NULL,
            .choice = read_choice(session, hypothesis->search, &row),
            .refusal = arena_text(session->arena, rows_text(&row, "refusal")),
            .reason = (Reason)rows_name(&row, "reason", reason_names, &session->damage),
        };
        g_array_append_val(hypothesis->entrants, entrant);
    }
}

void searches_add_entrant(Txn *txn, const char *session, const Entrant *entrant, int revision)
{
    g_autoptr(GString) choice = g_string_new(NULL);
    for (size_t i = 0; i < entrant->hypothesis->search->n_knobs; i++) {
        g_string_append_printf(choice, "%s%u", i > 0 ? "," : "", entrant->choice[i]);
    }
    db_query(txn,
             "INSERT INTO entrant (session, hypothesis, parent, choice, revision, reason, refusal) "
             "SELECT id, $2, best, string_to_array($3, ',')::integer[], $4, $5, $6 "
             "FROM session WHERE id = $1",
             db_text(session), db_integer(entrant->hypothesis->number), db_text(choice->str),
             db_integer_if(revision != 0, revision),
             db_text(entrant->refusal != NULL ? reason_names[entrant->reason] : NULL),
             db_text(entrant->refusal));
}

void searches_choose(Txn *txn, const char *session, const Proposal *change, int revision)
{
    db_query(txn,
             "UPDATE hypothesis SET title = CASE source WHEN 'knob' THEN $3 ELSE title END,"
             "    patch = nullif($4::bytea, ''), patch_commit = $5,"
             "    settings = nullif($6::text[], '{}'), revision = $8,"
             "    message = concat_ws(e'\n\n', $7::text, message),"
             "    applied_ahead_on = (SELECT best FROM session WHERE id = $1) "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(change->number), db_text(change->title),
             db_blob(change->patch), db_text(change->commit), db_texts(change->settings),
             db_text(change->message), db_integer(revision));
    db_query(txn, "UPDATE revision SET hypothesis = $2 WHERE session = $1 AND number = $3",
             db_text(session), db_integer(change->number), db_integer(revision));
}

void searches_go_on(Txn *txn, const char *session, Reason reason, const char *detail)
{
    db_query(
        txn,
        "WITH old AS (SELECT * FROM hypothesis WHERE session = $1 AND status = 'testing'), "
        "new AS ("
        "    INSERT INTO hypothesis (session, number, fingerprint, source, title, search, applies,"
        "        priority, has_targets, first_look_pairs, expected_gain, insisted)"
        "    SELECT $1, next_hypothesis($1), 'after ' || number, source,"
        "        format('The next best values after #%s', number), search, true,"
        "        priority, has_targets, first_look_pairs, expected_gain, insisted"
        "    FROM old RETURNING number), "
        "tuned AS (UPDATE tuning SET hypothesis = new.number FROM old, new"
        "          WHERE (tuning.session, hypothesis) = ($1, old.number)) "
        "INSERT INTO entrant (session, hypothesis, parent, choice, revision, reason, refusal) "
        "SELECT $1, new.number, parent, choice, e.revision,"
        "    CASE e.revision WHEN old.revision THEN $2 ELSE e.reason END,"
        "    CASE e.revision WHEN old.revision THEN $3 ELSE refusal END "
        "FROM old, new, entrant e WHERE (e.session, e.hypothesis) = ($1, old.number) ORDER BY id",
        db_text(session), db_text(reason_names[reason]), db_text(detail));
}
