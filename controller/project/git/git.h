/* Runs git in one repository. */
#pragma once

#include "base/process.h"

/* Marks the commits that perfctl makes. */
#define GIT_COMMITTER_NAME "perfctl"
#define GIT_COMMITTER_EMAIL "perfctl@localhost"

typedef struct Git Git;

/* A user's repository, under the user's own git settings, but without hooks. */
Git *git_open(const char *folder);

/* As git_open, for writing. Root acts as the folder's owner, who could not commit beside files of
 * root's. */
Git *git_open_as_owner(const char *folder);

/* One of ours, which no setting or variable of the user's may affect. */
Git *git_open_isolated(const char *folder);

/* The same repository, with an index of its own in `scratch`. */
Git *git_with_index(const Git *git, const char *scratch);

void git_free(Git *git);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Git, git_free)

/* Gives one of ours a working tree, and runs its commands there. */
void git_set_work_tree(Git *git, const char *folder);

void git_setenv(Git *git, const char *name, const char *value);

/* Overrides a setting, as `git -c NAME=VALUE` does. */
void git_configure(Git *git, const char *setting);

/* As process_output and process_text. `arguments` follow "git"; `input` may be NULL. */
GBytes *git_output(const Git *git, const char *const *arguments, GBytes *input, GError **error);
char *git_text(const Git *git, const char *const *arguments, GBytes *input, GError **error);

/* As git_output, when only success matters. */
bool git_run(const Git *git, const char *const *arguments, GBytes *input, GError **error);

/* The records of a command that ends each with a NUL. */
GStrv git_records(const Git *git, const char *const *arguments, GBytes *input, GError **error);

/* As process_run, for a command that may well fail. */
bool git_try(const Git *git, const char *const *arguments, GBytes *input, ProcessResult *result,
             GError **error);

bool git_save(const Git *git, const char *const *arguments, GBytes *input, const char *path,
              GError **error);

/* A file of a commit or a tree, or NULL if it has none there. A NUL follows the data. */
bool git_read_file(const Git *git, const char *tree, const char *path, GBytes **content,
                   GError **error);

/* Paths (ended by NULL) as git reads them under -z. */
GBytes *git_join_records(const char *const *paths);

/* The `filter` attribute of each of the paths (ended by NULL), by the .gitattributes in the index.
 */
GStrv git_list_filters(const Git *git, const char *const *paths, GError **error);

/* One line of `git ls-tree -r`. */
typedef struct {
    unsigned mode;
    char *object;
    char *path;
} GitEntry;

enum {
    GIT_MODE_LINK = 0120000,
    GIT_MODE_SUBMODULE = 0160000,
};

/* An array of GitEntry for every file of the commit. */
GArray *git_list_tree(const Git *git, const char *commit, GError **error);
