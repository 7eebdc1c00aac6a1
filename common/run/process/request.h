/* Puts a job into the form that perf-runner reads. */
#pragma once

#include "run/process/runner.h"
#include "run/process/runner_protocol.h"

/* A Request and its strings. `counting` is whether to ask for the job's counters. */
GByteArray *runner_request_new(const Job *job, const Sandbox *sandbox, bool counting,
                               GError **error);
