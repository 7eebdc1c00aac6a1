/* Finds the functions whose hooks would falsify a trace:
 *   - tiny hot ones, whose hooks cost so much more than their work that a trace would blame them
 *     and their callers for time that the real build never spends;
 *   - those that longjmp leaves, which pile up on uftrace's stack until it records nothing more. */
#pragma once

#include "tasks/attempt.h"

/* Records a few short unfiltered traces, each without the hooks found so far and so reaching
 * further into the run, and adds to `unhooked`. `untraced_ns` is 0 if unknown. */
bool probe_hooks(const Attempt *attempt, RunFolder *run, uint64_t untraced_ns, GHashTable *unhooked,
                 GError **error);
