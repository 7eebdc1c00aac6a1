#include "run/server/processes.h"

#include "run/process/process_tree.h"
#include "run/process/procfs.h"

#include <signal.h>

typedef struct {
    const GArray *family; /* of Kin: every process on the host */
    const char *binary;
    GHashTable *listeners;
    ServerProcesses found;
} Search;

static bool holds_listener(const Search *search, pid_t process)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", process);
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (target != NULL && g_hash_table_contains(search->listeners, target)) {
            return true;
        }
    }
    return false;
}

static bool is_server(const Search *search, pid_t process)
{
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", process);
    return files_are_same(program, search->binary) || holds_listener(search, process);
}

/* Returns whether there is a server below `parent`. `wanted` is false below one. */
static bool search_below(Search *search, pid_t parent, bool wanted)
{
    bool has_server = false;
    for (guint i = 0; i < search->family->len; i++) {
        const Kin *kin = &g_array_index(search->family, Kin, i);
        if (kin->parent != parent) {
            continue;
        }
        const bool serves = wanted && is_server(search, kin->process);
        const bool wraps = search_below(search, kin->process, wanted && !serves);
        g_array_append_val(search->found.all, kin->process);
        if (serves || wraps) {
            g_array_append_val(serves ? search->found.servers : search->found.wrappers,
                               kin->process);
            has_server = true;
        }
    }
    return has_server;
}

ServerProcesses server_processes_find(Arena *arena, pid_t runner, const char *binary,
                                      GHashTable *listeners)
{
    g_autoptr(GArray) family = procfs_family();
    Search search = {family, binary, listeners,
                     .found = {.servers = arena_vector(arena, sizeof(pid_t)),
                               .wrappers = arena_vector(arena, sizeof(pid_t)),
                               .all = arena_vector(arena, sizeof(pid_t))}};
    /* perf-runner is a guard and its child, which is the parent of the command. */
    for (guint i = 0; i < family->len; i++) {
        if (g_array_index(family, Kin, i).parent == runner) {
            search_below(&search, g_array_index(family, Kin, i).process, true);
        }
    }
    return search.found;
}

static const GArray *targets(const ServerProcesses *processes)
{
    return processes->servers->len > 0 ? processes->servers : processes->all;
}

void server_processes_signal(const ServerProcesses *processes, int signal_number)
{
    for (guint i = 0; i < targets(processes)->len; i++) {
        kill(g_array_index(targets(processes), pid_t, i), signal_number);
    }
}

static bool are_gone(const GArray *processes)
{
    for (guint i = 0; i < processes->len; i++) {
        if (process_tree_parent(g_array_index(processes, pid_t, i)) > 0) {
            return false;
        }
    }
    return true;
}

bool server_processes_are_gone(const ServerProcesses *processes)
{
    return are_gone(targets(processes)) && are_gone(processes->wrappers);
}
