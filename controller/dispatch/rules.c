#include "dispatch/rules.h"

#include "run/metric.h"
#include "wire/decision.h"

Rules rules_from_config(const Pb__Config *config)
{
    const Pb__Benchmark *benchmark = config->benchmark;
    return (Rules){
        .decision = decision_from_message(config->decision),
        .has_verify = config->behavior->verify != NULL,
        .metric_is_wall = g_str_equal(benchmark->metric, METRIC_WALL),
        .transactions = benchmark->transactions,
        .run_timeout_ns = benchmark->has_timeout_ns ? benchmark->timeout_ns : 0,
        .build_timeout_ns = config->build->timeout_ns,
    };
}
