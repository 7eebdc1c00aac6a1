/* Takes the most promising function or subtree, sets its time aside, and looks again. */
#include "profile/analysis/places.h"

#include "profile/kernel.h"

#include <string.h>

/* Shares of all active time. */
#define LEAST_FUNCTION 0.02
#define LEAST_SPREAD 0.08
#define BROAD_SUBTREE 0.25
#define MOST_SUBTREE 0.75

/* A function with this part of a subtree's time stands out, and is the better place. So is a callee
 * with this part of a broad subtree. */
#define STANDS_OUT 0.33

/* A callee with this part of any subtree, or a caller with it of a cause, is its better name. */
#define WRAPPED 0.7

enum {
    MOST_PLACES = 12,
    MOST_SUBTREES_TRIED = 200, /* for each place */
};

typedef struct {
    Arena *arena;
    const Ownership *ownership;
    bool *is_taken; /* by frame */
    double urgent;  /* all time, by urgency */

    /* Of the time that is not taken. */
    double *before;               /* by frame: the sum of those before it */
    double *owned, *owned_urgent; /* by function */
    double *below, *below_urgent; /* by function, with callees */
    bool *is_spent;               /* by function: it is a place, or too large for a subtree */
} Search;

static double left_in(const Search *search, uint32_t index)
{
    return search->is_taken[index] ? 0 : search->ownership->frames[index].self;
}

static void add_up(const Search *search)
{
    const Ownership *ownership = search->ownership;
    double *const sums[] = {search->owned, search->owned_urgent, search->below,
                            search->below_urgent};
    for (size_t i = 0; i < G_N_ELEMENTS(sums); i++) {
        memset(sums[i], 0, ownership->function_count * sizeof(double));
    }
    for (uint32_t i = 0; i < ownership->count; i++) {
        search->before[i + 1] = search->before[i] + left_in(search, i);
    }
    for (uint32_t i = 0; i < ownership->count; i++) {
        const Frame *frame = &ownership->frames[i];
        if (frame->owner != FUNCTION_NONE) {
            search->owned[frame->owner] += left_in(search, i);
            search->owned_urgent[frame->owner] += left_in(search, i) * frame->urgency;
        }
        if (frame->is_outermost && frame->owner == frame->function) {
            const double below = search->before[frame->end] - search->before[i];
            search->below[frame->function] += below;
            search->below_urgent[frame->function] += below * frame->urgency;
        }
    }
}

/* By frame: whether it is a part of the place, and not taken. */
static bool *find_members(const Search *search, PlaceKind kind, FunctionId function)
{
    const Ownership *ownership = search->ownership;
    bool *is_member = g_new0(bool, ownership->count + 1);
    for (uint32_t i = 0, end = 0; i < ownership->count; i++) {
        const Frame *frame = &ownership->frames[i];
        end = frame->function == function ? MAX(end, frame->end) : end;
        is_member[i] =
            !search->is_taken[i] && (kind == PLACE_SUBTREE ? i < end : frame->owner == function);
    }
    return is_member;
}

static bool is_spread(const Search *search, FunctionId root)
{
    const Ownership *ownership = search->ownership;
    g_autofree double *owned = g_new0(double, ownership->function_count + 1);
    g_autofree double *below = g_new0(double, ownership->function_count + 1);
    const double all = search->below[root];
    const double most_below =
        all * (all > BROAD_SUBTREE * ownership->active ? STANDS_OUT : WRAPPED);
    for (uint32_t i = 0, end = 0; i < ownership->count; i++) {
        const Frame *frame = &ownership->frames[i];
        end = frame->function == root ? MAX(end, frame->end) : end;
        if (i >= end || frame->owner == FUNCTION_NONE) {
            continue;
        }
        owned[frame->owner] += left_in(search, i);
        if (frame->is_outermost && frame->owner == frame->function && frame->function != root) {
            below[frame->function] += search->before[frame->end] - search->before[i];
        }
        if (owned[frame->owner] >= STANDS_OUT * all || below[frame->function] >= most_below) {
            return false;
        }
    }
    return true;
}

/* Of those that are open and have `least` in `amounts`. FUNCTION_NONE if none is above `floor`. */
static FunctionId most_urgent(const Search *search, const double *amounts, const double *urgent,
                              const bool *is_closed, double least, double floor)
{
    FunctionId best = FUNCTION_NONE;
    for (FunctionId id = 0; id < search->ownership->function_count; id++) {
        if (urgent[id] > floor && amounts[id] >= least * search->ownership->active &&
            (is_closed == NULL || !is_closed[id])) {
            best = id;
            floor = urgent[id];
        }
    }
    return best;
}

static FunctionId find_subtree(const Search *search, double floor)
{
    g_autofree bool *is_closed = g_memdup2(search->is_spent, search->ownership->function_count + 1);
    for (int tries = 0; tries < MOST_SUBTREES_TRIED; tries++) {
        const FunctionId root = most_urgent(search, search->below, search->below_urgent, is_closed,
                                            LEAST_SPREAD, floor);
        if (root == FUNCTION_NONE || is_spread(search, root)) {
            return root;
        }
        is_closed[root] = true;
    }
    return FUNCTION_NONE;
}

static int by_share(const void *left, const void *right)
{
    const Part *a = left;
    const Part *b = right;
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : strcmp(a->name, b->name);
}

static void add_cause(GArray *causes, const char *name, double share)
{
    for (unsigned i = 0; i < causes->len; i++) {
        if (g_str_equal(g_array_index(causes, Part, i).name, name)) {
            g_array_index(causes, Part, i).share += share;
            return;
        }
    }
    g_array_append_vals(causes, &(Part){.name = name, .share = share}, 1);
}

static Place describe(const Search *search, PlaceKind kind, Part whole, const bool *is_member)
{
    const Ownership *ownership = search->ownership;
    Place place = {kind, whole, .functions = arena_vector(search->arena, sizeof(Part)),
                   .causes = arena_vector(search->arena, sizeof(Part))};
    g_autofree double *shares = g_new0(double, ownership->function_count + 1);
    for (uint32_t i = 0; i < ownership->count; i++) {
        const Frame *frame = &ownership->frames[i];
        if (!is_member[i] || frame->self <= 0) {
            continue;
        }
        const double share = frame->self / ownership->active;
        place.whole.share += share;
        place.urgent_share += frame->self * frame->urgency / search->urgent;
        const FunctionId part = kind == PLACE_CAUSE ? frame->owner : frame->author;
        shares[MIN(part, ownership->function_count)] += share;
        if (frame->cause != NULL) {
            add_cause(place.causes, frame->cause, share);
        }
    }
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        const Function *function = ownership->functions[id];
        if (shares[id] > 0) {
            g_array_append_vals(place.functions,
                                &(Part){function->normalized, function, shares[id]}, 1);
        }
    }
    g_array_sort(place.functions, by_share);
    g_array_sort(place.causes, by_share);
    return place;
}

static bool take_next(const Search *search, GArray *places)
{
    const FunctionId hottest =
        most_urgent(search, search->owned, search->owned_urgent, NULL, LEAST_FUNCTION, 0);
    const FunctionId root = find_subtree(
        search,
        hottest != FUNCTION_NONE ? search->owned_urgent[hottest] / PLACES_SPREAD_FACTOR : 0);
    const FunctionId id = root != FUNCTION_NONE ? root : hottest;
    if (id == FUNCTION_NONE) {
        return false;
    }
    const PlaceKind kind = root != FUNCTION_NONE ? PLACE_SUBTREE : PLACE_FUNCTION;
    const Function *function = search->ownership->functions[id];
    g_autofree bool *is_member = find_members(search, kind, id);
    const Place place =
        describe(search, kind, (Part){function->normalized, function, 0}, is_member);
    g_array_append_val(places, place);
    for (uint32_t i = 0; i < search->ownership->count; i++) {
        search->is_taken[i] |= is_member[i];
    }
    search->is_spent[id] = true;
    add_up(search);
    return true;
}

/* What none of the project's code has caused, such as the loader's time, is no place to work. */
static const char *cause_to_work_on(const Ownership *ownership, const Frame *frame)
{
    return frame->author != FUNCTION_NONE ||
                   g_str_equal(ownership->functions[frame->function]->symbol, KERNEL_UNSAMPLED)
               ? frame->cause
               : NULL;
}

static void add_causes(const Search *search, GArray *places)
{
    const Ownership *ownership = search->ownership;
    g_autoptr(GArray) causes = g_array_new(false, false, sizeof(Part));
    for (const Frame *frame = ownership->frames; frame < ownership->frames + ownership->count;
         frame++) {
        if (cause_to_work_on(ownership, frame) != NULL) {
            add_cause(causes, frame->cause, frame->self / ownership->active);
        }
    }
    g_autofree bool *is_member = g_new(bool, ownership->count + 1);
    for (unsigned i = 0; i < causes->len; i++) {
        const Part *cause = &g_array_index(causes, Part, i);
        if (cause->share < LEAST_SPREAD) {
            continue;
        }
        for (uint32_t j = 0; j < ownership->count; j++) {
            is_member[j] =
                g_strcmp0(cause_to_work_on(ownership, &ownership->frames[j]), cause->name) == 0;
        }
        const Place place = describe(search, PLACE_CAUSE, (Part){.name = cause->name}, is_member);
        if (place.functions->len == 0 ||
            g_array_index(place.functions, Part, 0).share < WRAPPED * cause->share) {
            g_array_append_val(places, place);
        }
    }
}

double place_promise(const Place *place)
{
    return place->urgent_share * (place->kind == PLACE_FUNCTION ? 1 : PLACES_SPREAD_FACTOR);
}

static int by_promise(const void *left, const void *right)
{
    const double a = place_promise(left);
    const double b = place_promise(right);
    return (a < b) - (a > b);
}

const GArray *places_find(Arena *arena, const Ownership *ownership)
{
    g_autoptr(Arena) scratch = arena_new();
    const uint32_t count = ownership->function_count + 1;
    Search search = {
        .arena = arena,
        .ownership = ownership,
        .is_taken = arena_array(scratch, bool, ownership->count + 1),
        .before = arena_array(scratch, double, ownership->count + 1),
        .owned = arena_array(scratch, double, count),
        .owned_urgent = arena_array(scratch, double, count),
        .below = arena_array(scratch, double, count),
        .below_urgent = arena_array(scratch, double, count),
        .is_spent = arena_array(scratch, bool, count),
    };
    for (uint32_t i = 0; i < ownership->count; i++) {
        search.urgent += ownership->frames[i].self * ownership->frames[i].urgency;
    }
    GArray *places = arena_vector(arena, sizeof(Place));
    if (search.urgent <= 0) {
        return places;
    }
    add_up(&search);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        search.is_spent[id] = search.below_urgent[id] > MOST_SUBTREE * search.urgent;
    }
    while (places->len < MOST_PLACES && take_next(&search, places)) {
    }
    add_causes(&search, places);
    g_array_sort(places, by_promise);
    return places;
}
