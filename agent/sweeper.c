#include "agent/sweeper.h"

#include "base/files.h"
#include "base/log.h"
#include "base/spawn.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

void sweeper_obey(Sweeper *sweeper, const char *state_folder, const Pb__SweepOrder *order)
{
    if (sweeper->process > 0 && waitpid(sweeper->process, NULL, WNOHANG) != 0) {
        sweeper->process = 0;
    }
    if (order->id == sweeper->last_id || sweeper->process > 0) {
        return;
    }
    sweeper->last_id = order->id;
    g_autofree char *age = g_strdup_printf("--older-than=%" PRIu64 "ns", order->older_than_ns);
    g_autofree char *size =
        order->has_max_bytes ? g_strdup_printf("--max-size=%" PRIu64, order->max_bytes) : NULL;
    g_autoptr(GError) error = NULL;
    g_autofree char *self = files_sibling_program("perf-agent", &error);
    log_info("sweeping, as `perfctl gc` asked");
    const Spawn spawn = {.argv = ARGV(self, "gc", "--state-dir", state_folder, age, size),
                         .in = -1,
                         .out = STDOUT_FILENO,
                         .err = STDERR_FILENO};
    sweeper->process = self != NULL ? spawn_start(&spawn, &error) : -1;
    if (sweeper->process < 0) {
        log_warning("cannot sweep: %s", error->message);
    }
}
