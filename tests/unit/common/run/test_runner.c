#include "unit.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text/units.h"
#include "run/process/runner.h"
#include "run/process/shell_line.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Leaves a process in a session of its own, deaf to SIGTERM, whose id is then in ./stray. */
#define LEAVE_A_STRAY                                                                              \
    "(setsid sh -c 'trap \"\" TERM; echo $$ >id; mv id stray; exec sleep 600' &); "                \
    "until [ -e stray ]; do sleep 0.01; done; "

static JobResult run(const Job *job)
{
    g_autoptr(Runner) runner = runner_new();
    g_autoptr(GError) error = NULL;
    JobResult result = {0};
    runner_run(runner, job, &result, &error);
    assert_no_error(error);
    return result;
}

static void assert_gone(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "stray", NULL);
    g_autofree char *id = files_read_text(path, 100, NULL);
    assert_non_null(id);
    g_autofree char *stat_path = g_strdup_printf("/proc/%s/stat", g_strchomp(id));
    g_autofree char *stat = files_read_text(stat_path, 4096, NULL);
    assert_true(stat == NULL || strstr(stat, ") Z ") != NULL);
}

TEST(endings_are_put_in_words)
{
    const struct {
        const char *line, *ending, *tail;
    } cases[] = {
        {"echo a; echo b >&2; echo c; exit 3", "exited with status 3", "a\nb\nc"},
        {"kill -SEGV $$", "was killed by SIGSEGV", ""},
        {"sh -c 'kill -ABRT $$'; exit $?", "report SIGABRT", ""},
        {"no-such-program", "exited with status 127", "no-such-program"},
        {"printf '\\033[31mred\\033[0m\\377\\0'", "exited with status 0", "red\\xff\\x00"},
        {"kill -9 0", "was killed by SIGKILL", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(JobResult) result = run(&(Job){.line = cases[i].line});
        assert_contains(result.ending, cases[i].ending);
        assert_contains(result.tail, cases[i].tail);
    }
    g_auto(JobResult) missing = run(&(Job){.argv = ARGV("no-such-program")});
    assert_int_equal(missing.status, 127);
    assert_contains(missing.tail, "no-such-program: No such file");
}

TEST(a_job_gets_its_folder_path_and_environment_and_nothing_else)
{
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
    g_autofree char *path = g_build_filename(folder, "tool", NULL);
    const char script[] = "echo \"$1|$WHO|$HOME\"; cat; ls /proc/self/fd | tr '\\n' ' '\n"
                          "grep -E 'Sig(Blk|Ign)' /proc/self/status | tr -d '0\\t\\n'";
    assert_true(files_write(path, script, strlen(script), 0755, NULL));
    g_auto(Fd) leaky = open("/dev/null", O_RDONLY);
    void (*before)(int) = signal(SIGPIPE, SIG_IGN);
    char *env[] = {"WHO=me", "PATH=.:/usr/bin:/bin", "PWD=/elsewhere", NULL};
    g_auto(JobResult) result = run(&(Job){.line = "tool 'a b'", .folder = folder, .env = env});
    signal(SIGPIPE, before);
    assert_contains(result.tail, "a b|me|\n0 1 2 3 SigBlk:SigIgn:");
    assert_true(g_str_has_suffix(result.tail, ":") || g_str_has_suffix(result.tail, ":18"));
    g_auto(JobResult) where = run(&(Job){.line = "printenv PWD", .folder = folder, .env = env});
    assert_string_equal(where.tail, folder);
}

TEST(only_plain_lines_skip_the_shell)
{
    g_auto(GStrv) words = shell_line_words("ls 'a $b;' \"c d\" --e=f", "/", environ);
    assert_true(g_strv_equal((const char *const *)words, ARGV("ls", "a $b;", "c d", "--e=f")));
    for (const char *const *line = ARGV("ls *", "A=1 ls", "ls \"$A\"", "ls | ls", "cd /", "ls ~",
                                        "echo -e a", "ls 'open", "", "ls # note", "ls\nls");
         *line != NULL; line++) {
        assert_null(shell_line_words(*line, "/", environ));
    }
}

TEST(the_tree_ends_with_the_command)
{
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
    g_auto(JobResult) result = run(&(Job){.line = LEAVE_A_STRAY "true", .folder = folder});
    assert_true(job_succeeded(&result));
    assert_gone(folder);
}

TEST(a_time_out_ends_the_tree_after_a_chance_to_clean_up)
{
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
    g_auto(JobResult) result =
        run(&(Job){.line = "trap 'echo cleaned; exit' TERM; " LEAVE_A_STRAY "sleep 600 & wait",
                   .folder = folder,
                   .timeout_ns = 2 * NS_PER_SECOND});
    assert_int_equal(result.end, JOB_TIMED_OUT);
    assert_string_equal(result.ending, "timed out after 2.00 s");
    assert_contains(result.tail, "cleaned");
    assert_gone(folder);
}

static void cancel_on_output(void *context, Stream stream G_GNUC_UNUSED,
                             const char *data G_GNUC_UNUSED, size_t length G_GNUC_UNUSED)
{
    eventfd_write(*(int *)context, 1);
}

TEST(canceling_ends_the_tree_and_leaves_the_runner_usable)
{
    g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
    g_autoptr(Runner) runner = runner_new();
    g_auto(Fd) cancel = eventfd(0, EFD_CLOEXEC);
    g_auto(JobResult) result = {0};
    g_autoptr(GError) error = NULL;
    const Job job = {.line = LEAVE_A_STRAY "yes",
                     .folder = folder,
                     .cancel_fd = cancel,
                     .read_output = cancel_on_output,
                     .context = &cancel};
    assert_false(runner_run(runner, &job, &result, &error));
    assert_int_equal(error_kind(error), ERROR_CANCELED);
    assert_gone(folder);
    assert_true(runner_run(runner, &(Job){.line = "echo again"}, &result, NULL));
    assert_string_equal(result.tail, "again");
}

TEST(nothing_survives_a_killed_runner)
{
#define GUARD "$(cut -d' ' -f4 /proc/$PPID/stat)"
    const char *lines[] = {
        LEAVE_A_STRAY "kill -9 $PPID; sleep 600",
        LEAVE_A_STRAY "kill -9 " GUARD "; sleep 600",
        "sleep 600 & echo $! >stray; g=" GUARD "; kill -STOP $PPID $g; kill -9 $g $PPID; wait",
    };
    g_autoptr(Runner) runner = runner_new();
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(Scratch) folder = scratch_new(g_get_tmp_dir(), NULL);
        g_auto(JobResult) result = {0};
        g_autoptr(GError) error = NULL;
        assert_false(
            runner_run(runner, &(Job){.line = lines[i], .folder = folder}, &result, &error));
        assert_contains(error->message, "perf-runner ended");
        assert_gone(folder);
    }
}

TEST(peak_memory_is_the_commands_own_and_orphans_count)
{
    const size_t size = 200 << 20;
    void *ballast = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    g_auto(JobResult) small = run(&(Job){.line = "true"});
    munmap(ballast, size);
    assert_in_range(small.usage.peak_memory_bytes, 100 << 10, 5 << 20);

    g_auto(JobResult) large =
        run(&(Job){.line = "(dd if=/dev/zero of=/dev/null bs=64M count=1 2>&1 &) | cat"});
    assert_in_range(large.usage.peak_memory_bytes, 64 << 20, 80 << 20);
    assert_true(large.usage.user_ns + large.usage.system_ns > NS_PER_MS);
    assert_true(llabs(large.usage.started_at_us - g_get_real_time()) < 100 * G_USEC_PER_SEC);
}

/* Software events take the same path as hardware ones, which virtual machines lack. */
TEST(counters_cover_the_tree_and_one_job_only)
{
    CounterEvent events[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        events[i] = (CounterEvent){PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS};
    }
    events[COUNTER_BRANCHES].config = 9999;
    g_autoptr(Runner) runner = runner_new();
    for (const char *const *line = ARGV("for i in $(seq 30); do /bin/true; done", "true", "true");
         *line != NULL; line++) {
        g_auto(JobResult) result = {0};
        assert_true(runner_run(runner, &(Job){.line = *line, .counters = events}, &result, NULL));
        if (!result.usage.counted[COUNTER_CYCLES] && *line[0] == 'f') {
            job_result_clear(&result);
            runner_free(g_steal_pointer(&runner));
            skip(); /* perf_event_open is not allowed here */
        }
        const uint64_t faults = result.usage.minor_faults;
        assert_in_range(result.usage.counters[COUNTER_CYCLES], faults / 2, faults + 10);
        assert_false(result.usage.counted[COUNTER_BRANCHES]);
    }
}

TEST(a_log_keeps_the_start_and_the_end)
{
    g_auto(Fd) log = memfd_create("log", MFD_CLOEXEC);
    g_auto(JobResult) result =
        run(&(Job){.line = "echo first; yes | head -c 9000000; echo last", .log_fd = log});
    lseek(log, 0, SEEK_SET);
    g_autoptr(GBytes) bytes = fd_read_all(log, 4200000);
    const char *text = g_bytes_get_data(bytes, NULL);
    assert_true(g_str_has_prefix(text, "first\n") && g_str_has_suffix(text, "y\nlast\n"));
    assert_contains(text, "MB of output left out]");
    assert_true(g_str_has_suffix(result.tail, "y\nlast") && strlen(result.tail) < 100);
}

TEST(pinning_holds_and_bad_places_are_errors)
{
    g_autofree char *cpu = g_strdup_printf("%d", sched_getcpu());
    g_autofree char *expected = g_strconcat("Cpus_allowed_list:\t", cpu, NULL);
    g_auto(JobResult) pinned =
        run(&(Job){.line = "grep Cpus_allowed_list /proc/self/status", .cpus = cpu});
    assert_string_equal(pinned.tail, expected);

    const Job jobs[] = {{.line = "true", .cpus = "1023"},
                        {.line = "true", .cpus = "3-1"},
                        {.line = "true", .folder = "/no/such/folder"}};
    const char *causes[] = {"none is available", "not a list of CPUs", "in /no/such/folder"};
    g_autoptr(Runner) runner = runner_new();
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(runner_run(runner, &jobs[i], &(JobResult){0}, &error));
        assert_contains(error->message, causes[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endings_are_put_in_words),
        cmocka_unit_test(a_job_gets_its_folder_path_and_environment_and_nothing_else),
        cmocka_unit_test(only_plain_lines_skip_the_shell),
        cmocka_unit_test(the_tree_ends_with_the_command),
        cmocka_unit_test(a_time_out_ends_the_tree_after_a_chance_to_clean_up),
        cmocka_unit_test(canceling_ends_the_tree_and_leaves_the_runner_usable),
        cmocka_unit_test(nothing_survives_a_killed_runner),
        cmocka_unit_test(peak_memory_is_the_commands_own_and_orphans_count),
        cmocka_unit_test(counters_cover_the_tree_and_one_job_only),
        cmocka_unit_test(a_log_keeps_the_start_and_the_end),
        cmocka_unit_test(pinning_holds_and_bad_places_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
