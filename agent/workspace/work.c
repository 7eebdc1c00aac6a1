#include "workspace/work.h"

#include "run/uftrace.h"
#include "workspace/mirror.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define RELOCATED_PREFIX "/var/tmp/perf-agent-"

enum {
    KEPT_CACHE_ENTRIES = 32,
    KEPT_WORKSPACES = 6,
    KEY_LENGTH = 24,
    LOCK_WAIT_MS = 100,
    LEAST_FREE_BYTES = 8 << 20,
};

static Fd take_turn(const char *folder, int cancel_fd, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "lock", NULL);
    while (poll(&(struct pollfd){.fd = cancel_fd, .events = POLLIN}, 1, 0) <= 0) {
        g_autoptr(GError) refusal = NULL;
        Fd lock = files_lock(path, LOCK_WAIT_MS, &refusal);
        if (lock >= 0) {
            return lock;
        }
        if (error_kind(refusal) != ERROR_UNAVAILABLE) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return -1;
        }
    }
    error_set(error, ERROR_CANCELED, "canceled");
    return -1;
}

/* Nothing here is synced, so nothing is trusted once the machine has gone down. */
static bool drop_if_rebooted(const Work *work, GError **error)
{
    g_autofree char *marker = g_build_filename(work->folder, "boot", NULL);
    g_autofree char *now = NULL;
    g_autofree char *then = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &now, NULL, NULL) ||
        (g_file_get_contents(marker, &then, NULL, NULL) && strcmp(now, then) == 0)) {
        return true;
    }
    static const char *const parts[] = {"builds", "cache", "runs"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *part = g_build_filename(work->folder, parts[i], NULL);
        if (!files_remove(part, error)) {
            return false;
        }
    }
    return files_write(marker, now, strlen(now), 0644, error);
}

Work *work_open(const char *state_folder, BlobStore *blobs, int cancel_fd, GError **error)
{
    g_autofree char *folder = g_build_filename(state_folder, "work", NULL);
    if (!files_make_folder(folder, 0700, error)) {
        return NULL;
    }
    /* Compilers and /proc/PID/maps show real paths. */
    g_autofree char *real = realpath(folder, NULL);
    if (real == NULL) {
        error_set_errno(error, "cannot resolve %s", folder);
        return NULL;
    }
    Fd lock = take_turn(real, cancel_fd, error);
    if (lock < 0) {
        return NULL;
    }
    g_autoptr(Work) work = g_new0(Work, 1);
    work->blobs = blobs;
    work->lock = lock;
    work->folder = g_strdup(real);
    work->tree = g_build_filename(real, WORK_TREE_SUFFIX, NULL);
    work->stage = g_path_get_dirname(work->tree);
    work->tmp = g_build_filename(work->folder, "tmp", NULL);
    work->recordings = g_build_filename(work->tmp, "recordings", NULL);
    uftrace_sweep(work->recordings);
    if (!work_clear_stage(work, error) || !drop_if_rebooted(work, error) ||
        !files_remove(work->tmp, error) || !files_make_folder(work->tmp, 0700, error)) {
        return NULL;
    }
    return g_steal_pointer(&work);
}

void work_close(Work *work)
{
    g_autofree char *cache = g_build_filename(work->folder, "cache", NULL);
    g_autofree char *builds = g_build_filename(work->folder, "builds", NULL);
    work_prune(cache, KEPT_CACHE_ENTRIES);
    work_prune(builds, KEPT_WORKSPACES);
    files_remove(work->tmp, NULL);
    fd_close(&work->lock);
    g_free(work->folder);
    g_free(work->stage);
    g_free(work->tree);
    g_free(work->tmp);
    g_free(work->recordings);
    g_free(work);
}

bool work_relocate_stage(Work *work, const char *parked, GError **error)
{
    char shelter[] = RELOCATED_PREFIX "XXXXXX";
    if (!work_move(work->stage, parked, error)) {
        return false;
    }
    if (mkdtemp(shelter) == NULL) {
        return error_set_errno(error, "cannot create %s", shelter);
    }
    /* The link comes first, so that the next task finds the copy if this one is killed. */
    g_autofree char *copy = g_build_filename(shelter, "stage", NULL);
    if (symlink(copy, work->stage) != 0) {
        return error_set_errno(error, "cannot create %s", work->stage);
    }
    return mirror(parked, copy, (MirrorOptions){0}, error);
}

bool work_clear_stage(Work *work, GError **error)
{
    g_autofree char *copy = g_file_read_link(work->stage, NULL);
    if (copy != NULL && g_str_has_prefix(copy, RELOCATED_PREFIX)) {
        g_autofree char *shelter = g_strndup(copy, strlen(RELOCATED_PREFIX "XXXXXX"));
        if (!files_remove(shelter, error)) {
            return false;
        }
    }
    return files_remove(work->stage, error);
}

bool work_is_out_of_space(const Work *work)
{
    struct statvfs disk;
    return statvfs(work->folder, &disk) == 0 && disk.f_blocks > 0 &&
           (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize < LEAST_FREE_BYTES;
}

bool work_move(const char *from, const char *to, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(to);
    return files_remove(to, error) && files_make_folder(parent, 0755, error) &&
           (rename(from, to) == 0 || error_set_errno(error, "cannot move %s to %s", from, to));
}

bool work_touch(const char *path)
{
    /* The kernel's own file clock ticks too rarely to tell two uses apart. */
    struct timespec times[2];
    clock_gettime(CLOCK_REALTIME, &times[0]);
    times[1] = times[0];
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) == 0;
}

static int64_t touched_ns(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    return lstat(path, &status) == 0 ? timespec_ns(status.st_mtim) : 0;
}

static int compare_newest_first(const void *a, const void *b, void *folder)
{
    int64_t first = touched_ns(folder, *(char *const *)a);
    int64_t second = touched_ns(folder, *(char *const *)b);
    return (first < second) - (first > second);
}

void work_prune(const char *folder, unsigned keep)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    unsigned count = names != NULL ? g_strv_length(names) : 0;
    if (count <= keep) {
        return;
    }
    qsort_r(names, count, sizeof *names, compare_newest_first, (char *)folder);
    /* Renamed first, so that a half-removed entry is never taken for a whole one. */
    g_autofree char *doomed = g_build_filename(folder, "doomed", NULL);
    for (unsigned i = keep; i < count; i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        if (work_move(path, doomed, NULL)) {
            files_remove(doomed, NULL);
        }
    }
}

char *work_key(const GString *description)
{
    char *key = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)description->str,
                                            description->len);
    key[KEY_LENGTH] = '\0';
    return key;
}
