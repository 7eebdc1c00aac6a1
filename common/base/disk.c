#include "base/disk.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LEAST_FREE_BYTES = 8 << 20,
    FASTEST_BYTES_PER_MS = 4 << 20,
};

struct DiskWatch {
    const char *folder;
    Fd stop_fd;
    GThread *thread;
    atomic_bool was_full;
};

uint64_t disk_free_bytes(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0) {
        return UINT64_MAX;
    }
    return (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

bool disk_check_space(const char *path, GError **error)
{
    return disk_free_bytes(path) >= LEAST_FREE_BYTES ||
           error_set(error, ERROR_NO_SPACE, "the disk that holds %s is full (%s)", path,
                     g_strerror(ENOSPC));
}

/* It sleeps for as long as the disk would take to fill, so a roomy one costs a benchmark nothing.
 */
static void *keep_watch(void *data)
{
    DiskWatch *watch = data;
    struct pollfd stop = {.fd = watch->stop_fd, .events = POLLIN};
    for (uint64_t left = 0; (left = disk_free_bytes(watch->folder)) >= LEAST_FREE_BYTES;) {
        if (poll(&stop, 1, (int)MIN(left / FASTEST_BYTES_PER_MS, INT_MAX)) > 0) {
            return NULL;
        }
    }
    watch->was_full = true;
    return NULL;
}

DiskWatch *disk_watch_new(const char *folder)
{
    DiskWatch *watch = g_new(DiskWatch, 1);
    *watch = (DiskWatch){.folder = folder, .stop_fd = eventfd(0, EFD_CLOEXEC)};
    watch->thread = watch->stop_fd >= 0 ? g_thread_new("disk", keep_watch, watch) : NULL;
    return watch;
}

void disk_watch_free(DiskWatch *watch)
{
    eventfd_write(watch->stop_fd, 1);
    g_clear_pointer(&watch->thread, g_thread_join);
    fd_close(&watch->stop_fd);
    g_free(watch);
}

/* Only trying shows a quota, or a lack of inodes. */
static bool refuses_a_file(const char *folder)
{
    g_auto(Fd) fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    return (fd < 0 || fallocate(fd, 0, 0, LEAST_FREE_BYTES) != 0) &&
           (errno == ENOSPC || errno == EDQUOT);
}

bool disk_watch_blame(const DiskWatch *watch, GError **error)
{
    if (error_kind(*error) != ERROR_NO_SPACE && !watch->was_full &&
        disk_check_space(watch->folder, NULL) && !refuses_a_file(watch->folder)) {
        return false;
    }
    g_autoptr(GError) symptom = g_steal_pointer(error);
    error_set(error, ERROR_NO_SPACE, "the disk that holds %s is full\n%s", watch->folder,
              symptom->message);
    return true;
}
