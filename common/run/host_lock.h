/* The lock that gives a measurement the whole host, across processes and users. It is the file
 * /run/lock/perf-agent.lock, or the one that PERFCTL_HOST_LOCK names (or holds, if a folder).
 * It ends with its holder, however that dies, and children do not inherit it. */
#pragma once

#include "base/error.h"

typedef enum {
    HOST_LOCK_SHARED,    /* builds, traces, transfers */
    HOST_LOCK_EXCLUSIVE, /* measurements; while one waits, new sharers wait behind it */
} HostLockMode;

typedef struct HostLock HostLock;

/* Set for a proposer, whose client holds the lock shared while it is busy. So within it, sharing is
 * granted at once, and whatever would wait for a measurement is refused with ERROR_INPUT. */
#define PROPOSER_VARIABLE "PERFCTL_PROPOSER"

bool host_lock_refuse_in_proposer(GError **error);

/* The caller frees it. */
char *host_lock_path(void);

/* Waits for the lock, using no CPU, or fails with ERROR_CANCELED once `cancel_fd` (-1 for none) is
 * readable. Taking it while already holding it can deadlock, even if both are shared. */
HostLock *host_lock_take(HostLockMode mode, int cancel_fd, GError **error);

/* The same, and logs `notice` if it has to wait. */
HostLock *host_lock_await(HostLockMode mode, int cancel_fd, const char *notice, GError **error);

/* As host_lock_take, but ERROR_UNAVAILABLE rather than waiting. */
HostLock *host_lock_try(HostLockMode mode, GError **error);

/* Whether another waits for the host. */
bool host_lock_is_wanted(const HostLock *lock);

void host_lock_release(HostLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostLock, host_lock_release)
