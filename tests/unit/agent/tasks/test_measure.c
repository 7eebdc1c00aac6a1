#include "lab.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#define BEHAVIOR PB__FAILURE__KIND__BEHAVIOR
#define COMMAND PB__FAILURE__KIND__COMMAND

/* Counts the runs of this test in $run. */
#define COUNT_RUN "echo >>\"$LAB/runs\"; run=$(wc -l <\"$LAB/runs\")\n"

static Pb__Program *script(Lab *lab, const char *body)
{
    lab->config->build->command = "cp app.sh app";
    Pb__Source *source = lab_commit(
        lab, FILES("app.sh", arena_printf(lab->arena, "#!/bin/sh\n%s\n", body), "data", "fresh\n"));
    return lab_program(lab, source, lab_build(lab, source, NULL));
}

static Pb__TaskResult *measure(Lab *lab, const char *body, unsigned rounds)
{
    return lab_measure(lab, lab_rounds(lab, script(lab, body), NULL, rounds));
}

static unsigned counted_runs(const Pb__MeasureResult *result)
{
    unsigned count = 0;
    for (size_t i = 0; i < result->n_runs; i++) {
        count += !result->runs[i]->warm_up && result->runs[i]->set_aside == NULL;
    }
    return count;
}

LAB_TEST(sides_see_equal_paths_and_padding_that_varies_by_round)
{
    const char *body = "echo says $0 $(pwd -P); env | wc -c >>\"$LAB/sizes\"; echo TPS: ";
    lab->config->benchmark->metric = "TPS: (\\d+)";
    Pb__MeasureTask *task = lab_rounds(lab, script(lab, arena_printf(lab->arena, "%s 100", body)),
                                       script(lab, arena_printf(lab->arena, "%s 200", body)), 8);
    task->warm_up = true;
    Pb__MeasureResult *result = lab_passed(lab, lab_measure(lab, task))->measure;
    assert_int_equal(counted_runs(result), 16);
    assert_true(result->runs[0]->warm_up && result->runs[1]->warm_up);

    g_auto(GStrv) sizes = g_strsplit(lab_read(lab, "sizes"), "\n", -1);
    unsigned candidate_first = 0;
    unsigned padded_anew = 0;
    for (size_t i = 2; i < result->n_runs; i += 2) {
        assert_int_equal(result->runs[i]->readings[0]->value, 100 + 100 * result->runs[i]->side);
        assert_true(result->runs[i]->wall_ns > 0 && result->runs[i]->peak_memory_bytes > 0);
        assert_string_equal(sizes[i], sizes[i + 1]);
        candidate_first += result->runs[i]->side;
        padded_anew += strcmp(sizes[i], sizes[i - 1]) != 0;
    }
    assert_in_range(candidate_first, 1, result->n_runs / 2 - 2);
    assert_true(padded_anew > 4);
}

LAB_TEST(stops_once_prior_and_new_pairs_settle_the_verdict)
{
    lab->config->benchmark->metric = "TPS: (\\d+)";
    Pb__MeasureTask *task = lab_rounds(lab, script(lab, "echo says TPS: 1; echo TPS: 100"),
                                       script(lab, "echo says TPS: 1; echo TPS: 200"), 60);
    Pb__Decision median3 = {LAB_BASE(decision), .rule = PB__DECISION__RULE__MEDIAN3,
                            .min_gain = 0.01, .false_accept = 0.01, .max_pairs = 60};
    task->decision = &median3;
    task->prior =
        lab_list(lab, &(Pb__Pair){LAB_BASE(pair), .baseline_tps = 100, .candidate_tps = 200});
    task->n_prior = 1;
    assert_int_equal(counted_runs(lab_passed(lab, lab_measure(lab, task))->measure), 4);

    task->decision = NULL;
    task->min_rounds = 1;
    task->slice_ns = 1;
    assert_int_equal(counted_runs(lab_passed(lab, lab_measure(lab, task))->measure), 2);
}

LAB_TEST(no_run_sees_what_an_earlier_one_left)
{
    Pb__Fixture fixture = {LAB_BASE(fixture), .name = "var/db",
                           .blob = lab_pack(lab, FILES("fixture/rows", "1\n"))};
    lab->config->benchmark->fixtures = lab_list(lab, &fixture);
    lab->config->benchmark->n_fixtures = 1;
    lab->config->benchmark->env =
        lab_list(lab, &(Pb__Variable){LAB_BASE(variable), .name = "MODE", .value = "a b"});
    lab->config->benchmark->n_env = 1;
    lab->config->benchmark->prepare = "echo ready >>prepared";
    const char *body = "echo says $MODE $(cat data var/db/* prepared; ls -A \"$TMPDIR\"; ls ..)\n"
                       "cp -p data was; sleep 0.02; echo stale >data; touch -r was data\n"
                       "echo 2 >>var/db/rows; echo 3 >var/db/more\n"
                       "touch \"$TMPDIR/memo\" ../memo; chmod 500 var/db";
    for (int task = 0; task < 2; task++) {
        Pb__MeasureResult *result = lab_passed(lab, measure(lab, body, 3))->measure;
        const char *said = "a b fresh 1 ready tmp tree";
        assert_memory_equal(result->observed[0]->excerpt.data, said, strlen(said));
    }
}

LAB_TEST(changes_deep_in_the_tree_are_undone_however_they_hide)
{
    Pb__Fixture fixture = {LAB_BASE(fixture), .name = "db",
                           .blob = lab_pack(lab, FILES("fixture/a/x/f", "1\n", "fixture/b/x/f",
                                                       "2\n", "fixture/c/x/f", "3\n"))};
    lab->config->benchmark->fixtures = lab_list(lab, &fixture);
    lab->config->benchmark->n_fixtures = 1;
    const char *body =
        COUNT_RUN "echo says $(find db -printf '%p %y %m %T@\\n' | sort | cksum; cat db/*/x/*)\n"
                  "sleep 0.02; case $run in\n"
                  "1) mv db/a db/t; mv db/b db/a; mv db/t db/b;;\n"
                  "2) echo 4 >db/c/x/memo; touch -r db/c/x/f db/c/x;;\n"
                  "3) ln db/c/x/f \"$LAB/f\"; echo 5 >\"$LAB/f\"; touch -r db/a/x/f \"$LAB/f\";;\n"
                  "4) rm -r db/c; ln -s a db/c;;\n"
                  "5) rm db/a/x/f; mkdir db/a/x/f; chmod 0 db/b/x;;\n"
                  "esac";
    Pb__MeasureResult *result = lab_passed(lab, measure(lab, body, 6))->measure;
    assert_int_equal(counted_runs(result), 6);
}

LAB_TEST(one_different_run_fails_with_the_difference_and_keeps_whole_rounds)
{
    Pb__MeasureTask *task = lab_rounds(
        lab, script(lab, "echo says one; echo says two"),
        script(lab, COUNT_RUN "echo says one; [ $run = 4 ] && echo says 2 || echo says two"), 9);
    Pb__TaskResult *result = lab_measure(lab, task);
    assert_string_equal(lab_failed(lab, result, BEHAVIOR),
                        "behavior.digest differs at line 2: expected 'two', got '2'");
    assert_true(result->failure->has_side);
    assert_int_equal(result->failure->side, 1);
    assert_int_equal(result->measure->n_runs, 6);
}

LAB_TEST(warm_up_is_held_to_an_earlier_task)
{
    Pb__MeasureResult *baseline = lab_passed(lab, measure(lab, "echo says 1", 1))->measure;
    const char *bodies[] = {COUNT_RUN "[ $run = 1 ] && echo says 0 || echo says 1", "echo silent"};
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        Pb__MeasureTask *task = lab_rounds(lab, script(lab, bodies[i]), NULL, 1);
        task->warm_up = true;
        task->expected = baseline->observed;
        task->n_expected = baseline->n_observed;
        lab_failed(lab, lab_measure(lab, task), BEHAVIOR);
    }
}

LAB_TEST(files_are_compared_to_their_ends)
{
    lab->config->behavior->digest = NULL;
    lab->config->behavior->files = lab_list(lab, "out");
    lab->config->behavior->n_files = 1;
    const char *const cases[][3] = {
        {"seq 5000 >out", "seq 5000 | sed s/^4321/oops/ >out",
         "out differs at line 4321: expected '4321', got 'oops'"},
        {"seq 3 >out", "seq 2 >out", "out differs at line 3: expected '3', got the end"},
        {"printf '\\0\\1\\2' >out", "printf '\\0\\1\\3' >out",
         "out differs at byte 2: expected 02, got 03"},
        {"mkdir out; echo 1 >out/a", "mkdir out; echo 2 >out/a", "out differs at line 1"},
        {": >out", "true", "left no file out"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Pb__MeasureTask *task =
            lab_rounds(lab, script(lab, cases[i][0]), script(lab, cases[i][1]), 1);
        task->warm_up = true;
        assert_contains(lab_failed(lab, lab_measure(lab, task), BEHAVIOR), cases[i][2]);
    }
}

LAB_TEST(committed_copy_does_not_pass_for_a_result)
{
    lab->config->behavior->files = lab_list(lab, "data");
    lab->config->behavior->n_files = 1;
    assert_contains(lab_failed(lab, measure(lab, "echo says 1", 1), COMMAND), "left no file data");
}

LAB_TEST(failures_give_the_cause_and_then_the_output)
{
    assert_string_equal(lab_failed(lab, measure(lab, "echo oops; exit 3", 1), COMMAND),
                        "the benchmark exited with status 3\noops");
    assert_string_equal(
        lab_failed(lab, measure(lab, "echo hello", 1), COMMAND),
        "the benchmark printed nothing that matches 'says (.*)' (behavior.digest)\nhello");
    assert_contains(lab_failed(lab, measure(lab, "kill -SEGV $$", 1), COMMAND), "SIGSEGV");

    Pb__MeasureTask *hanging = lab_rounds(lab, script(lab, "sleep 600"), NULL, 1);
    hanging->timeout_ns = 50 * NS_PER_MS;
    lab_failed(lab, lab_measure(lab, hanging), PB__FAILURE__KIND__TIMEOUT);

    lab->config->benchmark->prepare = "echo no database; false";
    assert_string_equal(lab_failed(lab, measure(lab, "echo says 1", 1), COMMAND),
                        "benchmark.prepare exited with status 1\nno database");
}

LAB_TEST(cancel_returns_the_whole_rounds)
{
    assert_int_equal(mkfifo(lab_path(lab, "cancel"), 0600), 0);
    fd_close(&lab->cancel);
    lab->cancel = open(lab_path(lab, "cancel"), O_RDWR | O_CLOEXEC);
    Pb__Program *program = script(
        lab, COUNT_RUN "echo says 1; [ $run != 6 ] || { echo >\"$LAB/cancel\"; sleep 600; }");
    Pb__TaskResult *result = lab_measure(lab, lab_rounds(lab, program, program, 9));
    assert_true(result->canceled);
    assert_null(result->failure);
    assert_int_equal(result->measure->n_runs, 4);
}

LAB_TEST(binary_is_quoted_to_suit_its_place)
{
    lab->state = lab_path(lab, "it's a \"$state\" `folder` \\ é*");
    Pb__Program *program = script(lab, "echo says \"$1\"");
    char *lines[] = {"{binary} 1",
                     "\"{binary}\" 1",
                     "'{binary}' 1",
                     "cd / && {binary} 1 | cat",
                     "sh -c '{binary} 1'",
                     "bash -ec \"'{binary}' 1\"",
                     "echo \"it's\" \\\" >/dev/null; {binary} 1"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        lab->config->benchmark->run = lines[i];
        Pb__BuildResult build = {.outputs = program->outputs};
        assert_string_equal(lab_says(lab, program->source, &build), "1");
    }
}

LAB_TEST(benchmark_is_pinned)
{
    lab->cpus = arena_printf(lab->arena, "%d", sched_getcpu());
    Pb__Program *program =
        script(lab, "echo says $(grep Cpus_allowed_list /proc/$$/status | cut -f2)");
    Pb__BuildResult build = {.outputs = program->outputs};
    assert_string_equal(lab_says(lab, program->source, &build), lab->cpus);
}

LAB_TEST(task_names_each_input_once_and_unknown_kinds_fail)
{
    Pb__Program *program = script(lab, "true");
    Pb__Task task = {.config = lab->config,
                     .kind_case = PB__TASK__KIND_MEASURE,
                     .measure = lab_rounds(lab, program, program, 1)};
    g_autoptr(GPtrArray) inputs = task_inputs(&task);
    assert_int_equal(inputs->len, 2);
    assert_true(task_owns_host(&task));
    assert_contains(lab_failed(lab, lab_run(lab, (Pb__Task){0}), PB__FAILURE__KIND__AGENT),
                    "does not say what to do");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sides_see_equal_paths_and_padding_that_varies_by_round),
        cmocka_unit_test(stops_once_prior_and_new_pairs_settle_the_verdict),
        cmocka_unit_test(no_run_sees_what_an_earlier_one_left),
        cmocka_unit_test(changes_deep_in_the_tree_are_undone_however_they_hide),
        cmocka_unit_test(one_different_run_fails_with_the_difference_and_keeps_whole_rounds),
        cmocka_unit_test(warm_up_is_held_to_an_earlier_task),
        cmocka_unit_test(files_are_compared_to_their_ends),
        cmocka_unit_test(committed_copy_does_not_pass_for_a_result),
        cmocka_unit_test(failures_give_the_cause_and_then_the_output),
        cmocka_unit_test(cancel_returns_the_whole_rounds),
        cmocka_unit_test(binary_is_quoted_to_suit_its_place),
        cmocka_unit_test(benchmark_is_pinned),
        cmocka_unit_test(task_names_each_input_once_and_unknown_kinds_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
