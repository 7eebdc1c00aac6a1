#include "profile/formats/perf_events.h"

#include "profile/formats/formats.h"
#include "profile/formats/frames.h"

enum {
    MOST_EVENTS = 64,
};

PerfEvents perf_events_start(Arena *arena, Profile *profile, const ProfileOptions *options)
{
    return (PerfEvents){arena, profile, options, .others = arena_list(arena)};
}

static ProfileUnit unit_of(Span event, bool has_period)
{
    if (has_period &&
        (span_starts_with(event, "cpu-clock") || span_starts_with(event, "task-clock"))) {
        return PROFILE_UNIT_NS;
    }
    return has_period && span_starts_with(event, "instructions") ? PROFILE_UNIT_INSTRUCTIONS
                                                                 : PROFILE_UNIT_SAMPLES;
}

/* "cycles" also names "cycles:u" and "cycles/P". */
static bool is_wanted(const char *wanted, Span event)
{
    return wanted == NULL || (span_take(&event, wanted) &&
                              (span_is_empty(event) || *event.start == ':' || *event.start == '/'));
}

static void note_other(PerfEvents *events, Span event)
{
    GPtrArray *others = events->others;
    g_autofree char *name = span_copy(event);
    if (others->len < MOST_EVENTS &&
        !g_ptr_array_find_with_equal_func(others, name, g_str_equal, NULL)) {
        g_ptr_array_add(others, arena_text(events->arena, name));
    }
}

bool perf_events_accept(PerfEvents *events, Span event, bool has_period)
{
    /* A hybrid CPU has one event under two names, for its two kinds of core. */
    if (!span_take(&event, "cpu_core/")) {
        span_take(&event, "cpu_atom/");
    }
    Profile *profile = events->profile;
    if (profile->cost == NULL && is_wanted(events->options->cost, event)) {
        g_autofree char *name = span_copy(event);
        profile->cost = profile_text(profile, name);
        profile->unit = unit_of(event, has_period);
        events->switches = switches_are_sampled_by(event) ? switches_new(events->arena) : NULL;
    }
    const bool same = profile->cost != NULL && span_equals(event, span_of(profile->cost));
    if (!same) {
        note_other(events, event);
    }
    return same;
}

double perf_events_weigh(PerfEvents *events, uint64_t period)
{
    const double weight = (double)MAX(period, events->profile->unit == PROFILE_UNIT_SAMPLES);
    events->samples++;
    events->periods += weight;
    return weight;
}

/* perf varies the period to keep its frequency, so one sample may stand for one event and the next
 * for a million. In mean periods, both the shares and the number of samples are `perf report`'s. */
static void count_in_mean_periods(const PerfEvents *events)
{
    const GPtrArray *threads = events->profile->threads;
    for (unsigned i = 0; i < threads->len; i++) {
        CallTree *tree = ((ProfileThread *)threads->pdata[i])->tree;
        thread_scale_lines(threads->pdata[i], events->samples / events->periods);
        for (NodeId id = 1; id < tree->count; id++) {
            tree->nodes[id].self /= events->periods / events->samples;
        }
    }
}

bool perf_events_conclude(const PerfEvents *events, GError **error)
{
    Profile *profile = events->profile;
    const char *const *others = (const char *const *)events->others->pdata;
    if (events->others->len > 0 && profile->cost == NULL) {
        return format_choose_cost(events->options, others, 0, error) >= 0;
    }
    if (events->others->len > 0 && events->options->cost == NULL) {
        profile_warn(profile, "only the samples of %s are used, not those of %s; see --cost",
                     profile->cost, others[0]);
    }
    if (profile->lost_records > 0) {
        profile_warn(profile,
                     "perf lost %" G_GUINT64_FORMAT
                     " samples; record with a lower -F or a larger -m",
                     profile->lost_records);
    }
    if (events->switches != NULL) {
        switches_settle(events->switches, events->options->ended_ns, profile);
    }
    if (profile->unit == PROFILE_UNIT_SAMPLES) {
        count_in_mean_periods(events);
    }
    frames_guess_pids(profile);
    return true;
}
