/* A patch, taken apart into files and hunks. `git apply` passes over all that it does not know, so
 * whatever would make it apply only a part is refused here. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text/span.h"
#include "project/git/git.h"

typedef struct {
    guint first, end; /* its lines, after the one with @@ */
    uint64_t old_start;
} DiffHunk;

typedef struct {
    /* From git: paths without their a/ and b/. From `diff -u`: names as they were typed. */
    const char *old_name, *new_name;
    const char *original; /* the start of the old version's hash, or NULL */
    bool from_git, is_new, is_deleted, is_submodule;
    bool is_moved;               /* renamed or copied */
    guint git_line, details_end; /* the one with `diff --git`, and the one after its details */
    guint names_line;            /* the one with ---, if there are hunks */
    GArray *hunks;               /* of DiffHunk */
} DiffFile;

typedef struct {
    GArray *lines;           /* of Span, without their newlines */
    GPtrArray *files;        /* of DiffFile; at least one */
    bool lacks_context;      /* as from `diff -U0`: line numbers place its hunks */
    unsigned logged_commits; /* as `git log` heads them */
    bool compares_copies;    /* as from `git diff --no-index`, whose names stay as typed too */
} Diff;

/* Takes a patch however it was saved. The arena owns the result. One that is damaged or incomplete
 * is ERROR_INPUT, with its line and the cause as a sentence. */
const Diff *diff_read(Arena *arena, GBytes *patch, GError **error);

/* The text of `lines` (of Span), for git. */
GBytes *diff_join(const GArray *lines);

/* Undoes what editors, shells and terminals do to a patch as a whole. That leaves it without
 * byte-order marks, colors, or white space that was added to every line, and with its last newline.
 * Other bytes stay, since they must match a source in any encoding. */
GBytes *diff_text_restore(GBytes *saved);

/* The first match in any bytes, or NULL. ^ matches at each line. `text` must outlive the match. */
GMatchInfo *diff_text_search(const char *pattern, GBytes *text);

/* Which files of the repository a patch means. Its paths may start at the top or at the project's
 * folder. `diff -u OLD NEW` names them as they were typed: one is often a copy under another name
 * or in another folder, and they may be absolute. */

/* One way to read a patch. */
typedef struct {
    const Diff *diff;
    GArray *lines;         /* the diff's, with paths from the top */
    GPtrArray *sources;    /* for each file, the path from the top that its hunks are for */
    GHashTable *originals; /* by those paths, the first version that it names of each */
    const char *submodule; /* one that it reaches into, or NULL */
} PathGuess;

/* The guesses that match `trees` (arrays of GitEntry, ended by NULL) best: one, or two if
 * nothing tells the top from `folder`. The arena owns them. */
GPtrArray *diff_names_place(Arena *arena, const Diff *diff, const GArray *const *trees,
                            const char *folder);
