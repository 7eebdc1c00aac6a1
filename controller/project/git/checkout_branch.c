#include "project/git/checkout_branch.h"

#include "project/git/git.h"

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

/* Git cannot have both the branches `perfctl` and `perfctl/3fa9c2d1`. */
static bool has_room(const Git *git, const char *branch, const char *commit, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(branch);
    g_autofree char *ref = g_strconcat("refs/heads/", parent, NULL);
    return !git_run(git, ARGV("show-ref", "--verify", "--quiet", ref), NULL, NULL) ||
           error_set(error, ERROR_FAILED,
                     "your branch `%s` is in its way, until you rename that; the session's "
                     "results are at %.12s",
                     parent, commit);
}

bool checkout_update_branch(const char *top, const char *branch, const char *commit, GBytes *pack,
                            GError **error)
{
    g_autoptr(Git) git = git_open_as_owner(top);
    g_autofree char *ref = g_strconcat("refs/heads/", branch, NULL);
    g_autofree char *tip = checkout_branch_tip(top, branch);
    git_setenv(git, "GIT_COMMITTER_NAME", GIT_COMMITTER_NAME);
    git_setenv(git, "GIT_COMMITTER_EMAIL", GIT_COMMITTER_EMAIL);
    return git_run(git, ARGV("unpack-objects", "-q"), pack, error) &&
           has_room(git, branch, commit, error) && may_move(git, branch, commit, error) &&
           git_run(git, ARGV("update-ref", "-m", "perfctl", ref, commit, tip != NULL ? tip : ""),
                   NULL, error);
}
