#include "project/git/checkout.h"

#include "base/text/text.h"
#include "project/git/git.h"

#include <string.h>

#define MOST_RECENT "5000"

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

/* A CI clone has other branches only as its remote's. Gives "origin/main~2" for "main~2", or NULL.
 */
static char *find_on_remote(const char *top, const char *revision)
{
    g_autoptr(Git) git = git_open(top);
    const int length = (int)strcspn(revision, "~^");
    g_autofree char *pattern = g_strdup_printf("refs/remotes/*/%.*s", length, revision);
    g_autofree char *name =
        git_text(git, ARGV("for-each-ref", "--count=1", "--format=%(refname:lstrip=2)", pattern),
                 NULL, NULL);
    return length > 0 && name != NULL && *name != '\0' ? g_strconcat(name, revision + length, NULL)
                                                       : NULL;
}

char *checkout_resolve(const char *top, const char *revision, GError **error)
{
    char *commit = find_commit(top, revision);
    g_autofree char *remote = commit == NULL ? find_on_remote(top, revision) : NULL;
    g_autofree char *meant = remote != NULL ? find_commit(top, remote) : NULL;
    if (commit == NULL && g_str_equal(revision, "HEAD")) {
        error_set(error, ERROR_INPUT, "%s has no commit yet; only committed source is measured",
                  top);
    } else if (meant != NULL) {
        error_set(error, ERROR_INPUT, "'%s' is not a commit of %s; did you mean '%s'?", revision,
                  top, remote);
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

/* The first word of each line. */
static GStrv list_commits(const char *top, const char *const *arguments, GBytes *input,
                          GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *text = git_text(git, arguments, input, error);
    GStrv commits = text != NULL ? g_strsplit(text, "\n", -1) : NULL;
    for (char **commit = commits; commits != NULL && *commit != NULL; commit++) {
        (*commit)[strcspn(*commit, " ")] = '\0';
    }
    return commits;
}

bool ancestry_is_shallow(const char *top)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *answer =
        git_text(git, ARGV("rev-parse", "--is-shallow-repository"), NULL, NULL);
    return g_strcmp0(answer, "true") == 0;
}

const CommitFacts *ancestry_facts(Arena *arena, const char *top, const char *commit, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *line = git_text(git,
                                     ARGV("log", "-1", "--no-show-signature", "--encoding=UTF-8",
                                          "--format=%ct %s", commit, "--"),
                                     NULL, error);
    g_autofree char *depth =
        line != NULL ? git_text(git, ARGV("rev-list", "--count", "--first-parent", commit, "--"),
                                NULL, error)
                     : NULL;
    if (depth == NULL) {
        return NULL;
    }
    char *subject = NULL;
    const int64_t committed_at = g_ascii_strtoll(line, &subject, 10);
    return arena_value(arena, CommitFacts,
                       {.subject = arena_keep(arena, text_one_line(g_strchug(subject)), g_free),
                        .committed_at = committed_at,
                        .depth = ancestry_is_shallow(top) ? 0 : g_ascii_strtoll(depth, NULL, 10)});
}

bool ancestry_descends(const char *top, const char *commit, const char *ancestor)
{
    g_autoptr(Git) git = git_open(top);
    return git_run(git, ARGV("merge-base", "--is-ancestor", ancestor, commit), NULL, NULL);
}

GStrv ancestry_expand(const char *top, const char *revisions, GError **error)
{
    g_auto(CommitRange) range = {0};
    if (!checkout_resolve_range(top, revisions, &range, error)) {
        return NULL;
    }
    return range.after == NULL ? g_strsplit(range.last, "\n", 1)
                               : list_commits(top,
                                              ARGV("rev-list", "--first-parent", "--reverse",
                                                   range.last, "--not", range.after, "--"),
                                              NULL, error);
}

GStrv ancestry_recent(const char *top)
{
    return list_commits(top, ARGV("rev-list", "--all", "--max-count", MOST_RECENT), NULL, NULL);
}

GStrv ancestry_suspects(const char *top, const char *bad, const char *const *goods, GError **error)
{
    GString *lines = g_string_new(NULL);
    g_string_printf(lines, "%s\n", bad);
    for (const char *const *good = goods; *good != NULL; good++) {
        g_string_append_printf(lines, "^%s\n", *good);
    }
    g_autoptr(GBytes) input = g_string_free_to_bytes(lines);
    return list_commits(top, ARGV("rev-list", "--bisect-all", "--stdin"), input, error);
}
