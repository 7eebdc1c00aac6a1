#include "report/comparison/measures.h"

#include "run/process/counters.h"
#include "stats/summary.h"

#include <math.h>

typedef enum {
    USED_WALL,
    USED_CPU,
    USED_USER,
    USED_SYSTEM,
    USED_MEMORY,
    USED_MINOR_FAULTS,
    USED_MAJOR_FAULTS,
    USED_VOLUNTARY_SWITCHES,
    USED_INVOLUNTARY_SWITCHES,
} Used;

static const double NOTABLE_STEAL_PCT = 5;
static const double WIDE_INTERVAL = 0.1;

static double read_metric(const Comparison *comparison, const ComparedRun *run,
                          int which G_GNUC_UNUSED)
{
    return comparison->metric != COMPARE_WALL ? run->metric : NAN;
}

static double read_rate(const Comparison *comparison, const ComparedRun *run,
                        int which G_GNUC_UNUSED)
{
    return comparison->metric == COMPARE_WALL ? comparison_throughput(comparison, run) : NAN;
}

static double read_used(const Comparison *comparison G_GNUC_UNUSED, const ComparedRun *run,
                        int which)
{
    const Usage *usage = &run->usage;
    const uint64_t values[] = {
        [USED_WALL] = usage->wall_ns,
        [USED_CPU] = usage->user_ns + usage->system_ns,
        [USED_USER] = usage->user_ns,
        [USED_SYSTEM] = usage->system_ns,
        [USED_MEMORY] = usage->peak_memory_bytes,
        [USED_MINOR_FAULTS] = usage->minor_faults,
        [USED_MAJOR_FAULTS] = usage->major_faults,
        [USED_VOLUNTARY_SWITCHES] = usage->voluntary_switches,
        [USED_INVOLUNTARY_SWITCHES] = usage->involuntary_switches,
    };
    return (double)values[which];
}

static double read_counter(const Comparison *comparison G_GNUC_UNUSED, const ComparedRun *run,
                           int which)
{
    return run->usage.counted[which] ? (double)run->usage.counters[which] : NAN;
}

/* Instructions over cycles, and misses as a percentage of their attempts. */
static double read_ratio(const Comparison *comparison, const ComparedRun *run, int which)
{
    const Counter whole = which == COUNTER_INSTRUCTIONS   ? COUNTER_CYCLES
                          : which == COUNTER_CACHE_MISSES ? COUNTER_CACHE_REFERENCES
                                                          : COUNTER_BRANCHES;
    return read_counter(comparison, run, which) / read_counter(comparison, run, whole) *
           (whole == COUNTER_CYCLES ? 1 : 100);
}

static Formatted format_count(double value)
{
    return units_count((uint64_t)llround(value));
}

static Formatted format_percent(double value)
{
    Formatted text = units_number(value);
    g_strlcat(text.text, "%", sizeof text.text);
    return text;
}

const Measure comparison_measures[] = {
    {"metric", "Metric", read_metric, 0, units_number},
    {"runs_per_second", "Runs a second", read_rate, 0, units_number},
    {"wall_ns", "Wall time", read_used, USED_WALL, units_duration},
    {"cpu_ns", "CPU time", read_used, USED_CPU, units_duration},
    {"user_ns", "User time", read_used, USED_USER, units_duration},
    {"system_ns", "System time", read_used, USED_SYSTEM, units_duration},
    {"peak_memory_bytes", "Peak memory", read_used, USED_MEMORY, units_bytes},
    {"minor_faults", "Minor faults", read_used, USED_MINOR_FAULTS, format_count},
    {"major_faults", "Major faults", read_used, USED_MAJOR_FAULTS, format_count},
    {"voluntary_switches", "Voluntary switches", read_used, USED_VOLUNTARY_SWITCHES, format_count},
    {"involuntary_switches", "Forced switches", read_used, USED_INVOLUNTARY_SWITCHES, format_count},
    {"cycles", "Cycles", read_counter, COUNTER_CYCLES, format_count},
    {"instructions", "Instructions", read_counter, COUNTER_INSTRUCTIONS, format_count},
    {"ipc", "IPC", read_ratio, COUNTER_INSTRUCTIONS, units_number},
    {"cache_references", "Cache references", read_counter, COUNTER_CACHE_REFERENCES, format_count},
    {"cache_misses", "Cache misses", read_counter, COUNTER_CACHE_MISSES, format_count},
    {"cache_miss_pct", "Cache miss rate", read_ratio, COUNTER_CACHE_MISSES, format_percent},
    {"branches", "Branches", read_counter, COUNTER_BRANCHES, format_count},
    {"branch_misses", "Branch misses", read_counter, COUNTER_BRANCH_MISSES, format_count},
    {"branch_miss_pct", "Branch miss rate", read_ratio, COUNTER_BRANCH_MISSES, format_percent},
    {0},
};

MeasureSummary measure_summarize(const Measure *measure, const Comparison *comparison, size_t side)
{
    const size_t count = comparison->rounds;
    MeasureSummary summary = {NAN, NAN, NAN, NAN, {NAN, NAN, NAN, NAN}};
    g_autofree double *values = g_new(double, count);
    g_autofree Pair *pairs = g_new(Pair, count);
    bool has_ratios = side > 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = measure->read(comparison, &comparison->sides[side].runs[i], measure->which);
        if (!isfinite(values[i])) {
            return summary;
        }
        pairs[i] = (Pair){measure->read(comparison, &comparison->sides[0].runs[i], measure->which),
                          values[i]};
        has_ratios =
            has_ratios && values[i] > 0 && pairs[i].baseline > 0 && isfinite(pairs[i].baseline);
    }
    for (size_t i = 0; i < count; i++) {
        summary.least = fmin(summary.least, values[i]);
        summary.most = fmax(summary.most, values[i]);
    }
    summary.median = summary_median(values, count);
    summary.spread = summary_spread(values, count);
    if (has_ratios) {
        const Decision decision = comparison_decision(comparison);
        summary.change = verdict_gain(&decision, pairs, count);
    }
    return summary;
}

static void note_counters(const Comparison *comparison, GPtrArray *notes)
{
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned missing = 0;
    int cause = 0;
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        bool counted = true;
        for (size_t i = 0; counted && i < comparison->rounds * comparison->side_count; i++) {
            const Usage *usage =
                &comparison->sides[i / comparison->rounds].runs[i % comparison->rounds].usage;
            counted = usage->counted[counter];
            cause = counted ? cause : usage->counter_errno;
        }
        if (!counted) {
            g_string_append_printf(names, "%s%s", missing++ > 0 ? ", " : "", counter_name(counter));
        }
    }
    if (missing == COUNTER_COUNT) {
        g_ptr_array_add(notes, g_strdup_printf("Hardware counters are not available: %s.",
                                               counters_explain_missing(cause)));
    } else if (missing > 0) {
        g_ptr_array_add(
            notes, g_strdup_printf("These hardware counters are not available: %s.", names->str));
    }
}

static void note_host(const Comparison *comparison, GPtrArray *notes)
{
    double stolen_ns = 0;
    double wanted_ns = 0;
    for (size_t side = 0; side < comparison->side_count; side++) {
        for (size_t i = 0; i < comparison->rounds; i++) {
            stolen_ns += comparison->sides[side].runs[i].host.stolen_ns;
            wanted_ns += comparison->sides[side].runs[i].host.wanted_ns;
        }
    }
    if (wanted_ns >= NS_PER_SECOND && 100 * stolen_ns >= NOTABLE_STEAL_PCT * wanted_ns) {
        g_ptr_array_add(notes, g_strdup_printf("The hypervisor withheld %.0f%% of the CPU time.",
                                               100 * stolen_ns / wanted_ns));
    }
    const char *governor = comparison->sides[0].runs[0].host.governor;
    if (*governor != '\0' && !g_str_equal(governor, "performance")) {
        g_ptr_array_add(
            notes,
            g_strdup_printf("The CPU governor is %s; `perf-agent tune` makes the host quieter.",
                            governor));
    }
}

static void note_early_stop(const Comparison *comparison, GPtrArray *notes)
{
    const Decision *decision = &comparison->decision;
    const Verdict verdict = comparison_verdict(comparison, comparison->side_count - 1);
    if (decision->rule == RULE_PAIRED && verdict.kind != VERDICT_INCONCLUSIVE &&
        2 * comparison->rounds <= decision->max_pairs && decision->min_pairs == 0 &&
        (1 + verdict.gain.high) / (1 + verdict.gain.low) > 1 + WIDE_INTERVAL) {
        g_ptr_array_add(
            notes,
            g_strdup_printf(
                "It stopped as soon as the verdict was clear; --runs %u gives narrower intervals.",
                decision->max_pairs));
    }
}

GStrv comparison_notes(const Comparison *comparison)
{
    GPtrArray *notes = g_ptr_array_new();
    if (comparison->side_count > 2 && comparison->decision.rule == RULE_PAIRED) {
        g_ptr_array_add(notes,
                        g_strdup_printf("Intervals are widened so that the chance of any false "
                                        "\"faster\" among the %zu candidates stays under %g%%.",
                                        comparison->side_count - 1,
                                        100 * comparison->decision.false_accept));
    }
    for (size_t i = 0; i < comparison->rounds_set_aside; i++) {
        g_ptr_array_add(notes, g_strdup_printf("A round was repeated: %s.",
                                               comparison->sides[0].set_aside[i].set_aside));
    }
    note_early_stop(comparison, notes);
    note_host(comparison, notes);
    note_counters(comparison, notes);
    g_ptr_array_add(notes, NULL);
    return (GStrv)g_ptr_array_free(notes, FALSE);
}
