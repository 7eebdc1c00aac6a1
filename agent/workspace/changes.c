#include "workspace/changes.h"

#include "base/files.h"
#include "tuning/set.h"
#include "workspace/folder_copy.h"
#include "workspace/work_folder.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_CLOCK_TICK_US = 10000,
};

#define DEPENDENCY_FILE "\\.(d|ninja_deps|Po|Plo)$"

/* The files of a built tree in which compilers and build tools list the files that they read. They
 * are found when they are first needed. */
typedef struct {
    Arena *arena;
    const char *built;
    GPtrArray *paths;
} DependencyFiles;

static bool file_mentions(const char *path, const char *name)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *text = file != NULL ? g_mapped_file_get_contents(file) : NULL;
    const char *end = text != NULL ? text + g_mapped_file_get_length(file) : NULL;
    for (const char *at = text;
         at != NULL && (at = memmem(at, (size_t)(end - at), name, strlen(name))) != NULL; at++) {
        if (at == text || !g_ascii_isalnum(at[-1])) {
            return true;
        }
    }
    return false;
}

static GPtrArray *find_dependency_files(Arena *arena, const char *built)
{
    GPtrArray *paths = arena_list(arena);
    g_autoptr(GRegex) wanted =
        g_regex_new(DEPENDENCY_FILE, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GPtrArray) files = tree_list(built);
    for (unsigned i = 0; i < files->len; i++) {
        if (g_regex_match(wanted, files->pdata[i], 0, NULL)) {
            g_ptr_array_add(paths, arena_path(arena, built, files->pdata[i]));
        }
    }
    return paths;
}

/* When the oldest of those that list `path` was written, in ns; INT64_MAX if none does. */
static int64_t dependency_files_list_since(DependencyFiles *lists, const char *path)
{
    int64_t oldest_ns = INT64_MAX;
    g_autofree char *name = g_path_get_basename(path);
    lists->paths = lists->paths ?: find_dependency_files(lists->arena, lists->built);
    for (unsigned i = 0; i < lists->paths->len; i++) {
        const char *list = lists->paths->pdata[i];
        struct stat status;
        if (file_mentions(list, name) && stat(list, &status) == 0) {
            oldest_ns = MIN(oldest_ns, timespec_ns(status.st_mtim));
        }
    }
    return oldest_ns;
}

struct Changes {
    Arena *arena;
    const char *after;
    GPtrArray *changed;
    GPtrArray *added;
    GPtrArray *removed;
    GHashTable *included; /* the base names that some #include has, if they look like units */
};

/* What a build tool hands to a compiler, and so knows to depend on. */
static const char *const unit_endings[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m",
                                           ".s", ".S",  ".rs",  ".go",  ".zig", NULL};

/* New files of these kinds count only once a changed file refers to them. */
static const char *const included_endings[] = {".h", ".hh", ".hpp", ".hxx", ".inc", ".rs", NULL};

#define INCLUDING_FILE "\\.(c|cc|cpp|cxx|c\\+\\+|m|mm|s|h|hh|hpp|hxx|inc|inl|ipp|tcc|def|y|l)$"
/* Also `.include` in assembly, and a name for `#include MACRO`. */
#define INCLUDED_UNIT                                                                              \
    "^[ \\t]*[#.][ \\t]*(?:include|define[ \\t]+\\w+)[ \\t]*[\"<](?:[^\">\\n]*/)?"                 \
    "([^\">/\\n]+\\.(?:c|cc|cpp|cxx|c\\+\\+|C|m|s|S))[\">]"

static bool ends_in(const char *path, const char *const *endings)
{
    for (; *endings != NULL; endings++) {
        if (g_str_has_suffix(path, *endings)) {
            return true;
        }
    }
    return false;
}

static GBytes *read_entry(const char *path, const struct stat *status)
{
    if (S_ISLNK(status->st_mode)) {
        char *target = g_file_read_link(path, NULL);
        return target != NULL ? g_bytes_new_take(target, strlen(target)) : NULL;
    }
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    return file != NULL ? g_mapped_file_get_bytes(file) : NULL;
}

bool changes_entry_is_same(const char *before, const char *after, const char *name, mode_t heeded)
{
    g_autofree char *old_path = g_build_filename(before, name, NULL);
    g_autofree char *new_path = g_build_filename(after, name, NULL);
    struct stat old;
    struct stat new;
    if (lstat(old_path, &old) != 0 || lstat(new_path, &new) != 0 ||
        ((old.st_mode ^ new.st_mode) & (S_IFMT | heeded)) != 0 || old.st_size != new.st_size) {
        return false;
    }
    /* The sources of one session share their unchanged files, so most need not be read. */
    if (old.st_ino == new.st_ino || old.st_size == 0) {
        return true;
    }
    g_autoptr(GBytes) old_content = read_entry(old_path, &old);
    g_autoptr(GBytes) new_content = read_entry(new_path, &new);
    return old_content != NULL && new_content != NULL && g_bytes_equal(old_content, new_content);
}

static GHashTable *find_included_units(Arena *arena, const char *root, const GPtrArray *files)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_OPTIMIZE;
    g_autoptr(GRegex) including = g_regex_new(INCLUDING_FILE, flags | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GRegex) included = g_regex_new(INCLUDED_UNIT, flags | G_REGEX_MULTILINE, 0, NULL);
    for (unsigned i = 0; i < files->len; i++) {
        g_autofree char *path = g_build_filename(root, files->pdata[i], NULL);
        g_autofree char *text = NULL;
        gsize length = 0;
        if (!g_regex_match(including, path, 0, NULL) ||
            !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            !g_file_get_contents(path, &text, &length, NULL)) {
            continue;
        }
        g_autoptr(GMatchInfo) match = NULL;
        g_regex_match_full(included, text, (gssize)length, 0, 0, &match, NULL);
        for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
            g_hash_table_add(names, g_match_info_fetch(match, 1));
        }
    }
    return arena_keep(arena, names, (GDestroyNotify)g_hash_table_unref);
}

/* A source file that another includes is a header in all but name. */
static bool is_only_a_unit(const Changes *changes, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return ends_in(path, unit_endings) && !g_hash_table_contains(changes->included, name);
}

static GPtrArray *list_sources(const char *root)
{
    GPtrArray *names = tree_list(root);
    for (unsigned i = names->len; i-- > 0;) {
        if (g_str_equal(names->pdata[i], TUNING_FILE) ||
            g_str_has_suffix(names->pdata[i], "/" TUNING_FILE)) {
            g_ptr_array_remove_index(names, i);
        }
    }
    return names;
}

Changes *changes_find(Arena *arena, const char *before, const char *after)
{
    Changes *changes = arena_value(arena, Changes,
                                   {arena, after, .changed = arena_list(arena),
                                    .added = arena_list(arena), .removed = arena_list(arena)});
    g_autoptr(GPtrArray) old = list_sources(before);
    g_autoptr(GPtrArray) new = list_sources(after);
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < old->len; i++) {
        g_hash_table_add(unmatched, old->pdata[i]);
    }
    for (unsigned i = 0; i < new->len; i++) {
        const char *name = new->pdata[i];
        if (!g_hash_table_remove(unmatched, name)) {
            g_ptr_array_add(changes->added, arena_text(arena, name));
        } else if (!changes_entry_is_same(before, after, name, ALLPERMS)) {
            g_ptr_array_add(changes->changed, arena_text(arena, name));
        }
    }
    for (unsigned i = 0; i < old->len; i++) {
        if (g_hash_table_contains(unmatched, old->pdata[i])) {
            g_ptr_array_add(changes->removed, arena_text(arena, old->pdata[i]));
        }
    }
    changes->included = changes->changed->len > 0 ? find_included_units(arena, after, new) : NULL;
    return changes;
}

bool changes_are_none(const Changes *changes)
{
    return changes->changed->len + changes->added->len + changes->removed->len == 0;
}

char *changes_doubt(const Changes *changes, const char *built)
{
    if (changes->removed->len > 0) {
        return g_strdup_printf("%s was removed", (char *)changes->removed->pdata[0]);
    }
    for (unsigned i = 0; i < changes->added->len; i++) {
        if (!ends_in(changes->added->pdata[i], included_endings)) {
            return g_strdup_printf("%s was added", (char *)changes->added->pdata[i]);
        }
    }
    DependencyFiles lists = {changes->arena, .built = built};
    for (unsigned i = 0; i < changes->changed->len; i++) {
        const char *path = changes->changed->pdata[i];
        g_autofree char *full = g_build_filename(changes->after, path, NULL);
        if (g_file_test(full, G_FILE_TEST_IS_SYMLINK) ||
            (!is_only_a_unit(changes, path) &&
             dependency_files_list_since(&lists, path) == INT64_MAX)) {
            return g_strdup_printf("%s changed, and no dependency file lists it", path);
        }
    }
    return NULL;
}

static bool write_files(const char *from, const GPtrArray *names, const char *tree, GError **error)
{
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *original = g_build_filename(from, names->pdata[i], NULL);
        g_autofree char *copy = g_build_filename(tree, names->pdata[i], NULL);
        g_autofree char *parent = g_path_get_dirname(copy);
        if (!files_make_folder(parent, 0755, error) ||
            !folder_copy(original, copy, (CopyOptions){0}, error)) {
            return false;
        }
        const struct timespec never_read[] = {{0}, {.tv_nsec = UTIME_OMIT}};
        if (!work_folder_touch(copy) ||
            utimensat(AT_FDCWD, copy, never_read, AT_SYMLINK_NOFOLLOW) != 0) {
            return error_set_errno(error, "cannot set the time of %s", copy);
        }
    }
    return true;
}

bool changes_apply(const Changes *changes, const char *tree, GError **error)
{
    if (!write_files(changes->after, changes->changed, tree, error) ||
        !write_files(changes->after, changes->added, tree, error)) {
        return false;
    }
    /* Otherwise what the build writes at once could look older than its source. */
    g_usleep(FILE_CLOCK_TICK_US);
    return true;
}

/* Since changes_apply. Reading it now tells whether the file system records reads at all. */
static bool went_unread(const char *path)
{
    g_auto(Fd) file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    char byte;
    return file >= 0 && fstat(file, &status) == 0 && status.st_atime == 0 &&
           read(file, &byte, 1) >= 0 && fstat(file, &status) == 0 && status.st_atime != 0;
}

char *changes_find_missed(const Changes *changes, const char *tree)
{
    DependencyFiles lists = {changes->arena, .built = tree};
    for (unsigned i = 0; i < changes->changed->len; i++) {
        const char *path = changes->changed->pdata[i];
        g_autofree char *full = g_build_filename(tree, path, NULL);
        struct stat status;
        if (went_unread(full)) {
            return g_strdup_printf("the build did not read %s", path);
        }
        if (!is_only_a_unit(changes, path) && stat(full, &status) == 0 &&
            dependency_files_list_since(&lists, path) < timespec_ns(status.st_mtim)) {
            return g_strdup_printf("not everything that uses %s was rebuilt", path);
        }
    }
    return NULL;
}

bool changes_are_blamed(const Changes *changes, const char *output)
{
    for (unsigned i = 0; i < changes->changed->len; i++) {
        g_autofree char *name = g_path_get_basename(changes->changed->pdata[i]);
        g_autofree char *escaped = g_regex_escape_string(name, -1);
        g_autofree char *pattern = g_strdup_printf(
            "%s:\\d+:(\\d+:)? (fatal )?error|^error.*\\n *--> .*%s:", escaped, escaped);
        if (g_regex_match_simple(pattern, output, G_REGEX_MULTILINE | G_REGEX_RAW, 0)) {
            return true;
        }
    }
    return false;
}
