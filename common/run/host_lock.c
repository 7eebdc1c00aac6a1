/* Two bytes of one file are locked. Everyone passes the gate alone, and holds it while waiting for
 * the host, so no newcomer overtakes a waiter. */
#include "run/host_lock.h"

#include "base/files.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE_NAME "perf-agent.lock"

enum {
    GATE_BYTE,
    HOST_BYTE,
};

struct HostLock {
    Fd fd;
    char *path;
    struct flock gate;
    struct flock host;
    Fd waited; /* tells that the waiting thread has ended, */
    int cause; /* and its errno, if it failed */
};

char *host_lock_path(void)
{
    const char *place = getenv("PERFCTL_HOST_LOCK");
    if (place == NULL || *place == '\0') {
        return g_strdup("/run/lock/" LOCK_FILE_NAME);
    }
    return g_file_test(place, G_FILE_TEST_IS_DIR) ? g_build_filename(place, LOCK_FILE_NAME, NULL)
                                                  : g_strdup(place);
}

/* The file appears with its final mode, so another user never finds it unwritable. */
static bool create_for_everyone(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, ACCESSPERMS);
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(Fd) fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    const bool created =
        fchmod(fd, DEFFILEMODE) == 0 && (link(draft, path) == 0 || errno == EEXIST);
    const int cause = errno;
    unlink(draft);
    errno = cause;
    return created;
}

bool host_lock_refuse_in_proposer(GError **error)
{
    return getenv(PROPOSER_VARIABLE) == NULL ||
           error_set(error, ERROR_INPUT,
                     "a proposer may read what perfctl knows, but not measure, wait for a session "
                     "or change one; exit, and its changes are measured");
}

static HostLock *lock_open(HostLockMode mode, GError **error)
{
    if (mode == HOST_LOCK_EXCLUSIVE && !host_lock_refuse_in_proposer(error)) {
        return NULL;
    }
    g_autoptr(HostLock) lock = g_new0(HostLock, 1);
    lock->path = host_lock_path();
    lock->waited = -1;
    lock->gate = (struct flock){.l_type = F_WRLCK, .l_start = GATE_BYTE, .l_len = 1};
    lock->host = (struct flock){
        .l_type = mode == HOST_LOCK_SHARED ? F_RDLCK : F_WRLCK, .l_start = HOST_BYTE, .l_len = 1};
    /* No O_CREAT: in a sticky folder, the kernel refuses it for another user's file. */
    const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
    lock->fd = open(lock->path, flags);
    if (lock->fd < 0 && errno == ENOENT && create_for_everyone(lock->path)) {
        lock->fd = open(lock->path, flags);
    }
    if (lock->fd < 0) {
        error_set(error, ERROR_FAILED,
                  "cannot open the host lock %s: %s; make it writable by everyone, or set "
                  "PERFCTL_HOST_LOCK to another file",
                  lock->path, g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&lock);
}

static bool acquire(HostLock *lock, int command)
{
    if (!host_lock_refuse_in_proposer(NULL)) {
        return true;
    }
    if (TEMP_FAILURE_RETRY(fcntl(lock->fd, command, &lock->gate)) != 0 ||
        TEMP_FAILURE_RETRY(fcntl(lock->fd, command, &lock->host)) != 0) {
        lock->cause = errno;
        return false;
    }
    lock->cause = 0;
    lock->gate.l_type = F_UNLCK;
    fcntl(lock->fd, F_OFD_SETLK, &lock->gate);
    return true;
}

static bool is_busy(const HostLock *lock)
{
    return lock->cause == EAGAIN || lock->cause == EACCES;
}

static bool check_cause(const HostLock *lock, GError **error)
{
    errno = lock->cause;
    return errno == 0 || error_set_errno(error, "cannot lock %s", lock->path);
}

/* A blocked fcntl cannot be polled, so it gets a thread that can be canceled. */
static void *wait_in_kernel(void *data)
{
    HostLock *lock = data;
    acquire(lock, F_OFD_SETLKW);
    eventfd_write(lock->waited, 1);
    return NULL;
}

static bool wait_for_lock(HostLock *lock, int cancel_fd, GError **error)
{
    pthread_t thread;
    lock->waited = eventfd(0, EFD_CLOEXEC);
    if (lock->waited < 0 || (errno = pthread_create(&thread, NULL, wait_in_kernel, lock)) != 0) {
        return error_set_errno(error, "cannot wait for %s", lock->path);
    }
    struct pollfd events[] = {{lock->waited, POLLIN, 0}, {cancel_fd, POLLIN, 0}};
    TEMP_FAILURE_RETRY(poll(events, G_N_ELEMENTS(events), -1));
    const bool canceled = events[0].revents == 0;
    if (canceled) {
        pthread_cancel(thread);
    }
    pthread_join(thread, NULL);
    return canceled ? error_set(error, ERROR_CANCELED, "canceled while waiting for the host")
                    : check_cause(lock, error);
}

HostLock *host_lock_await(HostLockMode mode, int cancel_fd, const char *notice, GError **error)
{
    g_autoptr(HostLock) lock = lock_open(mode, error);
    if (lock == NULL || acquire(lock, F_OFD_SETLK)) {
        return g_steal_pointer(&lock);
    }
    if (is_busy(lock) && notice != NULL) {
        log_info("%s", notice);
    }
    const bool taken =
        is_busy(lock) ? wait_for_lock(lock, cancel_fd, error) : check_cause(lock, error);
    return taken ? g_steal_pointer(&lock) : NULL;
}

HostLock *host_lock_take(HostLockMode mode, int cancel_fd, GError **error)
{
    return host_lock_await(mode, cancel_fd, NULL, error);
}

HostLock *host_lock_try(HostLockMode mode, GError **error)
{
    g_autoptr(HostLock) lock = lock_open(mode, error);
    if (lock == NULL) {
        return NULL;
    }
    const bool taken =
        acquire(lock, F_OFD_SETLK) ||
        (is_busy(lock) ? error_set(error, ERROR_UNAVAILABLE, "other work is using this host")
                       : check_cause(lock, error));
    return taken ? g_steal_pointer(&lock) : NULL;
}

bool host_lock_is_wanted(const HostLock *lock)
{
    struct flock gate = {.l_type = F_WRLCK, .l_start = GATE_BYTE, .l_len = 1};
    return fcntl(lock->fd, F_OFD_GETLK, &gate) == 0 && gate.l_type != F_UNLCK;
}

void host_lock_release(HostLock *lock)
{
    if (lock == NULL) {
        return;
    }
    /* Closing is not enough while a child that has yet to exec shares the descriptor. */
    fcntl(lock->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    fd_close(&lock->fd);
    fd_close(&lock->waited);
    g_free(lock->path);
    g_free(lock);
}
