#include "profile/tree.h"

#include "base/huge_pages.h"
#include "base/text/units.h"

/* An open-addressed index from (parent, function) to the child. Node 0 marks a free slot.
 * It leaves out a child that directly follows its parent, as most nodes of a large tree do. */
struct ChildSlot {
    NodeId parent;
    FunctionId function;
    NodeId node;
};

NodeId call_tree_append(CallTree *tree, NodeId parent, FunctionId function)
{
    if (tree->count == tree->capacity) {
        tree->capacity = MAX(8, tree->capacity * 2);
        tree->nodes = g_renew(CallNode, tree->nodes, tree->capacity);
        huge_pages_advise(tree->nodes);
    }
    NodeId id = tree->count++;
    tree->indexed += parent != id - 1;
    CallNode *node = &tree->nodes[id];
    *node = (CallNode){
        .function = function,
        .parent = parent,
        .first_child = NODE_NONE,
        .next_sibling = NODE_NONE,
    };
    if (parent != NODE_NONE) {
        node->depth = tree->nodes[parent].depth + 1;
        node->next_sibling = tree->nodes[parent].first_child;
        tree->nodes[parent].first_child = id;
    }
    return id;
}

CallTree *call_tree_new(void)
{
    return call_tree_new_sized(0);
}

CallTree *call_tree_new_sized(uint32_t capacity)
{
    CallTree *tree = g_new0(CallTree, 1);
    tree->capacity = capacity;
    tree->nodes = g_new(CallNode, capacity);
    call_tree_append(tree, NODE_NONE, FUNCTION_NONE);
    return tree;
}

void call_tree_free(CallTree *tree)
{
    if (tree != NULL) {
        g_free(tree->nodes);
        g_free(tree->slots);
        g_free(tree);
    }
}

static uint32_t hash_child(NodeId parent, FunctionId function)
{
    uint64_t key = ((uint64_t)parent << 32 | function) * UINT64_C(0x9e3779b97f4a7c15);
    return ((key ^ key >> 32) * UINT64_C(0xd6e8feb86659fd93)) >> 32;
}

/* The child's slot, or the free one where it belongs. */
static struct ChildSlot *find_slot(const CallTree *tree, NodeId parent, FunctionId function)
{
    for (uint32_t at = hash_child(parent, function);; at++) {
        struct ChildSlot *slot = &tree->slots[at & tree->slot_mask];
        if ((slot->parent == parent && slot->function == function) || slot->node == NODE_ROOT) {
            return slot;
        }
    }
}

static void rebuild_index(CallTree *tree)
{
    uint32_t size = 2U << g_bit_storage(tree->indexed * 2 + 1);
    g_free(tree->slots);
    tree->slots = g_new0(struct ChildSlot, size);
    huge_pages_advise(tree->slots);
    tree->slot_mask = size - 1;
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        if (node->parent != id - 1) {
            *find_slot(tree, node->parent, node->function) =
                (struct ChildSlot){node->parent, node->function, id};
        }
    }
}

bool call_tree_refuse_depth(GError **error)
{
    return error_set(error, ERROR_INPUT, "a stack is deeper than the limit of %s frames",
                     units_count(PROFILE_MAX_DEPTH).text);
}

bool call_tree_refuse_size(GError **error)
{
    return error_set(error, ERROR_INPUT,
                     "the call tree is larger than the limit of %s distinct stacks. Profile a "
                     "shorter run, or leave out short calls with --min-time",
                     units_count(PROFILE_MAX_NODES).text);
}

static NodeId add_child(CallTree *tree, NodeId parent, FunctionId function, GError **error)
{
    if (tree->nodes[parent].depth >= PROFILE_MAX_DEPTH) {
        call_tree_refuse_depth(error);
        return NODE_NONE;
    }
    if (tree->count > PROFILE_MAX_NODES) {
        call_tree_refuse_size(error);
        return NODE_NONE;
    }
    return call_tree_append(tree, parent, function);
}

NodeId call_tree_child(CallTree *tree, NodeId parent, FunctionId function, GError **error)
{
    if (parent + 1 == tree->count) {
        return add_child(tree, parent, function, error);
    }
    const CallNode *next = &tree->nodes[parent + 1];
    if (next->parent == parent && next->function == function) {
        return parent + 1;
    }
    if (tree->indexed >= tree->slot_mask / 2) {
        rebuild_index(tree);
    }
    struct ChildSlot *slot = find_slot(tree, parent, function);
    if (slot->node != NODE_ROOT) {
        return slot->node;
    }
    NodeId child = add_child(tree, parent, function, error);
    if (child != NODE_NONE) {
        *slot = (struct ChildSlot){parent, function, child};
    }
    return child;
}

void call_tree_sum(CallTree *tree)
{
    g_clear_pointer(&tree->slots, g_free);
    tree->slot_mask = 0;
    for (NodeId id = 0; id < tree->count; id++) {
        CallNode *node = &tree->nodes[id];
        node->active = node->self;
        node->total = node->self + node->idle + node->preempted;
    }
    for (NodeId id = tree->count - 1; id > NODE_ROOT; id--) {
        const CallNode *node = &tree->nodes[id];
        tree->nodes[node->parent].active += node->active;
        tree->nodes[node->parent].total += node->total;
    }
}

void call_node_add(CallNode *node, const CallNode *other)
{
    node->self += other->self;
    node->idle += other->idle;
    node->preempted += other->preempted;
}

bool call_tree_add(CallTree *tree, const CallTree *other, const FunctionId *rename, GError **error)
{
    g_autofree NodeId *places = g_new(NodeId, other->count);
    places[NODE_ROOT] = NODE_ROOT;
    call_node_add(&tree->nodes[NODE_ROOT], &other->nodes[NODE_ROOT]);
    for (NodeId id = 1; id < other->count; id++) {
        const CallNode *node = &other->nodes[id];
        places[id] = call_tree_child(tree, places[node->parent], rename[node->function], error);
        if (places[id] == NODE_NONE) {
            return false;
        }
        tree->nodes[places[id]].calls += node->calls;
        call_node_add(&tree->nodes[places[id]], node);
    }
    return true;
}

CallTree *call_tree_fold(const CallTree *tree, double least)
{
    CallTree *folded = call_tree_new();
    g_autofree NodeId *places = g_new(NodeId, tree->count);
    places[NODE_ROOT] = NODE_ROOT;
    call_node_add(&folded->nodes[NODE_ROOT], &tree->nodes[NODE_ROOT]);
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        places[id] = places[node->parent];
        if (node->total >= least || node->parent == NODE_ROOT) {
            places[id] = call_tree_append(folded, places[id], node->function);
            folded->nodes[places[id]].calls = node->calls;
        }
        call_node_add(&folded->nodes[places[id]], node);
    }
    call_tree_sum(folded);
    return folded;
}

bool tree_walk_next(TreeWalk *walk, const CallTree *tree)
{
    const CallNode *node = &tree->nodes[walk->node];
    if (!walk->leaving) {
        walk->leaving = node->first_child == NODE_NONE;
        walk->node = walk->leaving ? walk->node : node->first_child;
    } else if (node->next_sibling != NODE_NONE) {
        *walk = (TreeWalk){.node = node->next_sibling};
    } else {
        walk->node = node->parent;
    }
    return walk->node != NODE_ROOT;
}
