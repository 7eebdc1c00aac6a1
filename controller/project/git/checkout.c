#include "project/git/checkout.h"

#include "project/git/ancestry.h"
#include "project/git/git.h"

#include <string.h>

char *checkout_find(const char *folder, GError **error)
{
    g_autoptr(Git) git = git_open(folder);
    git_setenv(git, "LC_ALL", "C");
    g_auto(ProcessResult) result = {0};
    if (!git_try(git, ARGV("rev-parse", "--show-toplevel"), NULL, &result, error)) {
        return NULL;
    }
    if (result.status == 0) {
        return g_strndup(g_bytes_get_data(result.out, NULL),
                         MAX(g_bytes_get_size(result.out), 1) - 1);
    }
    g_autofree char *place = g_canonicalize_filename(folder, NULL);
    if (strstr(result.err, "not a git repository (or any") != NULL) {
        error_set(error, ERROR_INPUT,
                  "%s is not in a git repository; run `git init`, and commit the source", place);
    } else {
        /* For another user's repository, git itself says what to do. */
        error_set(error, ERROR_INPUT, "git declines to work in %s:\n%s", place, result.err);
    }
    return NULL;
}

char *checkout_top(void)
{
    return checkout_find(".", NULL);
}

static char *find_commit(const char *top, const char *revision)
{
    g_autoptr(Git) git = git_open(top);
    /* In a search by message, the suffix would be taken for part of the text. */
    g_autofree char *peeled =
        g_strconcat(revision, g_str_has_prefix(revision, ":/") ? "" : "^{commit}", NULL);
    return git_text(git, ARGV("rev-parse", "--verify", "--end-of-options", peeled), NULL, NULL);
}

char *checkout_resolve(const char *top, const char *revision, GError **error)
{
    char *commit = find_commit(top, revision);
    if (commit == NULL && g_str_equal(revision, "HEAD")) {
        error_set(error, ERROR_INPUT, "%s has no commit yet; only committed source is measured",
                  top);
    } else if (commit == NULL) {
        error_set(error, ERROR_INPUT, "'%s' is not a commit of %s%s", revision, top,
                  ancestry_is_shallow(top)
                      ? ", a shallow clone; `git fetch --unshallow` gets the rest of its history"
                      : "");
    }
    return commit;
}

void commit_range_clear(CommitRange *range)
{
    g_clear_pointer(&range->after, g_free);
    g_clear_pointer(&range->last, g_free);
}

bool checkout_resolve_range(const char *top, const char *revisions, CommitRange *range,
                            GError **error)
{
    g_auto(GStrv) ends = g_strsplit(revisions, strstr(revisions, "...") != NULL ? "..." : "..", 2);
    const bool is_range = g_strv_length(ends) == 2;
    if (is_range) {
        range->after = checkout_resolve(top, *ends[0] != '\0' ? ends[0] : "HEAD", error);
        if (range->after == NULL) {
            return false;
        }
        revisions = *ends[1] != '\0' ? ends[1] : "HEAD";
    }
    range->last = checkout_resolve(top, revisions, error);
    return range->last != NULL;
}

bool checkout_has_commit(const char *top, const char *commit)
{
    g_autofree char *found = find_commit(top, commit);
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
