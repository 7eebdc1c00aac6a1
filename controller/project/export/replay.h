/* Accepted changes, made again as their authors wrote them, and with no file of perfctl's. The
 * arena owns all results. */
#pragma once

#include "base/arena.h"
#include "project/git/mirror.h"

typedef struct {
    Arena *arena;
    const char *top;      /* of the user's repository */
    const Mirror *mirror; /* which borrows from that; its baseline is what branches start from */
    const char *folder;   /* the project's, from `top` */
} Replay;

/* `scratch` is a folder that does not exist yet. A baseline that is only an earlier session's
 * record gives way to its parent. */
const Replay *replay_open(Arena *arena, const char *top, const char *scratch, const char *baseline,
                          const char *folder, GError **error);

/* A commit that is yet to be made. */
typedef struct {
    const char *author, *email, *date; /* NULL: the user, and now */
    const char *message;
    const char *tree;
} ReplayedCommit;

/* A hypothesis's. */
typedef struct {
    const char *title;
    GBytes *patch;
} TitledPatch;

/* The ReplayedCommits that bring the change of `accepted`, a commit of the result branch, on top of
 * `onto`: those that `patches` (of TitledPatch) were made from, or else one for them all. A tuning
 * gives none. A conflict is ERROR_INPUT. */
const GArray *replay_change(const Replay *replay, const char *onto, const char *accepted,
                            const GArray *patches, GError **error);

/* Makes them, and gives their hashes. The user's repository gets the objects, but no branch. The
 * last one states `figure`, unless that is NULL. */
const GPtrArray *replay_commit(const Replay *replay, const char *onto, const GArray *commits,
                               const char *figure, GError **error);
