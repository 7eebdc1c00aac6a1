#include "workspace/file_copy.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    LARGE_FILE_BYTES = 8 << 20,
    COPY_STEP_BYTES = 1 << 30,
};

/* copy_file_range is the quicker, but does not cross file systems. */
static bool copy_range(int from, int to, off_t start, off_t end)
{
    ssize_t copied = lseek(to, start, SEEK_SET) < 0 ? -1 : 1;
    while (start < end && copied > 0) {
        const size_t step = (size_t)MIN(end - start, COPY_STEP_BYTES);
        copied = copy_file_range(from, &start, to, NULL, step, 0);
        if (copied < 0) {
            copied = sendfile(to, from, &start, step);
        }
    }
    return copied >= 0;
}

/* Shares the blocks where the file system can, and keeps the holes of a large file. */
static bool copy_content(int from, int to, off_t size)
{
    if (size < LARGE_FILE_BYTES) {
        return copy_range(from, to, 0, size);
    }
    if (ioctl(to, FICLONE, from) == 0) {
        return true;
    }
    for (off_t start = 0, end = 0; (start = lseek(from, end, SEEK_DATA)) >= 0;) {
        end = lseek(from, start, SEEK_HOLE);
        if (end < 0 || !copy_range(from, to, start, end)) {
            return false;
        }
    }
    return errno == ENXIO && ftruncate(to, size) == 0;
}

bool file_copy(const char *from, const struct stat *status, const char *to, bool flush,
               GError **error)
{
    g_auto(Fd) source = open(from, O_RDONLY | O_CLOEXEC);
    g_auto(Fd) copy = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const struct timespec times[] = {status->st_mtim, status->st_mtim};
    if (copy < 0 || !copy_content(source, copy, status->st_size) ||
        fchmod(copy, status->st_mode & ALLPERMS) != 0 || futimens(copy, times) != 0 ||
        (flush && status->st_size >= LARGE_FILE_BYTES && fdatasync(copy) != 0)) {
        return error_set_errno(error, "cannot copy %s to %s", from, to);
    }
    return true;
}
