/* Builds and runs a project once on this host, exactly as a session's agent would. */
#pragma once

#include "project/config/config.h"
#include "run/benchmark/benchmark.h"

/* Uses the commit HEAD. Sets the measurement's reading, digest and usage. */
bool rehearsal_run(const ConfigFile *file, Measurement *measurement, GError **error);
