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
typedef struct {
    bool is_target;
    bool is_caller; /* of a target before, so that it inherits an inlined or filtered one */
    bool is_callee; /* of a target before */
} Kin;

/* One side's merged tree. */
typedef struct {
    CallTree *tree;
    unsigned *change_of; /* by function: the index of its change */
    bool *is_inside;     /* by node: it is a target, or below one */
    double inside;
    double *outside; /* by change: its self time outside the targets */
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

static Side side_of(Arena *arena, DiffSide from, const GArray *changes, const Kin *kin)
{
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < changes->len; i++) {
        g_hash_table_insert(index, (gpointer)g_array_index(changes, FunctionChange, i).name,
                            GUINT_TO_POINTER(i));
    }
    g_autoptr(GPtrArray) threads = side_threads(from);
    CallTree *tree = threads_merge(from.profile, threads, NAMING_NORMALIZED);
    Side side = {arena_keep(arena, tree, (GDestroyNotify)call_tree_free),
                 arena_array(arena, unsigned, from.profile->function_count),
                 arena_array(arena, bool, tree->count),
                 .outside = arena_array(arena, double, changes->len)};
    for (FunctionId id = 0; id < from.profile->function_count; id++) {
        const char *name = from.profile->functions[id].normalized;
        side.change_of[id] = GPOINTER_TO_UINT(g_hash_table_lookup(index, name));
    }
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        const unsigned change = side.change_of[node->function];
        side.is_inside[id] = side.is_inside[node->parent] || kin[change].is_target;
        *(side.is_inside[id] ? &side.inside : &side.outside[change]) += node->self;
    }
    return side;
}

/* Marks the targets' callees and callers, and goes on outward past callers that have vanished too.
 * Returns whether that leads all the way to the root. */
static bool mark_kin(const Side *before, const FunctionChange *changes, Kin *kin)
{
    const CallTree *tree = before->tree;
    g_autofree bool *inherits = g_new0(bool, tree->count);
    for (NodeId id = tree->count - 1; id > NODE_ROOT; id--) {
        const unsigned change = before->change_of[tree->nodes[id].function];
        kin[change].is_callee |= before->is_inside[id];
        kin[change].is_caller |= !before->is_inside[id] && inherits[id];
        inherits[tree->nodes[id].parent] |=
            kin[change].is_target || (inherits[id] && !changes[change].after.present);
    }
    return inherits[NODE_ROOT];
}

/* By change: a caller's self time, and all the time of what a caller calls, outside the targets. */
static double *time_at_callers(const Side *side, unsigned count, const Kin *kin, bool at_root)
{
    const CallTree *tree = side->tree;
    double *times = g_new0(double, count + 1); /* the last is for all other time */
    g_autofree unsigned *slots = g_new(unsigned, tree->count);
    slots[NODE_ROOT] = count;
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        const unsigned change = side->change_of[node->function];
        const unsigned above = slots[node->parent];
        const bool is_called =
            node->parent == NODE_ROOT ? at_root : above < count && kin[above].is_caller;
        slots[id] = side->is_inside[id]                  ? count
                    : kin[change].is_caller || is_called ? change
                                                         : above;
        times[slots[id]] += node->self;
    }
    return times;
}

static int compare_witnesses(gconstpointer left, gconstpointer right)
{
    const Witness *a = left;
    const Witness *b = right;
    return (a->ratio > b->ratio) - (a->ratio < b->ratio);
}

/* Weights are square roots: small functions are noisy, and no single large one should decide. */
static double others_ratio(const Side *before, const Side *after, unsigned count, const Kin *kin)
{
    g_autoptr(GArray) witnesses = g_array_new(false, false, sizeof(Witness));
    const double all = before->tree->nodes[NODE_ROOT].active;
    double witnessed = 0, weight = 0;
    for (unsigned i = 0; i < count; i++) {
        double least = MIN(before->outside[i], after->outside[i]);
        if (!kin[i].is_caller && least > all / 1000) {
            Witness witness = {after->outside[i] / before->outside[i], sqrt(least)};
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

/* What the callers' time grew by, beyond noise, in the places where a target's can turn up. That of
 * callers that vanished is expected to turn up as well, and so is taken off. */
static double callers_growth(const GArray *changes, const Kin *kin, const double *before,
                             const double *after, double ratio)
{
    double growth = 0;
    for (unsigned i = 0; i < changes->len; i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        const double grown = after[i] - before[i] * ratio;
        if ((kin[i].is_caller || kin[i].is_callee || !change->before.present) &&
            (grown > before[i] * ratio * CALLER_NOISE || !change->after.present)) {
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
    bool was_present = false, is_present = false;
    for (unsigned i = 0; i < list->len; i++) {
        kin[i].is_target = name_matches_any(targets, changes[i].name);
        was_present |= kin[i].is_target && changes[i].before.present;
        is_present |= kin[i].is_target && changes[i].after.present;
    }
    g_autoptr(Arena) arena = arena_new();
    const Side old_side = side_of(arena, before, list, kin);
    const Side new_side = side_of(arena, after, list, kin);
    const bool at_root = mark_kin(&old_side, changes, kin);
    TargetChange result = {.before = old_side.inside,
                           .after = new_side.inside,
                           .others_ratio = others_ratio(&old_side, &new_side, list->len, kin)};
    if (!was_present) {
        return result;
    }

    g_autofree double *had = time_at_callers(&old_side, list->len, kin, at_root);
    g_autofree double *have = time_at_callers(&new_side, list->len, kin, at_root);
    const double expected = result.before * result.others_ratio;
    const double growth = callers_growth(list, kin, had, have, result.others_ratio);
    result.found_again = MAX(MIN(growth, expected - result.after), 0);
    if (!is_present && result.found_again <= expected * GONE_SHARE) {
        result.fate = TARGETS_GONE;
        result.found_again = 0;
        return result;
    }
    result.fate = is_present ? TARGETS_PRESENT : TARGETS_MOVED;
    result.after += result.found_again;
    return result;
}

double targets_self_time(const Profile *profile, const char *const *targets)
{
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autoptr(CallTree) tree = threads_merge(profile, threads, NAMING_NORMALIZED);
    g_autofree bool *is_target = g_new(bool, profile->function_count);
    for (FunctionId id = 0; id < profile->function_count; id++) {
        is_target[id] = name_matches_any(targets, profile->functions[id].normalized);
    }
    g_autofree bool *counts = g_new0(bool, tree->count);
    double self = NAN;
    for (NodeId id = 1; id < tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        const Function *function = &profile->functions[node->function];
        counts[id] =
            is_target[node->function] || (counts[node->parent] && node->calls == 0 &&
                                          (function->is_inlined || function_is_library(function)));
        self = counts[id] ? fmax(self, 0) + node->self : self;
    }
    return self;
}
