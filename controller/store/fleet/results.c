#include "store/fleet/results.h"

#include "base/json.h"
#include "base/text/text.h"
#include "proto/task.pb-c.h"
#include "store/fleet/queue.h"
#include "store/session/tunings.h"
#include "store/sql/db.h"
#include "wire/message.h"

#include <math.h>

static char *counters_json(const Pb__Run *run)
{
    g_autoptr(json_t) counters = json_object();
    for (size_t i = 0; i < run->n_counters; i++) {
        json_object_set_new(counters, run->counters[i]->name,
                            json_integer((json_int_t)run->counters[i]->value));
    }
    return json_dumps(counters, JSON_COMPACT);
}

static Param db_unsigned(uint64_t value)
{
    return db_integer((int64_t)MIN(value, (uint64_t)INT64_MAX / 2));
}

double results_rate(const Pb__Run *run)
{
    return run->n_readings > 0 && isfinite(run->readings[0]->value) ? run->readings[0]->value : 0;
}

static void add_readings(Txn *txn, uint64_t task, size_t sequence, const Pb__Run *run)
{
    for (size_t i = 0; i < run->n_readings; i++) {
        const Pb__Reading *reading = run->readings[i];
        db_post_often(
            txn,
            "INSERT INTO reading (task, run, position, metric, unit, better, value,"
            "    is_result, in_goal) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            db_unsigned(task), db_unsigned(sequence), db_unsigned(i), db_text(reading->metric),
            db_text(reading->unit), db_text(reading->lower_is_better ? "lower" : "higher"),
            db_real(reading->value), db_bool(reading->is_result), db_bool(reading->in_goal));
    }
}

static void add_run(Txn *txn, uint64_t task, size_t sequence, const Pb__Run *run)
{
    const Pb__HostState unknown = PB__HOST_STATE__INIT;
    const Pb__HostState *host = run->host != NULL ? run->host : &unknown;
    g_autofree char *counters = counters_json(run);
    db_post_often(
        txn,
        "INSERT INTO run (task, sequence, side, round, warm_up, set_aside, tps, started_at,"
        "    wall_ns, user_ns, system_ns, peak_memory_bytes, minor_faults, major_faults,"
        "    voluntary_switches, involuntary_switches, counters, steal_pct, cpu_pressure_pct,"
        "    load, governor, seed, interleaved) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, to_timestamp($8), $9, $10, $11, $12, $13, $14,"
        "        $15, $16, $17, $18, $19, $20, $21, nullif($22::bigint, 0), $23)",
        db_unsigned(task), db_unsigned(sequence), db_integer(run->side), db_integer(run->round),
        db_bool(run->warm_up), db_text(run->set_aside), db_real(results_rate(run)),
        db_real((double)run->started_at_us / 1e6), db_unsigned(run->wall_ns),
        db_unsigned(run->user_ns), db_unsigned(run->system_ns), db_unsigned(run->peak_memory_bytes),
        db_unsigned(run->minor_faults), db_unsigned(run->major_faults),
        db_unsigned(run->voluntary_switches), db_unsigned(run->involuntary_switches),
        db_text(counters), db_real(host->has_steal_pct ? host->steal_pct : NAN),
        db_real(host->has_cpu_pressure_pct ? host->cpu_pressure_pct : NAN),
        db_real(host->has_load ? host->load : NAN), db_text(host->governor), db_integer(run->seed),
        db_bool(run->interleaved));
}

static bool run_fits(const Pb__MeasureTask *task, const Pb__Run *run)
{
    bool fits = run->side < task->n_sides && run->round <= INT32_MAX && results_rate(run) > 0;
    for (size_t i = 0; i < run->n_readings; i++) {
        fits = fits && isfinite(run->readings[i]->value);
    }
    return fits;
}

/* The runs that count must come round by round, each round with every side once. */
static bool runs_fit(const Pb__MeasureTask *task, const Pb__MeasureResult *result, bool finished)
{
    size_t counted = 0;
    uint32_t last_side = 0;
    for (size_t i = 0; i < result->n_runs; i++) {
        const Pb__Run *run = result->runs[i];
        if (!run_fits(task, run)) {
            return false;
        }
        if (run->warm_up || run->set_aside != NULL) {
            continue;
        }
        if (run->round != counted / task->n_sides ||
            (counted % task->n_sides > 0 && run->side == last_side)) {
            return false;
        }
        last_side = run->side;
        counted++;
    }
    return counted % task->n_sides == 0 &&
           (!finished || counted / task->n_sides >= task->min_rounds);
}

static bool result_fits(const Pb__Task *task, const Pb__TaskResult *result)
{
    const bool finished = !result->canceled && result->failure == NULL;
    if (result->kind_case == PB__TASK_RESULT__KIND__NOT_SET) {
        const bool has_result = protobuf_c_message_descriptor_get_field(
                                    &pb__task_result__descriptor, task->kind_case) != NULL;
        return !finished || !has_result;
    }
    return (int)result->kind_case == (int)task->kind_case &&
           (result->kind_case != PB__TASK_RESULT__KIND_MEASURE ||
            runs_fit(task->measure, result->measure, finished));
}

static FailureKind failure_kind(const Pb__Failure *failure)
{
    switch (failure->kind) {
    case PB__FAILURE__KIND__COMMAND:
        return FAILURE_COMMAND;
    case PB__FAILURE__KIND__TIMEOUT:
        return FAILURE_TIMEOUT;
    case PB__FAILURE__KIND__BEHAVIOR:
        return FAILURE_BEHAVIOR;
    default:
        return FAILURE_AGENT;
    }
}

static void set_failure(Txn *txn, uint64_t task, FailureKind kind, uint32_t side,
                        const char *detail)
{
    db_query(txn,
             "UPDATE task SET status = 'failed', failure = $2, failed_side = $3, detail = $4,"
             "                finished_at = now() WHERE id = $1",
             db_unsigned(task), db_text(failure_names[kind]), db_integer(side > 0),
             db_text(detail));
}

static void set_known_answer(Txn *txn, const Pb__TaskResult *result)
{
    if (result->measure->known_answer != NULL) {
        g_autofree char *found = text_one_line(result->measure->known_answer);
        db_query(txn, "UPDATE task SET known_answer = $2 WHERE id = $1", db_unsigned(result->id),
                 db_text(found));
    }
}

/* What ended the turns may have falsified them, and a verdict on them too. A task that was cut
 * short leaves a verdict alone, since no pairs may follow. */
static void set_turns_aside(Txn *txn, const Pb__TaskResult *result)
{
    db_post_often(
        txn,
        "WITH aside AS ("
        "    UPDATE run SET set_aside = 'turns were given up later', pair = NULL"
        "    FROM task own JOIN task t USING (session, revision, purpose, workload)"
        "    LEFT JOIN comparison USING (session, revision, purpose, workload)"
        "    WHERE own.id = $1 AND run.task = t.id AND interleaved AND pair IS NOT NULL"
        "      AND (verdict IS NULL OR $2) AND EXISTS (SELECT FROM task e"
        "          WHERE (e.session, e.revision, e.purpose, e.workload)"
        "              = (t.session, t.revision, t.purpose, t.workload)"
        "            AND e.why_sequential IS NOT NULL AND (e.id = $1 OR e.pooled AND own.pooled))"
        "    RETURNING t.session, t.revision, t.purpose, t.workload) "
        "DELETE FROM comparison WHERE (session, revision, purpose, workload) IN (TABLE aside)",
        db_unsigned(result->id), db_bool(!result->canceled && result->failure == NULL));
}

static void set_pairing(Txn *txn, const Pb__TaskResult *result)
{
    const Pb__Pairing *pairing = result->measure->pairing;
    if (pairing != NULL && pairing->why_sequential != NULL) {
        g_autofree char *why = text_one_line(pairing->why_sequential);
        db_post_often(txn, "UPDATE task SET why_sequential = $2 WHERE id = $1",
                      db_unsigned(result->id), db_text(why));
    }
    if (pairing != NULL) { /* another host may have ended the turns meanwhile */
        set_turns_aside(txn, result);
    }
}

/* NULL if it is the benchmark's one figure. */
static char *name_goal(const Pb__Run *run)
{
    const char *name = NULL;
    size_t parts = 0;
    for (size_t i = 1; g_str_equal(run->readings[0]->metric, "goal") && i < run->n_readings; i++) {
        name = run->readings[i]->in_goal ? run->readings[i]->metric : name;
        parts += run->readings[i]->in_goal;
    }
    return parts > 1      ? g_strdup_printf("the geometric mean of %zu results", parts)
           : name != NULL ? text_one_line(name)
                          : NULL;
}

/* A session that optimizes keeps to the unit that its baseline was measured in. */
static void set_unit(Txn *txn, uint64_t task, const Pb__MeasureResult *result)
{
    const Pb__Readout *readout = result->readout;
    if (readout == NULL || result->n_runs == 0 || !isfinite(readout->unit_factor) ||
        readout->unit_factor <= 0) {
        return;
    }
    g_autofree char *goal = name_goal(result->runs[0]);
    g_autofree char *unit = text_one_line(readout->unit ?: "");
    if (goal == NULL && *unit == '\0' && !readout->lower_is_better) {
        return;
    }
    db_query(txn,
             "UPDATE task t SET goal = $2, unit = nullif($3, ''), unit_factor = $4, better = $5,"
             "    first_tps = (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY tps)"
             "                 FROM run WHERE task = t.id AND side = 0) "
             "FROM session s WHERE t.id = $1 AND s.id = t.session AND t.workload = ''"
             "  AND (s.kind <> 'optimize' OR t.purpose = 'baseline')"
             "  AND NOT EXISTS (SELECT FROM task WHERE session = s.id AND unit_factor IS NOT NULL)",
             db_unsigned(task), db_text(goal), db_text(unit), db_real(readout->unit_factor),
             db_text(readout->lower_is_better ? "lower" : "higher"));
}

static void set_result(Txn *txn, const Pb__TaskResult *result)
{
    const Pb__BuildResult no_build = PB__BUILD_RESULT__INIT;
    const Pb__BuildResult *build =
        result->kind_case == PB__TASK_RESULT__KIND_BUILD ? result->build : &no_build;
    g_autoptr(GBytes) packed = message_pack(&result->base);
    db_post_often(
        txn,
        "UPDATE task SET status = $2, result = $3, log = $4, busy_ns = $5, identity = $6,"
        "                clean = $7, untraceable = $8, built_with = $9, finished_at = now() "
        "WHERE id = $1",
        db_unsigned(result->id), db_text(result->canceled ? "canceled" : "done"), db_blob(packed),
        db_text(result->log), db_unsigned(result->busy_ns), db_text(build->identity),
        db_bool(build->clean), db_text(build->untraceable), db_text(build->toolchain));
    const Pb__Failure *failure = result->failure;
    if (failure != NULL && !result->canceled) {
        g_autofree char *detail =
            text_printable(failure->detail.len > 0 ? (const char *)failure->detail.data : "",
                           (gssize)failure->detail.len);
        set_failure(txn, result->id, failure_kind(failure), failure->side, g_strchomp(detail));
    }
    if (result->kind_case == PB__TASK_RESULT__KIND_MEASURE) {
        for (size_t i = 0; i < result->measure->n_runs; i++) {
            add_run(txn, result->id, i, result->measure->runs[i]);
            add_readings(txn, result->id, i, result->measure->runs[i]);
        }
        db_post_often(txn, "SELECT form_pairs($1)", db_unsigned(result->id));
        set_known_answer(txn, result);
        set_pairing(txn, result);
        set_unit(txn, result->id, result->measure);
    }
}

const char *results_store(Txn *txn, Arena *arena, const char *agent, const Pb__TaskResult *result)
{
    const Pb__Task *held = queue_held_by(txn, arena, agent);
    if (held == NULL || held->id != result->id || held->attempt != result->attempt) {
        return NULL;
    }
    if (result_fits(held, result)) {
        set_result(txn, result);
    } else {
        set_failure(txn, result->id, FAILURE_AGENT, 0,
                    arena_printf(arena, "%s sent a result that does not fit its task", agent));
    }
    if (result->kind_case == PB__TASK_RESULT__KIND_BUILD && result->build->survey != NULL &&
        result->build->survey->builds_native) {
        tunings_warn_of_native(txn, held->session, agent);
    }
    return held->session;
}

const Pb__TaskResult *results_find(Txn *txn, Arena *arena, const char *session, int revision,
                                   Purpose purpose, const char *workload)
{
    Rows row = db_query(txn,
                        "SELECT result FROM task WHERE session = $1 AND revision = $2"
                        "  AND purpose = $3 AND workload = $4 AND status = 'done' AND NOT retired "
                        "ORDER BY id DESC LIMIT 1",
                        db_text(session), db_integer(revision), db_text(purpose_names[purpose]),
                        db_text(workload));
    if (!rows_next(&row)) {
        return NULL;
    }
    return arena_keep(arena, rows_message(&row, "result", &pb__task_result__descriptor),
                      message_free);
}

static bool is_named_by_any(const GPtrArray *tasks, const char *blob)
{
    for (guint i = 0; i < tasks->len; i++) {
        if (tasks->pdata[i] != NULL && message_holds_text(tasks->pdata[i], blob)) {
            return true;
        }
    }
    return false;
}

const GArray *builds_suspected(Txn *txn, Arena *arena, const char *session)
{
    GArray *builds = arena_vector(arena, sizeof(StoredBuild));
    g_autoptr(GPtrArray) failed = g_ptr_array_new_with_free_func(message_free);
    for (Rows row = db_query(
             txn, "SELECT spec FROM task WHERE session = $1 AND failure = 'agent' AND NOT retired",
             db_text(session));
         rows_next(&row);) {
        g_ptr_array_add(failed, rows_message(&row, "spec", &pb__task__descriptor));
    }
    if (failed->len == 0) {
        return builds;
    }
    for (Rows row = db_query(txn,
                             "SELECT id, result FROM task WHERE session = $1 AND kind = 'build'"
                             "  AND status = 'done' AND NOT retired",
                             db_text(session));
         rows_next(&row);) {
        Pb__TaskResult *result = rows_message(&row, "result", &pb__task_result__descriptor);
        const char *const blobs[] = {result != NULL ? result->build->outputs : NULL,
                                     result != NULL ? result->build->outputs_with_lines : NULL};
        for (size_t i = 0; i < G_N_ELEMENTS(blobs); i++) {
            if (blobs[i] != NULL && is_named_by_any(failed, blobs[i])) {
                const StoredBuild build = {rows_integer(&row, "id"), arena_text(arena, blobs[i])};
                g_array_append_val(builds, build);
            }
        }
        message_free(result);
    }
    return builds;
}

void builds_retire(Txn *txn, const StoredBuild *build)
{
    db_query(txn, "UPDATE task SET retired = true WHERE id = $1", db_integer(build->task));
}
