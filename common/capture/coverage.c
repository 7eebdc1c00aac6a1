#include "capture/coverage.h"

#include "run/process/procfs.h"

/* As measured in a virtual machine, where timers are dearest. */
#define SWITCH_COST_NS 3000.0

#define BUDGET 0.005
#define LEAST_COVERAGE 0.05

/* Above this, the saving is not worth a gap. */
#define NEARLY_ALL 0.8

Activity coverage_read_activity(pid_t pid)
{
    Activity activity = {0};
    g_autoptr(GArray) pids = procfs_descendants(pid);
    g_array_append_val(pids, pid);
    for (unsigned i = 0; i < pids->len; i++) {
        const pid_t process = g_array_index(pids, pid_t, i);
        g_autoptr(GArray) tids = procfs_threads(process);
        for (unsigned j = 0; j < tids->len; j++) {
            /* Time on a core, time waiting for one, and turns on one. */
            g_autofree char *text =
                procfs_text(process, g_array_index(tids, pid_t, j), "schedstat");
            char *at = text ?: "";
            activity.cpu_ns += g_ascii_strtoull(at, &at, 10);
            g_ascii_strtoull(at, &at, 10);
            activity.switches += g_ascii_strtoull(at, &at, 10);
        }
    }
    return activity;
}

double coverage_affordable(Activity before, Activity after, double usual)
{
    if (after.cpu_ns <= before.cpu_ns || after.switches < before.switches) {
        return usual;
    }
    const double cost_ns = SWITCH_COST_NS * (double)(after.switches - before.switches);
    const double budget_ns = BUDGET * (double)(after.cpu_ns - before.cpu_ns);
    return budget_ns >= NEARLY_ALL * cost_ns ? 1 : MAX(budget_ns / cost_ns, LEAST_COVERAGE);
}
