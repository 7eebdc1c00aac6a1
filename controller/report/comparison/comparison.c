#include "report/comparison/comparison.h"

#include "base/text/units.h"

#include <math.h>

static Pair *pairs_of(const Comparison *comparison, size_t side)
{
    Pair *pairs = g_new(Pair, comparison->rounds);
    for (size_t i = 0; i < comparison->rounds; i++) {
        pairs[i] = (Pair){comparison->sides[0].runs[i].rate, comparison->sides[side].runs[i].rate};
    }
    return pairs;
}

Decision comparison_decision(const Comparison *comparison)
{
    Decision decision = comparison->decision;
    verdict_allow_for_luck(&decision, comparison->layout_bar);
    decision.false_accept /= (double)(comparison->side_count - 1);
    decision.min_pairs = MAX(decision.min_pairs, comparison->rounds);
    return decision;
}

Verdict comparison_verdict(const Comparison *comparison, size_t side)
{
    Decision decision = comparison_decision(comparison);
    decision.min_pairs = comparison->rounds; /* fewer than asked for, after an interruption */
    g_autofree Pair *pairs = pairs_of(comparison, side);
    return verdict_conclude(&decision, pairs, comparison->rounds);
}

static bool is_cost(const Comparison *comparison)
{
    return comparison->by_wall || comparison->unit.lower_is_better;
}

static double slowdown(const Comparison *comparison, double gain)
{
    return is_cost(comparison) ? 1 / (1 + gain) - 1 : -gain;
}

static bool side_is_settled(const Comparison *comparison, size_t side)
{
    const Decision decision = comparison_decision(comparison);
    g_autofree Pair *pairs = pairs_of(comparison, side);
    if (!verdict_is_settled(&decision, pairs, comparison->rounds)) {
        return false;
    }
    if (isnan(comparison->slowdown_limit) || decision.rule == RULE_MEDIAN3) {
        return true;
    }
    const Gain gain = verdict_gain(&decision, pairs, comparison->rounds);
    return slowdown(comparison, gain.low) <= comparison->slowdown_limit ||
           slowdown(comparison, gain.high) > comparison->slowdown_limit;
}

bool comparison_is_settled(const Comparison *comparison)
{
    if (comparison->rounds >= comparison->decision.max_pairs) {
        return true;
    }
    bool settled = true;
    for (size_t side = 1; settled && side < comparison->side_count; side++) {
        settled =
            side_is_settled(comparison, side) && comparison_figures_are_settled(comparison, side);
    }
    return settled;
}

LimitCheck comparison_check_limit(const Comparison *comparison, size_t side, char **sentence)
{
    const Verdict verdict = comparison_verdict(comparison, side);
    const double limit = comparison->slowdown_limit;
    const double estimate = slowdown(comparison, verdict.gain.estimate);
    const bool shown_slower =
        verdict.kind == VERDICT_SLOWER || verdict.gain.high < -comparison->layout_bar;
    const LimitCheck check = shown_slower && estimate > limit                  ? LIMIT_PASSED
                             : slowdown(comparison, verdict.gain.low) <= limit ? LIMIT_KEPT
                                                                               : LIMIT_UNCLEAR;
    static const char *const findings[] = {
        [LIMIT_KEPT] = "within",
        [LIMIT_UNCLEAR] = "too uncertain to hold against",
        [LIMIT_PASSED] = "over",
    };
    const bool falls = !is_cost(comparison);
    *sentence = g_strdup_printf("The %s changes by %s, which is %s the limit of %+g%%.",
                                comparison->by_wall ? "time" : "metric",
                                units_gain(100 * (falls ? -estimate : estimate)).text,
                                findings[check], 100 * (falls ? -limit : limit));
    return check;
}
