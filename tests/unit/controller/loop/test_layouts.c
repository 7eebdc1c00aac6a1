/* When a comparison of two revisions turns to fresh layouts, and what it then orders. */
#include "unit.h"

#include "loop/stages.h"

static Revision *built(Revision *revision, const char *code)
{
    revision->commit = code;
    revision->work[PURPOSE_BUILD].status = WORK_DONE;
    revision->work[PURPOSE_BUILD].code = code;
    return revision;
}

static Session *comparison(const char *candidate_code)
{
    static const Workload main_workload = {.name = MAIN_WORKLOAD};
    Session *session = session_new("0123abcd");
    session->kind = SESSION_COMPARE;
    session->rules.workloads = &main_workload;
    session->rules.workload_count = 1;
    built(session->baseline, "old");
    session->best = built(session_new_revision(session, 1), candidate_code);
    return session;
}

static Work *add_pairs(const Session *session, double ratio, unsigned count, double cpu_ns)
{
    Work *work = &session->best->work[PURPOSE_FINAL];
    work->status = WORK_DONE;
    work->warm = true;
    for (unsigned i = 0; i < count; i++) {
        session_add_pair(work, (ClockRun){.tps = 100, .wall_ns = 1e9, .cpu_ns = cpu_ns},
                         (ClockRun){.tps = 100 * ratio, .wall_ns = 1e9, .cpu_ns = cpu_ns});
    }
    return work;
}

static Pb__Layouts *add_batch(const Session *session, unsigned count)
{
    Work *relinks = &session->best->work[PURPOSE_FINAL_RELINK];
    relinks->status = WORK_DONE;
    relinks->batch = arena_value(session->arena, Pb__Layouts, PB__LAYOUTS__INIT);
    relinks->batch->count = count;
    return relinks->batch;
}

TEST(only_a_small_difference_between_unlike_code_is_relinked)
{
    const struct {
        const char *code;
        double ratio, cpu_ns;
        unsigned pairs;
        FigureKind figure;
        bool relinks;
    } cases[] = {
        {"new", 1.005, 1e9, 3, FIGURE_SPEED, true},  {"new", 0.96, 1e9, 3, FIGURE_SPEED, true},
        {"new", 1.03, 1e9, 2, FIGURE_SPEED, false},  {"new", 1.2, 1e9, 12, FIGURE_SPEED, false},
        {"new", 0.8, 1e9, 12, FIGURE_SPEED, false},  {"old", 1.03, 1e9, 12, FIGURE_SPEED, false},
        {"new", 1, 1e9, 12, FIGURE_SPEED, false},    {"new", 1.03, 1e9, 12, FIGURE_MEMORY, false},
        {"new", 1.03, 1e9, 12, FIGURE_OTHER, false}, {"new", 1.005, 1e6, 12, FIGURE_SPEED, false},
        {"new", 1.03, 1e6, 12, FIGURE_SPEED, true},  {"new", 0.97, 1e6, 12, FIGURE_SPEED, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Session) session = comparison(cases[i].code);
        session->rules.figure = cases[i].figure;
        add_pairs(session, cases[i].ratio, cases[i].pairs, cases[i].cpu_ns);
        assert_int_equal(loop_next(session).purpose == PURPOSE_FINAL_RELINK, cases[i].relinks);
    }
}

TEST(no_layout_serves_two_pairs)
{
    g_autoptr(Session) session = comparison("new");
    Work *work = add_pairs(session, 1.02, 3, 1e9);
    Pb__Layouts *batch = add_batch(session, 12);
    const Step turn = loop_next(session);
    assert_int_equal(turn.kind, STEP_SET_LAYOUTS);
    assert_true(turn.layouts.are_fresh);

    work->layouts = turn.layouts;
    batch->used = 7;
    const Step order = loop_next(session);
    assert_ptr_equal(order.plan.layouts, batch);
    assert_int_equal(order.plan.max_rounds, 5);
    batch->used = 12;
    assert_int_equal(loop_next(session).purpose, PURPOSE_FINAL_RELINK);
}

TEST(without_relinks_a_difference_must_pass_the_bar)
{
    const double ratios[] = {1.04, 0.96, 1.07, 0.93};
    const VerdictKind kinds[] = {VERDICT_NO_GAIN, VERDICT_NO_GAIN, VERDICT_FASTER, VERDICT_SLOWER};
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++) {
        g_autoptr(Session) session = comparison("new");
        Work *work = add_pairs(session, ratios[i], 12, 1e9);
        Work *relinks = &session->best->work[PURPOSE_FINAL_RELINK];
        relinks->status = WORK_FAILED;
        relinks->failure = FAILURE_COMMAND;
        relinks->detail = "the cause\nits output";
        work->layouts = loop_next(session).layouts;
        const Step record = loop_next(session);
        assert_int_equal(record.kind, STEP_RECORD);
        assert_int_equal(record.verdict.kind, kinds[i]);
        assert_contains(work_describe_verdict(session, PURPOSE_FINAL, &record.verdict),
                        "could not be relinked (the cause)");
    }
}

TEST(a_failure_in_a_layout_counts_only_against_the_candidate)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_autoptr(Session) session = comparison("new");
        Work *work = add_pairs(session, 1.02, 1, 1e9);
        work->layouts = (Layouts){.are_fresh = true, .note = ""};
        work->status = WORK_FAILED;
        work->failure = FAILURE_BEHAVIOR;
        work->failed_side = side;
        work->detail = "the cause";
        assert_int_equal(loop_next(session).kind,
                         side == SIDE_BASELINE ? STEP_SET_LAYOUTS : STEP_FINISH);
    }
}

TEST(a_patch_without_a_candidate_meets_the_gates)
{
    g_autoptr(Session) session = session_new("0123abcd");
    const GArray *gates = loop_refused_gates(session, "It does not apply.");
    assert_int_equal(g_array_index(gates, GateRow, 0).outcome, GATE_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_small_difference_between_unlike_code_is_relinked),
        cmocka_unit_test(no_layout_serves_two_pairs),
        cmocka_unit_test(without_relinks_a_difference_must_pass_the_bar),
        cmocka_unit_test(a_failure_in_a_layout_counts_only_against_the_candidate),
        cmocka_unit_test(a_patch_without_a_candidate_meets_the_gates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
