/* What the flame graph's files share. Private to them. */
#pragma once

#include "base/text/units.h"
#include "report/flame/flame.h"

typedef struct {
    const Function *function;
    const char *name;
    double self, base_self; /* over all its stacks */
} FlameFunction;

typedef struct {
    double self, active;
} BaseWeights;

struct FlameGraph {
    FlameOptions options;
    bool follows_window; /* no width was asked for */
    const Profile *profile;

    /* By FunctionId: the profile's, and then those that only the base has. */
    FlameFunction *functions;
    uint32_t function_count;

    /* With a base, it also holds the stacks that only the base has, without weight. */
    const CallTree *tree;
    CallTree *merged;  /* `tree`, unless that is a thread's own */
    BaseWeights *base; /* by NodeId; NULL without a base */

    double foldable_below; /* the weight from which a frame of short calls stays */
    double folded;         /* the weight that moved to callers */
};

/* One box. It spans its node's `active` weight from `start`. */
typedef struct {
    NodeId node;
    double start;
    double self; /* with the calls that were folded into it */
} FlameFrame;

/* The frames that weigh at least `least`, as an array of FlameFrame: the root, then depth first
 * with siblings ordered by name. */
GArray *flame_graph_frames(const FlameGraph *graph, double least);

/* 1.25 ms, 40 samples, 3.10 MB. */
Formatted flame_graph_weight(const FlameGraph *graph, double weight);
