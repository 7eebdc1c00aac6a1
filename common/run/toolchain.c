#include "run/toolchain.h"

#include <gnu/libc-version.h>
#include <stdint.h>
#include <sys/stat.h>

const char *const toolchain_variables[] = {
    "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "RUSTFLAGS", "GOFLAGS", "RUSTUP_TOOLCHAIN", NULL};

static const char *value_of(char *const *env, const char *name)
{
    return g_environ_getenv((char **)env, name) ?: "";
}

/* By size, which tells versions apart and, unlike a time or a path, is equal on every host that
 * has the same package. All of that name count, since the first may be a wrapper such as ccache. */
static void describe_tool(GString *description, char *const *env, const char *name)
{
    g_auto(GStrv) folders = g_strsplit(*name == '/' ? "/" : value_of(env, "PATH"), ":", -1);
    off_t last = 0;
    for (char **folder = folders; *folder != NULL; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size != last) {
            last = status.st_size;
            g_string_append_printf(description, "%s %jd\n", name, (intmax_t)last);
        }
    }
}

char *toolchain_fingerprint(char *const *env, Arena *arena)
{
    static const char *const tools[] = {"cc",      "c++", "gcc",   "g++", "clang",
                                        "clang++", "ld",  "rustc", "go",  "zig"};
    g_autoptr(GString) description = g_string_new(gnu_get_libc_version());
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        describe_tool(description, env, tools[i]);
    }
    for (const char *const *name = toolchain_variables; *name != NULL; name++) {
        g_string_append_printf(description, "%s=%s\n", *name, value_of(env, *name));
    }
    describe_tool(description, env, value_of(env, "CC"));
    describe_tool(description, env, value_of(env, "CXX"));
    return arena_keep(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA1, description->str, -1),
                      g_free);
}
