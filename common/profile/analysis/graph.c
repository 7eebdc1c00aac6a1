#include "profile/analysis/graph.h"

#include "base/text/text.h"
#include "profile/names.h"
#include "profile/threads.h"

#include <string.h>

/* In a shortened graph; otherwise one deep mutual recursion would fill it. */
#define MAX_SHOWN_DEPTH 100

typedef struct {
    NodeId node;
    bool is_critical;
} Pending;

static int ascending(double a, double b)
{
    return (a > b) - (a < b);
}

static int compare_weights(gconstpointer left, gconstpointer right)
{
    return ascending(*(const double *)right, *(const double *)left);
}

/* The total that a stack must exceed to be among the `limit` longest. */
static double cutoff_for(const CallTree *tree, size_t limit)
{
    g_autoptr(GArray) totals = g_array_new(false, false, sizeof(double));
    for (NodeId id = 1; id < tree->count && limit > 0; id++) {
        if (tree->nodes[id].depth <= MAX_SHOWN_DEPTH) {
            g_array_append_val(totals, tree->nodes[id].total);
        }
    }
    g_array_sort(totals, compare_weights);
    return limit < totals->len ? g_array_index(totals, double, limit) : -1;
}

static int compare_nodes(gconstpointer left, gconstpointer right, gpointer nodes)
{
    const CallNode *a = (const CallNode *)nodes + *(const NodeId *)left;
    const CallNode *b = (const CallNode *)nodes + *(const NodeId *)right;
    return a->active != b->active ? ascending(a->active, b->active) : ascending(a->total, b->total);
}

/* Stacks the children to show, the most active on top, and returns how many are left out. */
static unsigned push_children(GArray *stack, const CallTree *tree, Pending parent, double cutoff,
                              size_t limit)
{
    g_autoptr(GArray) children = g_array_new(false, false, sizeof(NodeId));
    const CallNode *node = &tree->nodes[parent.node];
    for (NodeId id = node->first_child; id != NODE_NONE; id = tree->nodes[id].next_sibling) {
        g_array_append_val(children, id);
    }
    if (limit > 0 && node->depth >= MAX_SHOWN_DEPTH) {
        return children->len;
    }
    g_array_sort_with_data(children, compare_nodes, tree->nodes);
    unsigned hidden = 0;
    for (unsigned i = 0; i < children->len; i++) {
        Pending child = {g_array_index(children, NodeId, i),
                         parent.is_critical && i == children->len - 1};
        if (child.is_critical || tree->nodes[child.node].total > cutoff) {
            g_array_append_val(stack, child);
        } else {
            hidden++;
        }
    }
    return hidden;
}

/* A copy in which a function that calls itself directly is one node. */
static CallTree *fold_recursion(const CallTree *tree)
{
    CallTree *folded = call_tree_new();
    g_autofree NodeId *places = g_new0(NodeId, tree->count);
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        places[id] = node->function == tree->nodes[node->parent].function
                         ? places[node->parent]
                         : call_tree_child(folded, places[node->parent], node->function, NULL);
        folded->nodes[places[id]].calls += node->calls;
        call_node_add(&folded->nodes[places[id]], node);
    }
    call_tree_sum(folded);
    return folded;
}

GArray *graph_lines(const Profile *profile, const GPtrArray *threads, size_t limit)
{
    g_autoptr(CallTree) whole = threads_merge(profile, threads, NAMING_NORMALIZED);
    g_autoptr(CallTree) folded = limit > 0 ? fold_recursion(whole) : NULL;
    const CallTree *tree = folded != NULL ? folded : whole;
    double cutoff = cutoff_for(tree, limit);
    GArray *lines = g_array_new(false, false, sizeof(GraphLine));
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(Pending));
    push_children(stack, tree, (Pending){NODE_ROOT, true}, cutoff, limit);
    while (stack->len > 0) {
        Pending next = g_array_index(stack, Pending, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        const CallNode *node = &tree->nodes[next.node];
        GraphLine line = {
            .cost = {&profile->functions[node->function], node->calls, node->total, node->active,
                     node->self},
            .depth = node->depth - 1,
            .is_critical = next.is_critical,
            .hidden = push_children(stack, tree, next, cutoff, limit),
        };
        g_array_append_val(lines, line);
    }
    return lines;
}

/* Costs by FunctionId, with how many of the nodes behind each are open in a walk. */
typedef struct {
    GraphCost cost;
    unsigned open;
} Account;

static void account_visit(Account *account, const Function *function, const CallNode *node,
                          bool leaving)
{
    if (leaving) {
        account->open--;
        return;
    }
    account->cost.function = function;
    account->cost.calls += node->calls;
    account->cost.self += node->self;
    if (account->open++ == 0) {
        account->cost.total += node->total;
        account->cost.active += node->active;
    }
}

static int compare_costs(gconstpointer left, gconstpointer right)
{
    const GraphCost *a = left;
    const GraphCost *b = right;
    return a->total != b->total ? ascending(b->total, a->total)
                                : strcmp(a->function->normalized, b->function->normalized);
}

static GArray *list_costs(const Account *accounts, size_t count)
{
    GArray *costs = g_array_new(false, false, sizeof(GraphCost));
    for (size_t i = 0; i < count; i++) {
        if (accounts[i].cost.function != NULL) {
            g_array_append_val(costs, accounts[i].cost);
        }
    }
    g_array_sort(costs, compare_costs);
    return costs;
}

/* A function with exactly this name is meant alone, even if longer paths end in it. */
static bool *find_matches(const Profile *profile, const char *name)
{
    bool *matches = g_new0(bool, profile->function_count);
    bool is_exact = false;
    for (FunctionId id = 0; id < profile->function_count; id++) {
        matches[id] = g_str_equal(profile->functions[id].normalized, name);
        is_exact |= matches[id];
    }
    for (FunctionId id = 0; id < profile->function_count && !is_exact; id++) {
        matches[id] = name_matches(name, profile->functions[id].normalized);
    }
    return matches;
}

static void refuse_name(const Profile *profile, const char *name, GError **error)
{
    g_autofree const char **names = g_new0(const char *, profile->function_count + 1);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        names[id] = profile->functions[id].normalized;
    }
    const char *nearest = text_nearest(name, names);
    if (nearest != NULL && !g_str_equal(nearest, name)) {
        error_set(error, ERROR_INPUT, "no function is named '%s'. Did you mean '%s'?", name,
                  nearest);
    } else {
        error_set(error, ERROR_INPUT,
                  "the chosen threads run no function named '%s'. --top 0 lists them all", name);
    }
}

Neighbors *neighbors_new(const Profile *profile, const GPtrArray *threads, const char *name,
                         GError **error)
{
    size_t count = profile->function_count;
    g_autoptr(CallTree) tree = threads_merge(profile, threads, NAMING_NORMALIZED);
    g_autofree bool *is_match = find_matches(profile, name);
    g_autofree Account *matches = g_new0(Account, count);
    g_autofree Account *callers = g_new0(Account, count);
    g_autofree Account *callees = g_new0(Account, count);
    for (TreeWalk walk = {0}; tree_walk_next(&walk, tree);) {
        const CallNode *node = &tree->nodes[walk.node];
        FunctionId id = node->function;
        FunctionId caller = tree->nodes[node->parent].function;
        if (is_match[id]) {
            account_visit(&matches[id], &profile->functions[id], node, walk.leaving);
        }
        if (caller != FUNCTION_NONE && is_match[id]) {
            account_visit(&callers[caller], &profile->functions[caller], node, walk.leaving);
        }
        if (caller != FUNCTION_NONE && is_match[caller]) {
            account_visit(&callees[id], &profile->functions[id], node, walk.leaving);
        }
    }
    g_autoptr(Neighbors) neighbors = g_new(Neighbors, 1);
    *neighbors = (Neighbors){list_costs(matches, count), list_costs(callers, count),
                             list_costs(callees, count)};
    if (neighbors->matches->len == 0) {
        refuse_name(profile, name, error);
        return NULL;
    }
    return g_steal_pointer(&neighbors);
}

void neighbors_free(Neighbors *neighbors)
{
    if (neighbors != NULL) {
        g_array_unref(neighbors->matches);
        g_array_unref(neighbors->callers);
        g_array_unref(neighbors->callees);
        g_free(neighbors);
    }
}
