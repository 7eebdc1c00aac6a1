/* Times fixed work again and again, to learn how much this host's timings vary. */
#pragma once

#include "run/benchmark/host_state.h"

#include <stdint.h>

typedef enum {
    NOISE_LOAD_COMPUTE, /* stays in registers: feels frequency changes, SMT and lost time */
    NOISE_LOAD_MEMORY,  /* misses the caches: feels the neighbors too */
    NOISE_LOAD_COUNT,
} NoiseLoad;

typedef struct {
    double noise[NOISE_LOAD_COUNT]; /* of one run, as a fraction */
    unsigned runs;                  /* of each load */
    uint64_t run_ns;                /* about how long each took */
    HostState host;
} NoiseSurvey;

const char *noise_load_name(NoiseLoad load);

/* Keeps the calling thread busy for about `duration_ns`. */
NoiseSurvey noise_survey(uint64_t duration_ns);
