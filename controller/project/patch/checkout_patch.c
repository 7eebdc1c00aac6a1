#include "project/patch/checkout_patch.h"

#include "project/git/checkout.h"
#include "project/git/git.h"
#include "project/patch/diff.h"
#include "project/patch/patch.h"

#include <string.h>

/* A commit's first parent, or where a range's end left the history of its start. What the start
 * has gained since is not to be undone. */
static char *starting_point(const char *top, const CommitRange *range, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *parent = g_strconcat(range->last, "^", NULL);
    char *start = range->after != NULL
                      ? git_text(git, ARGV("merge-base", range->after, range->last), NULL, NULL)
                      : checkout_resolve(top, parent, NULL);
    if (start == NULL) {
        error_set(error, ERROR_INPUT, "%.12s has no %s%s", range->last,
                  range->after != NULL ? "ancestor in common with the range's start"
                                       : "parent to compare it with",
                  ancestry_is_shallow(top) ? " in this shallow clone; run `git fetch --unshallow`"
                                           : "");
    }
    return start;
}

GBytes *checkout_patch(const char *top, const char *revision, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_auto(CommitRange) range = {0};
    g_autofree char *start = checkout_resolve_range(top, revision, &range, error)
                                 ? starting_point(top, &range, error)
                                 : NULL;
    if (start == NULL) {
        return NULL;
    }
    /* Plumbing, which the user's diff settings do not reshape. */
    g_autofree char *format =
        g_strdup_printf("--format=" PATCH_RANGE_HEADER
                        ": %s..%%H%%nFrom: %%an <%%ae>%%nDate: %%aD%%nSubject: %%s%%n%%n%%b",
                        start);
    g_autofree char *message = git_text(git,
                                        ARGV("rev-list", "--no-walk", "--no-commit-header",
                                             "--encoding=UTF-8", format, range.last, "--"),
                                        NULL, error);
    g_autoptr(GBytes) diff =
        message == NULL
            ? NULL
            : git_output(git,
                         ARGV("diff-tree", "--patch", "--binary", "--full-index", "--find-renames",
                              "--ignore-submodules=none", start, range.last, "--"),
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
    g_autoptr(GBytes) restored = diff_text_restore(patch);
    g_autoptr(GMatchInfo) match = diff_text_search("^index ([0-9a-f]{4,64})\\.\\.", restored);
    GString *names = g_string_new(NULL);
    for (bool found = match != NULL; found; found = g_match_info_next(match, NULL)) {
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
