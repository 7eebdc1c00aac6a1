/* A calling-context tree: one node for each distinct stack.
 *
 * Nodes lie in one array. Node 0 is the root, which stands for no function, and a parent always
 * comes before its children. Trees can be very deep, so never recurse: loop over the array, or
 * use TreeWalk. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Input past these limits is refused. The second holds for all of a profile's trees together. */
#define PROFILE_MAX_DEPTH 65536U
#define PROFILE_MAX_NODES 10000000U

typedef uint32_t FunctionId;
typedef uint32_t NodeId;

#define FUNCTION_NONE UINT32_MAX
#define NODE_ROOT 0U
#define NODE_NONE UINT32_MAX

/* Weights are in the profile's unit. They are doubles because counts may be fractional; whole
 * nanoseconds are exact up to 104 days. */
typedef struct {
    FunctionId function;
    NodeId parent, first_child, next_sibling; /* children are in no useful order */
    uint32_t depth;                           /* the root's is 0 */

    /* In this frame alone. Readers add to these. */
    uint64_t calls;   /* 0 in sampled profiles */
    double self;      /* on the CPU */
    double idle;      /* off the CPU, waiting for something */
    double preempted; /* off the CPU, waiting for a core */

    /* With all descendants. Set by call_tree_sum. */
    double active; /* on the CPU */
    double total;  /* on and off it */
} CallNode;

typedef struct {
    CallNode *nodes; /* moves as the tree grows */
    uint32_t count;

    /* Private. */
    uint32_t capacity, indexed;
    struct ChildSlot *slots;
    uint32_t slot_mask;
} CallTree;

CallTree *call_tree_new(void);
CallTree *call_tree_new_sized(uint32_t capacity);
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* Finds or adds a child in constant time. Past a limit: NODE_NONE and ERROR_INPUT. */
NodeId call_tree_child(CallTree *tree, NodeId parent, FunctionId function, GError **error);

/* Adds a child that is known to be new and within the limits, to a tree on which call_tree_child
 * has not been used. */
NodeId call_tree_append(CallTree *tree, NodeId parent, FunctionId function);

/* Computes `active` and `total`, and releases the memory that only building needs. */
void call_tree_sum(CallTree *tree);

/* Adds `self`, `idle` and `preempted`. */
void call_node_add(CallNode *node, const CallNode *other);

/* Adds `other`'s own weights to `tree`, where function f becomes `rename[f]`. Fails only if
 * the two do not fit the limits together. Call call_tree_sum afterward. */
bool call_tree_add(CallTree *tree, const CallTree *other, const FunctionId *rename, GError **error);

/* A summed copy without the nodes whose `total` is below `least`. Their weights go to the nearest
 * caller that stays. Outermost frames always stay. */
CallTree *call_tree_fold(const CallTree *tree, double least);

/* Visits every node but the root twice, depth first:
 *     for (TreeWalk walk = {0}; tree_walk_next(&walk, tree);) { ... } */
typedef struct {
    NodeId node;
    bool leaving; /* false before the node's children, true after them */
} TreeWalk;

bool tree_walk_next(TreeWalk *walk, const CallTree *tree);

/* The errors for the two limits, for readers that count by themselves. Both yield false. */
bool call_tree_refuse_depth(GError **error);
bool call_tree_refuse_size(GError **error);
