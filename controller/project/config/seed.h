/* Where perfctl.yaml asks for a seed. */
#pragma once

#include "project/config/setting.h"

/* Sets `seeds` of the benchmark, once it and `behavior` are read. */
void config_seed_read(Setting top);
