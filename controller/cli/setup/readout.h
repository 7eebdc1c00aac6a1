/* What `perfctl check-config` shows of one run. */
#pragma once

#include "base/json.h"
#include "project/config/config.h"
#include "run/benchmark/benchmark.h"

/* Reads the metric and the digest from a run's saved output. It gives no usage. */
bool readout_of_file(const Pb__Config *config, const char *path, Measurement *measurement,
                     GError **error);

/* The metric and the digest. */
void readout_print(const Measurement *measurement);
json_t *readout_json(const Measurement *measurement);

/* Time and memory. */
void readout_print_usage(const Pb__Config *config, const Measurement *measurement);
json_t *readout_usage_json(const Measurement *measurement);
