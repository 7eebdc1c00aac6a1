#include "project/checkout.h"

#include "base/files.h"
#include "project/git.h"

#include <string.h>

char *checkout_top(void)
{
    g_autoptr(Git) git = git_open(".");
    return git_text(git, ARGV("rev-parse", "--show-toplevel"), NULL, NULL);
}

char *checkout_resolve(const char *top, const char *revision, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *peeled = g_strconcat(revision, "^{commit}", NULL);
    char *commit =
        git_text(git, ARGV("rev-parse", "--verify", "--end-of-options", peeled), NULL, NULL);
    if (commit == NULL && g_str_equal(revision, "HEAD")) {
        error_set(error, ERROR_INPUT, "%s has no commit yet; only committed source is measured",
                  top);
    } else if (commit == NULL) {
        error_set(error, ERROR_INPUT, "'%s' is not a commit of %s", revision, top);
    }
    return commit;
}

bool checkout_has_commit(const char *top, const char *commit)
{
    g_autofree char *found = checkout_resolve(top, commit, NULL);
    return found != NULL;
}

char *checkout_setting(const char *top, const char *name)
{
    g_autoptr(Git) git = git_open(top);
    return git_text(git, ARGV("config", "--get", name), NULL, NULL);
}

GStrv checkout_uncommitted(const char *top, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    GStrv records = git_records(
        git, ARGV("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"), NULL,
        error);
    for (char **record = records; record != NULL && *record != NULL; record++) {
        const char *path = *record + strlen("XY ");
        memmove(*record, path, strlen(path) + 1);
    }
    return records;
}

static bool export_own_files(const Git *git, const char *commit, const char *folder, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(g_get_tmp_dir(), error);
    if (scratch == NULL || !files_make_folder(folder, 0755, error)) {
        return false;
    }
    /* Not `git archive`, which leaves out what is marked export-ignore. */
    g_autoptr(Git) indexed = git_with_index(git, scratch);
    g_autofree char *prefix = g_strconcat("--prefix=", folder, "/", NULL);
    return git_run(indexed,
                   ARGV("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c",
                        "submodule.recurse=false", "read-tree", commit),
                   NULL, error) &&
           git_run(indexed,
                   ARGV("-c", "core.sparseCheckout=false", "checkout-index", "--all", prefix), NULL,
                   error);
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
    g_autoptr(Git) git = git_open(top);
    g_autoptr(GArray) entries = git_list_tree(git, commit, error);
    if (entries == NULL || !export_own_files(git, commit, folder, error)) {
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
    g_autoptr(Git) git = git_open(top);
    g_autoptr(GBytes) objects = git_output(
        git, ARGV("rev-list", "--objects", "--no-object-names", "--no-walk", commit, "--"), NULL,
        error);
    return objects != NULL &&
           git_save(git, ARGV("pack-objects", "--quiet", "--window=0", "--stdout"), objects, path,
                    error);
}

/* Where `last` left the history of `other`. What `other` has gained since is not to be undone. */
static char *fork_point(const char *top, const char *other, const char *last, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *commit = checkout_resolve(top, other, error);
    char *fork =
        commit != NULL ? git_text(git, ARGV("merge-base", commit, last), NULL, NULL) : NULL;
    return fork != NULL ? fork : g_steal_pointer(&commit);
}

GBytes *checkout_patch(const char *top, const char *revision, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_auto(GStrv) ends = g_strsplit(revision, strstr(revision, "...") != NULL ? "..." : "..", 2);
    const bool is_range = g_strv_length(ends) == 2;
    g_autofree char *last =
        checkout_resolve(top, is_range ? (*ends[1] ? ends[1] : "HEAD") : revision, error);
    g_autofree char *before =
        is_range ? g_strdup(*ends[0] ? ends[0] : "HEAD") : g_strconcat(revision, "^", NULL);
    g_autofree char *first = last != NULL ? fork_point(top, before, last, error) : NULL;
    if (first == NULL) {
        return NULL;
    }
    /* Plumbing, which the user's diff settings do not reshape. */
    g_autofree char *message = git_text(
        git,
        ARGV("rev-list", "--no-walk", "--no-commit-header", "--format=Subject: %s%n%n%b", last),
        NULL, error);
    g_autoptr(GBytes) diff =
        message == NULL
            ? NULL
            : git_output(git, ARGV("diff-tree", "--patch", "--binary", "--full-index", first, last),
                         NULL, error);
    if (diff == NULL) {
        return NULL;
    }
    if (g_bytes_get_size(diff) == 0) {
        error_set(error, ERROR_INPUT, "%s changes no file", revision);
        return NULL;
    }
    GString *patch = g_string_append(g_string_new(message), "\n---\n");
    g_string_append_len(patch, g_bytes_get_data(diff, NULL), (gssize)g_bytes_get_size(diff));
    return g_string_free_to_bytes(patch);
}

unsigned checkout_commits_ahead(const char *top, const char *revision, const char *baseline)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *commit = checkout_resolve(top, revision, NULL);
    g_autofree char *count = commit == NULL ? NULL
                                            : git_text(git,
                                                       ARGV("rev-list", "--count", commit, "--not",
                                                            baseline, "--branches=perfctl/*", "--"),
                                                       NULL, NULL);
    return count != NULL ? (unsigned)g_ascii_strtoull(count, NULL, 10) : 0;
}

/* The abbreviated hashes of the file versions that the patch was made for, one a line. */
static GBytes *original_names(GBytes *patch)
{
    gsize length = 0;
    const char *text = g_bytes_get_data(patch, &length);
    g_autoptr(GRegex) regex =
        g_regex_new("^index ([0-9a-f]{4,64})\\.\\.", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *names = g_string_new(NULL);
    for (g_regex_match_full(regex, length > 0 ? text : "", (gssize)length, 0, 0, &match, NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_string_append_printf(names, "%s\n", name);
    }
    return g_string_free_to_bytes(names);
}

static bool has_object(const GArray *entries, const char *object)
{
    for (guint i = 0; i < entries->len; i++) {
        if (g_str_equal(g_array_index(entries, GitEntry, i).object, object)) {
            return true;
        }
    }
    return false;
}

GBytes *checkout_originals(const char *top, GBytes *patch, const char *baseline)
{
    g_autoptr(Git) git = git_open(top);
    git_setenv(git, "GIT_NO_LAZY_FETCH", "1");
    g_autoptr(GBytes) names = original_names(patch);
    g_autofree char *found =
        git_text(git, ARGV("cat-file", "--batch-check=%(objecttype) %(objectname)"), names, NULL);
    g_autoptr(GArray) entries = found != NULL ? git_list_tree(git, baseline, NULL) : NULL;
    if (entries == NULL) {
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(found, "\n", -1);
    GString *wanted = g_string_new(NULL);
    for (char **line = lines; *line != NULL; line++) {
        if (g_str_has_prefix(*line, "blob ") && !has_object(entries, *line + strlen("blob "))) {
            g_string_append_printf(wanted, "%s\n", *line + strlen("blob "));
        }
    }
    g_autoptr(GBytes) objects = g_string_free_to_bytes(wanted);
    return g_bytes_get_size(objects) == 0
               ? NULL
               : git_output(git, ARGV("pack-objects", "--quiet", "--stdout"), objects, NULL);
}

/* One field of a branch, as `git for-each-ref` formats it. Empty if there is no such branch. */
static char *branch_field(const Git *git, const char *branch, const char *field, GError **error)
{
    g_autofree char *ref = g_strconcat("refs/heads/", branch, NULL);
    g_autofree char *format = g_strdup_printf("--format=%%(%s)", field);
    return git_text(git, ARGV("for-each-ref", format, ref), NULL, error);
}

char *checkout_branch_tip(const char *top, const char *branch)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *tip = branch_field(git, branch, "objectname", NULL);
    return tip != NULL && *tip != '\0' ? g_steal_pointer(&tip) : NULL;
}

static bool may_move(const Git *git, const char *branch, const char *commit, GError **error)
{
    g_autofree char *worktree = branch_field(git, branch, "worktreepath", error);
    g_autofree char *committer =
        worktree != NULL ? branch_field(git, branch, "committeremail", error) : NULL;
    if (committer == NULL) {
        return false;
    }
    if (*committer != '\0' && !g_str_equal(committer, "<" GIT_COMMITTER_EMAIL ">")) {
        return error_set(error, ERROR_FAILED,
                         "it has a commit of yours; the session's own results are at %.12s",
                         commit);
    }
    return *worktree == '\0' ||
           error_set(error, ERROR_FAILED,
                     "it is checked out in %s; the session's results are at %.12s", worktree,
                     commit);
}

bool checkout_update_branch(const char *top, const char *branch, const char *commit, GBytes *pack,
                            GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *ref = g_strconcat("refs/heads/", branch, NULL);
    g_autofree char *tip = checkout_branch_tip(top, branch);
    git_setenv(git, "GIT_COMMITTER_NAME", GIT_COMMITTER_NAME);
    git_setenv(git, "GIT_COMMITTER_EMAIL", GIT_COMMITTER_EMAIL);
    return git_run(git, ARGV("unpack-objects", "-q"), pack, error) &&
           may_move(git, branch, commit, error) &&
           git_run(git, ARGV("update-ref", "-m", "perfctl", ref, commit, tip != NULL ? tip : ""),
                   NULL, error);
}
