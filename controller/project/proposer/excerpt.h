/* A function's source code, out of a commit in the mirror. */
#pragma once

#include "base/arena.h"
#include "project/git/mirror.h"

typedef struct {
    const char *path; /* from the repository's top */
    unsigned first_line;
    unsigned last_line;
    const char *text;    /* with the comment above it; any bytes but NUL */
    const char *imports; /* the statements with which its file includes or imports others */
} Excerpt;

typedef struct {
    const char *commit;
    const char *folder; /* the project's */
    const char *name;   /* as a profile has it, or as a person would type it */
    const char *file;   /* from debug information, perhaps of an earlier commit; or NULL */
    unsigned line;      /* likewise; or 0 */
} ExcerptQuery;

typedef struct {
    const Mirror *mirror;
    const char *commit;
    const char *folder; /* the project's */
} CommitFiles;

/* The text of a file as debug information names it, or NULL. The caller frees it. */
char *commit_files_read(void *commit_files, const char *file);

/* NULL if the commit does not seem to define it, as for a library's function. */
const Excerpt *excerpt_find(Arena *arena, const Mirror *mirror, const ExcerptQuery *query);

/* The Excerpts of the structs and classes that `code` names, in the order in which it does. Of
 * namesakes, the one whose path is most like `near`. */
GPtrArray *excerpt_find_types(Arena *arena, const Mirror *mirror, const char *commit,
                              const char *code, const char *near);
