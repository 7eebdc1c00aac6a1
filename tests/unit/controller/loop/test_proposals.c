/* When a session asks its proposer, for what, and when it waits for patches. */
#include "unit.h"

#include "loop/loop.h"

#include <math.h>

/* At 100 TPS, short of its target, with nothing left to test. */
static Session *idle_session(const Opening *openings, guint count)
{
    Session *session = session_new("0123abcd");
    session->target_tps = 150;
    session->baseline->tps = 100;
    session->baseline->surveyed = true;
    for (Purpose purpose = 0; purpose < PURPOSE_COUNT; purpose++) {
        session->baseline->work[purpose].status = purpose == PURPOSE_FINAL ? WORK_NONE : WORK_DONE;
    }
    session->rules.proposer =
        arena_value(session->arena, Pb__Proposer,
                    {.retries = 2, .max_proposals = 3, .candidates = 1, .parallel = 1});
    session->openings.list =
        g_array_append_vals(arena_vector(session->arena, sizeof(Opening)), openings, count);
    session->openings.proposal_limit = -1;
    return session;
}

/* 0 if the session ends instead. */
static int asks_for(const Session *session)
{
    const Step step = loop_next(session);
    assert_true(step.kind == STEP_FINISH ||
                (step.kind == STEP_AWAIT && step.awaited == AWAITS_PROPOSER));
    return step.awaited_hypothesis;
}

static void the_best_lead_goes_first_and_trifles_never(void **state G_GNUC_UNUSED)
{
    const Opening leads[] = {{.number = 1, .expected_gain = 0.004},
                             {.number = 2, .expected_gain = NAN},
                             {.number = 3, .expected_gain = 0.1},
                             {.number = 4, .expected_gain = 0.3}};
    const int expected[] = {0, 0, 2, 3, 4};
    for (guint count = 0; count < G_N_ELEMENTS(expected); count++) {
        g_autoptr(Session) session = idle_session(leads, count);
        assert_int_equal(asks_for(session), expected[count]);
    }
}

static void only_mistakes_are_repaired_and_only_so_often(void **state G_GNUC_UNUSED)
{
    const struct {
        Reason reason;
        unsigned failures;
        int asked;
    } cases[] = {{REASON_BUILD_FAILED, 0, 2},   {REASON_BEHAVIOR_CHANGED, 1, 2},
                 {REASON_VERIFY_FAILED, 1, 2},  {REASON_UNSAFE, 0, 2},
                 {REASON_BUILD_FAILED, 2, 1},   {REASON_NO_GAIN, 0, 1},
                 {REASON_PROTECTED_PATH, 0, 1}, {REASON_DROPPED, 0, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Opening openings[] = {{.number = 1, .expected_gain = 0.5},
                                    {OPENING_FAILURE, 2, .expected_gain = 0.01,
                                     .reason = cases[i].reason, .failures = cases[i].failures}};
        g_autoptr(Session) session = idle_session(openings, G_N_ELEMENTS(openings));
        assert_int_equal(asks_for(session), cases[i].asked);
    }
}

static void each_limit_ends_the_session_and_is_named(void **state G_GNUC_UNUSED)
{
    g_autoptr(Session) session = idle_session(&(Opening){.number = 1, .expected_gain = 0.5}, 1);
    session->openings.proposals = 3;
    assert_non_null(strstr(loop_next(session).detail, "--max-proposals"));
    session->openings.proposal_limit = 4;
    assert_int_equal(asks_for(session), 1);
    session->budget_left_ns = 0;
    assert_non_null(strstr(loop_next(session).detail, "budget"));
    session->budget_left_ns = 1;
    session->rules.proposer = NULL;
    assert_non_null(strstr(loop_next(session).detail, "No patch is left"));
}

static void a_wait_is_stored_once_and_a_patch_or_the_target_ends_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(Session) session = idle_session(NULL, 0);
    session->openings.waits_for_patches = true;
    assert_int_equal(loop_next(session).awaited, AWAITS_PATCHES);
    session->openings.awaits = AWAITS_PATCHES;
    assert_int_equal(loop_next(session).kind, STEP_WAIT);

    session->target_tps = 100;
    assert_int_equal(loop_next(session).status, SESSION_TARGET_REACHED);
    session->target_tps = 150;
    const Hypothesis patch = {.number = 1, .ranked = true};
    g_array_append_val(session->hypotheses, patch);
    assert_int_equal(loop_next(session).kind, STEP_APPLY);
}

static void races_are_filled_first_and_near_misses_compete_with_leads(void **state G_GNUC_UNUSED)
{
    const Opening openings[] = {{OPENING_NEAR_MISS, 1, .expected_gain = 0.1},
                                {OPENING_LEAD, 2, .expected_gain = 0.2},
                                {OPENING_NEAR_MISS, 3, .expected_gain = 0.3},
                                {OPENING_FAILURE, 4, .reason = REASON_BUILD_FAILED},
                                {OPENING_RACE, 5, .race = 1}};
    for (guint count = 1; count <= G_N_ELEMENTS(openings); count++) {
        g_autoptr(Session) session = idle_session(openings, count);
        assert_int_equal(asks_for(session), count);
    }
}

static void a_near_miss_is_profiled_first(void **state G_GNUC_UNUSED)
{
    g_autoptr(Session) session = idle_session(
        &(Opening){OPENING_NEAR_MISS, 1, .expected_gain = 0.1, .lacks_profile = true}, 1);
    g_array_index(session->openings.list, Opening, 0).revision = session_new_revision(session, 1);
    const Step step = loop_next(session);
    assert_int_equal(step.kind, STEP_ORDER);
    assert_int_equal(step.revision->number, 1);
    session->openings.awaits = AWAITS_PROPOSER;
    assert_null(proposals_choose(&session->openings, session->rules.proposer, 0, (Outlook){0}));
}

static void the_cap_on_cost_ends_the_session_once_no_run_is_at_work(void **state G_GNUC_UNUSED)
{
    g_autoptr(Session) session = idle_session(&(Opening){.number = 1, .expected_gain = 0.5}, 1);
    session->openings.is_over_cost = true;
    session->openings.at_work = 1;
    assert_int_equal(loop_next(session).kind, STEP_AWAIT);
    session->openings.at_work = 0;
    assert_non_null(strstr(loop_next(session).detail, "--max-cost"));
}

static void runs_begin_during_trials_only_if_the_target_is_far(void **state G_GNUC_UNUSED)
{
    const struct {
        unsigned parallel, at_work;
        Outlook outlook;
        bool begins;
    } cases[] = {{2, 1, {true, 120, 150}, true},   {1, 0, {true, 120, 150}, false},
                 {2, 2, {true, 120, 150}, false},  {2, 0, {true, 150, 150}, false},
                 {2, 0, {false, 120, 150}, false}, {4, 3, {true, 120, 150}, false}};
    g_autoptr(Session) session = idle_session(&(Opening){.number = 1, .expected_gain = 0.5}, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Pb__Proposer proposer = {.max_proposals = 3, .parallel = cases[i].parallel};
        session->openings.at_work = cases[i].at_work;
        assert_int_equal(proposals_choose(&session->openings, &proposer, 0, cases[i].outlook) !=
                             NULL,
                         cases[i].begins);
    }
    /* A patch that awaits its rivals holds back other leads, but not those rivals. */
    session->openings.at_work = 0;
    session->openings.awaits = AWAITS_PROPOSER;
    const Outlook near = {true, 150, 150};
    assert_null(proposals_choose(&session->openings, session->rules.proposer, 0, near));
    g_array_index(session->openings.list, Opening, 0).kind = OPENING_RACE;
    assert_non_null(proposals_choose(&session->openings, session->rules.proposer, 0, near));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_lead_goes_first_and_trifles_never),
        cmocka_unit_test(only_mistakes_are_repaired_and_only_so_often),
        cmocka_unit_test(each_limit_ends_the_session_and_is_named),
        cmocka_unit_test(a_wait_is_stored_once_and_a_patch_or_the_target_ends_it),
        cmocka_unit_test(races_are_filled_first_and_near_misses_compete_with_leads),
        cmocka_unit_test(a_near_miss_is_profiled_first),
        cmocka_unit_test(the_cap_on_cost_ends_the_session_once_no_run_is_at_work),
        cmocka_unit_test(runs_begin_during_trials_only_if_the_target_is_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
