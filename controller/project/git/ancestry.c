#include "project/git/ancestry.h"

#include "base/text/text.h"
#include "project/git/checkout.h"
#include "project/git/git.h"

#include <string.h>

#define MOST_RECENT "5000"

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
