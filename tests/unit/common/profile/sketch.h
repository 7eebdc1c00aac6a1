/* Small profiles for tests, written as text: "main;work 30, main;log 5 | run;merge 8".
 * '|' starts another thread. A frame may end in "@module", and then in "#file". */
#pragma once

#include "profile/threads.h"
#include "unit.h"

#include <math.h>

#define assert_near(value, expected) assert_float_equal(value, expected, 1e-4)

static inline FunctionId sketch_function(Profile *profile, char *frame)
{
    char *rest = strsep(&frame, "#");
    const char *symbol = strsep(&rest, "@");
    FunctionId id = profile_intern(profile, symbol, rest);
    profile->functions[id].file = profile_text(profile, frame);
    return id;
}

static inline void sketch_stack(Profile *profile, CallTree *tree, char *stack)
{
    char *weight = strrchr(stack, ' ');
    *weight++ = '\0';
    NodeId node = NODE_ROOT;
    for (char *frame; (frame = strsep(&stack, ";")) != NULL;) {
        node = call_tree_child(tree, node, sketch_function(profile, frame), NULL);
    }
    tree->nodes[node].self += g_ascii_strtod(weight, NULL);
    tree->nodes[node].calls++;
}

/* Threads get tids from 1 on. */
static inline Profile *sketch(const char *text)
{
    Profile *profile = profile_new(PROFILE_UNIT_NS);
    g_auto(GStrv) threads = g_strsplit(text, " | ", -1);
    for (unsigned i = 0; threads[i] != NULL; i++) {
        g_auto(GStrv) stacks = g_strsplit(threads[i], ", ", -1);
        for (GStrv stack = stacks; *stack != NULL; stack++) {
            sketch_stack(profile, profile_thread(profile, i + 1, 1)->tree, *stack);
        }
    }
    assert_true(profile_finish(profile, NULL));
    return profile;
}
