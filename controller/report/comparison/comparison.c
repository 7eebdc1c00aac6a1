#include "report/comparison/comparison.h"

#include "base/text/units.h"

#include <math.h>

double comparison_throughput(const Comparison *comparison, const ComparedRun *run)
{
    switch (comparison->metric) {
    case COMPARE_HIGHER_IS_BETTER:
        return run->metric;
    case COMPARE_LOWER_IS_BETTER:
        return 1 / run->metric;
    default:
        return (double)NS_PER_SECOND / (double)run->usage.wall_ns;
    }
}

static Pair *pairs_of(const Comparison *comparison, size_t side)
{
    Pair *pairs = g_new(Pair, comparison->rounds);
    for (size_t i = 0; i < comparison->rounds; i++) {
        pairs[i] = (Pair){comparison_throughput(comparison, &comparison->sides[0].runs[i]),
                          comparison_throughput(comparison, &comparison->sides[side].runs[i])};
    }
    return pairs;
}

Decision comparison_decision(const Comparison *comparison)
{
    Decision decision = comparison->decision;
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

static double slowdown(const Comparison *comparison, double gain)
{
    return comparison->metric == COMPARE_HIGHER_IS_BETTER ? -gain : 1 / (1 + gain) - 1;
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
        settled = side_is_settled(comparison, side);
    }
    return settled;
}

LimitCheck comparison_check_limit(const Comparison *comparison, size_t side, char **sentence)
{
    const Verdict verdict = comparison_verdict(comparison, side);
    const double limit = comparison->slowdown_limit;
    const double estimate = slowdown(comparison, verdict.gain.estimate);
    const bool shown_slower = verdict.kind == VERDICT_SLOWER || verdict.gain.high < 0;
    const LimitCheck check = shown_slower && estimate > limit                  ? LIMIT_PASSED
                             : slowdown(comparison, verdict.gain.low) <= limit ? LIMIT_KEPT
                                                                               : LIMIT_UNCLEAR;
    static const char *const findings[] = {
        [LIMIT_KEPT] = "within",
        [LIMIT_UNCLEAR] = "too uncertain to hold against",
        [LIMIT_PASSED] = "over",
    };
    const bool falls = comparison->metric == COMPARE_HIGHER_IS_BETTER;
    *sentence = g_strdup_printf("The %s changes by %s, which is %s the limit of %+g%%.",
                                comparison->metric == COMPARE_WALL ? "time" : "metric",
                                units_gain(100 * (falls ? -estimate : estimate)).text,
                                findings[check], 100 * (falls ? -limit : limit));
    return check;
}
