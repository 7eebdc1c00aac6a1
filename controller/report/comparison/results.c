/* Each result of a suite, and each latency, is judged as a comparison of its own. */
#include "base/arena.h"
#include "report/comparison/comparison.h"
#include "stats/summary.h"

#include <math.h>

/* Of one figure on the baseline and one other side. It has no rounds if a run lacks the figure. */
static Comparison *single_out(Arena *arena, const Comparison *whole, size_t side, size_t which)
{
    const bool is_cost = whole->figures[which].lower_is_better;
    ComparedSide *sides = arena_array(arena, ComparedSide, 2);
    Comparison *part = arena_value(arena, Comparison,
                                   {sides, 2, whole->rounds, .unit = {.lower_is_better = is_cost},
                                    .decision = comparison_decision(whole),
                                    .slowdown_limit = whole->slowdown_limit});
    part->decision.false_accept /= (double)whole->figure_count;
    for (size_t i = 0; i < 2; i++) {
        ComparedRun *runs = arena_array(arena, ComparedRun, whole->rounds);
        for (size_t round = 0; round < whole->rounds; round++) {
            const double value = whole->sides[i * side].runs[round].figures[which];
            runs[round].rate = is_cost ? 1 / value : value;
            part->rounds = value > 0 ? part->rounds : 0;
        }
        sides[i].runs = runs;
    }
    return part;
}

static bool is_limited(const Comparison *whole, const Comparison *part, size_t which)
{
    return whole->figures[which].is_result && part->rounds > 0 && !isnan(whole->slowdown_limit);
}

bool comparison_figures_are_settled(const Comparison *comparison, size_t side)
{
    bool settled = true;
    for (size_t which = 0; settled && which < comparison->figure_count; which++) {
        g_autoptr(Arena) arena = arena_new();
        const Comparison *part = single_out(arena, comparison, side, which);
        g_autofree char *sentence = NULL;
        settled = comparison->rounds >= verdict_fewest_pairs(&part->decision) &&
                  !(is_limited(comparison, part, which) &&
                    comparison_check_limit(part, 1, &sentence) == LIMIT_UNCLEAR);
    }
    return settled;
}

static double median_of(const Comparison *comparison, size_t side, size_t which)
{
    g_autofree double *values = g_new(double, comparison->rounds);
    for (size_t round = 0; round < comparison->rounds; round++) {
        values[round] = comparison->sides[side].runs[round].figures[which];
        if (isnan(values[round])) {
            return NAN;
        }
    }
    return summary_median(values, comparison->rounds);
}

/* In percent. */
static json_t *change_of(const ComparedFigure *figure, double gain)
{
    return json_figure(100 * (figure->lower_is_better ? 1 / (1 + gain) - 1 : gain));
}

static json_t *figure_json(const Comparison *whole, size_t side, size_t which)
{
    static const char *const outcomes[] = {
        [LIMIT_KEPT] = "within", [LIMIT_UNCLEAR] = "unclear", [LIMIT_PASSED] = "over"};
    g_autoptr(Arena) arena = arena_new();
    const ComparedFigure *figure = &whole->figures[which];
    const bool is_cost = figure->lower_is_better;
    const Comparison *part = single_out(arena, whole, side, which);
    const Gain gain =
        part->rounds > 0 ? comparison_verdict(part, 1).gain : (Gain){NAN, NAN, NAN, NAN};
    const bool limited = is_limited(whole, part, which);
    g_autofree char *sentence = NULL;
    const LimitCheck check = limited ? comparison_check_limit(part, 1, &sentence) : LIMIT_KEPT;
    return json_pack(
        "{sn so so ss so so so so so sn so ss so}", "workload", "name", json_text(figure->name),
        "unit", json_text(figure->unit), "better", is_cost ? "lower" : "higher", "before",
        json_figure(median_of(whole, 0, which)), "after",
        json_figure(median_of(whole, side, which)), "change_pct", change_of(figure, gain.estimate),
        "change_low_pct", change_of(figure, is_cost ? gain.high : gain.low), "change_high_pct",
        change_of(figure, is_cost ? gain.low : gain.high), "guard", "limit_pct",
        json_figure(limited ? 100 * whole->slowdown_limit : NAN), "outcome",
        limited ? outcomes[check] : "off", "doubt",
        json_text(check == LIMIT_PASSED ? arena_printf(arena, "%s: %s", figure->name, sentence)
                                        : NULL));
}

json_t *comparison_metrics(const Comparison *comparison, size_t side)
{
    json_t *rows = (side > 0 ? json_deep_copy(comparison->metrics) : NULL) ?: json_array();
    for (size_t which = 0; side > 0 && which < comparison->figure_count; which++) {
        json_array_append_new(rows, figure_json(comparison, side, which));
    }
    return rows;
}
