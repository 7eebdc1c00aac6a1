#include "project/config/seed.h"

#include "run/benchmark/seed.h"

static bool reaches_runs(const Pb__Benchmark *benchmark)
{
    bool reaches = seed_is_mentioned(benchmark->run) || seed_is_mentioned(benchmark->prepare) ||
                   (benchmark->service != NULL && seed_is_mentioned(benchmark->service->command));
    for (size_t i = 0; i < benchmark->n_env; i++) {
        reaches = reaches || seed_is_mentioned(benchmark->env[i]->value);
    }
    return reaches;
}

void config_seed_read(Setting top)
{
    const Pb__Config *config = top.settings->file->config;
    Pb__Benchmark *benchmark = config->benchmark;
    const Setting build = setting_child(setting_child(top, "build"), "command");
    if (seed_is_mentioned(config->build->command)) {
        setting_fail(build, "cannot have the seed, since one build serves every run; make the "
                            "input in benchmark.prepare");
    }
    if (reaches_runs(benchmark)) {
        benchmark->seeds = PB__BENCHMARK__SEEDS__FRESH_INPUTS;
    } else if (seed_is_mentioned(benchmark->trace_run) || seed_is_mentioned(benchmark->train_run) ||
               seed_is_mentioned(config->behavior->verify)) {
        benchmark->seeds = PB__BENCHMARK__SEEDS__OUTSIDE_RUNS;
    }
    benchmark->has_seeds = benchmark->seeds != PB__BENCHMARK__SEEDS__NONE;
}
