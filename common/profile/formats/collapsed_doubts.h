/* What is valid as collapsed stacks, but probably meant otherwise. Private to this folder. */
#pragma once

#include "base/text/number.h"
#include "profile/profile.h"

typedef struct {
    size_t stacks;
    size_t stacks_with_two_counts;
    size_t ambiguous_line;     /* the first with a count such as 1,250; or 0 */
    size_t decimal_comma_line; /* the first with one such as 0,5 or 1.234.567 */

    /* Of the lines above the first that has two frames. */
    bool has_nesting;
    NodeId last_node;
    size_t last_line;
    NodeId title_node;
    size_t title_line; /* or 0 */
} CollapsedDoubts;

typedef struct {
    size_t number;
    Span stack;
    Number count;
    NodeId node;
} CollapsedLine;

void collapsed_doubts_add(CollapsedDoubts *doubts, const CallTree *tree, const CollapsedLine *line);

/* After the last line. */
void collapsed_doubts_warn(const CollapsedDoubts *doubts, const CallTree *tree, Profile *profile);
