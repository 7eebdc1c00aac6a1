#include "wire/workloads.h"

Pb__Benchmark *workloads_at(const Pb__Config *config, size_t index)
{
    return index == 0 ? config->benchmark : config->workloads[index - 1];
}

Pb__Config workloads_select(const Pb__Config *config, const char *name)
{
    Pb__Config selected = *config;
    for (size_t i = 0; i < config->n_workloads; i++) {
        if (g_strcmp0(config->workloads[i]->workload, name) == 0) {
            selected.benchmark = config->workloads[i];
        }
    }
    return selected;
}

GPtrArray *workloads_fixtures(const Pb__Config *config)
{
    GPtrArray *fixtures = g_ptr_array_new();
    FOR_EACH_WORKLOAD (workload, config) {
        for (size_t i = 0; i < workload->n_fixtures; i++) {
            g_ptr_array_add(fixtures, workload->fixtures[i]);
        }
    }
    return fixtures;
}
