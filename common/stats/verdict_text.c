#include "stats/verdict.h"

#include "base/text/units.h"

#include <math.h>

const char median3_warning[] =
    "the median3 rule has no guard against noise: where runs vary by 10%, it calls an unchanged "
    "program faster almost half of the time. The paired rule does so at most 1% of the time.";

const char *verdict_name(VerdictKind kind)
{
    static const char *const names[] = {
        [VERDICT_UNDECIDED] = "undecided",
        [VERDICT_FASTER] = "faster",
        [VERDICT_SLOWER] = "slower",
        [VERDICT_NO_GAIN] = "no_gain",
        [VERDICT_INCONCLUSIVE] = "inconclusive",
    };
    return names[kind];
}

static void append_headline(GString *text, const Decision *decision, const Verdict *verdict)
{
    const double percent = 100 * verdict->gain.estimate;
    if (verdict->kind == VERDICT_FASTER || verdict->kind == VERDICT_SLOWER) {
        g_string_append_printf(text, fabs(percent) < 0.1 ? "%s by %.2g%%" : "%s by %.1f%%",
                               verdict->kind == VERDICT_FASTER ? "Faster" : "Slower",
                               fabs(percent));
        return;
    }
    if (verdict->kind == VERDICT_NO_GAIN) {
        g_string_append_printf(text, "No gain of %g%% or more", 100 * decision->min_gain);
    } else {
        g_string_append(text, verdict->kind == VERDICT_UNDECIDED ? "Undecided" : "Inconclusive");
    }
    if (isfinite(percent)) {
        g_string_append_printf(text, ": %s", units_gain(percent).text);
    }
}

static void append_needs(GString *text, const Decision *decision, const Verdict *verdict)
{
    const unsigned fewest = verdict_fewest_pairs(decision);
    if (verdict->pairs < fewest && verdict->pairs_needed <= fewest + 1) {
        g_string_append_printf(text, " A verdict takes at least %u pairs.", fewest);
        return;
    }
    if (verdict->gain.low == 0 && verdict->gain.high == 0) {
        g_string_append(text,
                        " The sides are equal, which only a minimum gain above 0 can settle.");
        return;
    }
    g_string_append_printf(text, " It would take about %s pairs",
                           units_count(verdict->pairs_needed).text);
    if (isfinite(verdict->noise_needed)) {
        g_string_append_printf(text, ", or a host where runs vary by %.2g%% rather than %.*f%%",
                               fmin(100 * verdict->noise_needed, 99), verdict->noise < 0.01 ? 2 : 1,
                               100 * verdict->noise);
    }
    g_string_append_c(text, '.');
}

char *verdict_describe(const Decision *decision, const Verdict *verdict)
{
    GString *text = g_string_new(NULL);
    append_headline(text, decision, verdict);
    g_string_append(text, " (");
    const Gain *gain = &verdict->gain;
    if (isfinite(gain->low) && isfinite(gain->high)) {
        g_string_append_printf(text, "%.6g%% interval %s, ", 100 * gain->level,
                               units_interval(100 * gain->low, 100 * gain->high).text);
    }
    g_string_append_printf(text, "%s pair%s).", units_count(verdict->pairs).text,
                           verdict->pairs == 1 ? "" : "s");
    if (verdict->kind == VERDICT_INCONCLUSIVE) {
        append_needs(text, decision, verdict);
    }
    return g_string_free(text, FALSE);
}

char *verdict_describe_pairing(const char *why_sequential)
{
    return why_sequential == NULL
               ? g_strdup("The runs were interleaved.")
               : g_strdup_printf("The runs were sequential, since %s.", why_sequential);
}
