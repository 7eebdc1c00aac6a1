#include "lab.h"

#define BEHAVIOR PB__FAILURE__KIND__BEHAVIOR
#define COMMAND PB__FAILURE__KIND__COMMAND

static Pb__Program *script(Lab *lab, const char *body)
{
    lab->config->build->command = "cp app.sh app";
    lab->config->benchmark->run = "{binary} {seed}";
    lab->config->benchmark->has_seeds = true;
    lab->config->benchmark->seeds = PB__BENCHMARK__SEEDS__FRESH_INPUTS;
    Pb__Source *source =
        lab_commit(lab, FILES("app.sh", arena_printf(lab->arena, "#!/bin/sh\n%s\n", body)));
    return lab_program(lab, source, lab_build(lab, source, NULL));
}

LAB_TEST(each_pair_has_its_own_seed_in_every_command)
{
    lab->config->benchmark->prepare = "seed=a; echo {seed} $PERFCTL_SEED ${seed} >input";
    lab->config->benchmark->env =
        lab_list(lab, &(Pb__Variable){LAB_BASE(variable), .name = "KEY", .value = "k{seed}"});
    lab->config->benchmark->n_env = 1;
    Pb__Program *app = script(lab, "echo says $1 $PERFCTL_SEED $KEY $(cat input)");
    const Pb__MeasureResult *result =
        lab_passed(lab, lab_measure(lab, lab_rounds(lab, app, app, 4)))->measure;
    for (size_t i = 0; i < result->n_runs; i += 2) {
        assert_int_equal(result->runs[i]->seed, result->runs[i + 1]->seed);
        assert_true(i == 0 || result->runs[i]->seed != result->runs[i - 1]->seed);
    }
    const unsigned seed = result->runs[0]->seed;
    const char *said = arena_printf(lab->arena, "%u %u k%u %u %u a", seed, seed, seed, seed, seed);
    assert_int_equal(result->observed[0]->excerpt.len, strlen(said));
    assert_memory_equal(result->observed[0]->excerpt.data, said, strlen(said));
    assert_true(result->observed[0]->follows_seed);
}

LAB_TEST(a_program_alone_runs_one_seed_twice)
{
    const Pb__TaskResult *varying =
        lab_measure(lab, lab_rounds(lab, script(lab, "echo says $1 $(date +%N)"), NULL, 3));
    assert_contains(lab_failed(lab, varying, BEHAVIOR),
                    arena_printf(lab->arena, "with seed %u, ", varying->measure->runs[0]->seed));

    const Pb__MeasureResult *deaf =
        lab_passed(lab, lab_measure(lab, lab_rounds(lab, script(lab, "echo says 1"), NULL, 3)))
            ->measure;
    assert_int_equal(deaf->runs[0]->seed, deaf->runs[1]->seed);
    assert_int_not_equal(deaf->runs[1]->seed, deaf->runs[2]->seed);
    assert_false(deaf->observed[0]->follows_seed);
}

/* Without a warm-up the sides' order follows the task's seed, so both orders come up. */
static void expect_blame(Lab *lab, const char *baseline, const char *candidate, unsigned side,
                         Pb__Failure__Kind kind, const char *words)
{
    Pb__MeasureTask *task = lab_rounds(lab, script(lab, baseline), script(lab, candidate), 2);
    for (task->seed = 0; task->seed < 5; task->seed++) {
        const Pb__TaskResult *result = lab_measure(lab, task);
        assert_contains(lab_failed(lab, result, kind), words);
        assert_contains(lab_failed(lab, result, kind), "with seed ");
        assert_int_equal(result->failure->side, side);
    }
}

LAB_TEST(the_side_at_fault_is_blamed_whichever_ran_first)
{
    lab->config->behavior->files = lab_list(lab, "out");
    lab->config->behavior->n_files = 1;
    expect_blame(lab, "echo says $1; echo right >out", "echo says $1; echo wrong >out", 1, BEHAVIOR,
                 "expected 'right', got 'wrong'");
    expect_blame(lab, "echo says $1; echo $(date +%N) >out", "echo says $1; echo 1 >out", 0,
                 BEHAVIOR, "out differs");
    expect_blame(lab, "exit 3", "exit 4", 0, COMMAND, "status 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pair_has_its_own_seed_in_every_command),
        cmocka_unit_test(a_program_alone_runs_one_seed_twice),
        cmocka_unit_test(the_side_at_fault_is_blamed_whichever_ran_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
