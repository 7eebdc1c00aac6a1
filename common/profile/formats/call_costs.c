#include "profile/formats/call_costs.h"

#include "base/text/units.h"

#include <math.h>

/* A call is split among its caller's stacks down to this share of the whole, and what is smaller is
 * handed out in few pieces. Otherwise the number of stacks would grow exponentially. */
#define LEAST_SHARE 2e-5

typedef struct {
    VertexId caller, callee;
    uint64_t calls;
    double cost;
    bool closes_cycle;
} Edge;

/* One stack that ends in a vertex. */
typedef struct {
    NodeId node;
    double cost; /* with callees */
    double left; /* what is not yet given to the function itself or to a callee */
} Stack;

typedef struct {
    FunctionId function;
    double self, total;
    double called_for; /* the cost of all calls to it */
    double inflow;     /* that of the calls that close no cycle, and what no call accounts for */
    double unclaimed;  /* the part of `total` that no caller has taken */
    bool has_caller;
    uint32_t first_edge, end_edge, next_edge;
    enum {
        UNSEEN,
        OPEN,
        DONE
    } state;
    GArray *stacks;
    NodeId heaviest;
} Vertex;

struct CallCosts {
    GArray *vertices, *edges;
};

static inline Vertex *vertex_at(const CallCosts *costs, VertexId id)
{
    return &g_array_index(costs->vertices, Vertex, id);
}

static inline Edge *edge_at(const CallCosts *costs, uint32_t index)
{
    return &g_array_index(costs->edges, Edge, index);
}

static void vertex_clear(gpointer pointer)
{
    g_clear_pointer(&((Vertex *)pointer)->stacks, g_array_unref);
}

CallCosts *call_costs_new(Arena *arena)
{
    GArray *vertices = arena_vector(arena, sizeof(Vertex));
    g_array_set_clear_func(vertices, vertex_clear);
    return arena_value(arena, CallCosts, {vertices, arena_vector(arena, sizeof(Edge))});
}

VertexId call_costs_add_vertex(CallCosts *costs, FunctionId function)
{
    return g_array_append_vals(costs->vertices, &(Vertex){.function = function}, 1)->len - 1;
}

FunctionId call_costs_function(const CallCosts *costs, VertexId vertex)
{
    return vertex_at(costs, vertex)->function;
}

void call_costs_add_self(CallCosts *costs, VertexId vertex, double cost)
{
    vertex_at(costs, vertex)->self += cost;
    vertex_at(costs, vertex)->total += cost;
}

bool call_costs_add_calls(CallCosts *costs, VertexId caller, VertexId callee, uint64_t calls,
                          double cost, GError **error)
{
    vertex_at(costs, caller)->total += cost;
    vertex_at(costs, callee)->called_for += cost;
    g_array_append_vals(costs->edges, &(Edge){caller, callee, calls, cost, false}, 1);
    return costs->edges->len <= CALL_COSTS_MAX_EDGES ||
           error_set(error, ERROR_INPUT, "there are more call sites than the limit of %s",
                     units_count(CALL_COSTS_MAX_EDGES).text);
}

static int compare_edges(gconstpointer left, gconstpointer right)
{
    const Edge *a = left;
    const Edge *b = right;
    return a->caller != b->caller ? (a->caller > b->caller) - (a->caller < b->caller)
                                  : (a->callee > b->callee) - (a->callee < b->callee);
}

/* Leaves one edge for each pair, and gives each vertex the run of those that start at it. */
static void group_edges(CallCosts *costs)
{
    g_array_sort(costs->edges, compare_edges);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < costs->edges->len; i++) {
        const Edge edge = *edge_at(costs, i);
        if (kept > 0 && compare_edges(edge_at(costs, kept - 1), &edge) == 0) {
            edge_at(costs, kept - 1)->calls += edge.calls;
            edge_at(costs, kept - 1)->cost += edge.cost;
            continue;
        }
        Vertex *caller = vertex_at(costs, edge.caller);
        if (caller->end_edge == 0) {
            caller->first_edge = caller->next_edge = kept;
        }
        *edge_at(costs, kept++) = edge;
        caller->end_edge = kept;
    }
    g_array_set_size(costs->edges, kept);
}

/* Searches depth first, marks the edges that lead back, and lists vertices after their callees. */
static void search_from(CallCosts *costs, VertexId start, GArray *path, GArray *finished)
{
    vertex_at(costs, start)->state = OPEN;
    g_array_append_val(path, start);
    while (path->len > 0) {
        const VertexId id = g_array_index(path, VertexId, path->len - 1);
        Vertex *vertex = vertex_at(costs, id);
        if (vertex->next_edge == vertex->end_edge) {
            vertex->state = DONE;
            g_array_append_val(finished, id);
            g_array_set_size(path, path->len - 1);
            continue;
        }
        Edge *edge = edge_at(costs, vertex->next_edge++);
        Vertex *callee = vertex_at(costs, edge->callee);
        edge->closes_cycle = callee->state == OPEN;
        callee->inflow += edge->closes_cycle ? 0 : edge->cost;
        callee->has_caller |= !edge->closes_cycle;
        if (callee->state == UNSEEN) {
            callee->state = OPEN;
            g_array_append_val(path, edge->callee);
        }
    }
}

/* Searches start at what is not called, so that a cycle is cut where it returns to its entry. */
static GArray *order_callees_first(CallCosts *costs)
{
    GArray *finished = g_array_new(FALSE, FALSE, sizeof(VertexId));
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(VertexId));
    for (int round = 0; round < 3; round++) {
        for (VertexId id = 0; id < costs->vertices->len; id++) {
            const Vertex *vertex = vertex_at(costs, id);
            const bool starts[] = {vertex->called_for == 0 && vertex->total > 0,
                                   vertex->total > vertex->called_for, true};
            if (vertex->state == UNSEEN && starts[round]) {
                search_from(costs, id, path, finished);
            }
        }
    }
    return finished;
}

/* Recursive calls count the same cost again and again. This makes each total the sum of its parts,
 * and the sum of what its callers are charged. Without cycles it changes nothing. */
static void balance(CallCosts *costs, const GArray *callees_first)
{
    for (unsigned i = 0; i < callees_first->len; i++) {
        Vertex *vertex = vertex_at(costs, g_array_index(callees_first, VertexId, i));
        vertex->inflow += MAX(vertex->total - vertex->called_for, 0);
        vertex->total = vertex->self;
        for (uint32_t index = vertex->first_edge; index < vertex->end_edge; index++) {
            Edge *edge = edge_at(costs, index);
            Vertex *callee = vertex_at(costs, edge->callee);
            const double weight = edge->cost;
            edge->cost = 0;
            if (!edge->closes_cycle) {
                edge->cost = weight >= callee->inflow
                                 ? callee->unclaimed
                                 : round(callee->unclaimed * (weight / callee->inflow));
                callee->inflow -= weight;
                callee->unclaimed -= edge->cost;
            }
            vertex->total += edge->cost;
        }
        vertex->unclaimed = vertex->total;
    }
}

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
    group_edges(costs);
    g_autoptr(GArray) order = order_callees_first(costs);
    balance(costs, order);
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
