#include "workspace/work_folder.h"

#include "capture/profilers/uftrace.h"
#include "workspace/folder_copy.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SHELTER_PREFIX "/var/tmp/perf-agent-"
#define SHELTER_TEMPLATE SHELTER_PREFIX "XXXXXX"

enum {
    KEPT_CACHE_ENTRIES = 32,
    KEPT_WORKSPACES = 8,
    KEY_LENGTH = 24,
    LOCK_WAIT_MS = 100,
    SETTLING_US = 300000,
};

/* What one task leaves for the next. */
static const char *const kept_parts[] = {"cache", "builds", "homes", "kits", "runs"};

static Fd take_turn(const char *folder, int cancel_fd, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "lock", NULL);
    while (!fd_is_readable(cancel_fd)) {
        g_autoptr(GError) refusal = NULL;
        Fd lock = files_lock(path, LOCK_WAIT_MS, &refusal);
        if (lock >= 0) {
            return lock;
        }
        if (error_kind(refusal) != ERROR_UNAVAILABLE) {
            error_pass_on(error, &refusal);
            return -1;
        }
    }
    error_set(error, ERROR_CANCELED, "canceled");
    return -1;
}

/* Nothing here is synced, so nothing is trusted once the machine has gone down. */
static bool drop_if_rebooted(const WorkFolder *work, GError **error)
{
    g_autofree char *marker = g_build_filename(work->folder, "boot", NULL);
    g_autofree char *now = NULL;
    g_autofree char *then = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &now, NULL, NULL) ||
        (g_file_get_contents(marker, &then, NULL, NULL) && strcmp(now, then) == 0)) {
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kept_parts); i++) {
        if (!files_remove(arena_path(work->arena, work->folder, kept_parts[i]), error)) {
            return false;
        }
    }
    return files_write(marker, now, strlen(now), 0644, error);
}

static bool clear_scratch(const WorkFolder *work, GError **error)
{
    g_autofree char *shelter = g_file_read_link(work->shelter, NULL);
    bool is_ours = shelter != NULL && g_str_has_prefix(shelter, SHELTER_PREFIX) &&
                   strlen(shelter) == strlen(SHELTER_TEMPLATE);
    return (!is_ours || files_remove(shelter, error)) && files_remove(work->stage, error) &&
           files_remove(work->tmp, error);
}

WorkFolder *work_folder_open(const char *state_folder, BlobStore *blobs, int cancel_fd,
                             GError **error)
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
    Arena *arena = arena_new();
    g_autoptr(WorkFolder) work = arena_value(arena, WorkFolder, {arena, blobs, .lock = lock});
    work->folder = arena_text(arena, real);
    work->tree = arena_path(arena, real, WORK_TREE_SUFFIX);
    work->stage = arena_path(arena, real, "stage");
    work->tmp = arena_path(arena, work->folder, "tmp");
    work->recordings = arena_path(arena, work->tmp, "recordings");
    work->shelter = arena_path(arena, work->tmp, "shelter");
    if (g_file_test(work->tmp, G_FILE_TEST_EXISTS)) {
        /* The last task was killed, and its runner may still be ending its commands. */
        g_usleep(SETTLING_US);
    }
    uftrace_sweep(work->recordings);
    if (!clear_scratch(work, error) || !drop_if_rebooted(work, error) ||
        !files_make_folder(work->tmp, 0700, error)) {
        return NULL;
    }
    return g_steal_pointer(&work);
}

void work_folder_close(WorkFolder *work)
{
    work_folder_prune(arena_path(work->arena, work->folder, "cache"), KEPT_CACHE_ENTRIES);
    work_folder_prune(arena_path(work->arena, work->folder, "builds"), KEPT_WORKSPACES);
    clear_scratch(work, NULL);
    fd_close(&work->lock);
    arena_free(work->arena);
}

bool work_folder_relocate_stage(WorkFolder *work, const char *parked, GError **error)
{
    if (!g_file_test(work->shelter, G_FILE_TEST_IS_SYMLINK)) {
        char made[] = SHELTER_TEMPLATE;
        if (mkdtemp(made) == NULL || symlink(made, work->shelter) != 0) {
            return error_set_errno(error, "cannot create %s", made);
        }
    }
    g_autofree char *copy = g_build_filename(work->shelter, "stage", NULL);
    return work_folder_move(work->stage, parked, error) &&
           folder_copy(parked, copy, (CopyOptions){0}, error) &&
           (symlink(copy, work->stage) == 0 ||
            error_set_errno(error, "cannot create %s", work->stage));
}

bool work_folder_move(const char *from, const char *to, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(to);
    return files_remove(to, error) && files_make_folder(parent, 0755, error) &&
           (rename(from, to) == 0 || error_set_errno(error, "cannot move %s to %s", from, to));
}

bool work_folder_touch(const char *path)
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

void work_folder_prune(const char *folder, unsigned keep)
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
        if (work_folder_move(path, doomed, NULL)) {
            files_remove(doomed, NULL);
        }
    }
}

void work_folder_discard(const WorkFolder *work)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kept_parts); i++) {
        work_folder_prune(arena_path(work->arena, work->folder, kept_parts[i]), 0);
    }
}

const char *work_folder_key(const WorkFolder *work, const GString *description)
{
    char *key = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)description->str,
                                            description->len);
    key[KEY_LENGTH] = '\0';
    return arena_keep(work->arena, key, g_free);
}
