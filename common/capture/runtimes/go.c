/* Go's programs are machine code, which perf reads like any other. But `go run` and `go test` strip
 * theirs, and delete them before the samples are read. */
#include "capture/runtimes/runtime.h"

#include "base/text/text.h"
#include "profile/elf_file.h"

#include <string.h>

static bool owns(const char *module)
{
    g_autoptr(ElfFile) file = g_path_is_absolute(module) ? elf_file_open(module) : NULL;
    return file != NULL && elf_file_find_section(file, ".go.buildinfo", NULL);
}

/* GOFLAGS in the environment hides the one that `go env -w` saved. */
static void adopt_saved_flags(GStrv *env)
{
    const char *named = g_environ_getenv(*env, "GOENV");
    const char *settings = g_environ_getenv(*env, "XDG_CONFIG_HOME");
    const char *home = g_environ_getenv(*env, "HOME");
    g_autofree char *path = named != NULL      ? g_strdup(named)
                            : settings != NULL ? g_strconcat(settings, "/go/env", NULL)
                                               : g_strconcat(home ?: "", "/.config/go/env", NULL);
    g_autofree char *text = NULL;
    g_autofree char *flags =
        g_file_get_contents(path, &text, NULL, NULL) ? text_find("(?m)^GOFLAGS=(.*)", text) : NULL;
    if (flags != NULL) {
        *env = g_environ_setenv(*env, "GOFLAGS", flags, FALSE);
    }
}

static bool prepare(const RuntimeSetup *setup, GStrv *env, GError **error)
{
    /* Before Go 1.20, GOFLAGS has no quoting. */
    if (strpbrk(setup->folder, " \t\n'\"") != NULL) {
        return true;
    }
    const char *script = runtime_install(setup, "go_tool.sh", "tool", error);
    if (script != NULL) {
        adopt_saved_flags(env);
        runtime_add_options(env, "GOFLAGS", arena_printf(setup->arena, "-toolexec=%s", script));
    }
    return script != NULL;
}

const Runtime go_runtime = {
    .name = "Go",
    .commands = "\\bgo (build|install|run|test)\\b",
    .advice = "Keep the program in place until the recording ends. One of Go 1.17 or earlier must "
              "not be stripped.",
    .sources = "\\.go$",
    .tips = "values that escape to the heap (`go build -gcflags=-m`), slices and maps that grow "
            "without a capacity, conversions between `string` and `[]byte`, and `fmt` or "
            "reflection in a loop",
    .owns = owns,
    .prepare = prepare,
};
