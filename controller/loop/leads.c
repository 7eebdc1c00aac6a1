#include "loop/leads.h"

#include "base/text/units.h"
#include "profile/sources.h"

enum {
    TARGETS_PER_LEAD = 3
};

static const double LEAST_SHARE = 0.001;
static const double LEAST_SHARE_UNTRACED = 0.05;

/* A function below this part of its category's hottest one is not worth naming. */
static const double LEAST_PART_OF_HOTTEST = 0.05;

static void describe_function(GString *out, const FunctionSummary *function)
{
    g_autofree char *location = function_location(function->function);
    g_string_append_printf(out, "\n  %s", function->name);
    if (location != NULL) {
        g_string_append_printf(out, " (%s)", location);
    }
    g_string_append_printf(out, ": %.1f%%", 100 * shares_best(&function->share));
    if (function->share.disagree) {
        g_string_append_printf(out, " sampled, but %.1f%% in the trace",
                               100 * function->share.traced);
    }
    if (function->library_callee != NULL &&
        function->library_share > shares_best(&function->share) / 2) {
        g_string_append_printf(out, ", mostly in %s", function->library_callee);
    }
}

void leads_append_estimate(GString *detail, double gain, const RateUnit *unit, double tps)
{
    const double assumed_pct = 100 * LEADS_IMPROVEMENT_FRACTION;
    if (rate_is_tps(unit)) {
        g_string_append_printf(detail, " x %s TPS x an assumed improvement of %.0f%% = +%s TPS.",
                               units_number(tps).text, assumed_pct, units_number(gain * tps).text);
    } else {
        g_string_append_printf(detail, " x an assumed improvement of %.0f%% = %s (%s).",
                               assumed_pct, units_gain(100 * gain).text,
                               rate_change(unit, tps, tps * (1 + gain)).text);
    }
}

static Lead make_lead(Arena *arena, const Summary *summary, const CategorySummary *category,
                      const RateUnit *unit, double current_tps)
{
    const double share = shares_best(&category->share);
    const double gain = share * LEADS_IMPROVEMENT_FRACTION;
    GString *detail = g_string_new(NULL);
    g_string_printf(detail, "%.1f%% of active time%s", 100 * share,
                    summary->has_samples ? " (sampled)" : "");
    leads_append_estimate(detail, gain, unit, current_tps);
    g_string_append(detail, " Hottest functions:");
    const char **targets = arena_array(arena, const char *, TARGETS_PER_LEAD + 1);
    const FunctionSummary *hottest = category->functions->pdata[0];
    for (guint i = 0; i < MIN(category->functions->len, TARGETS_PER_LEAD); i++) {
        const FunctionSummary *function = category->functions->pdata[i];
        if (shares_best(&function->share) < LEAST_PART_OF_HOTTEST * shares_best(&hottest->share)) {
            break;
        }
        targets[i] = arena_text(arena, function->name);
        describe_function(detail, function);
    }
    return (Lead){
        .category = arena_text(arena, category->name),
        .title = arena_printf(arena, LEAD_TITLE_PREFIX "%s", category->name),
        .detail = arena_keep(arena, g_string_free(detail, FALSE), g_free),
        .targets = targets,
        .location = arena_keep(arena, function_location(hottest->function), g_free),
        .self_ns = category->self,
        .expected_gain = gain,
    };
}

/* Not a trifle, nor system code that nothing of the user's calls, such as the loader. */
static bool is_worth_a_lead(const CategorySummary *category)
{
    const FunctionSummary *hottest = category->functions->pdata[0];
    return shares_best(&category->share) >= LEAST_SHARE &&
           (category->self > 0 || hottest->function->file != NULL ||
            shares_best(&category->share) > LEAST_SHARE_UNTRACED);
}

const GArray *leads_find(Arena *arena, const Summary *summary, const RateUnit *unit,
                         double current_tps)
{
    GArray *leads = arena_vector(arena, sizeof(Lead));
    for (guint i = 0; i < summary->categories->len; i++) {
        const CategorySummary *category = summary->categories->pdata[i];
        if (is_worth_a_lead(category)) {
            const Lead lead = make_lead(arena, summary, category, unit, current_tps);
            g_array_append_val(leads, lead);
        }
    }
    return leads;
}

double leads_expected_gain(const Summary *summary, const char *const *targets)
{
    return summary_share_of(summary, targets) * LEADS_IMPROVEMENT_FRACTION;
}
