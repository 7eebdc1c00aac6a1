#include "reaper.h"

#include "run/process/process_tree.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const uint64_t SECOND_NS = 1000000000;
static const uint64_t GRACE_NS = SECOND_NS / 2;
/* Only a process that is stuck in the kernel outlasts this. */
static const uint64_t PATIENCE_NS = 30 * SECOND_NS;

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

uint64_t thread_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND_NS + (uint64_t)used.tv_nsec;
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_usec * 1000;
}

static void usage_add(Usage *usage, const struct rusage *used)
{
    const uint64_t peak = (uint64_t)used->ru_maxrss * 1024;
    if (peak > usage->peak_memory_bytes) {
        usage->peak_memory_bytes = peak;
    }
    usage->user_ns += timeval_ns(used->ru_utime);
    usage->system_ns += timeval_ns(used->ru_stime);
    usage->minor_faults += (uint64_t)used->ru_minflt;
    usage->major_faults += (uint64_t)used->ru_majflt;
    usage->voluntary_switches += (uint64_t)used->ru_nvcsw;
    usage->involuntary_switches += (uint64_t)used->ru_nivcsw;
}

bool reaper_collect(pid_t wanted, int *status, Usage *usage)
{
    struct rusage used;
    for (pid_t child = 0; (child = wait4(-1, status, WNOHANG | __WALL, &used)) > 0;) {
        usage_add(usage, &used);
        if (child == wanted) {
            return true;
        }
    }
    return false;
}

bool reaper_has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static bool children_remain(Usage *usage)
{
    int status = 0;
    reaper_collect(0, &status, usage);
    return reaper_has_children();
}

static void await_a_child(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = 10000000});
}

void reaper_end_all(bool politely, Usage *usage)
{
    const uint64_t start = monotonic_ns();
    if (politely && children_remain(usage)) {
        process_tree_signal(getpid(), getsid(0), SIGTERM);
        process_tree_signal(getpid(), getsid(0), SIGCONT);
        while (children_remain(usage) && monotonic_ns() - start < GRACE_NS) {
            await_a_child();
        }
    }
    /* Each pass orphans the next generation, which then becomes ours. Passes that find nobody to
     * kill mean that what remains is another user's, as under sudo. */
    for (int idle_passes = 0;
         idle_passes < 10 && children_remain(usage) && monotonic_ns() - start < PATIENCE_NS;) {
        idle_passes = process_tree_signal(getpid(), getsid(0), SIGKILL) > 0 ? 0 : idle_passes + 1;
        await_a_child();
    }
}
