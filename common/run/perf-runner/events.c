#include "events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The event sits on this process, where it stays off. A child's copy turns on at exec, and adds
 * its count to ours at exit. */
static int event_open(const CounterEvent *event, bool user_only)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->type,
        .config = event->config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = user_only,
        .exclude_hv = user_only,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

Events events_open(const CounterEvent *wanted)
{
    Events events = {0};
    bool user_only = false;
    for (int i = 0; i < COUNTER_COUNT; i++) {
        events.fds[i] = event_open(&wanted[i], user_only);
        if (events.fds[i] < 0 && !user_only && (errno == EACCES || errno == EPERM)) {
            user_only = true;
            events.fds[i] = event_open(&wanted[i], user_only);
        }
        if (events.fds[i] < 0) {
            events.open_errno = errno;
        }
    }
    return events;
}

void events_close(const Events *events, Usage *usage)
{
    usage->counter_errno = events->open_errno;
    for (int i = 0; i < COUNTER_COUNT; i++) {
        struct {
            uint64_t value, enabled_ns, running_ns;
        } count;
        if (events->fds[i] < 0) {
            continue;
        }
        if (read(events->fds[i], &count, sizeof count) == sizeof count && count.running_ns > 0) {
            const double scale = (double)count.enabled_ns / (double)count.running_ns;
            usage->counted[i] = true;
            usage->counters[i] = (uint64_t)((double)count.value * scale);
        }
        close(events->fds[i]);
    }
    /* Some hypervisors offer counters that never count. */
    for (int i = COUNTER_CYCLES; i <= COUNTER_INSTRUCTIONS; i++) {
        if (usage->counted[i] && usage->counters[i] == 0) {
            for (int other = 0; other < COUNTER_COUNT; other++) {
                usage->counted[other] = usage->counted[other] && usage->counters[other] > 0;
            }
            usage->counter_errno = ENOENT;
        }
    }
}
