#include "dispatch/steps/rules.h"

#include "run/benchmark/metric.h"
#include "wire/decision.h"

static RunLength run_length(const Pb__Benchmark *benchmark)
{
    if (!benchmark->has_fixed_duration) {
        return RUN_LENGTH_UNKNOWN;
    }
    return benchmark->fixed_duration ? RUN_LENGTH_FIXED_DURATION : RUN_LENGTH_FIXED_WORK;
}

Rules rules_from_config(const Pb__Config *config)
{
    const Pb__Benchmark *benchmark = config->benchmark;
    return (Rules){
        .decision = decision_from_message(config->decision),
        .has_verify = config->behavior->verify != NULL,
        .checks_results = config->behavior->digest != NULL || config->behavior->n_files > 0,
        .has_tunings = config->n_tunings > 0,
        .metric_is_wall = g_str_equal(benchmark->metric, METRIC_WALL),
        .fresh_inputs = benchmark->seeds == PB__BENCHMARK__SEEDS__FRESH_INPUTS,
        .run_length = run_length(benchmark),
        .transactions = benchmark->transactions,
        .run_timeout_ns = benchmark->has_timeout_ns ? benchmark->timeout_ns : 0,
        .build_timeout_ns = config->build->timeout_ns,
        .has_proposer = config->proposer != NULL,
        .proposer_retries = config->proposer != NULL ? config->proposer->retries : 0,
        .max_proposals = config->proposer != NULL ? config->proposer->max_proposals : 0,
    };
}
