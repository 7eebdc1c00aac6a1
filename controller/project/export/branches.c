#include "project/export/branches.h"

#include "project/git/git.h"

/* `ending` is "commit", or "abort" to leave no trace. */
static bool transact(const char *top, const char *name, const char *commit, const char *ending,
                     GError **error)
{
    g_autoptr(Git) git = git_open_as_owner(top);
    git_setenv(git, "GIT_COMMITTER_NAME", GIT_COMMITTER_NAME);
    git_setenv(git, "GIT_COMMITTER_EMAIL", GIT_COMMITTER_EMAIL);
    g_autofree char *create = g_strconcat("create refs/heads/", name, NULL);
    g_autoptr(GBytes) orders = git_join_records(ARGV("start", create, commit, "prepare", ending));
    return git_run(git, ARGV("update-ref", "-m", "perfctl export", "--no-deref", "-z", "--stdin"),
                   orders, error);
}

bool branch_is_free(const char *top, const char *name, const char *commit, GError **error)
{
    g_autoptr(Git) git = git_open(top);
    g_autofree char *ref = g_strconcat("refs/heads/", name, NULL);
    /* For "@{-1}", git answers with another branch's name. */
    g_autofree char *checked =
        git_text(git, ARGV("check-ref-format", "--branch", name), NULL, NULL);
    if (g_strcmp0(checked, name) != 0) {
        return error_set(error, ERROR_INPUT, "git allows no branch named '%s'", name);
    }
    if (git_run(git, ARGV("show-ref", "--verify", "--quiet", ref), NULL, NULL)) {
        return error_set(error, ERROR_INPUT,
                         "the branch %s exists, and is left as it is; choose another name", name);
    }
    g_autoptr(GError) cause = NULL;
    return transact(top, name, commit, "abort", &cause) ||
           error_set(error, ERROR_INPUT, "cannot make the branch %s: %s", name, cause->message);
}

bool branch_create(const char *top, const char *name, const char *commit, GError **error)
{
    return transact(top, name, commit, "commit", error) ||
           error_prefix(error, "the result is at %.12s, but the branch %s cannot be made: ", commit,
                        name);
}
