/* The keys under `hypotheses` that concern coding agents. */
#pragma once

#include "project/config/setting.h"

/* Sets the config's `proposer` and `notes`. */
void config_proposer_read(Setting hypotheses);
