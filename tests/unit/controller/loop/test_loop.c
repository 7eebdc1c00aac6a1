/* The loop alone: states are made by hand, and nothing runs. */
#include "unit.h"

#include "loop/stages.h"

#include <math.h>

enum {
    ENOUGH_PAIRS = 12
};

static void finish(Revision *revision, Purpose purpose)
{
    revision->work[purpose].status = WORK_DONE;
    revision->work[purpose].identity = revision->commit;
}

static void add_pairs(Revision *revision, Purpose purpose, double ratio, unsigned count)
{
    finish(revision, purpose);
    for (unsigned i = 0; i < count; i++) {
        session_add_pair(&revision->work[purpose], (ClockRun){.tps = 100, .wall_ns = 1e9},
                         (ClockRun){.tps = 100 * ratio, .wall_ns = 1e9 / ratio});
    }
}

static void add_verdict(Revision *revision, Purpose purpose, double ratio)
{
    add_pairs(revision, purpose, ratio, ENOUGH_PAIRS);
    revision->work[purpose].recorded = true;
}

static void add_trace(Revision *revision)
{
    finish(revision, PURPOSE_TRACE_BUILD);
    finish(revision, PURPOSE_TRACE);
}

static Pb__Footprint *add_watch(const Session *session, Revision *revision)
{
    Pb__Footprint *footprint = arena_value(session->arena, Pb__Footprint, PB__FOOTPRINT__INIT);
    finish(revision, PURPOSE_WATCH);
    revision->work[PURPOSE_WATCH].footprint = footprint;
    return footprint;
}

static Pb__ReviewResult *add_review(const Session *session, Revision *revision)
{
    Pb__ReviewResult *review =
        arena_value(session->arena, Pb__ReviewResult, PB__REVIEW_RESULT__INIT);
    finish(revision, PURPOSE_REVIEW);
    revision->work[PURPOSE_REVIEW].review = review;
    return review;
}

/* At 100 TPS, on its way to 150. */
static Session *surveyed_session(void)
{
    Session *session = session_new("0123abcd");
    session->target_tps = 150;
    session->rules.metric_is_wall = true;
    session->baseline->commit = "baseline";
    session->baseline->tps = 100;
    session->baseline->wall_ns = 1e9;
    session->baseline->surveyed = true;
    finish(session->baseline, PURPOSE_BUILD);
    finish(session->baseline, PURPOSE_BASELINE);
    add_trace(session->baseline);
    add_watch(session, session->baseline)->tps = 100;
    return session;
}

static Hypothesis *add_patch(Session *session, HypothesisStatus status, double expected_gain)
{
    const Hypothesis hypothesis = {.number = (int)session->hypotheses->len + 1,
                                   .title = "patch",
                                   .has_targets = true,
                                   .status = status,
                                   .expected_gain = expected_gain,
                                   .gain = NAN,
                                   .ranked = true,
                                   .applies = true};
    g_array_append_val(session->hypotheses, hypothesis);
    return &g_array_index(session->hypotheses, Hypothesis, hypothesis.number - 1);
}

static Revision *start_trial(Session *session)
{
    add_patch(session, HYPOTHESIS_TESTING, 0.1);
    session->candidate = session_new_revision(session, 1);
    session->candidate->commit = "candidate";
    finish(session->candidate, PURPOSE_BUILD);
    add_watch(session, session->candidate);
    add_review(session, session->candidate);
    return session->candidate;
}

static Revision *promote(Session *session, double tps)
{
    Revision *best = session->best = session_new_revision(session, 1);
    best->commit = "best";
    best->tps = tps;
    best->surveyed = true;
    finish(best, PURPOSE_BUILD);
    finish(best, PURPOSE_CLEAN_BUILD);
    return best;
}

static void assert_orders(const Session *session, Purpose purpose)
{
    const Step step = loop_next(session);
    assert_int_equal(step.kind, STEP_ORDER);
    assert_int_equal(step.purpose, purpose);
}

static int next_number(const Session *session)
{
    const Step step = loop_next(session);
    assert_int_equal(step.kind, STEP_APPLY);
    return ((const Hypothesis *)step.hypotheses->pdata[0])->number;
}

TEST(the_highest_expected_gain_goes_first_among_patches_that_apply)
{
    g_autoptr(Session) session = surveyed_session();
    add_patch(session, HYPOTHESIS_PENDING, NAN);
    add_patch(session, HYPOTHESIS_PENDING, 0.2);
    add_patch(session, HYPOTHESIS_PENDING, 0.2);
    add_patch(session, HYPOTHESIS_PENDING, 0.9)->applies = false;
    assert_int_equal(next_number(session), 2);
    add_patch(session, HYPOTHESIS_PENDING, NAN)->ranked = false;
    assert_int_equal(loop_next(session).kind, STEP_RANK);
}

TEST(a_comparison_goes_on_from_its_stored_pairs)
{
    g_autoptr(Session) session = surveyed_session();
    add_pairs(start_trial(session), PURPOSE_COMPARE, 1.2, 3);
    const Step step = loop_next(session);
    assert_int_equal(step.purpose, PURPOSE_COMPARE);
    assert_int_equal(step.plan.max_rounds, session->rules.decision.max_pairs - 3);
}

TEST(each_workload_has_work_and_pairs_of_its_own)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *candidate = start_trial(session);
    add_verdict(candidate, PURPOSE_COMPARE, 1.3);
    const Work *other = session_work(session, candidate, PURPOSE_COMPARE, "xml");
    session_add_pair(other, (ClockRun){.tps = 10}, (ClockRun){.tps = 5});
    assert_ptr_equal(session_work(session, candidate, PURPOSE_COMPARE, "xml"), other);
    assert_ptr_not_equal(session_work(session, candidate, PURPOSE_RECHECK, "xml"), other);

    Verdict verdict = {0};
    const Step step = work_compare(session, other, &verdict);
    assert_string_equal(step.workload, "xml");
    assert_int_equal(step.plan.max_rounds, session->rules.decision.max_pairs - 1);
    assert_int_equal(work_compare(session, &candidate->work[PURPOSE_COMPARE], &verdict).kind,
                     STEP_NONE);
    assert_float_equal(verdict.gain.estimate, 0.3, 1e-6);
}

TEST(an_unexplained_gain_must_show_twice_and_is_stated_as_it_does_the_second_time)
{
    const double second_ratios[] = {1.0, 1.1};
    for (size_t i = 0; i < G_N_ELEMENTS(second_ratios); i++) {
        g_autoptr(Session) session = surveyed_session();
        Revision *candidate = start_trial(session);
        add_verdict(candidate, PURPOSE_COMPARE, 1.3);
        add_trace(candidate);
        assert_int_equal(loop_next(session).kind, STEP_EXAMINE);
        candidate->movement = "Nothing moved.";
        assert_orders(session, PURPOSE_RECHECK);
        add_verdict(candidate, PURPOSE_RECHECK, second_ratios[i]);
        const Step step = loop_next(session);
        assert_int_equal(step.kind, i == 0 ? STEP_SETTLE : STEP_ACCEPT);
        assert_int_equal(step.reason, i == 0 ? REASON_NO_GAIN : REASON_GAIN_ELSEWHERE);
        assert_float_equal(step.tps, i == 0 ? 0 : 110, 1e-3);
    }
}

TEST(a_patch_is_not_blamed_for_the_agent_or_for_the_other_side)
{
    const Work failures[] = {{.failure = FAILURE_AGENT, .failed_side = SIDE_CANDIDATE},
                             {.failure = FAILURE_BEHAVIOR, .failed_side = SIDE_BASELINE}};
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        g_autoptr(Session) session = surveyed_session();
        Work *work = &start_trial(session)->work[PURPOSE_COMPARE];
        work->status = WORK_FAILED;
        work->failure = failures[i].failure;
        work->failed_side = failures[i].failed_side;
        work->detail = "the cause";
        const Step step = loop_next(session);
        assert_int_equal(step.status, SESSION_FAILED);
        assert_contains(step.detail, "the cause");
    }
}

/* A candidate of +30% that only the watch could still stop. */
static Revision *start_proven_trial(Session *session)
{
    Revision *candidate = start_trial(session);
    add_verdict(candidate, PURPOSE_COMPARE, 1.3);
    add_trace(candidate);
    candidate->movement = "It fell.";
    candidate->targets_fell = true;
    return candidate;
}

TEST(a_patch_that_reaches_outside_is_held_until_a_person_allows_it)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *candidate = start_proven_trial(session);
    candidate->work[PURPOSE_WATCH].status = WORK_NONE;
    session->budget_left_ns = -1;
    assert_orders(session, PURPOSE_WATCH);
    Pb__Footprint *footprint = add_watch(session, candidate);
    footprint->things = (Pb__Reached *[]){&(Pb__Reached){.name = "/c", .uses = PB__USE__READ}};
    footprint->n_things = 1;
    footprint->unfinished = "it crashed";
    assert_int_equal(loop_next(session).reason, REASON_OUTSIDE_STATE);
    assert_contains(loop_next(session).detail, "reads /c");
    g_array_index(session->hypotheses, Hypothesis, 0).waivers = (const char *[]){"outside", NULL};
    assert_int_equal(loop_next(session).kind, STEP_ACCEPT);
}

TEST(a_patch_that_looks_for_a_tracer_must_show_its_gain_while_watched)
{
    g_autoptr(Session) session = surveyed_session();
    Pb__Footprint *footprint = add_watch(session, start_proven_trial(session));
    footprint->looks = (char *[]){"app calls ptrace"};
    footprint->n_looks = 1;
    footprint->tps = 110;
    assert_int_equal(loop_next(session).reason, REASON_OUTSIDE_STATE);
    footprint->tps = 120;
    assert_int_equal(loop_next(session).kind, STEP_ACCEPT);
}

TEST(a_patch_that_goes_unwatched_is_held_unless_the_trouble_is_the_agents)
{
    g_autoptr(Session) session = surveyed_session();
    start_proven_trial(session)->work[PURPOSE_WATCH].status = WORK_NONE;
    Work *watch = &session->baseline->work[PURPOSE_WATCH];
    watch->status = WORK_FAILED;
    watch->failure = FAILURE_AGENT;
    watch->detail = "the cause\nmore";
    assert_int_equal(loop_next(session).status, SESSION_FAILED);
    watch->failure = FAILURE_COMMAND;
    const Step step = loop_next(session);
    assert_int_equal(step.reason, REASON_OUTSIDE_STATE);
    assert_contains(step.detail, "reads and flushes: the cause.");
}

TEST(fewer_flushes_for_the_same_work_hold_a_patch)
{
    const struct {
        uint64_t before, after;
        RunLength length;
        bool is_held;
    } cases[] = {
        {1001, 1000, RUN_LENGTH_FIXED_WORK, true},
        {1000, 1000, RUN_LENGTH_FIXED_WORK, false},
        {1000, 1000, RUN_LENGTH_FIXED_DURATION, true},
        {1000, 1250, RUN_LENGTH_FIXED_DURATION, false},
        {2, 2, RUN_LENGTH_FIXED_DURATION, false},
        {2, 1, RUN_LENGTH_FIXED_DURATION, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Session) session = surveyed_session();
        session->rules.run_length = cases[i].length;
        session->rules.metric_is_wall = cases[i].length == RUN_LENGTH_FIXED_WORK;
        Pb__Footprint *before = add_watch(session, session->baseline);
        Pb__Footprint *after = add_watch(session, start_proven_trial(session));
        before->flushes = cases[i].before;
        before->tps = 100;
        after->flushes = cases[i].after;
        after->tps = 130;
        assert_int_equal(loop_next(session).reason,
                         cases[i].is_held ? REASON_WEAKENED : REASON_FASTER);
    }
}

TEST(a_build_whose_flags_cannot_be_checked_is_held)
{
    g_autoptr(Session) session = surveyed_session();
    Work *review = &start_proven_trial(session)->work[PURPOSE_REVIEW];
    review->review = NULL;
    review->status = WORK_NONE;
    session->budget_left_ns = -1;
    assert_orders(session, PURPOSE_REVIEW);
    review->status = WORK_FAILED;
    review->failure = FAILURE_COMMAND;
    review->detail = "the cause\nmore";
    assert_int_equal(loop_next(session).reason, REASON_WEAKENED);
    assert_contains(loop_next(session).detail, "could not be checked: the cause.");
}

TEST(a_tenfold_gain_is_held_unless_another_input_checks_it)
{
    const struct {
        double earlier, ratio;
        bool follows_seed, is_held;
    } cases[] = {
        {1, 11, false, true}, {1, 9, false, false},   {1, 11, true, false},
        {4, 3, false, true},  {9, 1.5, false, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Session) session = surveyed_session();
        session->has_other_results = cases[i].follows_seed;
        add_watch(session, promote(session, 100 * cases[i].earlier));
        add_verdict(start_trial(session), PURPOSE_COMPARE, cases[i].ratio);
        const Step step = loop_next(session);
        assert_int_equal(step.kind, cases[i].is_held ? STEP_SETTLE : STEP_ORDER);
        assert_true(cases[i].is_held ? step.reason == REASON_HARD_CODED
                                     : step.purpose == PURPOSE_TRACE_BUILD);
    }
}

TEST(a_gain_that_may_or_may_not_be_tenfold_gets_more_pairs)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *candidate = start_trial(session);
    add_pairs(candidate, PURPOSE_COMPARE, 11, 4);
    add_pairs(candidate, PURPOSE_COMPARE, 8.5, 6);
    candidate->work[PURPOSE_COMPARE].recorded = true;
    assert_orders(session, PURPOSE_COMPARE);
    add_pairs(candidate, PURPOSE_COMPARE, 11, 14);
    assert_int_equal(loop_next(session).reason, REASON_HARD_CODED);
}

TEST(a_spent_budget_stops_a_trial_unless_its_gain_is_proven)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *candidate = start_trial(session);
    session->budget_left_ns = -1;
    assert_int_equal(loop_next(session).status, SESSION_GAP_REMAINING);
    add_verdict(candidate, PURPOSE_COMPARE, 1.3);
    assert_orders(session, PURPOSE_TRACE_BUILD);
}

TEST(an_estimate_at_the_target_calls_for_the_final_figure_and_a_miss_goes_on)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *best = promote(session, 160);
    add_patch(session, HYPOTHESIS_PENDING, 0.1);
    assert_orders(session, PURPOSE_FINAL);
    add_verdict(best, PURPOSE_FINAL, 1.4);
    assert_int_equal(next_number(session), 1);
    session->target_tps = 139;
    assert_int_equal(loop_next(session).status, SESSION_TARGET_REACHED);
}

TEST(a_final_figure_gets_more_pairs_while_the_target_is_inside_its_interval)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *best = promote(session, 160);
    for (unsigned pairs = 0; pairs < 30; pairs += 2) {
        assert_orders(session, PURPOSE_FINAL);
        add_pairs(best, PURPOSE_FINAL, 1.49, 1);
        add_pairs(best, PURPOSE_FINAL, 1.51, 1);
    }
    const Step step = loop_next(session);
    assert_int_equal(step.kind, STEP_RECORD);
    assert_int_equal(step.verdict.pairs, 30);
}

TEST(a_final_figure_that_is_not_shown_faster_reaches_no_target)
{
    g_autoptr(Session) session = surveyed_session();
    session->target_tps = 100.2;
    add_verdict(promote(session, 110), PURPOSE_FINAL, 1.005);
    const Step step = loop_next(session);
    assert_int_equal(step.status, SESSION_GAP_REMAINING);
    assert_contains(step.detail, "did not confirm");
}

static const Workload ONLY_BENCHMARK = {.name = MAIN_WORKLOAD, .metric_is_wall = true};

static void add_costs(const Session *session, Readings readings, double before, double after)
{
    readings.lower_is_better = true;
    readings.values = arena_vector(session->arena, sizeof(Pair));
    for (unsigned i = 0; i < ENOUGH_PAIRS; i++) {
        g_array_append_vals(readings.values, &(Pair){before, after}, 1);
    }
    g_array_append_val(session->best->work[PURPOSE_FINAL].readings, readings);
}

TEST(the_work_that_a_suite_does_goes_by_its_results_and_not_by_a_goal_such_as_memory)
{
    for (int speed = 1; speed <= 2; speed++) {
        g_autoptr(Session) session = surveyed_session();
        session->rules.workloads = &(Workload){.name = MAIN_WORKLOAD, .is_suite = true};
        session->rules.workload_count = 1;
        session->rules.limits[GUARD_CPU] = (Limit){.is_on = true, .share = 0.25};
        Revision *best = promote(session, 400);
        add_verdict(best, PURPOSE_FINAL, 4);
        for (unsigned i = 0; i < ENOUGH_PAIRS; i++) {
            g_array_index(best->work[PURPOSE_FINAL].runs[SIDE_CANDIDATE], ClockRun, i).wall_ns =
                1e9;
        }
        add_costs(session, (Readings){"BenchmarkA", "ns/op", .is_result = true}, 90, 90.0 / speed);
        add_costs(session, (Readings){.name = "cpu", .unit = "ns"}, 1e9, 2e9);
        assert_int_equal(loop_next(session).status,
                         speed == 2 ? SESSION_TARGET_REACHED : SESSION_GAP_REMAINING);
    }
}

TEST(a_final_figure_with_a_metric_over_its_limit_reaches_no_target_unless_that_was_accepted)
{
    g_autoptr(Session) session = surveyed_session();
    session->rules.workloads = &ONLY_BENCHMARK;
    session->rules.workload_count = 1;
    session->rules.limits[GUARD_MEMORY] = (Limit){.is_on = true, .share = 0.5};
    Revision *best = promote(session, 160);
    add_verdict(best, PURPOSE_FINAL, 1.6);
    add_costs(session, (Readings){.name = "memory", .unit = "bytes"}, 100e6, 200e6);
    const Step step = loop_next(session);
    assert_int_equal(step.status, SESSION_GAP_REMAINING);
    assert_contains(step.detail, "`guards.memory`");
    session->waivers = (const char *const[]){"inputs", NULL};
    assert_int_equal(loop_next(session).status, SESSION_GAP_REMAINING);
    session->waivers = (const char *const[]){"guards", NULL};
    g_array_append_vals(session->spent, &(Spent){MAIN_WORKLOAD, "p99", GUARD_P99, 0, true}, 1);
    assert_int_equal(loop_next(session).status, SESSION_GAP_REMAINING);
    g_array_append_vals(session->spent, &(Spent){MAIN_WORKLOAD, "memory", GUARD_MEMORY, 0, true},
                        1);
    assert_int_equal(loop_next(session).status, SESSION_TARGET_REACHED);
}

static void add_seeded_pair(Revision *revision, Purpose purpose, uint32_t seed, double ratio)
{
    add_pairs(revision, purpose, ratio, 1);
    g_array_append_val(revision->work[purpose].seeds, seed);
}

TEST(a_slow_seed_among_the_final_pairs_is_run_again_and_counts_if_it_repeats)
{
    for (int repeats = 0; repeats <= 1; repeats++) {
        g_autoptr(Session) session = surveyed_session();
        session->rules.fresh_inputs = true;
        session->rules.limits[GUARD_SLOW_INPUTS] = (Limit){.is_on = true, .share = 1};
        session->target_tps = 110;
        Revision *best = promote(session, 160);
        for (uint32_t seed = 1; seed <= 30; seed++) {
            add_seeded_pair(best, PURPOSE_FINAL, seed, seed == 27 ? 1.0 / 9 : 1.6);
        }
        for (int i = 0; i < (repeats ? 3 : 1); i++) {
            assert_orders(session, PURPOSE_FINAL_SEEDS);
            assert_int_equal(g_array_index(loop_next(session).plan.seeds, uint32_t, 0), 27);
            add_seeded_pair(best, PURPOSE_FINAL_SEEDS, 27, repeats ? 1.0 / 9 : 1.6);
        }
        assert_int_equal(loop_next(session).kind, STEP_RECORD);
        best->work[PURPOSE_FINAL].recorded = true;
        const Step step = loop_next(session);
        assert_int_equal(step.status, repeats ? SESSION_GAP_REMAINING : SESSION_TARGET_REACHED);
        assert_contains(step.detail ?: "", repeats ? "With seed 27 it is 9.00 times slower" : "");
    }
}

TEST(only_inconclusive_patches_that_lean_positive_are_retried_and_only_once)
{
    g_autoptr(Session) session = surveyed_session();
    add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0)->gain = 0.008;
    add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0)->gain = -0.02;
    Hypothesis *retried = add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0);
    retried->gain = 0.05;
    retried->retried = true;
    assert_int_equal(loop_next(session).kind, STEP_FINISH);
    add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0)->gain = 0.008;
    const Step step = loop_next(session);
    assert_true(step.is_retry);
    assert_int_equal(step.hypotheses->len, 2);
}

TEST(a_long_queue_is_published_now_and_then_and_a_new_best_at_once)
{
    g_autoptr(Session) session = surveyed_session();
    session->unpublished = true;
    unsigned editions = 0;
    for (unsigned queued = 1; queued <= 105; queued++) {
        add_patch(session, HYPOTHESIS_PENDING, 0.1);
        editions += loop_next(session).kind == STEP_PUBLISH;
    }
    assert_int_equal(editions, 10 + 9);
    add_patch(session, HYPOTHESIS_PENDING, 0.1)->ranked = false;
    assert_int_equal(loop_next(session).kind, STEP_PUBLISH);
}

TEST(a_hanging_patch_gets_a_time_limit_in_scale_with_the_baseline)
{
    g_autoptr(Session) session = surveyed_session();
    start_trial(session);
    assert_int_equal(loop_next(session).plan.timeout_ns, 30e9);
    session->baseline->wall_ns = 500e9;
    assert_int_equal(loop_next(session).plan.timeout_ns, 1500e9);
    session->rules.run_timeout_ns = 7;
    assert_int_equal(loop_next(session).plan.timeout_ns, 7);
}

static Hypothesis *as_tuning(Hypothesis *hypothesis)
{
    hypothesis->priority = -1;
    hypothesis->has_targets = false;
    hypothesis->first_look_pairs = 20;
    return hypothesis;
}

/* Carries out the orders for one comparison with pairs that swing around `ratio`, each of which
 * takes a second. Returns the step that records it. */
static Step measure(const Session *session, Work *work, double ratio, double swing)
{
    Step step = loop_next(session);
    for (; step.kind == STEP_ORDER; step = loop_next(session)) {
        assert_int_equal(step.purpose, work->purpose);
        for (unsigned i = 0; i < step.plan.max_rounds && i * 1e9 < step.plan.slice_ns; i++) {
            add_pairs((Revision *)work->revision, work->purpose,
                      ratio * exp(swing * sin(2.4 * work->pairs->len + 1)), 1);
            work->busy_ns += 1e9;
            if (step.plan.until_verdict &&
                verdict_is_settled(&step.plan.decision, (const Pair *)work->pairs->data,
                                   work->pairs->len)) {
                break;
            }
        }
    }
    assert_int_equal(step.kind, STEP_RECORD);
    work->recorded = true;
    return step;
}

TEST(a_tuning_gets_pairs_only_while_they_may_decide_something)
{
    const struct {
        double ratio, swing;
        VerdictKind kind;
        unsigned fewest, most;
    } cases[] = {
        {0.98, 0.2, VERDICT_INCONCLUSIVE, 10, 10},
        {1.02, 0.2, VERDICT_INCONCLUSIVE, 20, 45},
        {1.00, 0.012, VERDICT_NO_GAIN, 11, 20},
        {1.10, 0.2, VERDICT_FASTER, 21, 60},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Session) session = surveyed_session();
        Work *work = &start_trial(session)->work[PURPOSE_COMPARE];
        as_tuning(&g_array_index(session->hypotheses, Hypothesis, 0));
        const Verdict verdict = measure(session, work, cases[i].ratio, cases[i].swing).verdict;
        assert_int_equal(verdict.kind, cases[i].kind);
        assert_in_range(verdict.pairs, cases[i].fewest, cases[i].most);
        assert_int_equal(strstr(loop_next(session).detail, "given up") != NULL,
                         verdict.kind == VERDICT_INCONCLUSIVE);
    }
}

TEST(a_lucky_start_is_not_enough_for_a_trial_after_many_failures)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *candidate = start_trial(session);
    session->failures = 9;
    add_pairs(candidate, PURPOSE_COMPARE, 1.05, ENOUGH_PAIRS);
    const Step step = measure(session, &candidate->work[PURPOSE_COMPARE], 1, 0.2);
    assert_int_equal(step.verdict.kind, VERDICT_INCONCLUSIVE);
    assert_contains(loop_next(session).detail, "did not hold at 0.0091%");
}

TEST(a_final_figure_goes_on_until_it_is_fit_to_quote_or_its_time_is_up)
{
    const struct {
        double ratio, swing, trials_s, budget_s, final_s;
        unsigned fewest, most;
        bool is_rough;
    } cases[] = {
        {1.24, 0.01, .fewest = 10, 10, false},
        {3.00, 0.04, .fewest = 10, 10, false},
        {1.24, 0.05, .fewest = 20, 100, false},
        {1.24, 0.15, .fewest = 120, 120, true},
        {1.24, 0.10, .trials_s = 1000, .fewest = 200, 900, false},
        {1.24, 0.15, .budget_s = 300, .fewest = 30, 30, true},
        {1.24, 0.15, .final_s = 40, .fewest = 40, 40, true},
        {1.24, 0.50, .final_s = 9000, .fewest = 1000, 1000, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Session) session = surveyed_session();
        session->target_tps = 1000;
        session->trials_ns = cases[i].trials_s * 1e9;
        session->rules.final_ns = (uint64_t)(cases[i].final_s * 1e9);
        if (cases[i].budget_s > 0) {
            session->budget_ns = cases[i].budget_s * 1e9;
            session->budget_left_ns = -1;
        }
        Work *work = &promote(session, 130)->work[PURPOSE_FINAL];
        const Verdict verdict = measure(session, work, cases[i].ratio, cases[i].swing).verdict;
        assert_int_equal(verdict.pairs, work->pairs->len);
        assert_in_range(verdict.pairs, cases[i].fewest, cases[i].most);
        assert_int_equal(strstr(loop_next(session).detail, "is rough") != NULL, cases[i].is_rough);
        const double reach = fmax(0.02, verdict.gain.estimate / 10);
        assert_true(cases[i].is_rough || (verdict.gain.high - verdict.gain.estimate <= reach &&
                                          verdict.gain.estimate - verdict.gain.low <= reach));
    }
}

TEST(an_accepted_tuning_is_traced_only_once_a_patch_needs_that)
{
    g_autoptr(Session) session = surveyed_session();
    promote(session, 110)->surveyed = false;
    as_tuning(add_patch(session, HYPOTHESIS_PENDING, 0.5));
    assert_int_equal(loop_next(session).kind, STEP_APPLY);
    add_patch(session, HYPOTHESIS_PENDING, 0.1);
    assert_int_equal(loop_next(session).purpose, PURPOSE_TRACE_BUILD);
    add_trace(session->best);
    session->best->surveyed = true;
    assert_int_equal(next_number(session), 2);
}

TEST(a_retry_has_patches_in_order_and_then_the_promising_tunings_best_first)
{
    g_autoptr(Session) session = surveyed_session();
    const double least = session->rules.decision.min_gain;
    as_tuning(add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0))->gain = 2 * least;
    as_tuning(add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0))->gain = 3 * least;
    as_tuning(add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0))->gain = least / 2;
    add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0)->gain = least / 2;
    add_patch(session, HYPOTHESIS_INCONCLUSIVE, 0)->gain = least;
    const GPtrArray *retried = loop_next(session).hypotheses;
    static const int numbers[] = {4, 5, 2, 1};
    assert_int_equal(retried->len, G_N_ELEMENTS(numbers));
    for (guint i = 0; i < retried->len; i++) {
        assert_int_equal(((const Hypothesis *)retried->pdata[i])->number, numbers[i]);
    }
}

TEST(a_lost_build_is_made_again_and_only_with_the_baselines_compilers)
{
    g_autoptr(Session) session = surveyed_session();
    Revision *best = promote(session, 120);
    add_patch(session, HYPOTHESIS_PENDING, 0.1);
    best->work[PURPOSE_BUILD].status = WORK_NONE;
    assert_orders(session, PURPOSE_BUILD);
    assert_ptr_equal(loop_next(session).revision, best);

    finish(best, PURPOSE_BUILD);
    session->baseline->work[PURPOSE_BUILD].toolchain = "gcc 12";
    best->work[PURPOSE_BUILD].toolchain = "gcc 13";
    assert_int_equal(loop_next(session).status, SESSION_FAILED);
    best->work[PURPOSE_BUILD].toolchain = "gcc 12";
    assert_int_equal(next_number(session), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_expected_gain_goes_first_among_patches_that_apply),
        cmocka_unit_test(a_comparison_goes_on_from_its_stored_pairs),
        cmocka_unit_test(each_workload_has_work_and_pairs_of_its_own),
        cmocka_unit_test(
            an_unexplained_gain_must_show_twice_and_is_stated_as_it_does_the_second_time),
        cmocka_unit_test(a_patch_is_not_blamed_for_the_agent_or_for_the_other_side),
        cmocka_unit_test(a_patch_that_reaches_outside_is_held_until_a_person_allows_it),
        cmocka_unit_test(a_patch_that_looks_for_a_tracer_must_show_its_gain_while_watched),
        cmocka_unit_test(a_patch_that_goes_unwatched_is_held_unless_the_trouble_is_the_agents),
        cmocka_unit_test(fewer_flushes_for_the_same_work_hold_a_patch),
        cmocka_unit_test(a_build_whose_flags_cannot_be_checked_is_held),
        cmocka_unit_test(a_tenfold_gain_is_held_unless_another_input_checks_it),
        cmocka_unit_test(a_gain_that_may_or_may_not_be_tenfold_gets_more_pairs),
        cmocka_unit_test(a_spent_budget_stops_a_trial_unless_its_gain_is_proven),
        cmocka_unit_test(an_estimate_at_the_target_calls_for_the_final_figure_and_a_miss_goes_on),
        cmocka_unit_test(a_final_figure_gets_more_pairs_while_the_target_is_inside_its_interval),
        cmocka_unit_test(a_final_figure_that_is_not_shown_faster_reaches_no_target),
        cmocka_unit_test(
            a_final_figure_with_a_metric_over_its_limit_reaches_no_target_unless_that_was_accepted),
        cmocka_unit_test(a_slow_seed_among_the_final_pairs_is_run_again_and_counts_if_it_repeats),
        cmocka_unit_test(
            the_work_that_a_suite_does_goes_by_its_results_and_not_by_a_goal_such_as_memory),
        cmocka_unit_test(only_inconclusive_patches_that_lean_positive_are_retried_and_only_once),
        cmocka_unit_test(a_long_queue_is_published_now_and_then_and_a_new_best_at_once),
        cmocka_unit_test(a_hanging_patch_gets_a_time_limit_in_scale_with_the_baseline),
        cmocka_unit_test(a_tuning_gets_pairs_only_while_they_may_decide_something),
        cmocka_unit_test(a_lucky_start_is_not_enough_for_a_trial_after_many_failures),
        cmocka_unit_test(a_final_figure_goes_on_until_it_is_fit_to_quote_or_its_time_is_up),
        cmocka_unit_test(an_accepted_tuning_is_traced_only_once_a_patch_needs_that),
        cmocka_unit_test(a_retry_has_patches_in_order_and_then_the_promising_tunings_best_first),
        cmocka_unit_test(a_lost_build_is_made_again_and_only_with_the_baselines_compilers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
