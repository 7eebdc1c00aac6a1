#include "profile/formats/call_costs_model.h"

#include <math.h>

/* A call is split among its caller's stacks down to this share of the whole, and what is smaller is
 * handed out in few pieces. Otherwise the number of stacks would grow exponentially. */
#define LEAST_SHARE 2e-5

typedef struct {
    CallCosts *costs;
    CallTree *tree;
    double least;
    GError **error;
} Unfolding;

static NodeId add_stack(const Unfolding *unfolding, Vertex *vertex, NodeId parent, double cost)
{
    const NodeId node =
        call_tree_child(unfolding->tree, parent, vertex->function, unfolding->error);
    if (vertex->stacks == NULL) {
        vertex->stacks = g_array_new(FALSE, FALSE, sizeof(Stack));
    }
    g_array_append_vals(vertex->stacks, &(Stack){node, cost, cost}, 1);
    return node;
}

/* Moves cost out of an edge, with its part of the calls, to below one of the caller's stacks. An
 * edge from a vertex to itself stands for its self cost. */
static bool give(const Unfolding *unfolding, Stack *stack, Edge *edge, double cost)
{
    const bool is_self = edge->caller == edge->callee;
    const NodeId node = is_self ? stack->node
                                : add_stack(unfolding, vertex_at(unfolding->costs, edge->callee),
                                            stack->node, cost);
    if (node == NODE_NONE) {
        return false;
    }
    const double part = cost >= edge->cost ? 1 : cost / edge->cost;
    const uint64_t calls = part < 1 ? (uint64_t)((double)edge->calls * part) : edge->calls;
    unfolding->tree->nodes[node].calls += calls;
    unfolding->tree->nodes[node].self += is_self ? cost : 0;
    edge->calls -= MIN(calls, edge->calls);
    edge->cost -= cost;
    stack->left -= cost;
    return true;
}

static bool give_in_proportion(const Unfolding *unfolding, const Vertex *vertex, Edge *edge)
{
    const double share = edge->cost > 0 ? edge->cost / vertex->total : 0;
    bool given =
        edge->cost > 0 || give(unfolding, &g_array_index(vertex->stacks, Stack, 0), edge, 0);
    for (unsigned i = 0; given && i < vertex->stacks->len; i++) {
        Stack *stack = &g_array_index(vertex->stacks, Stack, i);
        const double cost = MIN(floor(stack->cost * share), edge->cost);
        if (cost < unfolding->least) {
            break;
        }
        given = give(unfolding, stack, edge, cost);
    }
    return given;
}

/* Fills the stacks from the lightest on. `open` counts those that may have room. */
static bool give_the_rest(const Unfolding *unfolding, const Vertex *vertex, Edge *edge,
                          unsigned *open)
{
    while (edge->cost > 0) {
        Stack *stack = &g_array_index(vertex->stacks, Stack, *open - 1);
        if (stack->left <= 0 && *open > 1) {
            --*open;
        } else if (!give(unfolding, stack, edge,
                         *open > 1 ? MIN(stack->left, edge->cost) : edge->cost)) {
            return false;
        }
    }
    return true;
}

static int compare_nodes(gconstpointer left, gconstpointer right)
{
    const Stack *a = left;
    const Stack *b = right;
    return (a->node > b->node) - (a->node < b->node);
}

static int compare_costs(gconstpointer left, gconstpointer right)
{
    const Stack *a = left;
    const Stack *b = right;
    return (a->cost < b->cost) - (a->cost > b->cost);
}

/* Leaves one for each node, the heaviest first. */
static void rank_stacks(GArray *stacks)
{
    g_array_sort(stacks, compare_nodes);
    Stack *all = (Stack *)stacks->data;
    unsigned last = 0;
    for (unsigned i = 1; i < stacks->len; i++) {
        if (all[i].node == all[last].node) {
            all[last].left = all[last].cost += all[i].cost;
        } else {
            all[++last] = all[i];
        }
    }
    g_array_sort(g_array_set_size(stacks, last + 1), compare_costs);
}

/* Its callers have been unfolded. Every stack and every call keeps its cost to the last unit. */
static bool unfold_vertex(const Unfolding *unfolding, VertexId id)
{
    Vertex *vertex = vertex_at(unfolding->costs, id);
    if ((vertex->unclaimed > 0 || !vertex->has_caller) &&
        add_stack(unfolding, vertex, NODE_ROOT, vertex->unclaimed) == NODE_NONE) {
        return false;
    }
    rank_stacks(vertex->stacks);
    vertex->heaviest = g_array_index(vertex->stacks, Stack, 0).node;
    Edge own = {.caller = id, .callee = id, .cost = vertex->self};
    bool given = give_in_proportion(unfolding, vertex, &own);
    for (uint32_t i = vertex->first_edge; given && i < vertex->end_edge; i++) {
        Edge *edge = edge_at(unfolding->costs, i);
        if (edge->closes_cycle) {
            unfolding->tree->nodes[vertex_at(unfolding->costs, edge->callee)->heaviest].calls +=
                edge->calls;
        } else {
            given = give_in_proportion(unfolding, vertex, edge);
        }
    }
    unsigned open = vertex->stacks->len;
    given = given && give_the_rest(unfolding, vertex, &own, &open);
    for (uint32_t i = vertex->first_edge; given && i < vertex->end_edge; i++) {
        given = give_the_rest(unfolding, vertex, edge_at(unfolding->costs, i), &open);
    }
    g_clear_pointer(&vertex->stacks, g_array_unref);
    return given;
}

bool call_costs_unfold(CallCosts *costs, CallTree *tree, GError **error)
{
    g_autoptr(GArray) order = call_costs_settle(costs);
    double whole = 0;
    for (VertexId id = 0; id < costs->vertices->len; id++) {
        whole += vertex_at(costs, id)->self;
    }
    const Unfolding unfolding = {costs, tree, MAX(whole * LEAST_SHARE, 1), error};
    bool unfolded = true;
    for (unsigned i = order->len; unfolded && i-- > 0;) {
        unfolded = unfold_vertex(&unfolding, g_array_index(order, VertexId, i));
    }
    return unfolded;
}
