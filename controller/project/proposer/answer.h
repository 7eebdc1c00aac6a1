/* The file in which a proposer says what it did (docs/reference/proposer.md). A model wrote it, so
 * whatever can be understood counts, and the rest gets a warning. */
#pragma once

#include "base/arena.h"
#include "proto/proposer.pb-c.h"

typedef struct {
    Pb__Idea patch;       /* its `title` may be NULL too */
    const char *no_patch; /* why it gave up, or NULL */
    GPtrArray *ideas;     /* of Pb__Idea * */
    GPtrArray *warnings;  /* of sentences */
} Answer;

/* Any bytes will do, and none is an answer that says nothing. The arena owns the result. */
Answer answer_parse(Arena *arena, const char *data, size_t length);
