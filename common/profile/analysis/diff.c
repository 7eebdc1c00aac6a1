#include "profile/analysis/diff.h"

#include "profile/analysis/summary.h"
#include "profile/names.h"
#include "profile/threads.h"

#include <math.h>
#include <string.h>

/* A caller's self time varies by about this much between runs, with no change at all. */
#define CALLER_NOISE 0.05

/* Targets are gone if less than this share of their time is found again. */
#define GONE_SHARE 0.05

/* The other functions say how fast the host was only if they have this share of the time. */
#define WITNESS_SHARE 0.05

/* How a function stands to the targets. */
typedef enum {
    KIN_NONE,
    KIN_TARGET,
    KIN_CALLER,    /* called a target before, so that it inherits an inlined or filtered one */
    KIN_SUCCESSOR, /* is new, at a target's place in the tree */
} Kin;

/* One side's merged tree, with the index of each of its functions' change. */
typedef struct {
    CallTree *tree;
    unsigned *change_of;
} Side;

typedef struct {
    double ratio, weight;
} Witness;

static GPtrArray *side_threads(DiffSide side)
{
    return side.threads != NULL ? g_ptr_array_ref((GPtrArray *)side.threads)
                                : threads_all(side.profile);
}

/* `index` maps a name to its place in `changes` plus 1. */
static void add_costs(GArray *changes, GHashTable *index, DiffSide side, bool is_after)
{
    g_autoptr(GPtrArray) threads = side_threads(side);
    g_autoptr(Summary) summary = summary_new(side.profile, threads, NULL);
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *row = summary->functions->pdata[i];
        unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(index, row->name));
        if (place == 0) {
            place = g_array_set_size(changes, changes->len + 1)->len;
            g_hash_table_insert(index, (gpointer)row->name, GUINT_TO_POINTER(place));
        }
        FunctionChange *change = &g_array_index(changes, FunctionChange, place - 1);
        change->name = row->name;
        change->function = row->function;
        *(is_after ? &change->after : &change->before) =
            (FunctionCost){true, row->calls, row->total, row->self};
    }
}

static int compare_changes(gconstpointer left, gconstpointer right)
{
    const FunctionChange *a = left;
    const FunctionChange *b = right;
    double a_size = fabs(a->after.self - a->before.self);
    double b_size = fabs(b->after.self - b->before.self);
    return a_size != b_size ? (a_size < b_size) - (a_size > b_size) : strcmp(a->name, b->name);
}

GArray *diff_functions(DiffSide before, DiffSide after)
{
    GArray *changes = g_array_new(false, true, sizeof(FunctionChange));
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    add_costs(changes, index, before, false);
    add_costs(changes, index, after, true);
    g_array_sort(changes, compare_changes);
    return changes;
}

static Side side_of(Arena *arena, DiffSide side, const GArray *changes)
{
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < changes->len; i++) {
        g_hash_table_insert(index, (gpointer)g_array_index(changes, FunctionChange, i).name,
                            GUINT_TO_POINTER(i));
    }
    unsigned *change_of = arena_array(arena, unsigned, side.profile->function_count);
    for (FunctionId id = 0; id < side.profile->function_count; id++) {
        const char *name = side.profile->functions[id].normalized;
        change_of[id] = GPOINTER_TO_UINT(g_hash_table_lookup(index, name));
    }
    g_autoptr(GPtrArray) threads = side_threads(side);
    CallTree *tree = threads_merge(side.profile, threads, NAMING_NORMALIZED);
    return (Side){arena_keep(arena, tree, (GDestroyNotify)call_tree_free), change_of};
}

/* Marks the targets' callers, and goes on outward past those that have vanished too.
 * Returns whether that leads all the way to the root. */
static bool mark_callers(const Side *before, const FunctionChange *changes, Kin *kin)
{
    const CallTree *tree = before->tree;
    g_autofree bool *inherits = g_new0(bool, tree->count);
    for (NodeId id = tree->count - 1; id > NODE_ROOT; id--) {
        unsigned change = before->change_of[tree->nodes[id].function];
        if (kin[change] != KIN_TARGET && inherits[id]) {
            kin[change] = KIN_CALLER;
        }
        inherits[tree->nodes[id].parent] |=
            kin[change] == KIN_TARGET || (inherits[id] && !changes[change].after.present);
    }
    return inherits[NODE_ROOT];
}

/* Marks new functions that are called from where the targets were, directly or through other new
 * ones, and returns their self time there. */
static double mark_successors(const Side *after, const FunctionChange *changes, Kin *kin,
                              bool at_root)
{
    const CallTree *tree = after->tree;
    g_autofree bool *is_place = g_new0(bool, tree->count);
    is_place[NODE_ROOT] = at_root;
    double self = 0;
    for (NodeId id = 1; id < tree->count; id++) {
        unsigned change = after->change_of[tree->nodes[id].function];
        is_place[id] = kin[change] == KIN_TARGET || kin[change] == KIN_CALLER;
        if (!is_place[id] && !changes[change].before.present && is_place[tree->nodes[id].parent]) {
            is_place[id] = true;
            kin[change] = KIN_SUCCESSOR;
            self += tree->nodes[id].self;
        }
    }
    return self;
}

static int compare_witnesses(gconstpointer left, gconstpointer right)
{
    const Witness *a = left;
    const Witness *b = right;
    return (a->ratio > b->ratio) - (a->ratio < b->ratio);
}

/* Weights are square roots: small functions are noisy, and no single large one should decide. */
static double others_ratio(const GArray *changes, const Kin *kin)
{
    g_autoptr(GArray) witnesses = g_array_new(false, false, sizeof(Witness));
    double all = 0, witnessed = 0, weight = 0;
    for (unsigned i = 0; i < changes->len; i++) {
        all += g_array_index(changes, FunctionChange, i).before.self;
    }
    for (unsigned i = 0; i < changes->len; i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        double least = MIN(change->before.self, change->after.self);
        if (kin[i] == KIN_NONE && least > all / 1000) {
            Witness witness = {change->after.self / change->before.self, sqrt(least)};
            g_array_append_val(witnesses, witness);
            witnessed += least;
            weight += witness.weight;
        }
    }
    g_array_sort(witnesses, compare_witnesses);
    double passed = 0;
    for (unsigned i = 0; i < witnesses->len && witnessed >= all * WITNESS_SHARE; i++) {
        passed += g_array_index(witnesses, Witness, i).weight;
        if (passed >= weight / 2) {
            return g_array_index(witnesses, Witness, i).ratio;
        }
    }
    return 1;
}

/* What the callers' self time grew by, beyond noise. The time of those that vanished is expected
 * to turn up as well, and so is taken off. */
static double callers_growth(const GArray *changes, const Kin *kin, double ratio)
{
    double growth = 0;
    for (unsigned i = 0; i < changes->len; i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        double expected = change->before.self * ratio;
        double grown = change->after.self - expected;
        if (kin[i] == KIN_CALLER && (grown > expected * CALLER_NOISE || !change->after.present)) {
            growth += grown;
        }
    }
    return growth;
}

TargetChange diff_targets(DiffSide before, DiffSide after, const char *const *targets)
{
    g_autoptr(GArray) list = diff_functions(before, after);
    const FunctionChange *changes = (const FunctionChange *)list->data;
    g_autofree Kin *kin = g_new0(Kin, list->len);
    TargetChange result = {0};
    bool was_present = false, is_present = false;
    for (unsigned i = 0; i < list->len; i++) {
        if (name_matches_any(targets, changes[i].name)) {
            kin[i] = KIN_TARGET;
            result.self_before += changes[i].before.self;
            result.self_after += changes[i].after.self;
            was_present |= changes[i].before.present;
            is_present |= changes[i].after.present;
        }
    }
    g_autoptr(Arena) arena = arena_new();
    const Side old_side = side_of(arena, before, list);
    const Side new_side = side_of(arena, after, list);
    bool at_root = mark_callers(&old_side, changes, kin);
    double successors = mark_successors(&new_side, changes, kin, at_root);
    result.others_ratio = others_ratio(list, kin);
    if (!was_present) {
        return result;
    }

    /* Callers also inherit the time of filtered callees, so they count for no more than is missing.
     */
    double expected = result.self_before * result.others_ratio;
    double missing = MAX(expected - result.self_after - successors, 0);
    double growth = callers_growth(list, kin, result.others_ratio);
    result.found_again = MAX(successors + MIN(growth, missing), 0);
    if (!is_present && result.found_again <= expected * GONE_SHARE) {
        result.fate = TARGETS_GONE;
        result.found_again = 0;
        return result;
    }
    result.fate = is_present ? TARGETS_PRESENT : TARGETS_MOVED;
    result.self_after += result.found_again;
    return result;
}
