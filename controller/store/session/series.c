#include "store/session/series.h"

#include "stats/change_points.h"
#include "store/sql/db.h"

#include <math.h>

static const char *kind_name(const Pb__Series *series)
{
    return session_kind_names[series->kind == PB__SERIES__KIND__BISECT ? SESSION_BISECT
                                                                       : SESSION_TRACK];
}

void series_begin(Txn *txn, const char *session, const Pb__Series *series)
{
    db_query(txn, "UPDATE session SET kind = $2, series = $3 WHERE id = $1", db_text(session),
             db_text(kind_name(series)), db_text(series->name));
}

static void blame(Txn *txn, const Pb__AddCommit *request)
{
    db_query(txn,
             "WITH blamed AS ("
             "    UPDATE revision v SET parent = other.number FROM revision other"
             "    WHERE (v.session, v.commit) = ($1, $2) AND v.number > 0"
             "      AND (other.session, other.commit) = ($1, $3) RETURNING v.number) "
             "UPDATE series_commit SET blamed = true, status = 'pending' "
             "WHERE session = $1 AND revision IN (TABLE blamed) AND NOT blamed",
             db_text(request->session), db_text(request->snapshot->commit),
             db_text(request->blamed_against));
    for (size_t i = 0; i < request->n_suspects; i++) {
        db_query(txn,
                 "UPDATE series_commit k SET is_suspect = true FROM revision v "
                 "WHERE (v.session, v.number) = (k.session, k.revision)"
                 "  AND (v.session, v.commit) = ($1, $2)",
                 db_text(request->session), db_text(request->suspects[i]));
    }
}

void series_add_commit(Txn *txn, const Pb__AddCommit *request)
{
    if (request->blamed_against != NULL) {
        blame(txn, request);
        return;
    }
    db_query(txn,
             "WITH added AS ("
             "    INSERT INTO revision (session, number, parent, commit, tree)"
             "    SELECT id, (SELECT max(number) + 1 FROM revision WHERE session = $1), 0, $2, $3"
             "    FROM session WHERE id = $1 AND series IS NOT NULL AND NOT EXISTS ("
             "        SELECT FROM revision WHERE session = $1 AND commit = $2 AND number > 0)"
             "    RETURNING number) "
             "INSERT INTO series_commit (session, revision, subject, committed_at, depth, pairs,"
             "                           threshold) "
             "SELECT $1, number, $4, to_timestamp($5), $6, $7, $8 FROM added",
             db_text(request->session), db_text(request->snapshot->commit),
             db_text(request->snapshot->tree), db_text(request->subject),
             db_integer(request->committed_at), db_integer_if(request->has_depth, request->depth),
             db_integer_if(request->has_pairs, request->pairs),
             db_real(request->has_threshold ? request->threshold : NAN));
}

void series_settle_commit(Txn *txn, const char *session, int revision, const Reason *failure,
                          const char *detail)
{
    db_query(txn,
             "UPDATE series_commit SET status = $3, detail = $4 "
             "WHERE session = $1 AND revision = $2",
             db_text(session), db_integer(revision),
             db_text(failure != NULL ? reason_names[*failure] : "measured"), db_text(detail));
}

void series_mark_changes(Txn *txn, const char *session, double least_change)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(Gain));
    g_autoptr(GArray) revisions = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (Rows row = db_query(txn,
                             "SELECT revision, gain, gain_low, gain_high, coalesce(bar, 0) AS bar "
                             "FROM series_point LEFT JOIN layout_choice USING (session, revision) "
                             "WHERE session = $1 AND gain_low IS NOT NULL ORDER BY position",
                             db_text(session));
         rows_next(&row);) {
        const Gain gain = {.estimate = rows_real(&row, "gain"),
                           .low = rows_real(&row, "gain_low"),
                           .high = rows_real(&row, "gain_high")};
        const int64_t revision = rows_integer(&row, "revision");
        least_change = fmax(least_change, rows_real(&row, "bar"));
        g_array_append_val(points, gain);
        g_array_append_val(revisions, revision);
    }
    g_autofree double *changes = g_new(double, points->len);
    change_points_find((const void *)points->data, points->len, least_change, changes);
    db_query(txn,
             "UPDATE series_commit SET change = NULL WHERE session = $1 AND change IS NOT NULL",
             db_text(session));
    for (guint i = 0; i < points->len; i++) {
        if (!isnan(changes[i])) {
            db_query(txn,
                     "UPDATE series_commit SET change = $3 WHERE session = $1 AND revision = $2",
                     db_text(session), db_integer(g_array_index(revisions, int64_t, i)),
                     db_real(changes[i]));
        }
    }
}

/* One whose reference never ran holds nothing worth finding. */
static Rows list_series(Txn *txn, const Pb__ShowSeries *request)
{
    return db_query(
        txn,
        "SELECT coalesce(json_agg(r), '[]') AS document FROM ("
        "    SELECT id AS session, status, repository, commit AS reference_commit,"
        "           closed_at IS NULL AND (SELECT outcome = 'unfinished' FROM search_outcome"
        "                                  WHERE session = id) AS is_unfinished"
        "    FROM session s JOIN revision ON session = id AND number = 0"
        "    WHERE (kind, name, series) = ($1, $2, $3)"
        "      AND (status <> 'failed' OR EXISTS (SELECT FROM comparison WHERE session = s.id))"
        "    ORDER BY created_at DESC LIMIT 50) r",
        db_text(kind_name(request->series)), db_text(request->project),
        db_text(request->series->name));
}

static Rows query_document(Txn *txn, const Pb__ShowSeries *request)
{
    if (request->session == NULL) {
        return list_series(txn, request);
    }
    return db_query(txn,
                    "SELECT coalesce(json_agg(h ORDER BY position), '[]') AS document "
                    "FROM perfctl.history h WHERE session = $1",
                    db_text(request->session));
}

const char *series_show(Txn *txn, Arena *arena, const Pb__ShowSeries *request)
{
    Rows row = query_document(txn, request);
    return rows_next(&row) ? arena_text(arena, rows_text(&row, "document")) : NULL;
}
