/* The setting hypotheses.tunings of perfctl.yaml. */
#pragma once

#include "project/config/setting.h"

/* Sets the config's `tunings` from the section `hypotheses`. */
void config_tunings_read(Setting section);
