/* A real perf-agent process, doing real builds for a small real controller. */
#include "base/arena.h"
#include "base/process.h"
#include "blob/archive.h"
#include "run/host_lock.h"
#include "test_server.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#define QUICK_BUILD "echo run >> \"$RUNS\"; echo compiling; cp program.sh program"
#define ENDLESS_BUILD "echo $$ > \"$RUNS.new\"; mv \"$RUNS.new\" \"$RUNS\"; exec sleep 600"

typedef struct {
    TestServer *server;
    Arena *arena;
    char *state_folder;
    char *runs; /* a file that builds write to */
    Pb__Source *source;
    GPid agent;
    WireRoute route;
} Rig;

static char *put_source(const Rig *rig)
{
    static const char program[] =
        "#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status > \"$RUNS\"\n";
    const TestPath tree = path_in(rig->server->folder, "tree");
    assert_true(files_make_folder(tree.text, 0700, NULL));
    assert_true(
        files_write(path_in(tree.text, "program.sh").text, program, strlen(program), 0700, NULL));
    return arena_keep(rig->arena, blob_pack_folder(rig->server->store, tree.text, NULL), g_free);
}

static int rig_setup(void **state)
{
    test_server_setup(state);
    TestServer *server = *state;
    Arena *arena = arena_new();
    Rig *rig = arena_value(arena, Rig, {.server = server, .arena = arena});
    rig->state_folder = arena_printf(arena, "%s/agent", server->folder);
    rig->runs = arena_printf(arena, "%s/runs", server->folder);
    rig->source = arena_value(arena, Pb__Source, PB__SOURCE__INIT);
    rig->source->commit = "0000000";
    rig->source->tree = put_source(rig);
    g_setenv("PERFCTL_HOST_LOCK", server->folder, TRUE);
    g_setenv("RUNS", rig->runs, TRUE);
    assert_true(
        files_make_folder(rig->state_folder, 0700, NULL) &&
        wire_key_pair_save(&server->peer, path_in(rig->state_folder, "agent.key").text, NULL) &&
        wire_address_save(&server->address, path_in(rig->state_folder, "controller").text, NULL));
    test_server_start(server);
    *state = rig;
    return 0;
}

/* Returns its wait status, and forgets what it said. */
static int end_agent(Rig *rig, int signal)
{
    int status = 0;
    kill(rig->agent, signal);
    waitpid(rig->agent, &status, 0);
    rig->agent = 0;
    test_server_stop(rig->server);
    while (g_async_queue_length(rig->server->inbox) > 0) {
        wire_message_free(g_async_queue_pop(rig->server->inbox));
    }
    test_server_start(rig->server);
    return status;
}

/* A sanitizer's finding in the agent shows in its status. */
static int rig_teardown(void **state)
{
    Rig *rig = *state;
    const int status = rig->agent > 0 ? end_agent(rig, SIGTERM) : 0;
    test_server_teardown((void **)&rig->server);
    arena_free(rig->arena);
    return status;
}

/* The next message with that body. The arena keeps it. */
static Pb__Envelope *next(Rig *rig, Pb__Envelope__BodyCase body)
{
    const uint64_t deadline = units_now_ns() + TEST_DEADLINE_NS;
    for (;;) {
        WireMessage *message = arena_keep(rig->arena, test_server_next(rig->server),
                                          (GDestroyNotify)wire_message_free);
        rig->route = message->route;
        if (message->envelope->body_case == body) {
            return message->envelope;
        }
        assert_true(units_now_ns() < deadline);
    }
}

static Pb__AgentStatus *next_status(Rig *rig)
{
    return next(rig, PB__ENVELOPE__BODY_AGENT_STATUS)->agent_status;
}

static Pb__TaskResult *next_result(Rig *rig)
{
    return next(rig, PB__ENVELOPE__BODY_TASK_RESULT)->task_result;
}

static void await_progress(Rig *rig, const char *progress)
{
    wait_until(g_strcmp0(next_status(rig)->progress, progress) == 0);
}

static Pb__AgentStatus *start_agent(Rig *rig, const char *cpus)
{
    g_autofree char *program = files_sibling_program("perf-agent", NULL);
    assert_non_null(program);
    const char *argv[] = {program, "run", "--state-dir", rig->state_folder, cpus ? "--cpus" : NULL,
                          cpus,    NULL};
    assert_true(g_spawn_async(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                              &rig->agent, NULL));
    return next_status(rig);
}

static Pb__Config *config_for(Arena *arena, const char *command)
{
    Pb__Config *config = arena_value(arena, Pb__Config, PB__CONFIG__INIT);
    config->name = "test";
    config->build = arena_value(arena, Pb__Build, PB__BUILD__INIT);
    config->build->command = (char *)command;
    config->build->binary = "program";
    config->build->timeout_ns = 10 * TEST_DEADLINE_NS;
    config->benchmark = arena_value(arena, Pb__Benchmark, PB__BENCHMARK__INIT);
    config->benchmark->run = config->benchmark->trace_run = "{binary}";
    config->benchmark->metric = "wall";
    config->behavior = arena_value(arena, Pb__Behavior, PB__BEHAVIOR__INIT);
    config->trace = arena_value(arena, Pb__Trace, PB__TRACE__INIT);
    config->decision = arena_value(arena, Pb__Decision, PB__DECISION__INIT);
    /* Its commands tell the test their ids. */
    config->sandbox = arena_value(arena, Pb__Sandbox, PB__SANDBOX__INIT);
    config->sandbox->has_off = config->sandbox->off = true;
    return config;
}

static Pb__Task *build_task(const Rig *rig, uint64_t id, const char *command)
{
    Pb__Task *task = arena_value(rig->arena, Pb__Task, PB__TASK__INIT);
    task->id = id;
    task->attempt = 1;
    task->session = "0123abcd";
    task->config = config_for(rig->arena, command);
    task->kind_case = PB__TASK__KIND_BUILD;
    task->build = arena_value(rig->arena, Pb__BuildTask, PB__BUILD_TASK__INIT);
    task->build->source = rig->source;
    return task;
}

static Pb__Task *measure_task(const Rig *rig, uint64_t id, char *outputs)
{
    Pb__Task *task = build_task(rig, id, QUICK_BUILD);
    task->kind_case = PB__TASK__KIND_MEASURE;
    task->measure = arena_value(rig->arena, Pb__MeasureTask, PB__MEASURE_TASK__INIT);
    task->measure->n_sides = task->measure->min_rounds = task->measure->max_rounds = 1;
    task->measure->timeout_ns = TEST_DEADLINE_NS;
    task->measure->sides = arena_array(rig->arena, Pb__Program *, 1);
    task->measure->sides[0] = arena_value(rig->arena, Pb__Program, PB__PROGRAM__INIT);
    task->measure->sides[0]->source = rig->source;
    task->measure->sides[0]->outputs = outputs;
    return task;
}

static void tell(const Rig *rig, const Pb__Envelope *envelope)
{
    assert_true(wire_server_send(rig->server->wire, &rig->route, 0, envelope));
}

static void assign(const Rig *rig, Pb__Task *task)
{
    tell(rig, WIRE_ENVELOPE(TASK, task, task));
}

static Pb__Lease *lease(const Rig *rig, uint64_t id, uint32_t attempt)
{
    Pb__Lease *made = arena_value(rig->arena, Pb__Lease, PB__LEASE__INIT);
    made->id = id;
    made->attempt = attempt;
    return made;
}

static void acknowledge(Rig *rig, uint64_t id)
{
    tell(rig, WIRE_ENVELOPE(RESULT_STORED, result_stored, lease(rig, id, 1)));
    wait_until(next_status(rig)->lease == NULL);
}

static void stop_and_expect_canceled(Rig *rig, uint64_t id)
{
    tell(rig, WIRE_ENVELOPE(STOP_TASK, stop_task, lease(rig, id, 1)));
    const Pb__TaskResult *result = next_result(rig);
    assert_true(result->id == id && result->canceled);
    assert_null(result->failure);
    assert_true(result->log == NULL || blob_store_has(rig->server->store, result->log));
    acknowledge(rig, id);
}

static const char *text_of(const Rig *rig, const char *path)
{
    return arena_keep(rig->arena, files_read_text(path, SIZE_MAX, NULL), g_free);
}

static pid_t start_endless_build(Rig *rig, uint64_t id)
{
    assign(rig, build_task(rig, id, ENDLESS_BUILD));
    wait_until(access(rig->runs, F_OK) == 0);
    return (pid_t)g_ascii_strtoll(text_of(rig, rig->runs), NULL, 10);
}

static bool host_is_free(HostLockMode mode)
{
    g_autoptr(HostLock) lock = host_lock_try(mode, NULL);
    return lock != NULL;
}

TEST(a_task_runs_once_and_its_blobs_come_before_its_result)
{
    Rig *rig = *state;
    assert_null(start_agent(rig, NULL)->lease);
    assign(rig, build_task(rig, 7, QUICK_BUILD));
    assign(rig, build_task(rig, 7, QUICK_BUILD));
    assert_int_equal(next_status(rig)->lease->id, 7);
    const Pb__TaskResult *result = next_result(rig);
    assert_true(result->id == 7 && result->attempt == 1 && !result->canceled);
    assert_null(result->failure);
    assert_true(blob_store_has(rig->server->store, result->build->outputs));
    g_autoptr(GBytes) log = blob_store_get_bytes(rig->server->store, result->log, SIZE_MAX, NULL);
    assert_contains(g_bytes_get_data(log, NULL), "\ncompiling\n");

    assign(rig, build_task(rig, 7, QUICK_BUILD));
    tell(rig, WIRE_ENVELOPE(RESULT_STORED, result_stored, lease(rig, 7, 2))); /* another attempt */
    assert_string_equal(next_result(rig)->log, result->log);
    acknowledge(rig, 7);
    assert_string_equal(text_of(rig, rig->runs), "run\n");
}

TEST(a_result_outlives_the_agent_and_the_controller)
{
    Rig *rig = *state;
    const uint64_t instance = start_agent(rig, NULL)->instance;
    assign(rig, build_task(rig, 7, QUICK_BUILD));
    const char *outputs = next_result(rig)->build->outputs;
    end_agent(rig, SIGKILL);
    assert_int_equal(unlink(path_in(path_in(rig->server->folder, "server").text, outputs).text), 0);

    const Pb__AgentStatus *status = start_agent(rig, NULL);
    assert_true(status->instance != instance && status->lease != NULL && status->lease->id == 7);
    assert_string_equal(next_result(rig)->build->outputs, outputs);
    assert_true(blob_store_has(rig->server->store, outputs));
    test_server_stop(rig->server);
    test_server_start(rig->server);
    assert_int_equal(next_result(rig)->id, 7);
    acknowledge(rig, 7);

    assert_int_equal(end_agent(rig, SIGINT), 0);
    assert_null(start_agent(rig, NULL)->lease);
    assert_string_equal(text_of(rig, rig->runs), "run\n");
}

TEST(a_task_stops_while_fetching_waiting_or_running)
{
    Rig *rig = *state;
    start_agent(rig, NULL);
    rig->server->deaf_from = 1;
    assign(rig, build_task(rig, 1, QUICK_BUILD));
    wait_until(rig->server->chunks > 0);
    assert_false(host_is_free(HOST_LOCK_EXCLUSIVE));
    stop_and_expect_canceled(rig, 1);
    rig->server->deaf_from = 0;

    const pid_t build = start_endless_build(rig, 2);
    assert_true(host_is_free(HOST_LOCK_SHARED) && !host_is_free(HOST_LOCK_EXCLUSIVE));
    stop_and_expect_canceled(rig, 2);
    assert_int_equal(kill(build, 0), -1);

    g_autoptr(HostLock) lock = host_lock_take(HOST_LOCK_EXCLUSIVE, -1, NULL);
    assign(rig, build_task(rig, 3, QUICK_BUILD));
    await_progress(rig, "waiting for the host");
    stop_and_expect_canceled(rig, 3);
}

TEST(an_upload_frees_the_host_while_the_controller_is_away_and_can_be_stopped)
{
    Rig *rig = *state;
    start_agent(rig, NULL);
    rig->server->deaf_from = 2; /* the source is one chunk */
    assign(rig, build_task(rig, 1, QUICK_BUILD));
    wait_until(rig->server->chunks == 2);
    assert_false(host_is_free(HOST_LOCK_EXCLUSIVE));
    test_server_stop(rig->server);
    wait_until(host_is_free(HOST_LOCK_EXCLUSIVE));
    while (g_async_queue_length(rig->server->inbox) > 0) {
        next_status(rig);
    }
    test_server_start(rig->server);
    await_progress(rig, "sending the result");
    stop_and_expect_canceled(rig, 1);
}

TEST(a_task_that_is_no_longer_wanted_is_dropped)
{
    Rig *rig = *state;
    start_agent(rig, NULL);
    const pid_t build = start_endless_build(rig, 1);
    acknowledge(rig, 1);
    assert_int_equal(kill(build, 0), -1);
}

TEST(quitting_ends_the_build_and_reports_nothing)
{
    Rig *rig = *state;
    start_agent(rig, NULL);
    const pid_t build = start_endless_build(rig, 1);
    assert_int_equal(end_agent(rig, SIGTERM), 0);
    assert_int_equal(kill(build, 0), -1);
    assert_null(start_agent(rig, NULL)->lease);
}

TEST(its_own_trouble_is_told_from_the_commands)
{
    Rig *rig = *state;
    static const char older[] = "\x08\x07\x10\x01\x18\x00\x30\x01"; /* a bare result of task 7 */
    assert_true(files_write(path_in(rig->state_folder, "spooled-result").text, older,
                            sizeof older - 1, 0600, NULL));
    assert_null(start_agent(rig, NULL)->lease);
    assign(rig, build_task(rig, 1, "exit 3"));
    assert_int_equal(next_result(rig)->failure->kind, PB__FAILURE__KIND__COMMAND);
    acknowledge(rig, 1);
    rig->source->tree = arena_printf(rig->arena, "%064d", 0);
    assign(rig, build_task(rig, 2, QUICK_BUILD));
    const Pb__Failure *failure = next_result(rig)->failure;
    assert_int_equal(failure->kind, PB__FAILURE__KIND__AGENT);
    assert_contains(
        arena_printf(rig->arena, "%.*s", (int)failure->detail.len, failure->detail.data),
        "is missing");
}

TEST(a_benchmark_waits_for_the_whole_host_and_gets_its_cpus)
{
    Rig *rig = *state;
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    if (CPU_COUNT(&cpus) < 2) {
        skip();
    }
    const int cpu = sched_getcpu();
    start_agent(rig, arena_printf(rig->arena, "%d", cpu));
    sched_getaffinity(rig->agent, sizeof cpus, &cpus);
    assert_false(CPU_ISSET(cpu, &cpus));
    assign(rig, build_task(rig, 1, QUICK_BUILD));
    char *outputs = next_result(rig)->build->outputs;
    acknowledge(rig, 1);

    HostLock *sharer = host_lock_take(HOST_LOCK_SHARED, -1, NULL);
    assign(rig, measure_task(rig, 2, outputs));
    await_progress(rig, "waiting for the host");
    host_lock_release(sharer);
    assert_int_equal(next_result(rig)->measure->n_runs, 1);
    assert_string_equal(text_of(rig, rig->runs),
                        arena_printf(rig->arena, "Cpus_allowed_list:\t%d\n", cpu));
}

TEST(a_second_agent_cannot_share_the_folder)
{
    Rig *rig = *state;
    start_agent(rig, NULL);
    g_autofree char *program = files_sibling_program("perf-agent", NULL);
    g_auto(ProcessResult) second = {0};
    assert_true(process_run(
        &(Process){.argv = ARGV(program, "run", "--state-dir", rig->state_folder)}, &second, NULL));
    assert_int_equal(second.status, 1);
    assert_contains(second.err, "a --state-dir of its own");
}

#define rig_test(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_task_runs_once_and_its_blobs_come_before_its_result),
        rig_test(a_result_outlives_the_agent_and_the_controller),
        rig_test(a_task_stops_while_fetching_waiting_or_running),
        rig_test(an_upload_frees_the_host_while_the_controller_is_away_and_can_be_stopped),
        rig_test(a_task_that_is_no_longer_wanted_is_dropped),
        rig_test(quitting_ends_the_build_and_reports_nothing),
        rig_test(its_own_trouble_is_told_from_the_commands),
        rig_test(a_benchmark_waits_for_the_whole_host_and_gets_its_cpus),
        rig_test(a_second_agent_cannot_share_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
