#include "workspace/workspace.h"

#include "base/text/units.h"
#include "workspace/bulk.h"
#include "workspace/cache.h"
#include "workspace/folder_copy.h"
#include "workspace/paths.h"

#include <string.h>

enum {
    /* The best commit, and the candidates that may yet be verified or take its place. */
    KEPT_STATES = 4,
    SLOW_BUILD_SECONDS = 30,
};

struct Workspace {
    WorkFolder *work;
    const char *folder;
    const char *parked; /* the stage's contents between tasks */
    const char *states;
    const char *origin; /* the source or saved tree that the present one came from, or NULL */
    GHashTable *bulk;   /* the full paths in the tree that were packed or unpacked */
};

static const char *const tool_names[] = {"cc", "c++",  "gcc",   "g++",   "clang", "clang++",
                                         "ld", "make", "cmake", "rustc", "go",    NULL};

static bool variable_affects_builds(const char *entry)
{
    return g_regex_match_simple("^(CC|CXX|CPP|FC|AR|AS|LD|LIBS|LDLIBS|\\w*FLAGS|CPATH|\\w+_PATH|"
                                "RUSTC\\w*|RUSTUP_TOOLCHAIN|CARGO_\\w+|CMAKE_\\w+|GO[A-Z0-9]+)=",
                                entry, G_REGEX_RAW, 0);
}

/* Adds every `name` on the PATH, in a way that shows an upgrade. One may wrap the next. */
static void describe_tool(GString *description, char *const *folders, const char *name)
{
    for (; *folders != NULL; folders++) {
        g_autofree char *path = g_canonicalize_filename(name, **folders == '/' ? *folders : "/");
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
            g_string_append_printf(description, "%s %jd %jd\n", path, (intmax_t)status.st_size,
                                   (intmax_t)status.st_mtime);
        }
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *workspace_key(const WorkFolder *work, const Pb__Config *config,
                                 const char *command, char *const *env)
{
    g_autoptr(GString) description = g_string_new(NULL);
    g_string_printf(description, "%s\n%s\n%s\n", config->name, config->folder, command);

    g_auto(GStrv) sorted = g_strdupv((char **)env);
    qsort(sorted, g_strv_length(sorted), sizeof *sorted, compare_texts);
    for (char **entry = sorted; *entry != NULL; entry++) {
        if (variable_affects_builds(*entry)) {
            g_string_append_printf(description, "%s\n", *entry);
        }
    }
    g_auto(GStrv) folders = g_strsplit(g_environ_getenv(sorted, "PATH") ?: "", ":", -1);
    for (const char *const *name = tool_names; *name != NULL; name++) {
        describe_tool(description, folders, *name);
    }
    describe_tool(description, folders, g_environ_getenv(sorted, "CC") ?: "");
    describe_tool(description, folders, g_environ_getenv(sorted, "CXX") ?: "");
    return work_folder_key(work, description);
}

Workspace *workspace_open(WorkFolder *work, const Pb__Config *config, const char *command,
                          char *const *env, GError **error)
{
    Arena *arena = work->arena;
    const char *folder = arena_printf(arena, "%s/builds/%s", work->folder,
                                      workspace_key(work, config, command, env));
    const char *parked = arena_path(arena, folder, "parked");
    if (!files_make_folder(parked, 0755, error) || !work_folder_move(parked, work->stage, error)) {
        return NULL;
    }
    return arena_value(arena, Workspace,
                       {work, folder, parked, .states = arena_path(arena, folder, "states"),
                        .bulk = arena_table(arena, g_str_hash, g_str_equal)});
}

static void remove_bulk(void *path, void *unused G_GNUC_UNUSED, void *tree)
{
    g_autofree char *within = path_within(tree, (const char *)path + strlen(tree) + 1, NULL);
    if (within != NULL) {
        files_remove(within, NULL);
    }
}

void workspace_close(Workspace *workspace)
{
    g_hash_table_foreach(workspace->bulk, remove_bulk, workspace->work->tree);
    /* If this fails, the next task clears the stage, and a saved state fills it again. */
    work_folder_move(workspace->work->stage, workspace->parked, NULL);
    work_folder_prune(workspace->states, KEPT_STATES);
    work_folder_touch(workspace->folder);
}

static const char *state_folder(const Workspace *workspace, const Pb__Source *source)
{
    return arena_path(workspace->work->arena, workspace->states,
                      source_key(workspace->work, source));
}

static const char *bulk_folder(const Workspace *workspace, const Pb__Source *source)
{
    return arena_path(workspace->work->arena, state_folder(workspace, source), "bulk");
}

bool workspace_check_out(Workspace *workspace, const Pb__Source *source, GError **error)
{
    workspace->origin = cache_source(workspace->work, source, error);
    return workspace->origin != NULL && files_remove(workspace->work->stage, error) &&
           folder_copy(workspace->origin, workspace->work->tree, (CopyOptions){0}, error);
}

void workspace_note_duration(const Workspace *workspace, uint64_t build_ns)
{
    if (build_ns >= SLOW_BUILD_SECONDS * NS_PER_SECOND) {
        files_write(arena_path(workspace->work->arena, workspace->folder, WORKSPACE_SLOW_MARK), "",
                    0, 0644, NULL);
    }
}

bool workspace_save(Workspace *workspace, const Pb__Source *source, const char *outputs,
                    const char *identity, GError **error)
{
    g_autofree char *draft = g_build_filename(workspace->work->tmp, "state", NULL);
    g_autofree char *tree = g_build_filename(draft, "tree", NULL);
    g_autofree char *label = g_build_filename(draft, "identity", NULL);
    g_autofree char *bulk = g_build_filename(draft, "bulk", NULL);
    const CopyOptions options = {.share = workspace->origin, .except = workspace->bulk};
    g_hash_table_remove_all(workspace->bulk);
    return bulk_pack(workspace->work, outputs, bulk, workspace->bulk, error) &&
           folder_copy(workspace->work->tree, tree, options, error) &&
           g_file_set_contents_full(label, identity, -1, G_FILE_SET_CONTENTS_NONE, 0644, error) &&
           work_folder_touch(draft) &&
           work_folder_move(draft, state_folder(workspace, source), error);
}

const char *workspace_saved_identity(const Workspace *workspace, const Pb__Source *source)
{
    g_autofree char *label = g_build_filename(state_folder(workspace, source), "identity", NULL);
    char *identity = NULL;
    if (bulk_is_whole(workspace->work, bulk_folder(workspace, source))) {
        g_file_get_contents(label, &identity, NULL, NULL);
    }
    return arena_keep(workspace->work->arena, identity, g_free);
}

const char *workspace_saved_outputs(const Workspace *workspace, const Pb__Source *source)
{
    return bulk_share(workspace->work, bulk_folder(workspace, source));
}

bool workspace_restore(Workspace *workspace, const Pb__Source *source, GError **error)
{
    const char *state = state_folder(workspace, source);
    work_folder_touch(state);
    workspace->origin = arena_path(workspace->work->arena, state, "tree");
    return folder_copy(workspace->origin, workspace->work->tree, (CopyOptions){0}, error) &&
           bulk_unpack(workspace->work, bulk_folder(workspace, source), workspace->bulk, error);
}
