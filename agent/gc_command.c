/* perf-agent gc. All that an agent stores can be made again, so only what is in use must stay. */
#include "agent/blob_cache.h"
#include "agent/commands.h"
#include "agent/spool.h"
#include "base/sweep.h"
#include "run/host_lock.h"
#include "tasks/task.h"
#include "workspace/workspace.h"

#include <sys/stat.h>

enum {
    TASK_WAIT_MS = 1000,
};

static void add_entries(GArray *items, Arena *arena, const char *folder, const char *kind)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        const char *path = arena_printf(arena, "%s/%s", folder, *name);
        struct stat status;
        if (lstat(path, &status) == 0) {
            const Disposable item = {.kind = kind, .path = path, .used_at = status.st_mtime};
            g_array_append_val(items, item);
        }
    }
}

/* Those of a result that is still to be sent exist nowhere else. */
static void add_blobs(GArray *items, Arena *arena, const char *state)
{
    const Pb__TaskResult *unsent = arena_keep(arena, spool_load(state), message_free);
    g_autoptr(GPtrArray) needed = unsent != NULL ? task_outputs(unsent) : g_ptr_array_new();
    const guint first = items->len;
    add_entries(items, arena, arena_printf(arena, "%s/blobs", state), "blobs");
    for (guint i = items->len; i-- > first;) {
        g_autofree char *name = g_path_get_basename(g_array_index(items, Disposable, i).path);
        if (!blob_name_is_valid(name) ||
            g_ptr_array_find_with_equal_func(needed, name, g_str_equal, NULL)) {
            g_array_remove_index_fast(items, i);
        }
    }
}

/* Besides its saved builds, a workspace holds only a copy of one, which is quick to make again. */
static void add_workspaces(GArray *items, Arena *arena, const char *work, bool keep_slow)
{
    const guint first = items->len;
    add_entries(items, arena, arena_path(arena, work, "builds"), "workspaces");
    for (guint i = first; keep_slow && i < items->len; i++) {
        Disposable *item = &g_array_index(items, Disposable, i);
        if (g_file_test(arena_path(arena, item->path, WORKSPACE_SLOW_MARK), G_FILE_TEST_EXISTS)) {
            item->path = arena_path(arena, item->path, "parked");
        }
    }
}

static void sweep_state(Arena *arena, const char *state, const SweepRule *rule, bool keep_slow,
                        json_t *report)
{
    const char *blobs = arena_printf(arena, "%s/blobs", state);
    const char *work = arena_printf(arena, "%s/work", state);
    g_auto(Fd) blobs_held = blob_cache_seize(blobs);
    g_auto(Fd) work_held = files_lock(arena_printf(arena, "%s/lock", work), TASK_WAIT_MS, NULL);
    if (blobs_held < 0 || (work_held < 0 && g_file_test(work, G_FILE_TEST_IS_DIR))) {
        sweep_report_note(report, "The agent's files are left alone, since a task is under way.");
        return;
    }
    GArray *items = arena_vector(arena, sizeof(Disposable));
    add_blobs(items, arena, state);
    if (work_held >= 0) {
        add_workspaces(items, arena, work, keep_slow);
        add_entries(items, arena, arena_printf(arena, "%s/cache", work), "unpacked trees");
        add_entries(items, arena, arena_printf(arena, "%s/runs", work), "run folders");
    }
    sweep_free(items, "agent", sweep_measure(blobs) + sweep_measure(work), rule, report);
}

static bool run(Invocation *invocation, GError **error)
{
    SweepFlags flags = {0};
    const char *given_folder = NULL;
    gboolean keep_slow = FALSE;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        SWEEP_FLAGS(&flags),
        OPTION_FLAG("keep-slow-builds", &keep_slow, "Keep the saved builds that took long to make"),
        OPTION_STATE_DIR(&given_folder),
        OPTION_JSON(&json),
        {0}};
    SweepRule rule;
    if (!command_parse(invocation, options, 0, 0, error) ||
        !sweep_flags_read(&flags, &rule, error)) {
        return false;
    }
    const char *state = state_folder_path(invocation->arena, given_folder);
    g_auto(GStrv) listing = files_list(arena_path(invocation->arena, state, "blobs"), error);
    if (listing == NULL) {
        return error_prefix(error, "no agent of this user has run in %s: ", state);
    }
    g_autoptr(json_t) report = sweep_report_new(rule.dry_run);
    /* Removing much would disturb a measurement. */
    g_autoptr(HostLock) host = host_lock_take(HOST_LOCK_SHARED, -1, error);
    if (host == NULL) {
        return false;
    }
    sweep_state(invocation->arena, state, &rule, keep_slow, report);
    sweep_report_print(report, json);
    return true;
}

const Command gc_command = {
    .name = "gc",
    .operands = "",
    .summary = "Free this agent's old workspaces and cached blobs",
    .examples = "  perf-agent gc --dry-run\n"
                "  perf-agent gc --older-than 1d --max-size 20GB\n",
    .run = run,
};
