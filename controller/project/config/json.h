/* A config as JSON, shaped like perfctl.yaml. A quantity's key ends in its unit: _ns, _bytes or
 * _pct. Every key is present, and null if it has no value. */
#pragma once

#include "base/json.h"
#include "project/config/config.h"

json_t *config_to_json(const Pb__Config *config);
