#include "dispatch/rules.h"

Rules rules_from_config(const Pb__Config *config)
{
    const Pb__Benchmark *benchmark = config->benchmark;
    const Pb__Decision *decision = config->decision;
    return (Rules){
        .decision = {.rule =
                         decision->rule == PB__DECISION__RULE__MEDIAN3 ? RULE_MEDIAN3 : RULE_PAIRED,
                     .min_gain = decision->min_gain,
                     .false_accept = decision->false_accept,
                     .min_pairs = decision->min_pairs,
                     .max_pairs = decision->max_pairs},
        .has_verify = config->behavior->verify != NULL,
        .metric_is_wall = g_str_equal(benchmark->metric, "wall"),
        .transactions = benchmark->transactions,
        .run_timeout_ns = benchmark->has_timeout_ns ? benchmark->timeout_ns : 0,
        .build_timeout_ns = config->build->timeout_ns,
    };
}
