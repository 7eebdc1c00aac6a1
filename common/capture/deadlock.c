#include "capture/deadlock.h"

#include "run/process/procfs.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The start of glibc's pthread_mutex_t. */
typedef struct {
    int32_t state;
    uint32_t count;
    int32_t owner;
} Mutex;

enum {
    MUTEX_CONTENDED = 2,
};

typedef struct {
    pid_t tid;
    uint64_t futex;
    pid_t owner; /* 0 unless the futex looks like a mutex */
} Waiter;

static bool waits_forever(pid_t pid, pid_t tid, int memory, Waiter *waiter)
{
    BlockedCall call;
    if (!procfs_blocked_call(pid, tid, &call) || call.number != SYS_futex) {
        return false;
    }
    const uint64_t command = call.arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    const bool has_time_limit = call.arguments[3] != 0;
    *waiter = (Waiter){tid, call.arguments[0], 0};
    Mutex mutex;
    if (command == FUTEX_WAIT &&
        pread(memory, &mutex, sizeof mutex, (off_t)waiter->futex) == sizeof mutex &&
        mutex.state == MUTEX_CONTENDED) {
        waiter->owner = mutex.owner;
    }
    return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && !has_time_limit;
}

static const Waiter *owner_of(const GArray *waiters, const Waiter *waiter)
{
    for (unsigned i = 0; i < waiters->len; i++) {
        if (g_array_index(waiters, Waiter, i).tid == waiter->owner) {
            return &g_array_index(waiters, Waiter, i);
        }
    }
    return NULL;
}

static bool is_in_circle(const GArray *waiters, const Waiter *first)
{
    const Waiter *waiter = owner_of(waiters, first);
    for (unsigned step = 0; step < waiters->len && waiter != NULL && waiter != first; step++) {
        waiter = owner_of(waiters, waiter);
    }
    return waiter == first;
}

static char *describe_circle(pid_t pid, const GArray *waiters, const Waiter *first)
{
    GString *text = g_string_new("Deadlock:");
    const Waiter *waiter = first;
    do {
        g_autofree char *name = procfs_text(pid, waiter->tid, "comm");
        g_string_append_printf(
            text, "%s thread %d (%s) waits for the lock at %#" PRIx64 ", which %d holds",
            waiter != first ? ";" : "", waiter->tid, name ?: "", waiter->futex, waiter->owner);
        waiter = owner_of(waiters, waiter);
    } while (waiter != first);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *deadlock_describe(pid_t pid)
{
    g_auto(Fd) memory = procfs_open_memory(pid);
    g_autoptr(GArray) tids = procfs_threads(pid);
    g_autoptr(GArray) waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    for (unsigned i = 0; i < tids->len; i++) {
        Waiter waiter;
        if (waits_forever(pid, g_array_index(tids, pid_t, i), memory, &waiter)) {
            g_array_append_val(waiters, waiter);
        }
    }
    for (unsigned i = 0; i < waiters->len; i++) {
        if (is_in_circle(waiters, &g_array_index(waiters, Waiter, i))) {
            return describe_circle(pid, waiters, &g_array_index(waiters, Waiter, i));
        }
    }
    return tids->len > 0 && waiters->len == tids->len
               ? g_strdup_printf(
                     "Probable deadlock: every thread of process %d waits for a lock or "
                     "a condition, with no time limit.",
                     pid)
               : NULL;
}
