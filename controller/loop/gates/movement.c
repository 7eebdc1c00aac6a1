#include "loop/gates/movement.h"

#include "base/text/units.h"
#include "profile/analysis/diff.h"
#include "profile/analysis/ownership.h"
#include "profile/names.h"

#include <math.h>

enum {
    MOVERS_NAMED = 3
};

/* Time must fall by this part. One profile is as noisy as one run, so that alone would often happen
 * by chance: the targets' loss must also be this part of all that was saved. */
static const double LEAST_FALL = 0.10;
static const double LEAST_PART_OF_SAVING = 0.25;
static const double LEAST_PART_TO_NAME = 0.10;

/* Of the error of sampling, for a fall that is no chance. */
static const double SIGMAS = 3;

static const double NOTABLE_PART = 0.01;

/* Two profiles of one kind. */
typedef struct {
    const MovementEvidence *evidence;
    const Profile *before, *after;
    double weight_before, weight_after; /* of one sample; 0 in a trace */
    TargetChange change;
    double drift; /* how much longer the same work took the second time */
} Comparison;

/* What the second profile's times are multiplied by, to stand for the same work as the first's. */
static double work_scale(const MovementEvidence *evidence)
{
    return evidence->fixed_duration ? 1 / (1 + evidence->gain) : 1;
}

static Comparison compare(const MovementEvidence *evidence, const Profile *before,
                          const Profile *after)
{
    Comparison pair = {evidence,
                       before,
                       after,
                       .weight_before = profile_active(before) / profile_sample_count(before),
                       .weight_after = profile_active(after) / profile_sample_count(after),
                       .change = diff_targets((DiffSide){.profile = before},
                                              (DiffSide){.profile = after}, evidence->targets)};
    /* If everything else took less time too, the host was faster, and that is not the patch's
     * doing. If everything else took more, the targets were slowed with it. */
    pair.drift = CLAMP(pair.change.others_ratio, 0.5, 2);
    return pair;
}

/* What the measured gain would save if all threads had a part in it. */
static double measured_saving(const Comparison *pair)
{
    return profile_active(pair->before) * (1 - 1 / (1 + pair->evidence->gain));
}

/* What the profiles show as saved, within what the gain makes likely. */
static double saving(const Comparison *pair, double drift)
{
    const double measured = measured_saving(pair) * drift;
    const double shown = profile_active(pair->before) * drift - profile_active(pair->after);
    return fmax(fmin(shown, measured), LEAST_PART_OF_SAVING * measured);
}

static bool is_beyond_chance(const Comparison *pair, double before, double after)
{
    return before - after >
           SIGMAS * sqrt(before * pair->weight_before + after * pair->weight_after);
}

static bool has_fallen(const Comparison *pair)
{
    const TargetChange *change = &pair->change;
    const double expected = change->before * pair->drift;
    /* Targets that call most of the program lose no tenth by a gain that is smaller than that. */
    const double least = fmin(LEAST_FALL * change->before, measured_saving(pair) / 2);
    return change->fate != TARGETS_UNSEEN && is_beyond_chance(pair, expected, change->after) &&
           expected - change->after >=
               fmax(least * pair->drift, LEAST_PART_OF_SAVING * saving(pair, pair->drift)) &&
           change->before - change->after * work_scale(pair->evidence) >= least;
}

static void append_change(GString *out, const Comparison *pair, double before, double after)
{
    after *= work_scale(pair->evidence);
    if (pair->before->unit == PROFILE_UNIT_NS) {
        g_string_append_printf(out, "%s -> %s", units_duration(before).text,
                               units_duration(after).text);
    } else {
        g_string_append(out, units_gain(100 * (after / before - 1)).text);
    }
}

/* A function, with the library time that it causes. */
typedef struct {
    const char *name;
    double before, after;
} Mover;

static int by_fall(const void *left, const void *right)
{
    const Mover *a = left;
    const Mover *b = right;
    return (a->before - a->after < b->before - b->after) -
           (a->before - a->after > b->before - b->after);
}

static GArray *list_owners(Arena *arena, const Comparison *pair)
{
    const Ownership *before = ownership_new(arena, pair->before, true);
    const Ownership *after = ownership_new_like(arena, pair->after, before);
    GHashTable *later = arena_table(arena, g_str_hash, g_str_equal);
    for (FunctionId id = 0; id < after->function_count; id++) {
        if (after->owned[id] > 0) {
            g_hash_table_insert(later, (char *)after->functions[id]->normalized, &after->owned[id]);
        }
    }
    GArray *owners = arena_vector(arena, sizeof(Mover));
    for (FunctionId id = 0; id < before->function_count; id++) {
        const char *name = before->functions[id]->normalized;
        const double *time = g_hash_table_lookup(later, name);
        g_array_append_vals(owners, &(Mover){name, before->owned[id], time != NULL ? *time : 0}, 1);
    }
    g_array_sort(owners, by_fall);
    return owners;
}

/* Those whose fall is no noise, and a good part of all that was saved. */
static GArray *find_movers(Arena *arena, const Comparison *pair, bool targets_fell)
{
    const GArray *owners = list_owners(arena, pair);
    const double scale = work_scale(pair->evidence);
    /* Where the gain lies outside the targets, that time says nothing of the host. */
    const double drift = targets_fell ? fmin(pair->drift * scale, 1) : 1;
    double least = LEAST_PART_TO_NAME * saving(pair, drift / scale) * scale;
    GArray *movers = arena_vector(arena, sizeof(Mover));
    for (guint i = 0; i < owners->len && movers->len < MOVERS_NAMED; i++) {
        const Mover *mover = &g_array_index(owners, Mover, i);
        const double fall = mover->before * drift - mover->after * scale;
        if (fall > LEAST_FALL * mover->before && fall > least &&
            is_beyond_chance(pair, mover->before * drift, mover->after * scale)) {
            g_array_append_val(movers, *mover);
            least = fmax(least, LEAST_PART_OF_SAVING * fall);
        }
    }
    return movers;
}

static void name_movers(GString *out, const Comparison *pair, bool targets_fell)
{
    g_autoptr(Arena) arena = arena_new();
    const GArray *movers = find_movers(arena, pair, targets_fell);
    const char *const *targets = pair->evidence->targets;
    if (targets_fell && movers->len == 1 && targets[1] == NULL &&
        name_matches(targets[0], g_array_index(movers, Mover, 0).name)) {
        return;
    }
    for (guint i = 0; i < movers->len; i++) {
        const Mover *mover = &g_array_index(movers, Mover, i);
        g_string_append_printf(out, "%s %s (", i == 0 ? " What moved:" : ",", mover->name);
        append_change(out, pair, mover->before, mover->after);
        g_string_append_c(out, ')');
    }
    g_string_append(out, movers->len > 0 ? "." : targets_fell ? "" : " No function clearly fell.");
}

/* Without those that take next to none of their time, unless all do. */
static char *name_targets(const Comparison *pair)
{
    g_autoptr(Arena) arena = arena_new();
    const char *const *targets = pair->evidence->targets;
    const Ownership *ownership = ownership_new(arena, pair->before, true);
    const double least = LEAST_PART_TO_NAME * ownership_share_below(ownership, targets);
    GPtrArray *named = arena_list(arena);
    for (const char *const *target = targets; *target != NULL; target++) {
        if (ownership_share_below(ownership, (const char *const[]){*target, NULL}) >= least) {
            g_ptr_array_add(named, (char *)*target);
        }
    }
    return g_strjoinv(", ", named->len > 0 ? (char **)named->pdata : (char **)targets);
}

static void explain(GString *out, const Comparison *pair, bool fell)
{
    const TargetChange *change = &pair->change;
    g_autofree char *targets = name_targets(pair);
    if (*targets == '\0') {
        g_string_append(out, "The patch names no target function.");
    } else if (change->fate == TARGETS_UNSEEN) {
        g_string_append_printf(out, "The profile does not show %s.", targets);
    } else if (!fell) {
        g_string_append_printf(out, "The time in %s does not explain the gain.", targets);
    } else {
        g_string_append_printf(out, "Time in %s, with callees, fell: ", targets);
        append_change(out, pair, change->before, change->after);
        g_string_append_printf(out, " (%s%s)%s.", pair->weight_before > 0 ? "sampled" : "traced",
                               pair->evidence->fixed_duration ? ", for the same work" : "",
                               change->found_again > NOTABLE_PART * change->before
                                   ? ", counting what is now in callers or under other names"
                                   : "");
    }
    name_movers(out, pair, fell);
}

/* Leaves `movement` alone unless both profiles are there, and one of them shows the targets. */
static void set_self_times(Movement *movement, const Profile *before, const Profile *after,
                           const char *const *targets)
{
    if (before == NULL || after == NULL || before->unit != PROFILE_UNIT_NS) {
        return;
    }
    const double time = targets_self_time(before, targets);
    if (!isnan(time)) {
        movement->self_before_ns = time;
        movement->self_after_ns = fmax(targets_self_time(after, targets), 0);
    }
}

static Movement judge_running(Arena *arena, const MovementEvidence *evidence)
{
    const Profiles before = evidence->before;
    const Profiles after = evidence->after;
    const ProfilePair chosen = profiles_pair(before, after);
    Movement movement = {.self_before_ns = NAN,
                         .self_after_ns = NAN,
                         .explanation = "There were no two profiles of one kind to compare."};
    if (chosen.before == NULL) {
        return movement;
    }
    Comparison pair = compare(evidence, chosen.before, chosen.after);
    /* A trace is exact where samples are too few to tell, and has what they may not name. */
    if (before.trace != NULL && after.trace != NULL && chosen.before != before.trace &&
        !has_fallen(&pair)) {
        const Comparison traced = compare(evidence, before.trace, after.trace);
        pair = has_fallen(&traced) ? traced : pair;
    }
    movement.targets_fell = has_fallen(&pair);
    GString *explanation = arena_string(arena);
    explain(explanation, &pair, movement.targets_fell);
    movement.explanation = explanation->str;
    set_self_times(&movement, before.samples, after.samples, evidence->targets);
    set_self_times(&movement, before.trace, after.trace, evidence->targets);
    return movement;
}

/* How long workers were blocked in `targets` and below them, or anywhere if that is NULL. */
static double blocked_time(const Profile *profile, const char *const *targets)
{
    double blocked = 0;
    for (guint i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = profile->threads->pdata[i];
        g_autofree bool *counts = g_new0(bool, thread->tree->count);
        counts[NODE_ROOT] = targets == NULL;
        for (NodeId id = 1; id < thread->tree->count && thread->works; id++) {
            const CallNode *node = &thread->tree->nodes[id];
            counts[id] = counts[node->parent] ||
                         name_matches_any(targets, profile->functions[node->function].normalized);
            blocked += counts[id] ? node->idle : 0;
        }
    }
    return blocked;
}

/* Samples show no waiting, so without traces a gain that lies there has no place to be checked. */
static void judge_waiting(Arena *arena, const MovementEvidence *evidence, Movement *movement)
{
    const Profile *before = evidence->before.samples;
    const Profile *after = evidence->after.samples;
    if (before == NULL || after == NULL || movement->targets_fell) {
        return;
    }
    const double scale = work_scale(evidence);
    const double part = 1 - 1 / (1 + evidence->gain);
    const double waited = profile_total(before, TOTAL_MAIN_WAITING);
    const double waits = profile_total(after, TOTAL_MAIN_WAITING) * scale;
    const double least = part * profile_total(before, TOTAL_WALL) / 2;
    if (waited - waits >= least && profile_active(before) - profile_active(after) * scale < least) {
        movement->targets_fell = true;
        movement->explanation =
            arena_printf(arena, "Waiting fell: %s -> %s. Without a trace, it is not known where.",
                         units_duration(waited).text, units_duration(waits).text);
    }
}

/* A patch to a contended lock saves waiting, and hardly any self time. */
Movement movement_judge(Arena *arena, const MovementEvidence *evidence)
{
    Movement movement = judge_running(arena, evidence);
    const Profile *first = evidence->before.trace;
    const Profile *second = evidence->after.trace;
    if (first == NULL || second == NULL) {
        judge_waiting(arena, evidence, &movement);
        return movement;
    }
    const double before = blocked_time(first, evidence->targets);
    const double after = blocked_time(second, evidence->targets) * work_scale(evidence);
    const double whole = profile_active(first) + blocked_time(first, NULL);
    const double saved = whole * (1 - 1 / (1 + evidence->gain));
    if (!movement.targets_fell && before - after > LEAST_FALL * before &&
        before - after >= LEAST_PART_OF_SAVING * saved) {
        g_autofree char *targets = g_strjoinv(", ", (char **)evidence->targets);
        movement.targets_fell = true;
        movement.explanation =
            arena_printf(arena, "Blocked time of %s fell: %s -> %s.", targets,
                         units_duration(before).text, units_duration(after).text);
    }
    return movement;
}
