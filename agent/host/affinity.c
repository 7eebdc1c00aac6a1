#include "host/affinity.h"

#include "base/log.h"
#include "run/process/cpu_list.h"

static cpu_set_t current_cpus(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    sched_getaffinity(0, sizeof cpus, &cpus);
    return cpus;
}

/* Isolated CPUs are outside the inherited set, so only trying tells whether they can be used. */
bool affinity_move_to(const char *list, GError **error)
{
    cpu_set_t wanted;
    if (!cpu_list_parse(list, &wanted, error)) {
        return error_prefix(error, "--cpus: ");
    }
    sched_setaffinity(0, sizeof wanted, &wanted);
    const cpu_set_t granted = current_cpus();
    return CPU_EQUAL(&granted, &wanted) ||
           error_set(error, ERROR_INPUT,
                     "--cpus %s names CPUs that are absent, offline or not ours; see `lscpu`",
                     list);
}

bool affinity_keep_off(const char *list, GError **error)
{
    const cpu_set_t allowed = current_cpus();
    if (!affinity_move_to(list, error)) {
        return false;
    }
    const cpu_set_t reserved = current_cpus();
    cpu_set_t others;
    CPU_XOR(&others, &allowed, &reserved);
    CPU_AND(&others, &others, &allowed);
    if (CPU_COUNT(&others) == 0) {
        log_warning("--cpus %s leaves no CPU for the agent, so it shares them", list);
        others = allowed;
    }
    return sched_setaffinity(0, sizeof others, &others) == 0 ||
           error_set_errno(error, "cannot move the agent off CPUs %s", list);
}
