/* The behavior gate: runs on the same input must give the same digest matches and files. */
#pragma once

#include "run/benchmark/benchmark.h"
#include "tasks/attempt.h"

typedef struct BehaviorGate BehaviorGate;

/* Holds runs to the measure task's `expected`, or else to the first run. With fresh seeds it holds
 * them to the first run on the same seed. Puts what the task's first run produced into `result`. */
BehaviorGate *behavior_gate_new(Attempt *attempt, Pb__MeasureResult *result);
void behavior_gate_free(BehaviorGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BehaviorGate, behavior_gate_free)

/* Checks the run of the attempt's side and seed that just ended in `folder`. A difference is a
 * BEHAVIOR failure that shows it. One between the sides is laid to the candidate, whichever ran
 * first. With nothing to compare to, producing nothing is a COMMAND failure that quotes `output`.
 */
bool behavior_gate_check(BehaviorGate *gate, const Digest *digest, const char *folder,
                         const char *output, GError **error);

/* Of Product: what the present seed's first run gave. */
const GArray *behavior_gate_products(const BehaviorGate *gate);
