#include "report/comparison/comparison.h"
#include "report/comparison/measures.h"

#include <math.h>

static json_t *percent(double fraction)
{
    return json_figure(100 * fraction);
}

static json_t *describe(const Decision *decision, const Verdict *verdict)
{
    g_autofree char *summary = verdict_describe(decision, verdict);
    json_t *object = json_object();
    json_object_set_new(object, "verdict", json_text(verdict_name(verdict->kind)));
    json_object_set_new(object, "pairs", json_integer(verdict->pairs));
    json_object_set_new(object, "gain_pct", percent(verdict->gain.estimate));
    json_object_set_new(object, "gain_low_pct", percent(verdict->gain.low));
    json_object_set_new(object, "gain_high_pct", percent(verdict->gain.high));
    json_object_set_new(object, "level_pct", percent(verdict->gain.level));
    json_object_set_new(object, "noise_pct", percent(verdict->noise));
    json_object_set_new(object, "pairs_needed",
                        verdict->pairs_needed > 0 ? json_integer(verdict->pairs_needed)
                                                  : json_null());
    json_object_set_new(object, "noise_needed_pct", percent(verdict->noise_needed));
    json_object_set_new(object, "summary", json_text(summary));
    return object;
}

json_t *verdict_to_json(const Decision *decision, const Verdict *verdict)
{
    if (verdict != NULL) {
        return describe(decision, verdict);
    }
    json_t *object = describe(decision, &(Verdict){0});
    for (void *member = json_object_iter(object); member != NULL;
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
                     json_figure(100 * summary->change.estimate), "change_low_pct",
                     json_figure(100 * summary->change.low), "change_high_pct",
                     json_figure(100 * summary->change.high));
}

static json_t *run_to_json(const Comparison *comparison, const ComparedRun *run)
{
    json_t *object = json_pack("{s:I}", "started_at_us", (json_int_t)run->usage.started_at_us);
    for (const Measure *measure = comparison_measures; measure->key != NULL; measure++) {
        const double value = measure->read(comparison, run, measure->which);
        const bool whole = value == round(value) && value < 0x1p53;
        json_object_set_new(object, measure->key,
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
    for (const Measure *measure = comparison_measures; measure->key != NULL; measure++) {
        const MeasureSummary summary = measure_summarize(measure, comparison, index);
        json_object_set_new(measures, measure->key, summary_to_json(&summary));
    }
    json_t *object =
        json_pack("{s:o, s:o}", "name", json_text(side->name), "command", json_text(side->command));
    json_object_update_new(object, judgment_to_json(comparison, index));
    json_object_set_new(object, "measures", measures);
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
    json_t *notes = json_array();
    g_auto(GStrv) sentences = comparison_notes(comparison);
    for (char **sentence = sentences; *sentence != NULL; sentence++) {
        json_array_append_new(notes, json_text(*sentence));
    }
    json_t *document = judgment_to_json(comparison, comparison->side_count - 1);
    json_object_set_new(document, "seed", json_integer((json_int_t)comparison->seed));
    json_object_set_new(document, "notes", notes);
    json_object_set_new(document, "commands", sides);
    return document;
}
