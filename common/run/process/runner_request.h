/* A Job as the bytes that perf-runner reads. */
#pragma once

#include "run/process/runner.h"

/* A Request and its strings. `counting` is whether to ask for the job's counters. */
GByteArray *runner_request_new(const Job *job, bool counting, GError **error);
