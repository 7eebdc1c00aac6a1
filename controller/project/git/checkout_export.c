#include "project/git/checkout_export.h"

#include "base/files.h"
#include "base/text/span.h"
#include "project/git/checkout.h"
#include "project/git/checkout_filters.h"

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
            checkout_filters_finish(indexed, entries, folder, warnings, error)) ||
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
