
#include "base/arena.h"
#include "base/files.h"
#include "base/text/text.h"
#include "project/git/checkout.h"
#include "project/git/git.h"

enum {
    LARGEST_POINTER = 1024, /* by the LFS specification */
};

/* Where below .git the content lies that the pointer stands for. NULL if it is no pointer. */
static char *lfs_object_path(GBytes *content)
{
    g_autofree char *hash = text_find(
        "\\Aversion https://git-lfs\\.github\\.com/spec/v1\\n(?:.*\\n)*?oid sha256:([0-9a-f]{64})",
        g_bytes_get_data(content, NULL));
    return hash != NULL ? g_strdup_printf("lfs/objects/%.2s/%.2s/%s", hash, hash + 2, hash) : NULL;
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

/* `folder` holds `entries`, which are in git's index. Replaces each LFS pointer that is left by its
 * content, if that has been fetched. Warns of those that stay, and of other filters. */
static bool finish_filters(const Git *git, const GArray *entries, const char *folder,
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

/* The commit's own bytes, as the mirror writes a candidate's, whatever the user prefers. */
static Git *open_exact(const char *top)
{
    Git *git = git_open(top);
    git_setenv(git, "GIT_NO_REPLACE_OBJECTS", "1");
    for (const char *const *setting =
             ARGV("core.autocrlf=false", "core.eol=lf", "core.symlinks=true",
                  "core.attributesFile=/dev/null", "core.sparseCheckout=false",
                  "core.splitIndex=false", "core.fsmonitor=false", "submodule.recurse=false");
         *setting != NULL; setting++) {
        git_configure(git, *setting);
    }
    return git;
}

#define LIST_OBJECTS "rev-list", "--objects", "--no-object-names", "--no-walk"

/* A partial clone fetches each missing file when it is read, but pack-objects all at once. */
static bool fetch_missing(const Git *git, const char *commit, GError **error)
{
    if (!git_run(
            git,
            ARGV("config", "--get-regexp", "^(remote\\..*\\.promisor|extensions\\.partialclone)$"),
            NULL, NULL)) {
        return true;
    }
    g_autofree char *listed =
        git_text(git, ARGV(LIST_OBJECTS, "--missing=print", commit, "--"), NULL, error);
    if (listed == NULL) {
        return false;
    }
    GString *names = g_string_new(NULL);
    for (Span rest = span_of(listed); !span_is_empty(rest);) {
        Span line = span_take_line(&rest);
        if (span_take(&line, "?")) {
            g_string_append_printf(names, "%.*s\n", (int)span_length(line), line.start);
        }
    }
    g_autoptr(GBytes) missing = g_string_free_to_bytes(names);
    return git_save(git, ARGV("pack-objects", "--quiet", "--window=0", "--stdout"), missing,
                    "/dev/null", error) ||
           error_prefix(error,
                        "this partial clone lacks files of %.12s, and cannot fetch them: ", commit);
}

static bool export_own_files(const Git *git, const char *commit, const GArray *entries,
                             const char *folder, GPtrArray *warnings, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(g_get_tmp_dir(), error);
    if (scratch == NULL || !files_make_folder(folder, 0755, error)) {
        return false;
    }
    /* Not `git archive`, which leaves out what is marked export-ignore. */
    g_autoptr(Git) indexed = git_with_index(git, scratch);
    g_autofree char *prefix = g_strconcat("--prefix=", folder, "/", NULL);
    return (git_run(indexed, ARGV("read-tree", commit), NULL, error) &&
            git_run(indexed, ARGV("checkout-index", "--all", prefix), NULL, error) &&
            finish_filters(indexed, entries, folder, warnings, error)) ||
           error_prefix(error, "cannot check out %.12s: ", commit);
}

static bool export_submodule(const char *top, const GitEntry *entry, const char *folder,
                             GPtrArray *warnings, GError **error)
{
    g_autofree char *submodule = g_build_filename(top, entry->path, NULL);
    g_autofree char *marker = g_build_filename(submodule, ".git", NULL);
    if (!g_file_test(marker, G_FILE_TEST_EXISTS)) {
        g_ptr_array_add(
            warnings, g_strdup_printf("The submodule %s is not checked out, so it is built empty. "
                                      "`git submodule update --init --recursive` fetches it.",
                                      entry->path));
        return true;
    }
    if (!checkout_has_commit(submodule, entry->object)) {
        return error_set(error, ERROR_INPUT,
                         "the submodule %s lacks commit %.12s; run `git submodule update --init "
                         "--recursive`",
                         submodule, entry->object);
    }
    g_autofree char *target = g_build_filename(folder, entry->path, NULL);
    return checkout_export_files(submodule, entry->object, target, warnings, error);
}

bool checkout_export_files(const char *top, const char *commit, const char *folder,
                           GPtrArray *warnings, GError **error)
{
    g_autoptr(Git) git = open_exact(top);
    g_autoptr(GArray) entries =
        fetch_missing(git, commit, error) ? git_list_tree(git, commit, error) : NULL;
    if (entries == NULL || !export_own_files(git, commit, entries, folder, warnings, error)) {
        return false;
    }
    for (guint i = 0; i < entries->len; i++) {
        const GitEntry *entry = &g_array_index(entries, GitEntry, i);
        if (entry->mode == GIT_MODE_SUBMODULE &&
            !export_submodule(top, entry, folder, warnings, error)) {
            return false;
        }
    }
    return true;
}

bool checkout_export_pack(const char *top, const char *commit, const char *path, GError **error)
{
    g_autoptr(Git) git = open_exact(top);
    g_autoptr(GBytes) objects = fetch_missing(git, commit, error)
                                    ? git_output(git, ARGV(LIST_OBJECTS, commit, "--"), NULL, error)
                                    : NULL;
    return objects != NULL &&
           git_save(git, ARGV("pack-objects", "--quiet", "--window=0", "--stdout"), objects, path,
                    error);
}
