#include "workspace/build_use.h"

#include "base/text/text.h"
#include "workspace/cache.h"
#include "workspace/changes.h"

#include <sys/inotify.h>

/* A run that reads these may build by itself, as `go run` does. */
#define COMPILED_SOURCE "\\.(c|cc|cpp|cxx|rs|go|zig|java)$"

/* A run that builds again may replace a file without opening it. */
static bool watch_file(Fd watch, const WorkFolder *work, const char *name)
{
    g_autofree char *path = g_build_filename(work->tree, name, NULL);
    return inotify_add_watch(watch, path, IN_OPEN | IN_DELETE_SELF | IN_ONESHOT) >= 0;
}

static bool starts_binary(const Pb__Benchmark *benchmark)
{
    return g_str_has_prefix(
        benchmark->service != NULL ? benchmark->service->command : benchmark->run, "{binary}");
}

/* False if the build made nothing, or a file cannot be watched. */
static bool watch_files(Fd watch, const WorkFolder *work, const char *source, const char *outputs)
{
    g_autoptr(GPtrArray) built = tree_list(outputs);
    bool has_made = false;
    for (guint i = 0; i < built->len; i++) {
        has_made = has_made || !changes_entry_is_same(source, outputs, built->pdata[i], 0);
        if (!watch_file(watch, work, built->pdata[i])) {
            return false;
        }
    }
    g_autoptr(GPtrArray) committed = tree_list(source);
    for (guint i = 0; has_made && i < committed->len; i++) {
        if (text_matches(COMPILED_SOURCE, committed->pdata[i]) &&
            !watch_file(watch, work, committed->pdata[i])) {
            return false;
        }
    }
    return has_made;
}

Fd build_use_watch(WorkFolder *work, const Pb__Config *config, const Pb__Program *program)
{
    if (*config->build->command == '\0' || starts_binary(config->benchmark)) {
        return -1;
    }
    const char *source = cache_source(work, program->source, NULL);
    const char *outputs = cache_archive(work, program->outputs, NULL);
    g_auto(Fd) watch = inotify_init1(IN_CLOEXEC);
    return source != NULL && outputs != NULL && watch_files(watch, work, source, outputs)
               ? g_steal_fd(&watch)
               : -1;
}

bool build_use_check(Fd *watch, const Pb__Config *config, GError **error)
{
    const bool is_unused = *watch >= 0 && !fd_is_readable(*watch);
    fd_close(watch);
    const char *binary = config->build->binary;
    return !is_unused ||
           error_set(error, ERROR_INPUT,
                     "the benchmark never runs anything that was built, so no change to the source "
                     "could show in it: it opened %s%s. %s, not a copy from elsewhere",
                     *binary != '\0' ? "neither build.outputs nor " : "none of build.outputs",
                     binary, *binary != '\0' ? "Have it start {binary}" : "Have it use those");
}
