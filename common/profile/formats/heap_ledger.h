/* Follows a program's allocations and frees, in one pass. Private to this folder. */
#pragma once

#include "profile/profile.h"

typedef enum {
    HEAP_ALLOCATIONS,
    HEAP_BYTES,     /* of all allocations, freed or not */
    HEAP_PEAK,      /* in use when the whole heap was largest */
    HEAP_LEAKS,     /* in use at the end */
    HEAP_TEMPORARY, /* allocations that were freed before anything else happened */
    HEAP_COST_COUNT,
} HeapCost;

/* By HeapCost, and ended by NULL. */
extern const char *const heap_cost_names[];

typedef struct HeapLedger HeapLedger;

HeapLedger *heap_ledger_new(void);
void heap_ledger_free(HeapLedger *ledger);

/* A kind of allocation is a size and a stack. Kinds are numbered from 0. */
void heap_ledger_add_kind(HeapLedger *ledger, NodeId stack, uint64_t size);

/* Both return false for an unknown kind. */
bool heap_ledger_allocate(HeapLedger *ledger, uint64_t kind);
bool heap_ledger_release(HeapLedger *ledger, uint64_t kind);

/* Weighs the tree's stacks by one cost, and gives the profile the totals of all. What leaks below a
 * function that is `suppressed` (by FunctionId) is not counted. */
void heap_ledger_settle(const HeapLedger *ledger, HeapCost cost, const bool *suppressed,
                        Profile *profile, CallTree *tree);
