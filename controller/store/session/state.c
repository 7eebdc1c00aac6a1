#include "store/session/state.h"

#include "store/fleet/results.h"
#include "store/session/layouts.h"
#include "store/session/metrics.h"
#include "store/session/openings.h"
#include "store/session/searches.h"
#include "store/sql/db.h"
#include "wire/message.h"

#include <math.h>

static const char *kept_text(const Session *session, const Rows *row, const char *column)
{
    return arena_text(session->arena, rows_text(row, column));
}

static Work *work_of(Session *session, const Revision *revision, const Rows *row)
{
    const Purpose purpose = (Purpose)rows_name(row, "purpose", purpose_names, &session->damage);
    return session_work(session, revision, purpose, rows_text(row, "workload"));
}

#define RUN_OF(row, side)                                                                          \
    ((ClockRun){rows_real(row, side "_tps"), rows_real(row, side "_wall_ns"),                      \
                rows_real(row, side "_cpu_ns"), rows_real(row, side "_waits"),                     \
                rows_text(row, side "_timed_ns") != NULL,                                          \
                fmax(rows_real(row, side "_timed_ns"), 0),                                         \
                fmax(rows_real(row, side "_goal_timed_ns"), 0)})

/* The best revision's own trial serves as a yardstick only on the host where it was measured. */
static void load_runs(Txn *txn, Session *session, const Revision *revision)
{
    Rows row = db_query(txn,
                        "SELECT * FROM counted_round WHERE session = $1 AND revision = $2"
                        "  AND (purpose <> 'compare' OR NOT $3"
                        "       OR agent = (SELECT measure_agent FROM session WHERE id = $1)) "
                        "ORDER BY task, round",
                        db_text(session->id), db_integer(revision->number),
                        db_bool(revision == session->best));
    while (rows_next(&row)) {
        const Work *work = work_of(session, revision, &row);
        const ClockRun baseline = RUN_OF(&row, "baseline");
        const uint32_t seed = (uint32_t)rows_integer(&row, "seed");
        g_array_append_vals(work->seeds, &seed, seed != 0);
        if (rows_text(&row, "pair_id") != NULL) {
            session_add_pair(work, baseline, RUN_OF(&row, "candidate"));
        } else {
            g_array_append_val(work->runs[SIDE_BASELINE], baseline);
        }
    }
}

static void load_first_run(Txn *txn, Session *session, Revision *revision)
{
    Rows row =
        db_query(txn,
                 "SELECT tps, user_ns + system_ns AS cpu_ns "
                 "FROM task JOIN run ON run.task = task.id "
                 "WHERE session = $1 AND revision = $2 AND workload = '' AND NOT retired"
                 "  AND side = (against IS NOT NULL)::integer ORDER BY task.id, sequence LIMIT 1",
                 db_text(session->id), db_integer(revision->number));
    if (rows_next(&row)) {
        revision->first_run =
            (ClockRun){.tps = rows_real(&row, "tps"), .cpu_ns = rows_real(&row, "cpu_ns")};
    }
}

/* Adds the next task to its work. */
static void add_task(Session *session, Work *work, const Rows *row)
{
    work->task = rows_integer(row, "id");
    work->busy |= rows_bool(row, "busy");
    work->warm = rows_bool(row, "done");
    work->recorded = rows_bool(row, "recorded");
    work->known_answer = work->known_answer ?: kept_text(session, row, "known_answer");
    work->why_sequential = kept_text(session, row, "why_sequential") ?: work->why_sequential;
    if (rows_text(row, "failure") != NULL) {
        work->status = WORK_FAILED;
        work->failure = (FailureKind)rows_name(row, "failure", failure_names, &session->damage);
        work->failed_side = (Side)rows_integer(row, "failed_side");
        if (work->purpose == PURPOSE_CHECK) { /* its first side is the candidate */
            work->failed_side = work->failed_side == SIDE_BASELINE ? SIDE_CANDIDATE : SIDE_BASELINE;
        }
        work->detail = kept_text(session, row, "detail");
    } else if (work->warm && work->status != WORK_FAILED) {
        work->status = WORK_DONE;
        work->busy_ns += rows_real(row, "busy_ns");
        work->identity = kept_text(session, row, "identity");
        work->toolchain = kept_text(session, row, "built_with");
        work->clean = rows_bool(row, "clean");
        work->untraceable = kept_text(session, row, "untraceable");
    }
}

/* Runs in pairs tell the two sides apart, and a sweep's are all the candidate's. A build's is its
 * training, and one with sanitizers may be of either commit. */
static bool is_compared(const Work *work, const Pb__Footprint *footprint)
{
    const bool builds = work->purpose == PURPOSE_BUILD || work->purpose == PURPOSE_VERIFY;
    return work->purpose != PURPOSE_SANITIZE &&
           builds != (footprint->activity == PB__ACTIVITY__RUN);
}

/* A task that was cut short has not cleaned up, so its footprints do not count. */
static void load_results(Txn *txn, Session *session, const Revision *revision)
{
    Rows row = db_query(
        txn,
        "SELECT purpose, workload, result FROM task "
        "WHERE session = $1 AND revision = $2 AND status = 'done' AND NOT retired"
        "  AND (purpose IN ('build', 'verify', 'baseline', 'watch', 'review', 'sanitize', 'sweep')"
        "       OR against IS NOT NULL AND kind = 'measure' AND NOT $3) ORDER BY id",
        db_text(session->id), db_integer(revision->number), db_bool(revision == session->baseline));
    while (rows_next(&row)) {
        Work *work = work_of(session, revision, &row);
        const Pb__TaskResult *result =
            arena_keep(session->arena, rows_message(&row, "result", &pb__task_result__descriptor),
                       message_free);
        if (result == NULL) {
            continue;
        }
        work->code = result->kind_case == PB__TASK_RESULT__KIND_BUILD ? result->build->code : NULL;
        work->footprint = result->kind_case == PB__TASK_RESULT__KIND_WATCH ? result->watch : NULL;
        work->review = result->kind_case == PB__TASK_RESULT__KIND_REVIEW ? result->review : NULL;
        work->sanitized =
            result->kind_case == PB__TASK_RESULT__KIND_SANITIZE ? result->sanitize : NULL;
        /* Those of its own commands come after those of a build that it needed. */
        work->needs = result->n_needs > 0 ? result->needs[result->n_needs - 1] : work->needs;
        for (size_t i = 0; i < result->n_footprints; i++) {
            if (is_compared(work, result->footprints[i])) {
                result->footprints[i]->side |= work->purpose == PURPOSE_SWEEP;
                g_ptr_array_add(revision->footprints, result->footprints[i]);
            }
        }
    }
}

static void load_work(Txn *txn, Session *session, Revision *revision)
{
    Rows row = db_query(txn,
                        "SELECT id, purpose, workload, status = 'done' AS done, failure,"
                        "       failed_side, detail, why_sequential,"
                        "       status IN ('queued', 'running') AS busy,"
                        "       busy_ns, identity, built_with, clean, untraceable, known_answer,"
                        "       verdict IS NOT NULL AS recorded "
                        "FROM task "
                        "LEFT JOIN comparison USING (session, revision, purpose, workload) "
                        "WHERE session = $1 AND revision = $2 AND NOT retired ORDER BY id",
                        db_text(session->id), db_integer(revision->number));
    while (rows_next(&row)) {
        add_task(session, work_of(session, revision, &row), &row);
    }
    load_runs(txn, session, revision);
    load_results(txn, session, revision);
    layouts_load(txn, session, revision);
}

static void load_revision(Txn *txn, Session *session, Revision *revision)
{
    Rows row = db_query(txn,
                        "SELECT parent, commit, changes_run_files, tps, wall_ns, surveyed,"
                        "       movement, targets_fell, earlier_trials, false_accept_share,"
                        "       changed_lines, experiment "
                        "FROM revision WHERE session = $1 AND number = $2",
                        db_text(session->id), db_integer(revision->number));
    if (rows_next(&row)) {
        revision->parent = (int)rows_integer(&row, "parent");
        revision->commit = kept_text(session, &row, "commit");
        revision->changes_run_files = rows_bool(&row, "changes_run_files");
        revision->changed_lines = (unsigned)rows_integer(&row, "changed_lines");
        revision->experiment = kept_text(session, &row, "experiment");
        revision->tps = rows_real(&row, "tps");
        revision->wall_ns = rows_real(&row, "wall_ns");
        revision->surveyed = rows_bool(&row, "surveyed");
        revision->movement = kept_text(session, &row, "movement");
        revision->targets_fell = rows_bool(&row, "targets_fell");
        revision->earlier_trials = kept_text(session, &row, "earlier_trials");
        revision->false_accept_share = rows_real(&row, "false_accept_share");
    }
    load_work(txn, session, revision);
}

Revision *state_load_revision(Txn *txn, Session *session, int number)
{
    Revision *candidate = session_new_revision(session, number);
    load_revision(txn, session, candidate);
    return candidate;
}

static void load_hypotheses(Txn *txn, Session *session)
{
    Rows row = db_query(
        txn,
        "SELECT h.number, title, status, coalesce(stated_gain, expected_gain) AS expected_gain,"
        "       priority, has_targets, first_look_pairs,"
        "       ranked_on = $2 OR NOT has_targets AS ranked,"
        "       v.parent = $2 AS has_candidate, h.revision, c.gain,"
        "       applies, insisted, retried, applied_ahead_on = $2 AS applied_ahead,"
        "       to_json(nullif(waivers, '{}')) AS waivers, race, awaits_rivals(h), search,"
        "       patch IS NOT NULL OR settings IS NOT NULL AS is_chosen,"
        "       (SELECT tps FROM revision WHERE session = $1"
        "        AND number = greatest(v.parent, retried_on)) AS tried_on_tps "
        "FROM hypothesis h "
        "LEFT JOIN revision v ON (v.session, v.number) = (h.session, h.revision) "
        "LEFT JOIN main_comparison c"
        "    ON (c.session, c.revision, c.purpose) = (h.session, h.revision, 'compare') "
        "WHERE h.session = $1 AND num_nonnulls(patch, settings, search) > 0"
        "  AND status IN ('pending', 'testing', 'inconclusive') ORDER BY h.number",
        db_text(session->id), db_integer(session->best->number));
    while (rows_next(&row)) {
        Hypothesis hypothesis = {
            .number = (int)rows_integer(&row, "number"),
            .title = kept_text(session, &row, "title"),
            .priority = (int)rows_integer(&row, "priority"),
            .has_targets = rows_bool(&row, "has_targets"),
            .first_look_pairs = (unsigned)rows_integer(&row, "first_look_pairs"),
            .status = (HypothesisStatus)rows_name(&row, "status", hypothesis_status_names,
                                                  &session->damage),
            .expected_gain = rows_real(&row, "expected_gain"),
            .ranked = rows_bool(&row, "ranked"),
            .applied_ahead = rows_bool(&row, "applied_ahead"),
            .applies = rows_bool(&row, "applies"),
            .gain = rows_real(&row, "gain"),
            .insisted = rows_bool(&row, "insisted"),
            .waivers = rows_json_texts(&row, "waivers", session->arena),
            .retried = rows_bool(&row, "retried"),
            .growth = session->best->tps / rows_real(&row, "tried_on_tps"),
            .race = (int)rows_integer(&row, "race"),
            .awaits_rivals = rows_bool(&row, "awaits_rivals"),
            .is_chosen = rows_bool(&row, "is_chosen"),
        };
        if (rows_text(&row, "search") != NULL && hypothesis.status != HYPOTHESIS_INCONCLUSIVE) {
            searches_load(txn, session, &hypothesis, rows_bytes(&row, "search"));
        }
        const int revision = (int)rows_integer(&row, "revision");
        if (hypothesis.status == HYPOTHESIS_TESTING && session->candidate == NULL) {
            session->candidate = state_load_revision(txn, session, revision);
        } else if (hypothesis.status == HYPOTHESIS_PENDING && rows_bool(&row, "has_candidate")) {
            hypothesis.candidate = state_load_revision(txn, session, revision);
        }
        g_array_append_val(session->hypotheses, hypothesis);
    }
}

static void load_series(Txn *txn, Session *session)
{
    Rows row = db_query(txn,
                        "SELECT revision, pairs, threshold, blamed FROM series_commit "
                        "WHERE session = $1 AND status = 'pending' ORDER BY revision LIMIT 2",
                        db_text(session->id));
    if (!rows_next(&row)) {
        return;
    }
    session->candidate = state_load_revision(txn, session, (int)rows_integer(&row, "revision"));
    if (session->candidate->parent != 0) {
        session->best = state_load_revision(txn, session, session->candidate->parent);
    }
    session->entry = (SeriesEntry){.pairs = (unsigned)rows_integer(&row, "pairs"),
                                   .threshold = rows_real(&row, "threshold"),
                                   .blamed = rows_bool(&row, "blamed")};
    if (rows_next(&row)) {
        session->entry.next =
            state_load_revision(txn, session, (int)rows_integer(&row, "revision"));
    }
}

/* A workload that gives nothing, or only what the benchmark gives, has no answer of its own. */
static bool has_other_results(Txn *txn, const Session *session)
{
    GHashTable *answers = arena_table(session->arena, g_str_hash, g_str_equal);
    Rows row = db_query(txn,
                        "SELECT DISTINCT workload FROM task "
                        "WHERE session = $1 AND revision = 0 ORDER BY 1", /* the benchmark first */
                        db_text(session->id));
    while (rows_next(&row)) {
        const char *name = rows_text(&row, "workload");
        const Pb__TaskResult *result =
            results_find(txn, session->arena, session->id, 0, PURPOSE_BASELINE, name);
        for (size_t j = 0; result != NULL && j < result->measure->n_observed; j++) {
            const Pb__Observation *observed = result->measure->observed[j];
            const bool is_new = g_hash_table_add(answers, observed->hash);
            if (observed->follows_seed || (*name != '\0' && is_new && observed->excerpt.len > 0)) {
                return true;
            }
        }
    }
    return false;
}

/* A trial counts as accepted if the next one was built on it. One that a person accepts later thus
 * stays counted, so that a trial's count never changes once it has pairs. */
static unsigned count_failures(Txn *txn, const Session *session)
{
    Rows row = db_query(
        txn,
        "WITH trial AS ("
        "    SELECT number, parent, began FROM revision v, LATERAL ("
        "        SELECT min(id) AS began FROM task t"
        "        WHERE (t.session, t.revision, t.purpose) = ($1, v.number, 'compare')"
        "          AND EXISTS (SELECT FROM run WHERE task = t.id AND pair IS NOT NULL)) first"
        "    WHERE session = $1 AND (began IS NOT NULL OR number = $2)) "
        "SELECT failures FROM ("
        "    SELECT number, count(*) FILTER (WHERE previous <> parent) OVER (ORDER BY began)"
        "               AS failures"
        "    FROM (SELECT *, lag(number) OVER (ORDER BY began) AS previous FROM trial) linked"
        ") counted WHERE number = $2",
        db_text(session->id), db_integer(session->candidate->number));
    return rows_next(&row) ? (unsigned)rows_integer(&row, "failures") : 0;
}

static double trials_ns(Txn *txn, const Session *session)
{
    Rows row = db_query(txn,
                        "SELECT coalesce(sum(busy_ns), 0) AS ns FROM task "
                        "WHERE session = $1 AND purpose IN ('compare', 'recheck')",
                        db_text(session->id));
    return rows_next(&row) ? rows_real(&row, "ns") : 0;
}

/* `row` is the session's own. */
static void load_details(Txn *txn, Session *session, const Rows *row)
{
    load_revision(txn, session, session->baseline);
    if (rows_bool(row, "needs_baseline")) {
        session->baseline->tps = session->baseline->wall_ns = NAN;
    }
    if (rows_integer(row, "best") != 0) {
        session->best = state_load_revision(txn, session, (int)rows_integer(row, "best"));
    }
    (session->kind == SESSION_OPTIMIZE ? load_hypotheses : load_series)(txn, session);
    if (session->kind == SESSION_OPTIMIZE && session->candidate != NULL) {
        session->failures = count_failures(txn, session);
    }
    if (session->best->work[PURPOSE_FINAL].pairs->len > 0) {
        session->trials_ns = trials_ns(txn, session);
    }
    if (session->candidate != NULL && session->candidate->work[PURPOSE_COMPARE].recorded) {
        load_first_run(txn, session, session->baseline);
        load_first_run(txn, session, session->candidate);
        session->has_other_results = has_other_results(txn, session);
    }
    metrics_load(txn, session);
    openings_load(txn, session);
}

/* Before a session has a measure host, any stands in for it. */
#define HAS_ELSEWHERE(role)                                                                        \
    "EXISTS (SELECT FROM peer other WHERE '" role "' = ANY (other.roles)"                          \
    "    AND other.presence = 'connected' AND NOT other.draining AND other.machine <> ("           \
    "        SELECT machine FROM peer WHERE kind = 'agent' AND (name = measure_agent"              \
    "            OR measure_agent IS NULL AND 'measure' = ANY (roles) AND presence = 'connected')" \
    "        LIMIT 1))"

Session *state_load(Txn *txn, const char *id)
{
    Session *session = session_new(id);
    Rows row = db_query(
        txn,
        "SELECT kind, status, target_tps, target_gain, unit, unit_factor, better, budget_ns,"
        "       spend_until_ns - spent_ns - running_ns(session.*) AS budget_left_ns,"
        "       EXISTS (SELECT FROM tuning WHERE tuning.session = $1) AS tunings_planned,"
        "       EXISTS (SELECT FROM hypothesis h WHERE h.session = $1"
        "               AND fingerprint = '" SEARCHES_OF_CONFIG "') AS knobs_planned,"
        "       (SELECT greatest(count(DISTINCT machine), 1) FROM pool_of($1)) AS measure_hosts,"
        "       best, interventions, edition > published AS unpublished,"
        "       EXISTS (SELECT FROM task WHERE task.session = $1 AND NOT ahead"
        "               AND task.status IN ('queued', 'running')) AS busy,"
        "       needs_baseline, " HAS_ELSEWHERE("build") " AS builds_elsewhere, " HAS_ELSEWHERE(
            "trace") " AS traces_elsewhere "
                     "FROM session JOIN session_unit u ON u.session = id WHERE id = $1",
        db_text(id));
    if (!rows_next(&row)) {
        error_set(txn_error(txn), ERROR_INPUT, "there is no session %s", id);
        return session;
    }
    session->kind = (SessionKind)rows_name(&row, "kind", session_kind_names, &session->damage);
    session->status =
        (SessionStatus)rows_name(&row, "status", session_status_names, &session->damage);
    session->target_tps = rows_real(&row, "target_tps");
    session->unit = rate_unit_of(rows_text(&row, "unit"), rows_real(&row, "unit_factor"),
                                 rows_text(&row, "better"));
    session->target_gain = rows_real(&row, "target_gain");
    session->budget_ns = rows_real(&row, "budget_ns");
    session->budget_left_ns = fmin(rows_real(&row, "budget_left_ns"), INFINITY);
    session->interventions = rows_integer(&row, "interventions");
    session->tunings_planned = rows_bool(&row, "tunings_planned");
    session->knobs_planned = rows_bool(&row, "knobs_planned");
    session->measure_hosts = (unsigned)rows_integer(&row, "measure_hosts");
    session->unpublished = rows_bool(&row, "unpublished");
    session->busy = rows_bool(&row, "busy");
    session->builds_elsewhere = rows_bool(&row, "builds_elsewhere");
    session->traces_elsewhere = rows_bool(&row, "traces_elsewhere");
    if (session_only_waits(session)) {
        return session;
    }
    load_details(txn, session, &row);
    return session;
}
