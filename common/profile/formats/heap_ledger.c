#include "profile/formats/heap_ledger.h"

const char *const heap_cost_names[] = {"allocations", "bytes", "peak", "leaks", "temporary", NULL};

typedef struct {
    NodeId stack;
    uint64_t size, made, temporary, in_use;

    /* What was in use at the peak numbered `peak_seen`. It is noted only before the next change, so
     * that a new peak costs nothing. */
    uint64_t at_peak, peak_seen;
} Kind;

struct HeapLedger {
    GArray *kinds;
    uint64_t frees, bytes_in_use, peak_bytes, peak_number;
    uint64_t last_made; /* after a free it is kind 0, as in heaptrack, whose count this matches */
};

HeapLedger *heap_ledger_new(void)
{
    HeapLedger *ledger = g_new0(HeapLedger, 1);
    ledger->kinds = g_array_new(FALSE, FALSE, sizeof(Kind));
    return ledger;
}

void heap_ledger_free(HeapLedger *ledger)
{
    g_array_unref(ledger->kinds);
    g_free(ledger);
}

void heap_ledger_add_kind(HeapLedger *ledger, NodeId stack, uint64_t size)
{
    g_array_append_vals(ledger->kinds, &(Kind){.stack = stack, .size = size}, 1);
}

static uint64_t in_use_at_peak(const HeapLedger *ledger, const Kind *kind)
{
    return kind->peak_seen == ledger->peak_number ? kind->at_peak : kind->in_use;
}

static Kind *kind_to_change(HeapLedger *ledger, uint64_t number)
{
    if (number >= ledger->kinds->len) {
        return NULL;
    }
    Kind *kind = &g_array_index(ledger->kinds, Kind, number);
    kind->at_peak = in_use_at_peak(ledger, kind);
    kind->peak_seen = ledger->peak_number;
    return kind;
}

bool heap_ledger_allocate(HeapLedger *ledger, uint64_t number)
{
    Kind *kind = kind_to_change(ledger, number);
    if (kind == NULL) {
        return false;
    }
    kind->made++;
    kind->in_use++;
    ledger->last_made = number;
    ledger->bytes_in_use += kind->size;
    if (ledger->bytes_in_use > ledger->peak_bytes) {
        ledger->peak_bytes = ledger->bytes_in_use;
        ledger->peak_number++;
    }
    return true;
}

bool heap_ledger_release(HeapLedger *ledger, uint64_t number)
{
    Kind *kind = kind_to_change(ledger, number);
    if (kind != NULL && kind->in_use > 0) {
        kind->in_use--;
        kind->temporary += ledger->last_made == number;
        ledger->last_made = 0;
        ledger->bytes_in_use -= kind->size;
        ledger->frees++;
    }
    return kind != NULL;
}

static void describe(Profile *profile, HeapCost cost)
{
    static const char *const measures[HEAP_COST_COUNT] = {NULL, "allocated", "in use at the peak",
                                                          "leaked", "that were freed at once"};
    const bool is_count = cost == HEAP_ALLOCATIONS || cost == HEAP_TEMPORARY;
    profile->unit = is_count ? PROFILE_UNIT_ALLOCATIONS : PROFILE_UNIT_BYTES;
    profile->cost = profile_text(profile, heap_cost_names[cost]);
    profile->measure = profile_text(profile, measures[cost]);
    profile->charges_callers = true;
}

void heap_ledger_settle(const HeapLedger *ledger, HeapCost cost, const bool *suppressed,
                        Profile *profile, CallTree *tree)
{
    g_autofree bool *may_leak = g_new0(bool, tree->count);
    for (NodeId id = 1; id < tree->count; id++) {
        may_leak[id] = may_leak[tree->nodes[id].parent] || suppressed[tree->nodes[id].function];
    }
    double totals[HEAP_COST_COUNT] = {0};
    for (unsigned i = 0; i < ledger->kinds->len; i++) {
        const Kind *kind = &g_array_index(ledger->kinds, Kind, i);
        const double size = (double)kind->size;
        const double costs[HEAP_COST_COUNT] = {
            [HEAP_ALLOCATIONS] = (double)kind->made,
            [HEAP_BYTES] = size * (double)kind->made,
            [HEAP_PEAK] = size * (double)in_use_at_peak(ledger, kind),
            [HEAP_LEAKS] = may_leak[kind->stack] ? 0 : size * (double)kind->in_use,
            [HEAP_TEMPORARY] = (double)kind->temporary,
        };
        tree->nodes[kind->stack].self += costs[cost];
        for (int each = 0; each < HEAP_COST_COUNT; each++) {
            totals[each] += costs[each];
        }
    }
    describe(profile, cost);
    profile_add_total(profile, "allocations", PROFILE_UNIT_ALLOCATIONS, totals[HEAP_ALLOCATIONS]);
    profile_add_total(profile, "frees", PROFILE_UNIT_EVENTS, (double)ledger->frees);
    profile_add_total(profile, "temporary_allocations", PROFILE_UNIT_ALLOCATIONS,
                      totals[HEAP_TEMPORARY]);
    profile_add_total(profile, "allocated_bytes", PROFILE_UNIT_BYTES, totals[HEAP_BYTES]);
    profile_add_total(profile, "peak_bytes", PROFILE_UNIT_BYTES, totals[HEAP_PEAK]);
    profile_add_total(profile, "leaked_bytes", PROFILE_UNIT_BYTES, totals[HEAP_LEAKS]);
}
