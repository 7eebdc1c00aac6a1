#include "project/proposer/workbench.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "project/patch/changes.h"
#include "project/patch/patch.h"
#include "project/program.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_NEW_FILE = 1000 * 1000,
    LARGEST_CHANGED_FILE = 100 * 1000 * 1000,
    BYTES_SNIFFED = 8000,
};

/* What build tools, patch and coding agents leave behind, even where no .gitignore says so. The
 * suffixes are those of files alone, since conf.d is a folder like any other. */
static const char LITTER[] =
    "(\\.(o|d|lo|la|gcno|gcda|orig|rej|bak|log|tmp)|~)\\z|"
    "(^|/)(\\.deps|\\.libs|\\.dirstamp|CMakeFiles|CMakeCache\\.txt|cmake_install\\.cmake|"
    "config\\.status|autom4te\\.cache|compile_commands\\.json|__pycache__|"
    "\\.aider[^/]*|\\.claude|\\.codex)(/|\\z)";

/* What perfctl and the proposer tell each other, wherever that has put it. */
static const char MESSAGES[] = "(^|/)perfctl-(answer\\.json|failed\\.patch)\\z";

/* A folder that holds one of these is a build's, or another checkout. */
static const char *const BUILD_FOLDER_MARKS[] = {"CMakeCache.txt", "CACHEDIR.TAG", "meson-private",
                                                 "config.status",  ".git",         NULL};

typedef struct {
    const Workbench *workbench;
    const Pb__Config *config;
    GPtrArray *kept; /* paths from the top */
    GPtrArray *left_out;
} Sorting;

static const char *full_path(const Sorting *sorting, const char *path)
{
    return arena_printf(sorting->workbench->arena, "%s/%s", sorting->workbench->top, path);
}

static bool is_named(const Sorting *sorting, const char *pattern, const char *path)
{
    g_autofree char *base = g_strconcat("/", sorting->config->folder, NULL);
    g_autofree char *from_top = g_canonicalize_filename(pattern, base);
    return fnmatch(from_top + 1, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

static bool is_binary_or_result(const Sorting *sorting, const char *path)
{
    const Pb__Behavior *behavior = sorting->config->behavior;
    bool found = config_builds_binary(sorting->config) &&
                 is_named(sorting, sorting->config->build->binary, path);
    for (size_t i = 0; i < behavior->n_files; i++) {
        found = found || is_named(sorting, behavior->files[i], path);
    }
    return found;
}

static bool is_litter(const Sorting *sorting, const char *path)
{
    const Pb__Build *build = sorting->config->build;
    bool found = text_matches(LITTER, path) || text_matches(MESSAGES, path) ||
                 is_binary_or_result(sorting, path);
    for (size_t i = 0; i < build->n_outputs; i++) {
        found = found || (is_named(sorting, build->outputs[i], path) && !changes_is_code(path));
    }
    return found;
}

static bool is_build_folder(const Sorting *sorting, const char *folder)
{
    for (const char *const *mark = BUILD_FOLDER_MARKS; *mark != NULL; mark++) {
        g_autofree char *path = g_build_filename(sorting->workbench->top, folder, *mark, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            return true;
        }
    }
    return false;
}

/* Why a new file cannot be source: NULL if it can, and "" if it is plainly a build's. */
static const char *objection(Arena *arena, const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))) {
        return "it is no plain file";
    }
    if (S_ISLNK(status.st_mode)) {
        return fnmatch("*.so*", path, 0) == 0 && !changes_is_code(path) ? "" : NULL;
    }
    char start[BYTES_SNIFFED] = "";
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = read(fd, start, sizeof start - 1);
    if (g_str_has_prefix(start, "\177ELF") || g_str_has_prefix(start, "!<arch>")) {
        return "";
    }
    const int largest = changes_is_code(path) ? PATCH_MAX_BYTES : LARGEST_NEW_FILE;
    if (status.st_size > largest) {
        return arena_printf(arena, "it is larger than the limit of %s", units_bytes(largest).text);
    }
    return length < 0 ? "it cannot be read"
                      : (strlen(start) < (size_t)length ? "it is not text" : NULL);
}

static void sort_new_file(const Sorting *sorting, const char *path)
{
    Arena *arena = sorting->workbench->arena;
    const char *why = is_litter(sorting, path) ? "" : objection(arena, full_path(sorting, path));
    if (why == NULL) {
        g_ptr_array_add(sorting->kept, arena_text(arena, path));
    } else if (*why != '\0') {
        g_ptr_array_add(sorting->left_out,
                        arena_printf(arena, "%s is left out of the patch: %s.", path, why));
    }
}

/* A build in the source tree marks folders too, so only wholly new ones count. */
static bool is_in_build_folder(const Sorting *sorting, const char *path, GHashTable *new_folders)
{
    bool is_new = false;
    for (const char *slash = path; (slash = strchr(slash, '/')) != NULL; slash++) {
        g_autofree char *folder = g_strndup(path, (gsize)(slash - path) + 1);
        is_new = is_new || g_hash_table_contains(new_folders, folder);
        if (is_new && is_build_folder(sorting, folder)) {
            return true;
        }
    }
    return false;
}

static GStrv list_new(const Sorting *sorting, const char *option, GError **error)
{
    return git_records(sorting->workbench->observer,
                       ARGV("ls-files", "-z", "--others", "--exclude-standard", option), NULL,
                       error);
}

static bool sort_new(const Sorting *sorting, GError **error)
{
    g_auto(GStrv) outermost = list_new(sorting, "--directory", error);
    g_auto(GStrv) paths = outermost != NULL ? list_new(sorting, "--no-directory", error) : NULL;
    if (paths == NULL) {
        return false;
    }
    g_autoptr(GHashTable) new_folders = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = outermost; *name != NULL; name++) {
        g_hash_table_add(new_folders, *name);
    }
    for (char **path = paths; *path != NULL; path++) {
        if (!is_in_build_folder(sorting, *path, new_folders)) {
            sort_new_file(sorting, *path);
        }
    }
    return true;
}

static bool sort_changed(const Sorting *sorting, GError **error)
{
    g_auto(GStrv) paths = git_records(sorting->workbench->observer,
                                      ARGV("diff-files", "-z", "--name-only"), NULL, error);
    for (char **path = paths; paths != NULL && *path != NULL; path++) {
        struct stat status;
        const bool exists = lstat(full_path(sorting, *path), &status) == 0;
        /* A committed binary that was rebuilt, but not a script that is the program. */
        const bool is_rebuilt =
            exists && is_binary_or_result(sorting, *path) &&
            objection(sorting->workbench->arena, full_path(sorting, *path)) != NULL;
        if (is_rebuilt || text_matches(MESSAGES, *path)) {
            continue;
        }
        if (exists && status.st_size > LARGEST_CHANGED_FILE) {
            return error_set(error, ERROR_INPUT,
                             "%s has %s, and a patch may change files up to a limit of %s", *path,
                             units_bytes((double)status.st_size).text,
                             units_bytes(LARGEST_CHANGED_FILE).text);
        }
        g_ptr_array_add(sorting->kept, arena_text(sorting->workbench->arena, *path));
    }
    return paths != NULL;
}

bool harvest_take(const Workbench *workbench, const Pb__Config *config, Harvest *harvest,
                  GError **error)
{
    const Git *git = workbench->observer;
    Arena *arena = workbench->arena;
    const Sorting sorting = {workbench, config, arena_list(arena), arena_list(arena)};
    if (!sort_changed(&sorting, error) || !sort_new(&sorting, error)) {
        return false;
    }
    g_autoptr(GBytes) paths = git_join_records((const char *const *)sorting.kept->pdata);
    if (!git_run(git, ARGV("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
                 paths, error)) {
        return false;
    }
    GBytes *patch = git_output(git,
                               ARGV("diff-index", "--cached", "--patch", "--binary", "--full-index",
                                    "-M", workbench->before),
                               NULL, error);
    *harvest = (Harvest){arena_keep(arena, patch, (GDestroyNotify)g_bytes_unref), sorting.left_out};
    return patch != NULL &&
           (g_bytes_get_size(patch) <= PATCH_MAX_BYTES ||
            error_set(error, ERROR_INPUT, "they make a patch of %s, and the limit is %s",
                      units_bytes((double)g_bytes_get_size(patch)).text,
                      units_bytes(PATCH_MAX_BYTES).text));
}
