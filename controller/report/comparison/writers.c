/* A comparison's measures and notes, as text, Markdown, CSV and JSON. */
#include "base/text/text.h"
#include "base/text/units.h"
#include "report/comparison/comparison.h"
#include "report/metrics.h"
#include "report/table.h"
#include "run/process/counters.h"
#include "stats/summary.h"

#include <math.h>

/* A row of the table, with its value in one run. */
typedef struct {
    const char *key; /* in JSON */
    const char *title;
    Formatted (*format)(double value);
    double value; /* or NaN */
} Measure;

#define MEASURE_COUNT 20

/* One measure of one side. All is NaN unless every run has it. */
typedef struct {
    Measure measure;
    double median, spread, least, most;
    Gain change; /* from the baseline; NaN for the baseline itself, and if a run has a zero */
} MeasureSummary;

static const double NOTABLE_STEAL_PCT = 5;
static const double WIDE_INTERVAL = 0.1;

static double counted(const Usage *usage, Counter counter)
{
    return usage->counted[counter] ? (double)usage->counters[counter] : NAN;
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

static Measure measure_of(const Comparison *comparison, const ComparedRun *run, size_t which)
{
    const Usage *usage = &run->usage;
    const bool by_wall = comparison->by_wall;
    const Measure measures[] = {
        {"metric", "Metric", units_number,
         by_wall ? NAN : rate_figure(&comparison->unit, run->rate)},
        {"runs_per_second", "Runs a second", units_number,
         by_wall ? (double)NS_PER_SECOND / (double)usage->wall_ns : NAN},
        {"wall_ns", "Wall time", units_duration, (double)usage->wall_ns},
        {"cpu_ns", "CPU time", units_duration, (double)(usage->user_ns + usage->system_ns)},
        {"user_ns", "User time", units_duration, (double)usage->user_ns},
        {"system_ns", "System time", units_duration, (double)usage->system_ns},
        {"peak_memory_bytes", "Peak memory", units_bytes, (double)usage->peak_memory_bytes},
        {"minor_faults", "Minor faults", format_count, (double)usage->minor_faults},
        {"major_faults", "Major faults", format_count, (double)usage->major_faults},
        {"voluntary_switches", "Voluntary switches", format_count,
         (double)usage->voluntary_switches},
        {"involuntary_switches", "Forced switches", format_count,
         (double)usage->involuntary_switches},
        {"cycles", "Cycles", format_count, counted(usage, COUNTER_CYCLES)},
        {"instructions", "Instructions", format_count, counted(usage, COUNTER_INSTRUCTIONS)},
        {"ipc", "IPC", units_number,
         counted(usage, COUNTER_INSTRUCTIONS) / counted(usage, COUNTER_CYCLES)},
        {"cache_references", "Cache references", format_count,
         counted(usage, COUNTER_CACHE_REFERENCES)},
        {"cache_misses", "Cache misses", format_count, counted(usage, COUNTER_CACHE_MISSES)},
        {"cache_miss_pct", "Cache miss rate", format_percent,
         counted(usage, COUNTER_CACHE_MISSES) / counted(usage, COUNTER_CACHE_REFERENCES) * 100},
        {"branches", "Branches", format_count, counted(usage, COUNTER_BRANCHES)},
        {"branch_misses", "Branch misses", format_count, counted(usage, COUNTER_BRANCH_MISSES)},
        {"branch_miss_pct", "Branch miss rate", format_percent,
         counted(usage, COUNTER_BRANCH_MISSES) / counted(usage, COUNTER_BRANCHES) * 100},
    };
    G_STATIC_ASSERT(G_N_ELEMENTS(measures) == MEASURE_COUNT);
    return measures[which];
}

static MeasureSummary summarize(const Comparison *comparison, size_t side, size_t which)
{
    const size_t count = comparison->rounds;
    const ComparedRun *runs = comparison->sides[side].runs;
    MeasureSummary summary = {
        measure_of(comparison, runs, which), NAN, NAN, NAN, NAN, {NAN, NAN, NAN, NAN}};
    g_autofree double *values = g_new(double, count);
    g_autofree Pair *pairs = g_new(Pair, count);
    bool has_ratios = side > 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = measure_of(comparison, &runs[i], which).value;
        if (!isfinite(values[i])) {
            return summary;
        }
        pairs[i] =
            (Pair){measure_of(comparison, &comparison->sides[0].runs[i], which).value, values[i]};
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
        bool always = true;
        for (size_t i = 0; always && i < comparison->rounds * comparison->side_count; i++) {
            const Usage *usage =
                &comparison->sides[i / comparison->rounds].runs[i % comparison->rounds].usage;
            always = usage->counted[counter];
            cause = always ? cause : usage->counter_errno;
        }
        if (!always) {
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

/* Rounds in a row with one reason share a sentence. */
static void note_repeats(const Comparison *comparison, GPtrArray *notes)
{
    const ComparedRun *runs = comparison->sides[0].set_aside;
    for (size_t first = 0, end = 1; end <= comparison->rounds_set_aside; end++) {
        const char *reason = runs[first].set_aside;
        if (end == comparison->rounds_set_aside || !g_str_equal(runs[end].set_aside, reason)) {
            g_ptr_array_add(
                notes, end - first == 1
                           ? g_strdup_printf("A round was repeated: %s.", reason)
                           : g_strdup_printf("%zu rounds were repeated: %s.", end - first, reason));
            first = end;
        }
    }
}

/* Sentences on what a reader should know: missing counters, repeated rounds, the host. */
static GPtrArray *comparison_notes(const Comparison *comparison)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(notes, verdict_describe_pairing(comparison->why_sequential));
    if (comparison->side_count > 2 && comparison->decision.rule == RULE_PAIRED) {
        g_ptr_array_add(notes,
                        g_strdup_printf("Intervals are widened so that the chance of any false "
                                        "\"faster\" among the %zu candidates stays under %g%%.",
                                        comparison->side_count - 1,
                                        100 * comparison->decision.false_accept));
    }
    note_repeats(comparison, notes);
    if (comparison->layout_note != NULL) {
        g_ptr_array_add(notes, g_strdup(comparison->layout_note));
    }
    note_early_stop(comparison, notes);
    note_host(comparison, notes);
    note_counters(comparison, notes);
    return notes;
}

static void add_typical(Table *table, const MeasureSummary *summary, const char *unit)
{
    table_addf(table, "%s%s%s", summary->measure.format(summary->median).text,
               *unit != '\0' ? " " : "", unit);
    const double spread = 100 * summary->spread / summary->median;
    if (isfinite(spread)) {
        table_addf(table, "\u00b1%.*f%%", spread < 9.95 ? 1 : 0, spread);
    } else {
        table_add(table, NULL);
    }
}

/* Rows that are missing, or zero in every run, are left out. */
static Table *measures_table(const Comparison *comparison, size_t side)
{
    g_autofree char *interval = g_strdup_printf(
        ">%.4g%% interval", 100 - 200 * comparison_decision(comparison).false_accept);
    Table *table = table_of("Median", ">Baseline", "", ">Candidate", "", ">Change", interval);
    for (size_t which = 0; which < MEASURE_COUNT; which++) {
        const MeasureSummary before = summarize(comparison, 0, which);
        const MeasureSummary after = summarize(comparison, side, which);
        if (before.most + after.most > 0) {
            table_add(table, before.measure.title);
            const char *unit =
                g_str_equal(before.measure.key, "metric") ? comparison->unit.name : "";
            add_typical(table, &before, unit);
            add_typical(table, &after, unit);
            const Gain change = after.change;
            table_add(table,
                      isfinite(change.estimate) ? units_gain(100 * change.estimate).text : NULL);
            table_add(table, units_interval(100 * change.low, 100 * change.high).text);
        }
    }
    return table;
}

/* The verdict is about throughput. Most people think of commands in time, so say that too. */
static char *conclusion(const Comparison *comparison, size_t side)
{
    const Decision decision = comparison_decision(comparison);
    const Verdict verdict = comparison_verdict(comparison, side);
    g_autofree char *sentence = verdict_describe(&decision, &verdict);
    GString *text = g_string_new(sentence);
    const bool differs = verdict.kind == VERDICT_FASTER || verdict.kind == VERDICT_SLOWER;
    if (differs && comparison->by_wall) {
        const double ratio = 1 + verdict.gain.estimate;
        g_string_append_printf(text, " The %s takes %s times as long.",
                               ratio > 1 ? "baseline" : "candidate",
                               units_number(fmax(ratio, 1 / ratio)).text);
    }
    if (!isnan(comparison->slowdown_limit)) {
        g_autofree char *finding = NULL;
        comparison_check_limit(comparison, side, &finding);
        g_string_append_printf(text, "\n%s", finding);
    }
    g_autoptr(json_t) metrics = comparison_metrics(comparison, side);
    FOR_EACH_ROW (metric, metrics) {
        if (json_get_text(metric, "doubt") != NULL) {
            g_autofree char *doubt = text_one_line(json_get_text(metric, "doubt"));
            g_string_append_printf(text, "\n%s", doubt);
        }
    }
    return g_string_free(text, FALSE);
}

static void append_line(GString *out, const char *label, const char *text)
{
    g_autofree char *line = text_one_line(text);
    g_string_append_printf(out, "%s%s\n", label, line);
}

void comparison_write_text(const Comparison *comparison, size_t width, GString *out)
{
    for (size_t side = 1; side < comparison->side_count; side++) {
        append_line(out, side > 1 ? "\nBaseline:  " : "Baseline:  ", comparison->sides[0].name);
        append_line(out, "Candidate: ", comparison->sides[side].name);
        g_string_append_c(out, '\n');
        g_autoptr(Table) table = measures_table(comparison, side);
        table_write_text(table, "  ", width, out);
        g_autoptr(json_t) metrics = comparison_metrics(comparison, side);
        columns_write(comparison->metrics != NULL ? "\nGuarded metrics\n" : "\nEach figure\n",
                      metric_columns, metrics, NULL, width, out);
        g_autofree char *text = conclusion(comparison, side);
        g_string_append_printf(out, "\n%s\n", text);
    }
    g_autoptr(GPtrArray) notes = comparison_notes(comparison);
    for (guint i = 0; i < notes->len; i++) {
        append_line(out, i == 0 ? "\n" : "", notes->pdata[i]);
    }
}

void comparison_write_markdown(const Comparison *comparison, GString *out)
{
    for (size_t side = 1; side < comparison->side_count; side++) {
        markdown_append(out, side > 1 ? "\n### " : "### ", comparison->sides[side].name,
                        "\n\nBaseline: ");
        markdown_append_text(out, comparison->sides[0].name);
        g_autofree char *text = conclusion(comparison, side);
        markdown_append(out, "\n\n**", g_strdelimit(text, "\n", ' '), "**\n\n");
        g_autoptr(Table) table = measures_table(comparison, side);
        table_write_markdown(table, out);
        g_autoptr(json_t) metrics = comparison_metrics(comparison, side);
        metrics_write_markdown("\n", metrics, out);
    }
    g_autoptr(GPtrArray) notes = comparison_notes(comparison);
    for (guint i = 0; i < notes->len; i++) {
        markdown_append(out, i == 0 ? "\n- " : "- ", notes->pdata[i], "\n");
    }
}

void comparison_write_csv(const Comparison *comparison, GString *out)
{
    g_string_append(out, "baseline");
    for (size_t side = 1; side + 1 < comparison->side_count; side++) {
        g_string_append_printf(out, ",command_%zu", side + 1);
    }
    g_string_append(out, ",candidate\n");
    for (size_t i = 0; i < comparison->rounds; i++) {
        for (size_t side = 0; side < comparison->side_count; side++) {
            char text[G_ASCII_DTOSTR_BUF_SIZE];
            const double value = comparison->sides[side].runs[i].rate;
            g_string_append(out, g_ascii_formatd(text, sizeof text, "%.15g", value));
            g_string_append_c(out, side + 1 < comparison->side_count ? ',' : '\n');
        }
    }
}

static json_t *percent(double fraction)
{
    return json_figure(100 * fraction);
}

json_t *verdict_to_json(const Decision *decision, const Verdict *verdict)
{
    const Verdict *shown = verdict != NULL ? verdict : &(Verdict){0};
    g_autofree char *summary = verdict_describe(decision, shown);
    json_t *object = json_object();
    json_object_set_new(object, "verdict", json_text(verdict_name(shown->kind)));
    json_object_set_new(object, "pairs", json_integer(shown->pairs));
    json_object_set_new(object, "gain_pct", percent(shown->gain.estimate));
    json_object_set_new(object, "gain_low_pct", percent(shown->gain.low));
    json_object_set_new(object, "gain_high_pct", percent(shown->gain.high));
    json_object_set_new(object, "level_pct", percent(shown->gain.level));
    json_object_set_new(object, "noise_pct", percent(shown->noise));
    json_object_set_new(object, "pairs_needed",
                        shown->pairs_needed > 0 ? json_integer(shown->pairs_needed) : json_null());
    json_object_set_new(object, "noise_needed_pct", percent(shown->noise_needed));
    json_object_set_new(object, "summary", json_text(summary));
    for (void *member = json_object_iter(object); verdict == NULL && member != NULL;
         member = json_object_iter_next(object, member)) {
        json_object_iter_set_new(object, member, json_null());
    }
    return object;
}

static json_t *summary_to_json(const MeasureSummary *summary)
{
    if (isnan(summary->median)) {
        return json_null();
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "median", json_figure(summary->median),
                     "spread", json_figure(summary->spread), "min", json_figure(summary->least),
                     "max", json_figure(summary->most), "change_pct",
                     percent(summary->change.estimate), "change_low_pct",
                     percent(summary->change.low), "change_high_pct",
                     percent(summary->change.high));
}

static json_t *run_to_json(const Comparison *comparison, const ComparedRun *run)
{
    json_t *object = json_pack("{s:I}", "started_at_us", (json_int_t)run->usage.started_at_us);
    for (size_t which = 0; which < MEASURE_COUNT; which++) {
        const Measure measure = measure_of(comparison, run, which);
        const double value = measure.value;
        const bool whole = value == round(value) && value < 0x1p53;
        json_object_set_new(object, measure.key,
                            whole ? json_integer((json_int_t)value) : json_figure(value));
    }
    const HostState *host = &run->host;
    json_object_set_new(object, "steal_pct", json_figure(host->steal_pct));
    json_object_set_new(object, "cpu_pressure_pct", json_figure(host->cpu_pressure_pct));
    json_object_set_new(object, "load", json_figure(host->load));
    json_object_set_new(object, "governor", json_text(*host->governor ? host->governor : NULL));
    json_object_set_new(object, "set_aside", json_text(run->set_aside));
    return object;
}

static json_t *runs_to_json(const Comparison *comparison, const ComparedRun *runs, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, run_to_json(comparison, &runs[i]));
    }
    return array;
}

/* The verdict's fields, which are null for the baseline. */
static json_t *judgment_to_json(const Comparison *comparison, size_t side)
{
    static const char *const checks[] = {
        [LIMIT_KEPT] = "within", [LIMIT_UNCLEAR] = "unclear", [LIMIT_PASSED] = "over"};
    const Decision decision = comparison_decision(comparison);
    const Verdict verdict = side > 0 ? comparison_verdict(comparison, side) : (Verdict){0};
    json_t *object = verdict_to_json(&decision, side > 0 ? &verdict : NULL);
    g_autofree char *sentence = NULL;
    const bool limited = side > 0 && !isnan(comparison->slowdown_limit);
    json_object_set_new(
        object, "slowdown_limit",
        json_text(limited ? checks[comparison_check_limit(comparison, side, &sentence)] : NULL));
    return object;
}

static json_t *side_to_json(const Comparison *comparison, size_t index)
{
    const ComparedSide *side = &comparison->sides[index];
    json_t *measures = json_object();
    for (size_t which = 0; which < MEASURE_COUNT; which++) {
        const MeasureSummary summary = summarize(comparison, index, which);
        json_object_set_new(measures, summary.measure.key, summary_to_json(&summary));
    }
    json_t *object =
        json_pack("{s:o, s:o}", "name", json_text(side->name), "command", json_text(side->command));
    json_object_update_new(object, judgment_to_json(comparison, index));
    json_object_set_new(object, "measures", measures);
    json_object_set_new(object, "metrics", comparison_metrics(comparison, index));
    json_object_set_new(object, "runs", runs_to_json(comparison, side->runs, comparison->rounds));
    json_object_set_new(object, "runs_set_aside",
                        runs_to_json(comparison, side->set_aside, comparison->rounds_set_aside));
    return object;
}

json_t *comparison_to_json(const Comparison *comparison)
{
    json_t *sides = json_array();
    for (size_t side = 0; side < comparison->side_count; side++) {
        json_array_append_new(sides, side_to_json(comparison, side));
    }
    g_autoptr(GPtrArray) notes = comparison_notes(comparison);
    json_t *document = judgment_to_json(comparison, comparison->side_count - 1);
    json_object_set_new(document, "seed", json_integer((json_int_t)comparison->seed));
    json_object_set_new(
        document, "pairing",
        json_string(comparison->why_sequential == NULL ? "interleaved" : "sequential"));
    const RateUnit *unit = &comparison->unit;
    json_object_set_new(document, "unit", json_text(*unit->name != '\0' ? unit->name : NULL));
    json_object_set_new(document, "better", json_text(unit->lower_is_better ? "lower" : "higher"));
    json_object_set_new(document, "notes", json_texts(notes));
    json_object_set_new(document, "metrics",
                        comparison_metrics(comparison, comparison->side_count - 1));
    json_object_set_new(document, "commands", sides);
    return document;
}
