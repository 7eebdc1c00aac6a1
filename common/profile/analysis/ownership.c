#include "profile/analysis/ownership.h"

#include "profile/analysis/categories.h"
#include "profile/kernel.h"
#include "profile/names.h"
#include "profile/threads.h"

#include <math.h>
#include <string.h>

/* A helper is a function with several callers that would be a poor place to send anyone: it holds
 * nearly all of the time, or nearly all that it does is to allocate, or it is a trifle that the
 * compiler has made a part of its callers. Its time is theirs. These are shares of all the time
 * that has an owner. */
#define NEARLY_ALL 0.85
#define MOST_IF_INLINED 0.6
#define TRIFLE_IF_INLINED 0.1

/* A caller with this much of a function's time is as good as its only one. */
#define ONLY_CALLER 0.9

/* A main thread that waits for less of the run waits for nobody. */
#define HARDLY_WAITING 0.15
#define UNAWAITED_URGENCY 0.05

/* A background thread that is much busier than a worker may be what the workers wait for. */
#define MUCH_BUSIER 1.5
#define BACKGROUND_URGENCY 0.25

enum {
    HELPER_ROUNDS = 2, /* a helper's own helpers show in the second */
};

double profile_active(const Profile *profile)
{
    double active = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        active += ((const ProfileThread *)profile->threads->pdata[i])->active;
    }
    return active;
}

double profile_sample_count(const Profile *profile)
{
    const double stated = profile_total(profile, TOTAL_SAMPLES);
    double least = INFINITY;
    for (unsigned i = 0; isnan(stated) && i < profile->threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[i])->tree;
        for (NodeId id = 1; id < tree->count; id++) {
            if (tree->nodes[id].calls > 0) {
                return INFINITY;
            }
            least = tree->nodes[id].self > 0 ? MIN(least, tree->nodes[id].self) : least;
        }
    }
    const double weight = profile->unit == PROFILE_UNIT_NS ? least : 1;
    return isnan(stated) ? profile_active(profile) / weight : stated;
}

static void add_frames(Ownership *ownership, const CallTree *tree, const FunctionId *namesakes,
                       uint32_t *open)
{
    uint32_t at = FRAME_NONE;
    for (TreeWalk walk = {0}; tree_walk_next(&walk, tree);) {
        const CallNode *node = &tree->nodes[walk.node];
        const FunctionId function = namesakes[node->function];
        if (walk.leaving) {
            open[function]--;
            ownership->frames[at].end = ownership->count;
            at = ownership->frames[at].parent;
        } else {
            ownership->frames[ownership->count] = (Frame){.function = function,
                                                          .parent = at,
                                                          .is_outermost = open[function]++ == 0,
                                                          .self = node->self,
                                                          .urgency = 1};
            at = ownership->count++;
        }
    }
}

/* How surely a function is the project's, from 0. Files in the repository have relative paths. */
static int closeness(const Function *function)
{
    if (function_is_library(function) || function->symbol[0] == '[') {
        return 0;
    }
    if (function->file == NULL) {
        return function->normalized[0] == '_' ? 0 : 1;
    }
    return g_path_is_absolute(function->file) ? 2 : 3;
}

/* The closest of each module. That leaves out the libraries that were linked into it. */
static bool *find_own(const Ownership *ownership)
{
    g_autoptr(GHashTable) closest = g_hash_table_new(g_str_hash, g_str_equal);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        char *module = (char *)ownership->functions[id]->module ?: "";
        const int known = GPOINTER_TO_INT(g_hash_table_lookup(closest, module));
        const int own = closeness(ownership->functions[id]);
        g_hash_table_insert(closest, module, GINT_TO_POINTER(MAX(MAX(known, own), 1)));
    }
    bool *is_own = g_new(bool, ownership->function_count + 1);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        const Function *function = ownership->functions[id];
        is_own[id] = closeness(function) ==
                     GPOINTER_TO_INT(g_hash_table_lookup(closest, function->module ?: ""));
    }
    return is_own;
}

/* The innermost counts: a vector that grows is Allocation once it is in malloc. */
static void assign_causes(Ownership *ownership, const bool *is_own)
{
    g_autofree const char **categories = g_new0(const char *, ownership->function_count + 1);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        categories[id] = is_own[id] ? NULL : library_category(ownership->functions[id]);
    }
    for (Frame *frame = ownership->frames; frame < ownership->frames + ownership->count; frame++) {
        const Frame *parent =
            frame->parent != FRAME_NONE ? &ownership->frames[frame->parent] : NULL;
        const FunctionId above = parent != NULL ? parent->author : FUNCTION_NONE;
        frame->author = is_own[frame->function] ? frame->function : above;
        if (!is_own[frame->function]) {
            frame->cause = categories[frame->function] ?: parent != NULL ? parent->cause : NULL;
        }
    }
}

static FunctionId owner_above(const Ownership *ownership, const Frame *frame)
{
    return frame->parent != FRAME_NONE ? ownership->frames[frame->parent].owner : FUNCTION_NONE;
}

/* Returns all the time that has one. */
static double assign_owners(Ownership *ownership)
{
    double sum = 0;
    memset(ownership->owned, 0, ownership->function_count * sizeof *ownership->owned);
    for (Frame *frame = ownership->frames; frame < ownership->frames + ownership->count; frame++) {
        const FunctionId above = owner_above(ownership, frame);
        const bool owns = frame->author == frame->function &&
                          (!ownership->is_helper[frame->function] || above == FUNCTION_NONE);
        frame->owner = owns ? frame->function : above;
        if (frame->owner != FUNCTION_NONE) {
            ownership->owned[frame->owner] += frame->self;
            sum += frame->self;
        }
    }
    return sum;
}

/* By function: its time in the allocator, and in the kernel below that. */
static double *time_allocating(const Ownership *ownership)
{
    double *times = g_new0(double, ownership->function_count + 1);
    for (uint32_t i = 0, end = 0; i < ownership->count; i++) {
        const Frame *frame = &ownership->frames[i];
        end = g_strcmp0(frame->cause, ALLOCATION_CATEGORY) == 0 ? MAX(end, frame->end) : end;
        times[MIN(frame->owner, ownership->function_count)] += i < end ? frame->self : 0;
    }
    return times;
}

/* Sums by function and caller. A stack that was cut short names no caller, and has no say. */
static void mark_helpers(Ownership *ownership, double all)
{
    g_autofree double *below = g_new0(double, ownership->count + 1);
    g_autofree double *called = g_new0(double, ownership->function_count + 1);
    g_autofree double *most = g_new0(double, ownership->function_count + 1);
    g_autoptr(GHashTable) edges =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    for (uint32_t i = 0; i < ownership->count; i++) {
        below[i + 1] = below[i] + ownership->frames[i].self;
    }
    for (uint32_t i = 0; i < ownership->count; i++) {
        const Frame *frame = &ownership->frames[i];
        const FunctionId caller = owner_above(ownership, frame);
        if (frame->owner != frame->function || !frame->is_outermost || caller == FUNCTION_NONE) {
            continue;
        }
        const uint64_t key = (uint64_t)caller * ownership->function_count + frame->function;
        double *sum = g_hash_table_lookup(edges, &key);
        if (sum == NULL) {
            g_hash_table_insert(edges, g_memdup2(&key, sizeof key), sum = g_new0(double, 1));
        }
        *sum += below[frame->end] - below[i];
        called[frame->function] += below[frame->end] - below[i];
        most[frame->function] = MAX(most[frame->function], *sum);
    }
    g_autofree double *allocating = time_allocating(ownership);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        const bool is_wrapper = allocating[id] > NEARLY_ALL * called[id];
        const bool is_poor = ownership->functions[id]->is_inlined
                                 ? ownership->owned[id] > MOST_IF_INLINED * all ||
                                       called[id] < TRIFLE_IF_INLINED * all
                                 : ownership->owned[id] > NEARLY_ALL * all;
        ownership->is_helper[id] |= (is_poor || is_wrapper) && most[id] < ONLY_CALLER * called[id];
    }
}

/* The part of the run in which the main thread waited for anything but a core. 1 if unknown. */
static double main_waiting(const Profile *profile)
{
    const ProfileThread *first = threads_main(profile);
    if (first->role != ROLE_MAIN) {
        return 1;
    }
    const double stated =
        profile_total(profile, TOTAL_MAIN_WAITING) / profile_total(profile, TOTAL_WALL);
    /* A trace that has no context switches knows of no wait. */
    const double off_cpu = first->idle + first->preempted;
    return !isnan(stated) ? stated : off_cpu > 0 ? first->idle / (first->active + off_cpu) : 1;
}

/* Whether most of the frames' time is in functions that the main thread works in too. */
static bool shares_work(const Frame *first, const Frame *end, const bool *is_mains)
{
    double balance = 0;
    for (const Frame *frame = first; frame < end; frame++) {
        const bool is_shared = frame->owner != FUNCTION_NONE && is_mains[frame->owner];
        balance += is_shared ? frame->self : -frame->self;
    }
    return balance > 0;
}

static bool *find_mains(const Ownership *ownership, const ProfileThread *first)
{
    g_autofree double *owned = g_new0(double, ownership->function_count + 1);
    for (const Frame *frame = ownership->frames; frame < ownership->frames + first->tree->count - 1;
         frame++) {
        owned[MIN(frame->owner, ownership->function_count)] += frame->self;
    }
    bool *is_mains = g_new(bool, ownership->function_count + 1);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        is_mains[id] = owned[id] > first->active / 100;
    }
    return is_mains;
}

/* A run lasts as long as its main thread. If that never waits, no other work can shorten it. */
static void assign_urgency(Ownership *ownership, const Profile *profile)
{
    const ProfileThread *first = threads_main(profile);
    const bool is_main_busy = main_waiting(profile) < HARDLY_WAITING;
    const double worker_active = threads_typical_worker(profile)->active;
    g_autofree bool *is_mains = find_mains(ownership, first);
    Frame *frame = ownership->frames;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        const Frame *end = frame + thread->tree->count - 1;
        double urgency = 1;
        if (thread->tid != thread->pid && thread != first && !shares_work(frame, end, is_mains)) {
            const bool is_aside =
                thread->role == ROLE_BACKGROUND && thread->active < MUCH_BUSIER * worker_active;
            urgency = is_main_busy && thread->pid == first->pid ? UNAWAITED_URGENCY
                      : is_aside                                ? BACKGROUND_URGENCY
                                                                : 1;
        }
        for (; frame < end; frame++) {
            frame->urgency = urgency;
        }
    }
}

/* Without owners. */
static Ownership *open_ownership(Arena *arena, const Profile *profile)
{
    const uint32_t count = profile->function_count;
    Ownership *ownership =
        arena_value(arena, Ownership,
                    {.functions = arena_array(arena, const Function *, count + 1),
                     .function_count = count,
                     .owned = arena_array(arena, double, count + 1),
                     .is_helper = arena_array(arena, bool, count + 1),
                     .active = profile_active(profile)});
    g_autofree FunctionId *namesakes = profile_namesakes(profile, NAMING_NORMALIZED);
    for (FunctionId id = 0; id < count; id++) {
        ownership->functions[id] = &profile->functions[id];
        if (ownership->functions[namesakes[id]]->file == NULL &&
            profile->functions[id].file != NULL) {
            ownership->functions[namesakes[id]] = &profile->functions[id];
        }
    }
    size_t nodes = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        nodes += ((const ProfileThread *)profile->threads->pdata[i])->tree->count;
    }
    ownership->frames = arena_array(arena, Frame, nodes + 1);
    g_autofree uint32_t *open = g_new0(uint32_t, count + 1);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        add_frames(ownership, ((const ProfileThread *)profile->threads->pdata[i])->tree, namesakes,
                   open);
    }
    g_autofree bool *is_own = find_own(ownership);
    assign_causes(ownership, is_own);
    return ownership;
}

Ownership *ownership_new(Arena *arena, const Profile *profile, bool counts_cpu)
{
    Ownership *ownership = open_ownership(arena, profile);
    for (int round = 0; round < HELPER_ROUNDS; round++) {
        mark_helpers(ownership, assign_owners(ownership));
    }
    assign_owners(ownership);
    if (!counts_cpu) {
        assign_urgency(ownership, profile);
    }
    return ownership;
}

Ownership *ownership_new_like(Arena *arena, const Profile *profile, const Ownership *other)
{
    g_autoptr(GHashTable) helpers = g_hash_table_new(g_str_hash, g_str_equal);
    for (FunctionId id = 0; id < other->function_count; id++) {
        if (other->is_helper[id]) {
            g_hash_table_add(helpers, (char *)other->functions[id]->normalized);
        }
    }
    Ownership *ownership = open_ownership(arena, profile);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        ownership->is_helper[id] =
            g_hash_table_contains(helpers, ownership->functions[id]->normalized);
    }
    assign_owners(ownership);
    return ownership;
}

double ownership_share_below(const Ownership *ownership, const char *const *targets)
{
    g_autofree bool *is_target = g_new(bool, ownership->function_count + 1);
    for (FunctionId id = 0; id < ownership->function_count; id++) {
        is_target[id] = name_matches_any(targets, ownership->functions[id]->normalized);
    }
    double below = 0;
    double all = 0;
    for (uint32_t i = 0, end = 0; i < ownership->count; i++) {
        const Frame *frame = &ownership->frames[i];
        end = is_target[frame->function] ? MAX(end, frame->end) : end;
        below += i < end ? frame->self * frame->urgency : 0;
        all += frame->self * frame->urgency;
    }
    return all > 0 ? below / all : 0;
}
