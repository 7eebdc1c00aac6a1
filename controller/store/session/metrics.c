#include "store/session/metrics.h"

#include "store/sql/db.h"

#include <math.h>

static void add_readings(const Session *session, const Work *work, const Rows *row)
{
    const Readings readings = {.name = arena_text(session->arena, rows_text(row, "metric")),
                               .unit = arena_text(session->arena, rows_text(row, "unit")),
                               .lower_is_better = rows_bool(row, "lower_is_better"),
                               .is_rate = rows_bool(row, "is_rate"),
                               .is_result = rows_bool(row, "is_result"),
                               .in_goal = rows_bool(row, "in_goal"),
                               .values = arena_vector(session->arena, sizeof(Pair))};
    /* A side to an element, and so two for each pair. */
    g_auto(GStrv) values = g_strsplit(rows_text(row, "values"), " ", -1);
    for (char **value = values; value[0] != NULL && value[1] != NULL; value += 2) {
        const Pair pair = {g_ascii_strtod(value[0], NULL), g_ascii_strtod(value[1], NULL)};
        g_array_append_val(readings.values, pair);
    }
    if (g_strv_length(values) == SIDE_COUNT * work->pairs->len) {
        g_array_append_val(work->readings, readings);
    }
}

/* Only those that every run has. */
static void load_readings(Txn *txn, const Session *session, const Revision *revision,
                          Purpose purpose)
{
    Rows row = db_query(
        txn,
        "SELECT workload, metric, m.unit, m.better = 'lower' AS lower_is_better,"
        "       position = 0 AS is_rate, is_result, bool_or(in_goal) AS in_goal,"
        "       string_agg(value::text, ' ' ORDER BY t.id, r.round, r.side) AS values "
        "FROM task t JOIN run r ON r.task = t.id "
        "JOIN reading m ON (m.task, m.run) = (t.id, r.sequence) "
        "WHERE (session, revision, purpose) = ($1, $2, $3) AND pair IS NOT NULL AND NOT retired "
        "GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY min(position)",
        db_text(session->id), db_integer(revision->number), db_text(purpose_names[purpose]));
    while (rows_next(&row)) {
        add_readings(session, session_work(session, revision, purpose, rows_text(&row, "workload")),
                     &row);
    }
}

/* A loss that a person has waived is the new level, from which that limit counts. */
static void load_spent(Txn *txn, Session *session)
{
    Rows row = db_query(
        txn,
        "SELECT workload, name, guard, bool_or(waived IS NOT NULL) AS is_waived,"
        "    coalesce(sum(loss) FILTER (WHERE revision > coalesce(waived, 0)), 0) AS loss FROM ("
        "    SELECT *, max(revision) FILTER (WHERE doubt IS NOT NULL)"
        "                  OVER (PARTITION BY workload, name, guard) AS waived"
        "    FROM metric WHERE session = $1 AND purpose = 'compare' AND revision IN ("
        "        SELECT revision FROM hypothesis WHERE session = $1 AND status = 'accepted')) m "
        "GROUP BY 1, 2, 3",
        db_text(session->id));
    while (rows_next(&row)) {
        const Spent spent = {.workload = arena_text(session->arena, rows_text(&row, "workload")),
                             .name = arena_text(session->arena, rows_text(&row, "name")),
                             .guard =
                                 (GuardKind)rows_name(&row, "guard", guard_names, &session->damage),
                             .loss = rows_real(&row, "loss"),
                             .is_waived = rows_bool(&row, "is_waived")};
        g_array_append_val(session->spent, spent);
    }
}

static void load_waivers(Txn *txn, Session *session)
{
    Rows row = db_query(txn,
                        "SELECT json_agg(gate) AS gates FROM hypothesis, unnest(waivers) gate "
                        "WHERE session = $1 AND status = 'accepted'",
                        db_text(session->id));
    session->waivers = rows_next(&row) ? rows_json_texts(&row, "gates", session->arena) : NULL;
}

void metrics_load(Txn *txn, Session *session)
{
    const bool in_trial = session->kind == SESSION_OPTIMIZE && session->candidate != NULL &&
                          session->candidate->work[PURPOSE_COMPARE].recorded;
    const bool has_final = session->best->work[PURPOSE_FINAL].pairs->len > 0;
    if (in_trial || has_final) {
        load_spent(txn, session);
    }
    if (in_trial) {
        load_readings(txn, session, session->candidate, PURPOSE_COMPARE);
    }
    if (has_final) {
        load_readings(txn, session, session->best, PURPOSE_FINAL);
        load_waivers(txn, session);
    }
}

void metrics_store(Txn *txn, const char *session, const Metrics *metrics)
{
    if (metrics->rows == NULL) {
        return;
    }
    const Param revision = db_integer(metrics->revision->number);
    const Param purpose = db_text(purpose_names[metrics->purpose]);
    db_post_often(txn, "DELETE FROM metric WHERE (session, revision, purpose) = ($1, $2, $3)",
                  db_text(session), revision, purpose);
    for (guint i = 0; i < metrics->rows->len; i++) {
        const Metric *metric = &g_array_index(metrics->rows, Metric, i);
        db_post_often(
            txn,
            "INSERT INTO metric (session, revision, purpose, position, workload, name, unit,"
            "    better, before, after, change, change_low, change_high, loss, guard, allowed,"
            "    outcome, doubt) "
            "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,"
            "        $18)",
            db_text(session), revision, purpose, db_integer(i + 1), db_text(metric->workload),
            db_text(metric->name), db_text(metric->unit),
            db_text(metric->lower_is_better ? "lower" : "higher"), db_real(metric->before),
            db_real(metric->after), db_real(metric->change.estimate), db_real(metric->change.low),
            db_real(metric->change.high), db_real(metric->loss),
            db_text(guard_names[metric->guard]),
            db_real(metric->limit.is_on ? metric->limit.share : NAN),
            db_text(guard_outcome_names[metric->outcome]), db_text(metric->doubt));
    }
}
