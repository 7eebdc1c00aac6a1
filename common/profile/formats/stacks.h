/* For formats whose samples point into a table of stacks, where each row is a frame and names the
 * row of its caller. The rows may be in any order. Private to this folder.
 *
 * Add the rows. Then, for one thread at a time, weigh its samples and call stacks_give. */
#pragma once

#include "base/arena.h"
#include "profile/code_lines.h"

#define STACK_NONE UINT32_MAX

typedef struct {
    uint32_t caller; /* or STACK_NONE */
    FunctionId function;
    LineId line;
    NodeId weighed; /* private */
} StackRow;

typedef struct {
    Profile *profile;
    GArray *rows; /* of StackRow */

    /* Private. */
    CallTree *weighed; /* its functions are rows */
    GArray *path;
    GArray *open_lines; /* by LineId: how often it is on the stack */
} Stacks;

Stacks *stacks_new(Arena *arena, Profile *profile);

/* Returns the row's index. */
uint32_t stacks_add(Stacks *stacks, uint32_t caller, FunctionId function, LineId line);

static inline StackRow *stacks_row(const Stacks *stacks, uint32_t row)
{
    return &g_array_index(stacks->rows, StackRow, row);
}

/* Where to add a sample's `self` or `idle`, until the next call. NULL if a row on the way to the
 * outermost frame is missing or calls itself, or past a limit. */
CallNode *stacks_weigh(Stacks *stacks, uint32_t row, GError **error);

/* Moves all weights to a thread's tree and lines. */
bool stacks_give(Stacks *stacks, ProfileThread *thread, GError **error);
