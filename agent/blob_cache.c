#include "agent/blob_cache.h"

#include "base/disk.h"
#include "blob/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    AMPLE_BYTES = 256 << 20,
};

void blob_cache_trim(const char *folder, const GPtrArray *needed, bool ran_out_of_space)
{
    const bool is_short = ran_out_of_space || disk_free_bytes(folder) < AMPLE_BYTES;
    const time_t oldest_kept = time(NULL) - BLOB_KEPT_SECONDS;
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        struct stat status;
        if (g_ptr_array_find_with_equal_func((GPtrArray *)needed, *name, g_str_equal, NULL)) {
            utimensat(AT_FDCWD, path, NULL, 0);
        } else if (blob_name_is_valid(*name) &&
                   (is_short || (stat(path, &status) == 0 && status.st_mtime < oldest_kept))) {
            unlink(path);
        }
    }
}

static Fd lock_folder(const char *folder, int how)
{
    Fd fd = open(folder, O_RDONLY | O_CLOEXEC);
    if (TEMP_FAILURE_RETRY(flock(fd, how)) != 0) {
        fd_close(&fd);
    }
    return fd;
}

Fd blob_cache_hold(const char *folder)
{
    return lock_folder(folder, LOCK_SH);
}

Fd blob_cache_seize(const char *folder)
{
    return lock_folder(folder, LOCK_EX | LOCK_NB);
}
