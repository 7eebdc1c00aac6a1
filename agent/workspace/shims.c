#include "workspace/shims.h"

#include "base/embedded.h"
#include "base/files.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

extern const EmbeddedFile workspace_files[];

/* What gcc itself runs, and looks for in COMPILER_PATH first. */
static const char *const gcc_parts[] = {"cc1", "cc1plus", "collect2", NULL};

/* Leaves an equal script alone, since ccache and the workspace's key go by its time. */
static bool write_script(const char *path, const char *text, GError **error)
{
    g_autofree char *present = NULL;
    return (g_file_get_contents(path, &present, NULL, NULL) && strcmp(present, text) == 0) ||
           files_write(path, text, strlen(text), 0755, error);
}

static bool link_shim(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return symlink("../shim", path) == 0 || errno == EEXIST ||
           error_set_errno(error, "cannot create %s", path);
}

/* Shadows only tools that exist, since a build may choose among those that it finds, and only
 * this machine's, not cross compilers. */
static bool shadow_tools(const char *folder, const char *tools, const char *search_path,
                         GError **error)
{
    struct utsname host;
    uname(&host);
    g_autofree char *pattern =
        g_strdup_printf("^(%s-[-\\w]+-|llvm-)?(%s)(-[0-9.]+)?$", host.machine, tools);
    g_autoptr(GRegex) tool = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, error);
    g_auto(GStrv) places = g_strsplit(search_path, ":", -1);
    for (char **place = places; tool != NULL && *place != NULL; place++) {
        g_auto(GStrv) names = **place == '/' ? files_list(*place, NULL) : NULL;
        for (char **name = names; name != NULL && *name != NULL; name++) {
            if (g_regex_match(tool, *name, 0, NULL) && !link_shim(folder, *name, error)) {
                return false;
            }
        }
    }
    return tool != NULL;
}

GStrv environment_put_first(GStrv env, const char *variable, const char *entry)
{
    g_autofree char *list = g_strjoin(":", entry, g_environ_getenv(env, variable), NULL);
    return g_environ_setenv(env, variable, list, true);
}

GStrv environment_bypass_caches(GStrv env)
{
    env = g_environ_setenv(env, "CCACHE_DISABLE", "1", true);
    env = g_environ_setenv(env, "SCCACHE_RECACHE", "1", true);
    return g_environ_setenv(env, "SCCACHE_C_CUSTOM_CACHE_BUSTER", "tuned", true);
}

static const char *search_path_of(char *const *env)
{
    return g_environ_getenv((char **)env, "PATH") ?: "/usr/bin:/bin";
}

/* Puts the embedded `script` into `folder`, and links to it into its bin/, for the `tools`. */
static bool install_script(const char *script, const char *folder, const char *tools,
                           char *const *env, GError **error)
{
    g_autofree char *own = g_build_filename(folder, "shim", NULL);
    g_autofree char *shared = g_build_filename(folder, "leave.sh", NULL);
    g_autofree char *bin = g_build_filename(folder, "bin", NULL);
    return files_remove(bin, error) && files_make_folder(bin, 0755, error) &&
           write_script(own, embedded_text(workspace_files, script), error) &&
           write_script(shared, embedded_text(workspace_files, "leave.sh"), error) &&
           shadow_tools(bin, tools, search_path_of(env), error);
}

GStrv shims_install(const Shims *shims, char *const *env, GError **error)
{
    g_autofree char *names =
        g_strconcat("cc|c\\+\\+|gcc|g\\+\\+|clang|clang\\+\\+|rustc|", shims->others, NULL);
    g_autofree char *tools = g_build_filename(shims->folder, "bin", NULL);
    g_autofree char *parts = g_build_filename(shims->folder, "gcc", NULL);
    g_autofree char *wrapper = g_build_filename(parts, "rustc-wrapper", NULL);
    const char *search_path = search_path_of(env);
    if (!install_script(shims->script, shims->folder, names, env, error) ||
        !files_make_folder(parts, 0755, error) || !link_shim(parts, "rustc-wrapper", error)) {
        return NULL;
    }
    for (const char *const *part = gcc_parts; *part != NULL; part++) {
        if (!link_shim(parts, *part, error)) {
            return NULL;
        }
    }
    GStrv result = g_environ_setenv(g_strdupv((char **)env), "PATH", search_path, true);
    result = environment_put_first(result, "PATH", tools);
    result = environment_put_first(result, "COMPILER_PATH", parts);
    result = g_environ_setenv(result, shims->variable, shims->folder, true);
    return g_environ_setenv(result, "RUSTC_WRAPPER", wrapper, true);
}

/* Edits that clang makes to its own command line, however it was called. */
static const char clang_edits[] = "# x-s x-Wl,-s x-fomit-frame-pointer +-Qunused-arguments +-g "
                                  "+-fno-lto +-Xclang +-pg"
#ifdef __x86_64__
                                  " +-Xclang +-mfentry"
#endif
    ;

/* Each purpose has its own folder, and by that its own workspace. */
static GStrv debug_environment(const WorkFolder *work, char *const *env, const char *edits,
                               const char *purpose, GError **error)
{
    g_autofree char *folder = g_build_filename(work->folder, "shims", purpose, NULL);
    g_autofree char *script = g_build_filename(folder, "shim", NULL);
    const Shims shims = {"shim.sh", folder, "strip", "PERFCTL_SHIMS"};
    GStrv result = shims_install(&shims, env, error);
    if (result == NULL) {
        return NULL;
    }
    result = g_environ_setenv(result, "CCC_OVERRIDE_OPTIONS", edits, true);
    result = g_environ_setenv(result, "PERFCTL_PURPOSE", purpose, true);
    /* A compiler cache must never hand an instrumented object to a measurement build. */
    result = environment_put_first(result, "CCACHE_EXTRAFILES", script);
    return g_environ_setenv(result, "SCCACHE_C_CUSTOM_CACHE_BUSTER", purpose, true);
}

GStrv instrument_environment(const WorkFolder *work, char *const *env, GError **error)
{
    g_autofree char *remarks = g_build_filename(work->tree, REMARKS_FOLDER, NULL);
    GStrv result = debug_environment(work, env, clang_edits, "instrumented", error);
    return result != NULL ? g_environ_setenv(result, "PERFCTL_REMARKS", remarks, true) : NULL;
}

GStrv lines_environment(const WorkFolder *work, char *const *env, GError **error)
{
    GStrv result =
        debug_environment(work, env, "# x-s x-Wl,-s +-Qunused-arguments +-g", "lines", error);
    return result != NULL ? environment_bypass_caches(result) : NULL;
}

#define LINK_SHIMS "link-shims"

bool link_shims_install(const WorkFolder *work, char *const *env, GError **error)
{
    const char *folder = arena_path(work->arena, work->folder, LINK_SHIMS);
    const char *bin = arena_path(work->arena, folder, "bin");
    return install_script("link.sh", folder, "ld(\\.(bfd|gold|lld|mold))?", env, error) &&
           link_shim(bin, "collect2", error) && link_shim(bin, "own-lto-wrapper", error);
}

GStrv link_environment(const WorkFolder *work, const char *links, char *const *env)
{
    const char *folder = arena_path(work->arena, work->folder, LINK_SHIMS);
    const char *bin = arena_path(work->arena, folder, "bin");
    /* Last, so that it sees what a tuning's stand-in adds. */
    const char *others = g_environ_getenv((char **)env, "COMPILER_PATH");
    const char *parts = others != NULL ? arena_printf(work->arena, "%s:%s", others, bin) : bin;
    GStrv result = g_environ_setenv(g_strdupv((char **)env), "COMPILER_PATH", parts, true);
    result = g_environ_setenv(result, "PATH", search_path_of(env), true);
    result = environment_put_first(result, "PATH", bin);
    /* A compiler's temporary objects must be on the stage to be kept. */
    result = g_environ_setenv(result, "TMPDIR", links, true);
    result = g_environ_setenv(result, "PERFCTL_LINKS", links, true);
    return g_environ_setenv(result, "PERFCTL_LINK_SHIMS", folder, true);
}
