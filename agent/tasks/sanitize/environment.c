#include "tasks/sanitize/environment.h"

#include "workspace/shims.h"

#include <string.h>

/* More optimization would double the time of a build. A fortified memcpy bypasses AddressSanitizer,
 * whose reports say more than object-size's. vptr needs type information that a project may lack.
 * What chooses among a function's clones runs before a sanitizer is ready, and crashes it. */
#define FLAGS                                                                                      \
    "-O1 -g1 -w -fno-lto -fno-omit-frame-pointer -U_FORTIFY_SOURCE -fno-sanitize=all "             \
    "-Dtarget_clones(...)=unused -D__target_clones__(...)=unused -fsanitize=%s "                   \
    "-fno-sanitize=vptr,object-size -fsanitize-recover=all %s"

/* Edits that clang makes to its own command line, however it was called. A shared library leaves
 * the runtime's symbols to the program. */
#define CLANG_EDITS                                                                                \
    "# x-static x-static-pie x-s x-Wl,-s x-Wl,--no-undefined x-Wl,-z,defs +-Qunused-arguments "    \
    "+-fno-sanitize-trap=all"

/* A leak is no danger, and a cache that is never freed is a usual way to gain speed. */
#define LENIENCE                                                                                   \
    "halt_on_error=0:detect_leaks=0:detect_odr_violation=0:allocator_may_return_null=1:"           \
    "verify_asan_link_order=0"

#define REPORTING                                                                                  \
    "log_exe_name=1:color=never:allow_addr2line=1:halt_on_error=0:allocator_may_return_null=1"

static GStrv keep(const Attempt *attempt, GStrv env)
{
    return arena_keep(attempt->arena, env, (GDestroyNotify)g_strfreev);
}

static const char *clang_edits(Arena *arena, const char *flags, bool counts)
{
    GString *edits = arena_string(arena);
    g_auto(GStrv) words = g_strsplit(flags, " ", -1);
    g_string_append(edits, CLANG_EDITS);
    for (char **word = words; *word != NULL && **word != '\0'; word++) {
        g_string_append_printf(edits, " +%s", *word);
    }
    g_string_append(edits, counts ? " +-fno-sanitize=function +--coverage" : "");
    return edits->str;
}

GStrv environment_for_build(const Attempt *attempt, const char *sanitizers, const char *coverage,
                            GError **error)
{
    Arena *arena = attempt->arena;
    /* A folder for each list, since a workspace is known by the folders of its tools. */
    const char *folder = arena_printf(arena, "%s/shims/%s", attempt->work->folder, sanitizers);
    const Shims shims = {"sanitize.sh", folder, "strip|go", "PERFCTL_SANITIZER_SHIMS"};
    GStrv env = shims_install(&shims, attempt->env, error);
    if (env == NULL) {
        return NULL;
    }
    const char *flags = arena_printf(arena, FLAGS, sanitizers, coverage ?: "");
    env = g_environ_setenv(env, "PERFCTL_SANITIZERS", sanitizers, true);
    env = g_environ_setenv(env, "PERFCTL_SANITIZER_FLAGS", flags, true);
    env = g_environ_setenv(env, "CCC_OVERRIDE_OPTIONS", clang_edits(arena, flags, coverage != NULL),
                           true);
    if (strstr(sanitizers, "thread") != NULL) {
        const char *own = g_environ_getenv(env, "GOFLAGS") ?: "";
        env = g_environ_setenv(env, "GOFLAGS", arena_printf(arena, "%s -race", own), true);
        /* It stays with the workspace, or each build would compile the standard library anew. */
        env = g_environ_setenv(env, "GOCACHE", arena_path(arena, attempt->work->stage, "go-cache"),
                               true);
    }
    /* For the programs that the build itself runs. */
    env = g_environ_setenv(env, "ASAN_OPTIONS", LENIENCE, true);
    env = g_environ_setenv(env, "UBSAN_OPTIONS", "halt_on_error=0", true);
    env = g_environ_setenv(env, "TSAN_OPTIONS", "report_bugs=0", true);
    env = g_environ_setenv(env, "GORACE", "exitcode=0", true);
    env = g_environ_setenv(env, "LLVM_PROFILE_FILE", "/dev/null", true);
    env = g_environ_unsetenv(env, "GOCOVERDIR");
    return keep(attempt, environment_bypass_caches(env));
}

/* Each has a file of its own, since gcc's UBSan starts at its first error and empties the one
 * that it is given. */
static GStrv set_options(GStrv env, const char *variable, const char *folder, const char *options)
{
    g_autofree char *value = g_strdup_printf("log_path=\"%s/%s\" %s", folder, variable, options);
    return g_environ_setenv(env, variable, value, true);
}

const char *environment_reports(const Attempt *attempt)
{
    return arena_path(attempt->arena, attempt->work->stage, "sanitizer-reports");
}

const char *environment_counters(const Attempt *attempt)
{
    return arena_path(attempt->arena, attempt->work->stage, "sanitizer-counters");
}

GStrv environment_for_run(const Attempt *attempt, char *const *env, bool repeats)
{
    Arena *arena = attempt->arena;
    const char *folder = environment_reports(attempt);
    const char *counters = environment_counters(attempt);
    /* With `verbosity`, the log shows whether the program starts threads. */
    const char *shared =
        arena_printf(arena, REPORTING ":verbosity=1:suppress_equal_pcs=%d", !repeats);
    GStrv copy = g_strdupv((char **)env);
    copy =
        set_options(copy, "ASAN_OPTIONS", folder,
                    arena_printf(arena, "%s:" LENIENCE ":detect_stack_use_after_return=1", shared));
    copy = set_options(copy, "UBSAN_OPTIONS", folder,
                       arena_printf(arena, "%s:print_stacktrace=1", shared));
    copy = set_options(copy, "TSAN_OPTIONS", folder,
                       REPORTING ":exitcode=0:atexit_sleep_ms=50:history_size=4:die_after_fork=0:"
                                 "report_thread_leaks=0:report_signal_unsafe=0");
    copy = set_options(copy, "GORACE", folder, "exitcode=0 atexit_sleep_ms=50");
    copy = g_environ_setenv(copy, "GOCOVERDIR", counters, true);
    copy = g_environ_setenv(copy, "LLVM_PROFILE_FILE", arena_path(arena, counters, "%m.profraw"),
                            true);
    copy = g_environ_unsetenv(copy, "GCOV_PREFIX");
    return keep(attempt, g_environ_unsetenv(copy, "DEBUGINFOD_URLS"));
}
