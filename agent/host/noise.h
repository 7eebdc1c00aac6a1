/* Times fixed work again and again, to learn how much this host's timings vary. */
#pragma once

#include "run/benchmark/host_state.h"

#include <stdint.h>

typedef enum {
    WORKLOAD_COMPUTE, /* stays in registers: feels frequency changes, SMT and lost time */
    WORKLOAD_MEMORY,  /* misses the caches: feels the neighbors too */
    WORKLOAD_COUNT,
} Workload;

typedef struct {
    double noise[WORKLOAD_COUNT]; /* of one run, as a fraction */
    unsigned runs;                /* of each workload */
    uint64_t run_ns;              /* about how long each took */
    HostState host;
} NoiseSurvey;

const char *workload_name(Workload workload);

/* Keeps the calling thread busy for about `duration_ns`. */
NoiseSurvey noise_survey(uint64_t duration_ns);
