#include "tasks/measure/blame.h"

#include "unit.h"

/* Each side differs in every nth of its runs, or never for 0. */
typedef struct {
    Attempt attempt;
    unsigned every[2];
    unsigned runs[2];
} Programs;

static bool run(void *context, unsigned side, GError **error)
{
    Programs *programs = context;
    programs->attempt.side = (int)side;
    const unsigned count = ++programs->runs[side];
    return programs->every[side] == 0 || count % programs->every[side] != 0 ||
           task_fail(error, BEHAVIOR, "differs");
}

/* After the candidate has differed once. */
static Programs retry(unsigned baseline, unsigned candidate)
{
    const Pb__Task task = {.measure = &(Pb__MeasureTask){.n_sides = 2}};
    Programs programs = {{.context = &(TaskContext){.log_fd = -1}, .task = &task, .side = 1},
                         .every = {baseline, candidate}};
    g_autoptr(GError) error = g_error_new(TASK_FAILURE, PB__FAILURE__KIND__BEHAVIOR, "differs");
    blame_fairly(&programs.attempt, run, &programs, &error);
    assert_non_null(error);
    return programs;
}

TEST(a_rare_fault_of_both_is_the_baselines)
{
    for (unsigned every = 1; every <= 200; every++) {
        assert_int_equal(retry(every, every).attempt.side, 0);
    }
}

TEST(a_fault_of_the_candidate_alone_is_its_own_however_rare)
{
    for (unsigned every = 0; every <= 50; every++) {
        assert_int_equal(retry(0, every).attempt.side, 1);
    }
}

TEST(a_steady_fault_costs_few_runs)
{
    const Programs programs = retry(0, 1);
    assert_int_equal(programs.runs[0] + programs.runs[1], 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rare_fault_of_both_is_the_baselines),
        cmocka_unit_test(a_fault_of_the_candidate_alone_is_its_own_however_rare),
        cmocka_unit_test(a_steady_fault_costs_few_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
