/* What kind of program a config measures. */
#pragma once

#include "proto/config.pb-c.h"

#include <stdbool.h>

/* False for a script, or whatever else a run starts by itself. */
static inline bool config_builds_binary(const Pb__Config *config)
{
    return *config->build->command != '\0' && *config->build->binary != '\0';
}
