/* Finds tiny hot functions, whose hooks cost so much more than their work that a trace would
 * blame them and their callers for time that the real build never spends. */
#pragma once

#include "tasks/attempt.h"

/* Records a few short unfiltered traces, each without the hooks found so far and so reaching
 * further into the run, and adds to `unhooked`. `untraced_ns` is 0 if unknown. */
bool probe_tiny_functions(const Attempt *attempt, RunFolder *run, uint64_t untraced_ns,
                          GHashTable *unhooked, GError **error);
