#include "profile/formats/call_costs_model.h"

#include "base/text/units.h"

#include <math.h>

static void vertex_clear(gpointer pointer)
{
    g_clear_pointer(&((Vertex *)pointer)->stacks, g_array_unref);
}

CallCosts *call_costs_new(void)
{
    CallCosts *costs = g_new(CallCosts, 1);
    costs->vertices = g_array_new(FALSE, FALSE, sizeof(Vertex));
    costs->edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    g_array_set_clear_func(costs->vertices, vertex_clear);
    return costs;
}

void call_costs_free(CallCosts *costs)
{
    g_array_unref(costs->vertices);
    g_array_unref(costs->edges);
    g_free(costs);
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

GArray *call_costs_settle(CallCosts *costs)
{
    group_edges(costs);
    GArray *order = order_callees_first(costs);
    balance(costs, order);
    return order;
}
