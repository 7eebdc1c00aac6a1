/* Runs a shell line in pairs, once in a fresh sandbox and once without, in random order. Prints a
 * row for each pair: the two wall times, and what making and ending the sandbox took, in ns.
 * Every run follows the same pause, since a virtual disk is faster after a rest. */
#include "base/text/units.h"
#include "run/process/runner.h"

#include <inttypes.h>
#include <stdio.h>

static const uint64_t PAUSE_NS = 50 * NS_PER_MS;

static uint64_t time_run(const char *line, const char *folder, bool is_confined, uint64_t *rest_ns)
{
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(Share));
    g_array_append_vals(shares, &(Share){.path = folder, .is_writable = true}, 1);
    const SandboxSpec spec = {
        .shares = shares, .home = g_get_home_dir(), .sockets = &(GPtrArray){0}, .is_timed = true};
    g_autoptr(GError) error = NULL;
    g_auto(JobResult) result = {0};
    const uint64_t started_ns = units_now_ns();
    Sandbox *sandbox = is_confined ? sandbox_require(&spec, &error) : NULL;
    Runner *runner = runner_new();
    runner_confine(runner, sandbox, NULL);
    const uint64_t pause_ns = PAUSE_NS - MIN(units_now_ns() - started_ns, PAUSE_NS);
    g_usleep(pause_ns / 1000);
    if (error != NULL ||
        !runner_run(runner, &(Job){.line = line, .folder = folder}, &result, &error) ||
        !job_succeeded(&result)) {
        g_error("%s", error != NULL ? error->message : result.tail);
    }
    runner_free(runner);
    g_clear_pointer(&sandbox, sandbox_free);
    *rest_ns = units_now_ns() - started_ns - pause_ns - result.usage.wall_ns;
    return result.usage.wall_ns;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: sandbox_pairs PAIRS FOLDER LINE\n", stderr);
        return 2;
    }
    for (uint64_t left = g_ascii_strtoull(argv[1], NULL, 10); left > 0; left--) {
        uint64_t wall_ns[2];
        uint64_t rest_ns[2];
        const bool first = g_random_boolean();
        wall_ns[first] = time_run(argv[3], argv[2], first, &rest_ns[first]);
        wall_ns[!first] = time_run(argv[3], argv[2], !first, &rest_ns[!first]);
        printf("%" PRIu64 " %" PRIu64 " %" PRId64 "\n", wall_ns[false], wall_ns[true],
               (int64_t)(rest_ns[true] - rest_ns[false]));
    }
    return 0;
}
