/* What each key of perfctl.yaml means, and its default. Private to this folder. */
#pragma once

#include "project/config/setting.h"

/* Both fill in the file's config. */
void config_sections_read(Setting top);
void config_sections_read_categories(Setting top);

/* Fails on the first key that is unknown, with the nearest right one or the right place for it.
 * Keys at the top that start with "x-" or "." are free, to hold anchors. */
void config_keys_check(Setting top);

/* The same for one section that is not in the table. `keys` ends with NULL. */
void config_keys_check_among(Setting section, const char *const *keys, const char *example);

/* Whether the section is the one word `unchecked`. */
bool config_keys_is_unchecked(Setting behavior);

/* As setting_text, for a line in which {binary} is filled in. `build` must have been read. */
char *config_command_read(Setting setting);

Pb__Benchmark *config_benchmark_read(Setting section);

#define WORKLOADS_EXAMPLE "  workloads:\n    small: {run: '{binary} small.txt'}"

/* Both fill in the file's config, the first once `benchmark` is read. */
void config_workloads_read(Setting top);
void config_guards_read(Setting top);

#define KNOBS_EXAMPLE                                                                              \
    "  knobs:\n    batch: {file: queue.h, pattern: 'BATCH (\\d+)', values: [16, 64]}\n"            \
    "    gc: {env: GOGC, values: [200, 400]}"

/* NULL if there are none. */
Pb__Search *config_knobs_read(Setting section);

/* Sets `seeds` of every workload, once those and `behavior` are read. */
void config_seed_read(Setting top);

/* Sets the config's `tunings` from the section `hypotheses`. */
void config_tunings_read(Setting section);
