#include "project/git/result_branch.h"

#include "base/arena.h"
#include "base/files.h"
#include "base/text/text.h"
#include "project/git/git.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const Git *git;
    const char *session;
    const char *ref, *memory; /* the names of the two refs */
    const char *tip, *left;   /* where they point, or NULL */
} Branch;

static const char *ask(const Branch *branch, const char *const *arguments)
{
    const char *text =
        arena_keep(branch->arena, git_text(branch->git, arguments, NULL, NULL), g_free);
    return text != NULL && *text != '\0' ? text : NULL;
}

static const char *listed_commit(const Branch *branch, const char *listing, const char *ref)
{
    const char *pattern = arena_printf(branch->arena, "(?m)^(\\w+) %s$", ref);
    return arena_keep(branch->arena, text_find(pattern, listing), g_free);
}

static Branch look(Arena *arena, const Git *git, const char *session)
{
    Branch branch = {.arena = arena,
                     .git = git,
                     .session = session,
                     .ref = arena_printf(arena, "refs/heads/perfctl/%s", session),
                     .memory = arena_printf(arena, "refs/perfctl/left/%s", session)};
    const char *listing = ask(&branch, ARGV("for-each-ref", "--format=%(objectname) %(refname)",
                                            branch.ref, branch.memory));
    branch.tip = listed_commit(&branch, listing ?: "", branch.ref);
    branch.left = listed_commit(&branch, listing ?: "", branch.memory);
    return branch;
}

bool result_branch_is_current(const char *top, const char *session, const char *commit)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Git) git = git_open(top);
    const Branch branch = look(arena, git, session);
    return g_strcmp0(branch.tip, commit) == 0 && g_strcmp0(branch.left, commit) == 0;
}

static const char *describe(const Branch *branch, const char *commit, const char *format)
{
    const char *option = arena_printf(branch->arena, "--format=%s", format);
    return ask(branch, ARGV("rev-list", "--no-walk", "--no-commit-header", option, commit, "--"))
               ?: "";
}

static bool contains(const Branch *branch, const char *commit, const char *ancestor)
{
    return git_run(branch->git, ARGV("merge-base", "--is-ancestor", ancestor, commit), NULL, NULL);
}

/* Without a memory, as when an earlier perfctl made the branch or it came from a remote, that is
 * wherever it still ends in the session's record. */
static bool is_where_it_was_left(const Branch *branch)
{
    if (branch->left != NULL || branch->tip == NULL) {
        return g_strcmp0(branch->tip, branch->left) == 0;
    }
    return g_str_equal(
        describe(branch, branch->tip, "%ce %s"),
        arena_printf(branch->arena, GIT_COMMITTER_EMAIL " " RECORD_SUBJECT "%s", branch->session));
}

#define EDITION "%(trailers:key=" RECORD_EDITION ",valueonly)"

static int64_t figure(const Branch *branch, const char *commit, const char *format)
{
    return g_ascii_strtoll(describe(branch, commit, format), NULL, 10);
}

static bool abandons(const Branch *branch, const char *record, const char *commit)
{
    return strstr(describe(branch, record, "%(trailers:key=" RECORD_ABANDONS ")"), commit) != NULL;
}

/* Each record replaces the last, so it is their parents that must descend from each other, unless a
 * revert lies between them. */
static bool would_go_back(const Branch *branch, const char *commit)
{
    const char *old_best = describe(branch, branch->tip, "%P");
    const char *new_best = describe(branch, commit, "%P");
    return g_str_equal(old_best, new_best)
               ? figure(branch, commit, EDITION) < figure(branch, branch->tip, EDITION) ||
                     figure(branch, commit, "%ct") < figure(branch, branch->tip, "%ct")
               : abandons(branch, branch->tip, new_best) ||
                     !(contains(branch, new_best, old_best) || abandons(branch, commit, old_best));
}

/* A rebase or a bisection detaches HEAD, and notes the branch in one of these files. */
static bool is_noted_in(const Branch *branch, const char *git_folder)
{
    for (const char *const *name = ARGV("rebase-merge/head-name", "rebase-merge/update-refs",
                                        "rebase-apply/head-name", "BISECT_START");
         *name != NULL; name++) {
        g_autoptr(GBytes) note =
            files_read(arena_path(branch->arena, git_folder, *name), G_MAXINT32, NULL);
        const char *pattern =
            arena_printf(branch->arena, "(?m)^(refs/heads/)?perfctl/%s$", branch->session);
        if (note != NULL && text_matches(pattern, g_bytes_get_data(note, NULL))) {
            return true;
        }
    }
    return false;
}

static bool is_being_reworked(const Branch *branch)
{
    const char *common =
        ask(branch, ARGV("rev-parse", "--path-format=absolute", "--git-common-dir")) ?: "";
    const char *linked = arena_path(branch->arena, common, "worktrees");
    g_auto(GStrv) names = files_list(linked, NULL);
    bool found = is_noted_in(branch, common);
    for (char **name = names; names != NULL && *name != NULL; name++) {
        found = found || is_noted_in(branch, arena_path(branch->arena, linked, *name));
    }
    return found;
}

static const char *how_it_was_changed(const Branch *branch, const char *commit)
{
    if (branch->tip == NULL) {
        return "you have deleted or renamed it";
    }
    return g_str_equal(describe(branch, branch->tip, "%ce"), GIT_COMMITTER_EMAIL) ||
                   contains(branch, commit, branch->tip)
               ? "you have moved it"
               : "it has a commit of yours";
}

/* Why it must stay as it is, or NULL. */
static const char *objection(const Branch *branch, const char *commit)
{
    /* Git cannot have both the branches `perfctl` and `perfctl/3fa9c2d1`. */
    if (ask(branch, ARGV("show-ref", "--verify", "refs/heads/perfctl")) != NULL) {
        return "your branch `perfctl` is in its way, until you rename that";
    }
    if (is_being_reworked(branch)) {
        return "a rebase or a bisection of it is under way";
    }
    if (!is_where_it_was_left(branch)) {
        return how_it_was_changed(branch, commit);
    }
    if (branch->tip != NULL && would_go_back(branch, commit)) {
        return "it has results that the session lacks, as after an older backup was restored";
    }
    const char *worktree =
        ask(branch, ARGV("for-each-ref", "--format=%(worktreepath)", branch->ref));
    return worktree != NULL ? arena_printf(branch->arena, "it is checked out in %s", worktree)
                            : NULL;
}

/* Both or neither, and only if the branch has not moved since we looked. */
static bool point_refs(const Branch *branch, const char *commit, GError **error)
{
    const char *move =
        branch->tip == NULL
            ? arena_printf(branch->arena, "create %s %s\n", branch->ref, commit)
            : arena_printf(branch->arena, "update %s %s %s\n", branch->ref, commit, branch->tip);
    const char *orders =
        arena_printf(branch->arena, "%supdate %s %s\n", move, branch->memory, commit);
    g_autoptr(GBytes) input = g_bytes_new_static(orders, strlen(orders));
    return git_run(branch->git, ARGV("update-ref", "-m", "perfctl", "--no-deref", "--stdin"), input,
                   error);
}

/* The first release kept no memory, and wrote no edition. If its record is here without a branch,
 * that was deleted. */
static bool recall_deleted(Branch *branch, const char *commit, GError **error)
{
    if (branch->tip != NULL || branch->left != NULL || *describe(branch, commit, "%H") == '\0' ||
        figure(branch, commit, EDITION) > 0) {
        return true;
    }
    branch->left = commit;
    return git_run(branch->git, ARGV("update-ref", branch->memory, commit), NULL, error);
}

bool result_branch_update(const char *top, const char *session, const char *commit, GBytes *pack,
                          GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Git) git = git_open_as_owner(top);
    git_setenv(git, "GIT_COMMITTER_NAME", GIT_COMMITTER_NAME);
    git_setenv(git, "GIT_COMMITTER_EMAIL", GIT_COMMITTER_EMAIL);
    Branch branch = look(arena, git, session);
    if (!recall_deleted(&branch, commit, error) ||
        !git_run(git, ARGV("unpack-objects", "-q"), pack, error)) {
        return false;
    }
    const bool is_there = g_strcmp0(branch.tip, commit) == 0;
    const char *why = is_there ? NULL : objection(&branch, commit);
    if (why == NULL) {
        return point_refs(&branch, commit, error);
    }
    /* Whoever has built on the latest result lacks nothing. */
    return (branch.tip != NULL && contains(&branch, branch.tip, commit)) ||
           error_set(error, ERROR_FAILED,
                     "%s. The session's results are at %.12s; `git branch NAME %.12s` keeps them.",
                     why, commit, commit);
}
