/* Costs by function and by pair of caller and callee, and the stacks that they suggest. Private to
 * this folder.
 *
 * A function's cost is split among its callers by what each one's calls cost, and within one
 * caller in the same way for all of that caller's stacks. Self costs and calls stay exact, and so
 * do the totals of functions outside cycles. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

#define CALL_COSTS_MAX_EDGES 5000000U

/* A function may have several vertices, such as one for its recursive calls. */
typedef uint32_t VertexId;

typedef struct CallCosts CallCosts;

CallCosts *call_costs_new(Arena *arena);

VertexId call_costs_add_vertex(CallCosts *costs, FunctionId function);
FunctionId call_costs_function(const CallCosts *costs, VertexId vertex);

void call_costs_add_self(CallCosts *costs, VertexId vertex, double cost);

/* `cost` includes the callee's own callees. Fails past the limit. */
bool call_costs_add_calls(CallCosts *costs, VertexId caller, VertexId callee, uint64_t calls,
                          double cost, GError **error);

/* Fills an empty tree. Call it once. */
bool call_costs_unfold(CallCosts *costs, CallTree *tree, GError **error);
