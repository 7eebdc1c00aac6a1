/* A config's ways to run its program: the benchmark, and then each of `workloads`. */
#pragma once

#include "proto/config.pb-c.h"

#include <glib.h>

/* `index` is at most the config's `n_workloads`. */
Pb__Benchmark *workloads_at(const Pb__Config *config, size_t index);

#define FOR_EACH_WORKLOAD(each, config)                                                            \
    for (size_t each##_index = 0; each##_index <= (config)->n_workloads; each##_index++)           \
        for (const Pb__Benchmark *(each) = workloads_at(config, each##_index); (each) != NULL;     \
             (each) = NULL)

/* The config of a task on the workload of that name; any other name means the benchmark. It borrows
 * all from `config`. */
Pb__Config workloads_select(const Pb__Config *config, const char *name);

/* The Pb__Fixture pointers of them all. The caller frees the array. */
GPtrArray *workloads_fixtures(const Pb__Config *config);
