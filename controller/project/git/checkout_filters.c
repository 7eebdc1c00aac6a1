#include "project/git/checkout_filters.h"

#include "base/arena.h"
#include "base/files.h"

#include <string.h>

enum {
    LARGEST_POINTER = 1024, /* by the LFS specification */
};

/* Where below .git the content lies that the pointer stands for. NULL if it is no pointer. */
static char *lfs_object_path(GBytes *content)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "\\Aversion https://git-lfs\\.github\\.com/spec/v1\\n(?:.*\\n)*?oid sha256:([0-9a-f]{64})",
        g_bytes_get_data(content, NULL), G_REGEX_RAW, 0);
    return g_strv_length(parts) > 1
               ? g_strdup_printf("lfs/objects/%.2s/%.2s/%s", parts[1], parts[1] + 2, parts[1])
               : NULL;
}

/* Git leaves pointers where LFS is not set up, or is told to skip. False if this one stays. */
static bool resolve_pointer(const char *git_folder, const char *path)
{
    g_autoptr(GBytes) content = files_read(path, LARGEST_POINTER, NULL);
    g_autofree char *object = content != NULL ? lfs_object_path(content) : NULL;
    if (object == NULL) {
        return true;
    }
    g_autofree char *stored = g_build_filename(git_folder, object, NULL);
    g_autoptr(GBytes) copied =
        process_output(&(Process){.argv = ARGV("cp", "--reflink=auto", stored, path)}, NULL);
    return copied != NULL;
}

static bool resolve_pointers(const Git *git, const GPtrArray *paths, GStrv filters,
                             const char *folder, GPtrArray *warnings, GError **error)
{
    g_autofree char *git_folder =
        git_text(git, ARGV("rev-parse", "--path-format=absolute", "--git-common-dir"), NULL, error);
    const char *first = NULL;
    unsigned count = 0;
    for (guint i = 0; git_folder != NULL && i < paths->len; i++) {
        g_autofree char *path = g_build_filename(folder, paths->pdata[i], NULL);
        if (g_str_equal(filters[i], "lfs") && !resolve_pointer(git_folder, path) && count++ == 0) {
            first = paths->pdata[i];
        }
    }
    if (count > 0) {
        g_ptr_array_add(
            warnings, g_strdup_printf("%s%s not fetched from Git LFS, so builds and runs get only "
                                      "a pointer. `git lfs pull` fetches it.",
                                      first, count > 1 ? " and others are" : " is"));
    }
    return git_folder != NULL;
}

static bool rewrites_files(const Git *git, const char *filter)
{
    g_autofree char *smudge = g_strdup_printf("filter.%s.smudge", filter);
    g_autofree char *process = g_strdup_printf("filter.%s.process", filter);
    g_autofree char *command = git_text(git, ARGV("config", "--get", smudge), NULL, NULL);
    return (command != NULL && *command != '\0' && !g_str_equal(command, "cat")) ||
           git_run(git, ARGV("config", "--get", process), NULL, NULL);
}

/* The controller runs no filter of the user's. */
static void note_other_filters(const Git *git, const GPtrArray *paths, GStrv filters,
                               GPtrArray *warnings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(seen, "unspecified");
    g_hash_table_add(seen, "lfs");
    for (guint i = 0; i < paths->len; i++) {
        if (g_hash_table_add(seen, filters[i]) && rewrites_files(git, filters[i])) {
            g_ptr_array_add(warnings,
                            g_strdup_printf("The git filter `%s` rewrites files such as %s. One "
                                            "that a patch changes is built without the filter; "
                                            "list those under `protect` if that matters.",
                                            filters[i], (const char *)paths->pdata[i]));
        }
    }
}

bool checkout_filters_finish(const Git *git, const GArray *entries, const char *folder,
                             GPtrArray *warnings, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    GPtrArray *paths = arena_list(arena);
    bool has_attributes = false;
    for (guint i = 0; i < entries->len; i++) {
        const GitEntry *entry = &g_array_index(entries, GitEntry, i);
        has_attributes |= g_str_has_suffix(entry->path, ".gitattributes");
        if (entry->mode != GIT_MODE_LINK && entry->mode != GIT_MODE_SUBMODULE) {
            g_ptr_array_add(paths, entry->path);
        }
    }
    if (!has_attributes) {
        return true;
    }
    g_auto(GStrv) filters = git_list_filters(git, (const char *const *)paths->pdata, error);
    if (filters == NULL) {
        return false;
    }
    note_other_filters(git, paths, filters, warnings);
    return resolve_pointers(git, paths, filters, folder, warnings, error);
}
