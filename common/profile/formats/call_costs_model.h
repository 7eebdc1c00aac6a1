/* Private to the call_costs files. */
#pragma once

#include "profile/formats/call_costs.h"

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

/* Cuts the cycles, and makes the costs of what remains add up. Returns an array of VertexId, in
 * which callees come before their callers. */
GArray *call_costs_settle(CallCosts *costs);
