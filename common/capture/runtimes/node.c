/* Node records itself, by V8's profiler, which a preloaded script starts in every thread. */
#include "capture/runtimes/runtime.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <fcntl.h>
#include <unistd.h>

#define SAVING_PATIENCE_NS (3 * NS_PER_SECOND)

enum {
    SAVING_POLL_US = 10000,
};

static bool owns(const char *module)
{
    return text_matches("/(node(js)?|libnode\\.so[.\\d]*)$", module);
}

static bool prepare(const RuntimeSetup *setup, GStrv *env, GError **error)
{
    /* The script reads its settings from its own name. */
    const char *name =
        arena_printf(setup->arena, "%s-%u.cjs",
                     setup->request->is_unattended ? "plain" : "stoppable", setup->hertz);
    const char *script = runtime_install(setup, "node_preload.js", name, error);
    if (script == NULL ||
        runtime_install(setup, "node_inlining.js", "inlining.cjs", error) == NULL) {
        return false;
    }
    GString *path = g_string_append(arena_string(setup->arena), script);
    g_string_replace(path, "\\", "\\\\", 0);
    g_string_replace(path, "\"", "\\\"", 0);
    runtime_add_options(env, "NODE_OPTIONS",
                        arena_printf(setup->arena, "--require \"%s\"", path->str));
    return true;
}

static bool is_any_recording(const RuntimeSetup *setup)
{
    g_auto(GStrv) names = files_list(setup->folder, NULL);
    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *pid = text_find("^(\\d+)\\.recording$", *name);
        g_autofree char *program = g_strdup_printf("/proc/%s/exe", pid ?: "none");
        if (access(program, F_OK) == 0) {
            return true;
        }
    }
    return false;
}

/* A busy script handles no signal, so it is asked to save its profile first. */
static void finish(const RuntimeSetup *setup)
{
    g_file_set_contents(arena_path(setup->arena, setup->folder, "stop"), "", 0, NULL);
    const uint64_t deadline_ns = units_now_ns() + SAVING_PATIENCE_NS;
    while (is_any_recording(setup) && units_now_ns() < deadline_ns) {
        g_usleep(SAVING_POLL_US);
    }
}

/* What has no script is V8's own, such as a built-in function or a regular expression. */
static void tidy(const RuntimeSetup *setup G_GNUC_UNUSED, Profile *profile)
{
    for (FunctionId id = 0; id < profile->function_count; id++) {
        Function *function = &profile->functions[id];
        function->module =
            function->file == NULL ? profile_text(profile, "[runtime]") : function->module;
    }
}

const Runtime node_runtime = {
    .name = "Node",
    .commands = "\\b(node(js)?|npm|npx|yarn|pnpm)\\b",
    .most_hertz = 3989,
    .advice = "perfctl must start it, with NODE_OPTIONS passed on to it, and it must not end by "
              "SIGKILL.",
    .sources = "\\.[cm]?[jt]sx?$",
    .tips = "objects of changing shapes, closures and arrays made in a loop, chains of `map` and "
            "`filter`, regular expressions that backtrack, and an `await` for each item",
    .owns = owns,
    .prepare = prepare,
    .finish = finish,
    .suffix = ".cpuprofile",
    .tidy = tidy,
    .helpers = "^(profile-saver|v8:ProfEvntProc)$",
};
