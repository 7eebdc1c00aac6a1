/* The file in which a proposer says what it did (docs/reference/proposer.md). A model wrote it, so
 * whatever can be understood counts, and the rest gets a warning. */
#pragma once

#include "base/arena.h"
#include "proto/proposer.pb-c.h"

typedef struct {
    Pb__Idea patch;       /* its `title` may be NULL too */
    const char *no_patch; /* why it gave up, or NULL */
    const char *knobs;    /* as JSON, not checked yet; or NULL */
    double cost_usd;      /* or NaN */
    GPtrArray *ideas;     /* of Pb__Idea * */
    GPtrArray *warnings;  /* of sentences */
} Answer;

/* Any bytes will do, and none is an answer that says nothing. The arena owns the result. */
Answer answer_parse(Arena *arena, const char *data, size_t length);

/* The dollars that a coding agent last said it has spent, as Claude Code and aider print them. NaN
 * if it did not say. */
double answer_cost_in_output(const char *data, size_t length);
