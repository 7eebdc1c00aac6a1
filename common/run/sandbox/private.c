#include "run/sandbox/private.h"

#include <string.h>

static const char *const CODING_AGENTS[] = {"aider",  "amp",    "claude", "codex",    "copilot",
                                            "cursor", "gemini", "goose",  "opencode", "qwen"};

/* Where each of them may keep its files, from the home. */
static const char *const LOGIN_PLACES[] = {".%s", ".%s.json", ".config/%s", ".local/state/%s",
                                           ".local/share/%s/auth.json"};

static void add_below(Arena *arena, GPtrArray *paths, const char *folder, const char *name)
{
    if (folder != NULL && *folder == '/') {
        g_ptr_array_add(paths, arena_path(arena, folder, name));
    }
}

GPtrArray *private_folders(Arena *arena, char *const *env)
{
    static const char *const names[] = {"perfctl", "perfctl-local", "perf-agent"};
    GPtrArray *paths = arena_list(arena);
    const char *const homes[] = {g_getenv("PERFCTL_HOME"),
                                 g_environ_getenv((char **)env, "PERFCTL_HOME")};
    for (size_t i = 0; i < G_N_ELEMENTS(homes); i++) {
        add_below(arena, paths, homes[i], "");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        add_below(arena, paths, "/etc", names[i]);
        add_below(arena, paths, "/var/lib", names[i]);
        add_below(arena, paths, g_get_user_state_dir(), names[i]);
    }
    /* A link to the folder of a controller's sockets, which may lie elsewhere. */
    for (guint i = paths->len; i-- > 0;) {
        add_below(arena, paths, paths->pdata[i], "runtime");
    }
    return paths;
}

GPtrArray *private_logins(Arena *arena, char *const *env)
{
    GPtrArray *paths = arena_list(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(CODING_AGENTS); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(LOGIN_PLACES); j++) {
            add_below(arena, paths, g_environ_getenv((char **)env, "HOME"),
                      arena_printf(arena, LOGIN_PLACES[j], CODING_AGENTS[i]));
        }
    }
    add_below(arena, paths, g_environ_getenv((char **)env, "CLAUDE_CONFIG_DIR"), "");
    add_below(arena, paths, g_environ_getenv((char **)env, "CODEX_HOME"), "");
    return paths;
}

GArray *private_writable(Arena *arena, char *const *paths, size_t count, const char *home)
{
    GArray *shares = arena_vector(arena, sizeof(Share));
    for (size_t i = 0; i < count; i++) {
        const bool is_in_home = *paths[i] == '~' && home != NULL;
        const Share share = {is_in_home ? arena_path(arena, home, paths[i] + 1) : paths[i],
                             .is_writable = true};
        if (*share.path == '/') {
            g_mkdir_with_parents(share.path, 0755);
            g_array_append_val(shares, share);
        }
    }
    return shares;
}
