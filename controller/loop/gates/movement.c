#include "loop/gates/movement.h"

#include "base/text/units.h"
#include "profile/analysis/diff.h"
#include "profile/names.h"

#include <math.h>

enum {
    MOVERS_NAMED = 3
};

/* Targets must lose this part of their self time. One trace is as noisy as one run, so that alone
 * would often happen by chance: the loss must also be this part of all that the trace lost. */
static const double LEAST_FALL = 0.10;
static const double LEAST_PART_OF_SAVING = 0.25;

static const double LEAST_SAMPLED_SHARE = 0.02;
static const double NOTABLE_PART = 0.01;

static double active_time(const Profile *profile)
{
    double active = 0;
    for (guint i = 0; i < profile->threads->len; i++) {
        active += ((const ProfileThread *)profile->threads->pdata[i])->active;
    }
    return active;
}

/* What the second trace's times are multiplied by, to stand for the same work as the first's. */
static double work_scale(const MovementEvidence *evidence)
{
    return evidence->fixed_duration ? 1 / (1 + evidence->gain) : 1;
}

static bool has_fallen(const MovementEvidence *evidence, const TargetChange *change)
{
    /* If everything else took less time too, the host was faster, and that is not the patch's
     * doing. If everything else took more, the targets were slowed with it. */
    const double drift = CLAMP(change->others_ratio, 0.5, 2);
    const double expected = change->self_before * drift;
    const double fall = expected - change->self_after;
    const double before = active_time(evidence->before) * drift;
    const double saving =
        fmin(before - active_time(evidence->after), before * (1 - 1 / (1 + evidence->gain)));
    return fall >= LEAST_FALL * expected && fall >= LEAST_PART_OF_SAVING * saving &&
           change->self_after * work_scale(evidence) <= (1 - LEAST_FALL) * change->self_before;
}

/* A time is given only as the trace has it, and so as a flame graph does. Any other figure is a
 * part of what it was. */
static void append_change(GString *out, double before, double after, bool is_as_traced)
{
    if (is_as_traced) {
        g_string_append_printf(out, "%s -> %s", units_duration(before).text,
                               units_duration(after).text);
    } else {
        g_string_append(out,
                        before > 0 ? units_gain(100 * (after / before - 1)).text : "it had none");
    }
}

static void name_movers(GString *out, const MovementEvidence *evidence, bool is_as_traced)
{
    g_autoptr(GArray) changes = diff_functions((DiffSide){.profile = evidence->before},
                                               (DiffSide){.profile = evidence->after});
    unsigned named = 0;
    double largest_fall = 0;
    for (guint i = 0; i < changes->len && named < MOVERS_NAMED; i++) {
        const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
        const double after = change->after.self * work_scale(evidence);
        const double fall = change->before.self - after;
        if (fall > LEAST_FALL * change->before.self && fall > LEAST_PART_OF_SAVING * largest_fall) {
            g_string_append_printf(out, "%s %s (", named++ == 0 ? " What moved:" : ",",
                                   change->name);
            append_change(out, change->before.self, after, is_as_traced);
            g_string_append_c(out, ')');
            largest_fall = fmax(largest_fall, fall);
        }
    }
    g_string_append(out, named > 0 ? "." : " No function clearly fell.");
}

static double own_time_after(const TargetChange *change)
{
    return change->self_after - change->found_again;
}

static void explain(GString *out, const MovementEvidence *evidence, const TargetChange *change,
                    bool fell, bool is_sampled)
{
    g_autofree char *targets = g_strjoinv(", ", (char **)evidence->targets);
    const bool is_as_traced = !is_sampled && !evidence->fixed_duration;
    g_string_append(out, is_sampled ? "By perf's samples: " : "");
    if (*targets == '\0') {
        g_string_append(out, "The patch names no target function.");
    } else if (change->fate == TARGETS_UNSEEN) {
        g_string_append_printf(out, "The trace does not show %s.", targets);
    } else if (change->fate == TARGETS_GONE && is_sampled) {
        g_string_append_printf(out, "%s is gone from the profile.", targets);
    } else if (change->fate == TARGETS_GONE) {
        g_string_append_printf(out, "%s (%s of self time) is gone from the profile.", targets,
                               units_duration(change->self_before).text);
    } else {
        const bool counts_more = change->fate == TARGETS_MOVED ||
                                 change->found_again > NOTABLE_PART * change->self_after;
        g_string_append_printf(out, "Self time of %s %s: ", targets,
                               fell ? "fell" : "did not clearly fall");
        append_change(out, change->self_before,
                      (counts_more ? change->self_after : own_time_after(change)) *
                          work_scale(evidence),
                      is_as_traced && !counts_more);
        g_string_append_printf(
            out, "%s%s.", evidence->fixed_duration ? " for the same work" : "",
            counts_more ? ", counting what is now in callers or under other names" : "");
    }
    if (!fell) {
        name_movers(out, evidence, is_as_traced);
    }
}

static TargetChange target_change(const MovementEvidence *evidence)
{
    return diff_targets((DiffSide){.profile = evidence->before},
                        (DiffSide){.profile = evidence->after}, evidence->targets);
}

static Movement judge(Arena *arena, const MovementEvidence *evidence, TargetChange change,
                      bool is_sampled)
{
    Movement movement = {.self_before_ns = NAN, .self_after_ns = NAN};
    if (change.fate != TARGETS_UNSEEN) {
        movement.targets_fell = change.fate == TARGETS_GONE || has_fallen(evidence, &change);
        movement.self_before_ns = change.self_before;
        movement.self_after_ns = own_time_after(&change);
    }
    GString *explanation = arena_string(arena);
    explain(explanation, evidence, &change, movement.targets_fell, is_sampled);
    movement.explanation = explanation->str;
    return movement;
}

static Movement judge_running(Arena *arena, const MovementEvidence *evidence)
{
    const TargetChange traced = target_change(evidence);
    if (evidence->samples_before == NULL || evidence->samples_after == NULL) {
        return judge(arena, evidence, traced, false);
    }
    /* The trace misses what runs in brief calls, or without hooks. Samples do not. */
    MovementEvidence by_samples = *evidence;
    by_samples.before = evidence->samples_before;
    by_samples.after = evidence->samples_after;
    const TargetChange sampled = target_change(&by_samples);
    const double share = sampled.self_before / active_time(by_samples.before);
    if (share < LEAST_SAMPLED_SHARE || sampled.self_before < 2 * traced.self_before) {
        return judge(arena, evidence, traced, false);
    }
    Movement movement = judge(arena, &by_samples, sampled, true);
    if (traced.fate != TARGETS_UNSEEN || traced.self_after > 0) {
        movement.self_before_ns = traced.self_before;
        movement.self_after_ns = own_time_after(&traced);
    }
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

/* A patch to a contended lock saves waiting, and hardly any self time. */
Movement movement_judge(Arena *arena, const MovementEvidence *evidence)
{
    Movement movement = judge_running(arena, evidence);
    const double before = blocked_time(evidence->before, evidence->targets);
    const double after = blocked_time(evidence->after, evidence->targets) * work_scale(evidence);
    const double whole = active_time(evidence->before) + blocked_time(evidence->before, NULL);
    const double saving = whole * (1 - 1 / (1 + evidence->gain));
    if (!movement.targets_fell && before - after > LEAST_FALL * before &&
        before - after >= LEAST_PART_OF_SAVING * saving) {
        g_autofree char *targets = g_strjoinv(", ", (char **)evidence->targets);
        movement.targets_fell = true;
        movement.explanation =
            arena_printf(arena, "Blocked time of %s fell: %s -> %s.", targets,
                         units_duration(before).text, units_duration(after).text);
    }
    return movement;
}
