/* The behavior gate: every run must produce the same digest matches and the same files. */
#pragma once

#include "run/benchmark.h"
#include "tasks/attempt.h"

typedef struct BehaviorGate BehaviorGate;

/* Holds runs to the measure task's `expected`, or else to the first run. Puts what the first run
 * produced into `result`. */
BehaviorGate *behavior_gate_new(const Attempt *attempt, Pb__MeasureResult *result);
void behavior_gate_free(BehaviorGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BehaviorGate, behavior_gate_free)

/* Checks the run that just ended in `folder`. A difference is a BEHAVIOR failure that shows it.
 * With nothing to compare to yet, producing nothing is a COMMAND failure that quotes `output`. */
bool behavior_gate_check(BehaviorGate *gate, const Digest *digest, const char *folder,
                         const char *output, GError **error);
