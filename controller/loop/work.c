/* Ordering tasks: how many runs each gets, and how long it may take. */
#include "loop/stages.h"

#include <math.h>

enum {
    BASELINE_FEWEST_RUNS = 3,
    BASELINE_MOST_RUNS = 9,
    /* The final figure is the headline, so it gets more pairs than a clear gain needs. */
    FINAL_FEWEST_PAIRS = 10,
};

static const double BASELINE_SLICE_NS = 5e9;
static const double COMPARISON_SLICE_NS = 60e9;
static const double DEFAULT_TIMEOUT_NS = 600e9;
static const double SHORTEST_TIMEOUT_NS = 30e9;

/* Unless the user gave one, a patch that hangs is not waited for ten minutes when the baseline
 * takes a second. */
static double timeout_for(uint64_t given_ns, double wall_ns)
{
    if (given_ns != 0) {
        return (double)given_ns;
    }
    if (isnan(wall_ns)) {
        return DEFAULT_TIMEOUT_NS;
    }
    return fmax(3 * wall_ns, CLAMP(20 * wall_ns, SHORTEST_TIMEOUT_NS, DEFAULT_TIMEOUT_NS));
}

static double run_timeout_ns(const Session *session)
{
    return timeout_for(session->rules.run_timeout_ns, session->baseline->wall_ns);
}

static double workload_timeout_ns(const Session *session, const Workload *workload)
{
    const GArray *runs = session_work(session, session->baseline, PURPOSE_BASELINE, workload->name)
                             ->runs[SIDE_BASELINE];
    return timeout_for(workload->run_timeout_ns,
                       runs->len > 0 ? g_array_index(runs, ClockRun, 0).wall_ns : NAN);
}

static double timeout_ns(const Session *session, const Work *work)
{
    const Purpose purpose = work->purpose;
    for (size_t i = 1; i < session->rules.workload_count; i++) {
        if (g_str_equal(work->workload, session->rules.workloads[i].name)) {
            return workload_timeout_ns(session, &session->rules.workloads[i]);
        }
    }
    if (purpose == PURPOSE_SANITIZE) {
        return fmax(10 * run_timeout_ns(session), 4 * SHORTEST_TIMEOUT_NS);
    }
    if (purpose == PURPOSE_VERIFY && work->revision == session->baseline) {
        return session->rules.build_timeout_ns;
    }
    if (purpose == PURPOSE_VERIFY) {
        const double usual_ns = session->baseline->work[PURPOSE_VERIFY].busy_ns;
        return fmax(10 * usual_ns, fmax(run_timeout_ns(session), SHORTEST_TIMEOUT_NS));
    }
    if (purpose == PURPOSE_TRACE || purpose == PURPOSE_WATCH) {
        return fmax(5 * run_timeout_ns(session), 4 * SHORTEST_TIMEOUT_NS);
    }
    return run_timeout_ns(session);
}

Step work_step(StepKind kind, const Work *work)
{
    return (Step){.kind = kind,
                  .revision = work->revision,
                  .purpose = work->purpose,
                  .workload = work->workload};
}

static Step order(const Session *session, const Work *work)
{
    if (work->busy) {
        return work_step(STEP_HURRY, work);
    }
    Step step = work_step(STEP_ORDER, work);
    step.plan = (Plan){
        .timeout_ns = (uint64_t)fmin(timeout_ns(session, work), 1e18),
        .warm_up = !work->warm,
    };
    if (work->purpose == PURPOSE_BASELINE) {
        step.plan.min_rounds = BASELINE_FEWEST_RUNS;
        step.plan.max_rounds = *work->workload == '\0' ? BASELINE_MOST_RUNS : BASELINE_FEWEST_RUNS;
        step.plan.slice_ns = (uint64_t)BASELINE_SLICE_NS;
    }
    return step;
}

Step work_order_together(const Session *session, Step orders, Step another)
{
    if (orders.kind == STEP_NONE) {
        return another;
    }
    orders.also = orders.also ?: arena_vector(session->arena, sizeof(Step));
    g_array_append_val(orders.also, another);
    return orders;
}

Step work_fail_session(const Session *session, const Work *work, const char *what)
{
    return (Step){.kind = STEP_FINISH,
                  .status = SESSION_FAILED,
                  .failed_task = work->task,
                  .detail = arena_printf(session->arena, "%s: %s", what, work->detail)};
}

Step work_trust_best(const Session *session, const Work *work, const char *name)
{
    if (work->status != WORK_FAILED || work->failure == FAILURE_AGENT ||
        work->failed_side != SIDE_BASELINE) {
        return STAGE_OVER;
    }
    const char *advice =
        work->failure == FAILURE_BEHAVIOR ? "; `behavior` must name only what is repeatable" : "";
    return work_fail_session(session, work,
                             arena_printf(session->arena,
                                          "The program went wrong without the patch while %s was "
                                          "measured, so the benchmark is not reliable%s",
                                          name, advice));
}

Reason work_failure_reason(const Work *work)
{
    if (work->failure == FAILURE_TIMEOUT) {
        return REASON_TIMEOUT;
    }
    if (work->failure == FAILURE_BEHAVIOR) {
        return REASON_BEHAVIOR_CHANGED;
    }
    if (work->purpose == PURPOSE_BUILD) {
        return REASON_BUILD_FAILED;
    }
    return work->purpose == PURPOSE_VERIFY ? REASON_VERIFY_FAILED : REASON_RUN_FAILED;
}

static Step stop_on_agent_trouble(const Session *session, const Work *work)
{
    if (work->status != WORK_FAILED || work->failure != FAILURE_AGENT) {
        return STAGE_OVER;
    }
    return work_fail_session(session, work, "An agent could not do its task");
}

Step work_attempt(const Session *session, const Work *work)
{
    return work->status == WORK_NONE ? order(session, work) : stop_on_agent_trouble(session, work);
}

Step work_require(const Session *session, const Work *work, const char *what)
{
    FIRST(work_attempt(session, work));
    return work->status == WORK_FAILED ? work_fail_session(session, work, what) : STAGE_OVER;
}

bool work_has_other_compilers(const Session *session, const Work *build)
{
    const char *usual = session->baseline->work[PURPOSE_BUILD].toolchain;
    return usual != NULL && build->toolchain != NULL && !g_str_equal(usual, build->toolchain);
}

Step work_require_same_compilers(const Session *session, const Work *build)
{
    if (!work_has_other_compilers(session, build)) {
        return STAGE_OVER;
    }
    return (Step){
        .kind = STEP_FINISH,
        .status = SESSION_FAILED,
        .failed_task = build->task,
        .detail = arena_printf(
            session->arena,
            "The compilers or the C library have changed since the baseline was built, so a "
            "gain could be theirs. %s",
            session->kind == SESSION_COMPARE
                ? "Compare again."
                : "Start a new session, with --rev on this one's branch to keep its patches; or "
                  "put them back, and resume.")};
}

static bool is_repeated(const Session *session, Purpose purpose)
{
    return purpose != PURPOSE_FINAL && session->candidate != NULL &&
           session->candidate->earlier_trials != NULL;
}

static const Layouts *layouts_for(const Session *session, Purpose purpose)
{
    static const Layouts as_built; /* a patch that does not apply meets the gates too */
    const Revision *revision = purpose == PURPOSE_FINAL ? session->best : session->candidate;
    return revision != NULL ? &revision->work[purpose].layouts : &as_built;
}

static Decision decision_for(const Session *session, Purpose purpose)
{
    Decision decision = session->rules.decision;
    verdict_allow_for_luck(&decision, layouts_for(session, purpose)->bar);
    if (is_repeated(session, purpose)) {
        decision.false_accept *= session->candidate->false_accept_share;
        decision.max_pairs = MAX(decision.max_pairs, verdict_fewest_pairs(&decision));
    }
    if (purpose == PURPOSE_FINAL) {
        decision.min_pairs = MAX(decision.min_pairs, MIN(FINAL_FEWEST_PAIRS, decision.max_pairs));
    }
    if (purpose != PURPOSE_COMPARE || session->kind != SESSION_OPTIMIZE) {
        return decision;
    }
    decision.family_rate =
        verdict_family_rate(session->rules.decision.false_accept, session->failures);
    decision.max_pairs = patches_most_pairs(session, &decision);
    return decision;
}

/* Why the verdict came later or sooner than usual, after a space; or nothing. */
static const char *why_it_stopped(const Session *session, const Decision *decision,
                                  const Verdict *verdict)
{
    const unsigned most = session->rules.decision.max_pairs;
    if (verdict->false_accept < decision->false_accept) {
        return arena_printf(session->arena,
                            " It looked faster at first, but that did not hold at %.2g%%, its part "
                            "of the false accept rate that the session's trials share.",
                            100 * verdict->false_accept);
    }
    return verdict->kind == VERDICT_INCONCLUSIVE && verdict->pairs < most
               ? arena_printf(session->arena,
                              " It was given up, since %u pairs would hardly show a gain.", most)
               : "";
}

const char *work_describe_verdict(const Session *session, Purpose purpose, const Verdict *verdict)
{
    const Decision decision = decision_for(session, purpose);
    g_autofree char *figures = verdict_describe(&decision, verdict);
    const Revision *revision = purpose == PURPOSE_FINAL ? session->best : session->candidate;
    g_autofree char *pairing = verdict_describe_pairing(revision->work[purpose].why_sequential);
    const char *text = arena_printf(session->arena, "%s%s %s", figures,
                                    why_it_stopped(session, &decision, verdict), pairing);
    const char *note = layouts_for(session, purpose)->note;
    text = note != NULL ? arena_printf(session->arena, "%s %s", text, note) : text;
    if (!is_repeated(session, purpose)) {
        return text;
    }
    const char *rate =
        decision.rule == RULE_PAIRED
            ? arena_printf(session->arena, ", so it was judged at a false accept rate of %.2g%%",
                           100 * decision.false_accept)
            : "";
    return arena_printf(session->arena, "%s This change was tried before%s: %s.", text, rate,
                        session->candidate->earlier_trials);
}

Step work_more_pairs(const Session *session, const Work *work, unsigned count)
{
    Step step = order(session, work);
    const double left_ns = work->purpose == PURPOSE_FINAL ? INFINITY : session->budget_left_ns;
    step.plan.min_rounds = 1;
    step.plan.max_rounds = count;
    step.plan.slice_ns = (uint64_t)CLAMP(left_ns, 0, COMPARISON_SLICE_NS);
    return layouts_supply(session, work, step);
}

Step work_compare(const Session *session, const Work *work, Verdict *verdict)
{
    if (work->status == WORK_FAILED) {
        return stop_on_agent_trouble(session, work);
    }
    Decision decision = decision_for(session, work->purpose);
    const guint count = work->pairs->len;
    if (work->purpose == PURPOSE_FINAL) {
        /* All pairs count, also those that only narrow it. */
        decision.min_pairs = MAX(decision.min_pairs, count);
        decision.max_pairs = MAX(decision.max_pairs, count);
    }
    *verdict = verdict_judge(&decision, (const Pair *)work->pairs->data, count);
    FIRST(layouts_consider(session, work, verdict));
    if (verdict->kind == VERDICT_UNDECIDED) {
        const unsigned most = MAX(decision.max_pairs, verdict_fewest_pairs(&decision));
        Step step = work_more_pairs(session, work, most > count ? most - count : count);
        step.plan.until_verdict = true;
        step.plan.decision = decision;
        return step;
    }
    Step step = work_step(STEP_RECORD, work);
    step.verdict = *verdict;
    return work->recorded ? STAGE_OVER : step;
}

/* A mere comparison has no baseline of its own, and learns them from its first runs. */
const Pb__Needs *work_needs(const Session *session, const Work *work)
{
    const Work *runs = session_work(session, session->baseline, PURPOSE_BASELINE, work->workload);
    return runs->needs == NULL && work->purpose == PURPOSE_FINAL ? work->needs : runs->needs;
}

const char *work_trace_obstacle(const Session *session, const Revision *revision)
{
    const Work *build = &revision->work[PURPOSE_TRACE_BUILD];
    return build->status == WORK_FAILED
               ? arena_printf(session->arena, "the trace build failed: %s", build->detail)
               : build->untraceable;
}

Step work_profile(const Session *session, const Revision *revision)
{
    FIRST(work_attempt(session, &revision->work[PURPOSE_TRACE_BUILD]));
    return work_attempt(session, &revision->work[PURPOSE_TRACE]);
}

const char *work_profile_problem(const Session *session, const Revision *revision)
{
    const Work *profile = &revision->work[PURPOSE_TRACE];
    if (profile->status != WORK_FAILED) {
        return profile->status == WORK_DONE ? NULL : "it was not profiled";
    }
    const char *obstacle = work_trace_obstacle(session, revision);
    return obstacle != NULL ? arena_printf(session->arena, "%s; %s", obstacle, profile->detail)
                            : arena_printf(session->arena, "tracing failed: %s", profile->detail);
}
