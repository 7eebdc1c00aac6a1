/* The section benchmark.service of perfctl.yaml. */
#pragma once

#include "project/config/setting.h"

/* Sets `benchmark->service` from the section `benchmark`, once the rest of that is read. Checks
 * that {binary} and {port} stand where they are of use, with a service or without. */
void config_service_read(Setting section, Pb__Benchmark *benchmark);

/* A line that may name {binary}. NULL if it is not set. */
char *config_read_line(Setting setting);

/* A pattern that `check` accepts. NULL if it is not set. */
char *config_read_pattern(Setting setting, bool (*check)(const char *, GError **));
