#include "client/host_share.h"

#include "base/text/units.h"
#include "run/host_lock.h"
#include "run/process/procfs.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    LOOK_EVERY_MS = 50,
    FIRST_TIME_FIELD = 11, /* of /proc/PID/stat, after the name: its own two, then its children's */
    TIME_FIELDS = 4,
};

/* It is busy once it has used a burst more than this share of one core. */
static const double QUIET_SHARE = 0.1;
static const double BURST_NS = 30e6;
/* How long it keeps the host from a measurement that waits, and how long it gets to end. */
static const uint64_t TURN_NS = 10 * NS_PER_SECOND;
static const uint64_t GRACE_NS = 2 * NS_PER_SECOND;

struct HostShare {
    int cancel_fd;
    HostLock *lock; /* or NULL */
    atomic_bool waits;
};

typedef struct {
    HostShare *share;
    uint64_t timeout_ns;
    pid_t runner;
    Fd done;
    GThread *thread;

    double cpu_ns;      /* at the last look */
    double excess_ns;   /* over its quiet share, lately */
    uint64_t wanted_ns; /* how long a measurement has waited for it */
    bool has_timed_out;
} Watch;

HostShare *host_share_new(int cancel_fd)
{
    HostShare *share = g_new0(HostShare, 1);
    share->cancel_fd = cancel_fd;
    return share;
}

bool host_share_take(HostShare *share, GError **error)
{
    share->lock = share->lock ?: host_lock_try(HOST_LOCK_SHARED, NULL);
    share->waits = share->lock == NULL;
    share->lock = share->lock ?: host_lock_take(HOST_LOCK_SHARED, share->cancel_fd, error);
    share->waits = false;
    return share->lock != NULL;
}

void host_share_release(HostShare *share)
{
    g_clear_pointer(&share->lock, host_lock_release);
}

void host_share_free(HostShare *share)
{
    host_share_release(share);
    g_free(share);
}

bool host_share_waits(const HostShare *share)
{
    return share->waits;
}

static void add_children(GArray *tree, pid_t process)
{
    g_autoptr(GArray) threads = procfs_threads(process);
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *text = procfs_text(process, g_array_index(threads, pid_t, i), "children");
        pid_t child = 0;
        for (char *at = text; at != NULL && (child = (pid_t)strtol(at, &at, 10)) > 0;) {
            g_array_append_val(tree, child);
        }
    }
}

/* Parents first. Reading all of /proc this often would itself disturb a measurement, so that is
 * only for a kernel that does not list children. */
static GArray *list_tree(pid_t runner)
{
    if (access("/proc/thread-self/children", F_OK) != 0) {
        return procfs_descendants(runner);
    }
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(pid_t));
    add_children(tree, runner);
    for (guint i = 0; i < tree->len; i++) {
        add_children(tree, g_array_index(tree, pid_t, i));
    }
    return tree;
}

/* With that of the processes that have ended. */
static double tree_cpu_ns(pid_t runner)
{
    g_autoptr(GArray) tree = list_tree(runner);
    double ticks = 0;
    for (guint i = 0; i < tree->len; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/stat", g_array_index(tree, pid_t, i));
        g_autofree char *text = NULL;
        const char *name_end =
            g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
        g_auto(GStrv) fields = g_strsplit(name_end != NULL ? name_end + 2 : "", " ", -1);
        const guint end = MIN(g_strv_length(fields), FIRST_TIME_FIELD + TIME_FIELDS);
        for (guint field = FIRST_TIME_FIELD; field < end; field++) {
            ticks += g_ascii_strtod(fields[field], NULL);
        }
    }
    return ticks * NS_PER_SECOND / (double)sysconf(_SC_CLK_TCK);
}

/* Gives how many it reached. perf-runner must stay awake, to end them if this process dies. A shell
 * never sees its child stopped, since it stops first and goes on last. */
static guint signal_tree(pid_t runner, int number)
{
    g_autoptr(GArray) tree = list_tree(runner);
    guint reached = 0;
    for (guint i = 0; i < tree->len; i++) {
        const pid_t process = g_array_index(tree, pid_t, number == SIGCONT ? tree->len - 1 - i : i);
        g_autofree char *name = procfs_text(process, process, "comm");
        reached += g_strcmp0(name, "perf-runner") != 0 && kill(process, number) == 0;
    }
    return reached;
}

static void wait_stopped(Watch *watch)
{
    /* Again, until none was born meanwhile. */
    for (guint before = 0, now; (now = signal_tree(watch->runner, SIGSTOP)) != before;) {
        before = now;
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    host_share_release(watch->share);
    host_share_take(watch->share, NULL);
    signal_tree(watch->runner, SIGCONT);
    watch->wanted_ns = 0;
}

static void look(Watch *watch, uint64_t elapsed_ns)
{
    HostShare *share = watch->share;
    const double cpu_ns = tree_cpu_ns(watch->runner);
    const double excess_ns = fmax(cpu_ns - watch->cpu_ns, 0) - QUIET_SHARE * (double)elapsed_ns;
    watch->excess_ns = CLAMP(watch->excess_ns + excess_ns, 0, BURST_NS);
    watch->cpu_ns = cpu_ns;
    if (watch->excess_ns <= 0) {
        host_share_release(share);
    }
    if (share->lock != NULL) {
        watch->wanted_ns = host_lock_is_wanted(share->lock) ? watch->wanted_ns + elapsed_ns : 0;
        if (watch->wanted_ns > TURN_NS) {
            wait_stopped(watch);
        }
    } else if (watch->excess_ns >= BURST_NS) {
        watch->wanted_ns = 0;
        share->lock = host_lock_try(HOST_LOCK_SHARED, NULL);
        if (share->lock == NULL) {
            wait_stopped(watch);
        }
    }
}

static void *keep_watch(void *data)
{
    Watch *watch = data;
    struct pollfd ends[] = {{watch->done, POLLIN, 0}, {watch->share->cancel_fd, POLLIN, 0}};
    uint64_t own_ns = 0;
    for (uint64_t since_ns = units_now_ns(); poll(ends, G_N_ELEMENTS(ends), LOOK_EVERY_MS) <= 0;
         since_ns = units_now_ns()) {
        const uint64_t elapsed_ns = units_now_ns() - since_ns;
        own_ns += elapsed_ns;
        if (own_ns < watch->timeout_ns) {
            look(watch, elapsed_ns);
        } else if (!watch->has_timed_out || own_ns - watch->timeout_ns > GRACE_NS) {
            signal_tree(watch->runner, watch->has_timed_out ? SIGKILL : SIGTERM);
            watch->has_timed_out = true;
        }
    }
    return NULL;
}

static void begin_watch(void *context, pid_t runner)
{
    Watch *watch = context;
    watch->runner = runner;
    watch->thread = g_thread_new("host share", keep_watch, watch);
}

bool host_share_run(HostShare *share, Runner *runner, const Job *job, JobResult *result,
                    GError **error)
{
    g_auto(Fd) done = eventfd(0, EFD_CLOEXEC);
    if (done < 0) {
        return error_set_errno(error, "cannot watch the proposer");
    }
    Watch watch = {share, job->timeout_ns ?: UINT64_MAX, .done = done, .excess_ns = BURST_NS};
    Job watched = *job;
    watched.timeout_ns = 0;
    watched.on_start = begin_watch;
    watched.context = &watch;
    const bool ran = runner_run(runner, &watched, result, error);
    if (watch.thread != NULL) {
        eventfd_write(done, 1);
        g_thread_join(watch.thread);
    }
    if (ran && watch.has_timed_out) {
        result->end = JOB_TIMED_OUT;
        g_free(result->ending);
        result->ending =
            g_strdup_printf("timed out after %s", units_duration((double)job->timeout_ns).text);
    }
    host_share_take(share, NULL);
    return ran;
}
