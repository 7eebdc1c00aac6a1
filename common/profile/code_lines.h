/* The weight of each line of source. A reader that knows where its frames were adds it beside the
 * call tree, for each sample:
 *
 *     for each frame, leaf first:
 *         stack[depth++] = profile_line(profile, function, file, number);
 *     thread_weigh_stack(thread, stack, depth, weight);
 *
 * A caller's line is that of its call. An inlined function is a frame like any other. */
#pragma once

#include "profile/profile.h"

typedef struct {
    LineId line;
    double self;  /* in the line's own code */
    double total; /* with all that it calls, inlined or not */

    uint64_t last_stack; /* private */
} LineWeight;

/* Adds a sample: to the `self` of the first line, and once to the `total` of each. A frame without
 * a line is LINE_NONE. */
void thread_weigh_stack(ProfileThread *thread, const LineId *stack, size_t depth, double weight);

/* For input that has sums and no stacks. `total` includes `self`. LINE_NONE is passed over. */
void thread_weigh_line(ProfileThread *thread, LineId line, double self, double total);

/* Its LineWeights, in the order in which they were first weighed. */
const LineWeight *thread_lines(const ProfileThread *thread, uint32_t *count);

void thread_scale_lines(ProfileThread *thread, double factor);

void thread_forget_lines(ProfileThread *thread);
