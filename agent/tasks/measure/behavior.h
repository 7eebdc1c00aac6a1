/* The behavior gate: runs on the same input must give the same digest matches and files. */
#pragma once

#include "proto/config.pb-c.h"
#include "run/benchmark/benchmark.h"
#include "tasks/attempt.h"

/* What a run produced that must not change: its digest, and each of `behavior.files`. */
typedef struct {
    const char *name;
    bool is_file;
    char *hash; /* NULL if it is not there */
    /* The beginning of the digest, a whole file, or a line for each file of a folder. It stays
     * readable when the run's folder is reset. */
    GBytes *content;
} Product;

/* NULL unless `path` is a regular file that can be read. */
GBytes *product_map_file(const char *path);

typedef struct BehaviorGate BehaviorGate;

/* Holds runs to the measure task's `expected`, or else to the first run. With fresh seeds it holds
 * them to the first run on the same seed. Puts what the task's first run produced into `result`. */
BehaviorGate *behavior_gate_new(Attempt *attempt, Pb__MeasureResult *result);

/* Forgets the runs. The gate itself is the arena's. */
void behavior_gate_clear(BehaviorGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BehaviorGate, behavior_gate_clear)

/* Checks the run of the attempt's side and seed that just ended in `folder`. A difference is a
 * BEHAVIOR failure that shows it. One between the sides is laid to the candidate, whichever ran
 * first. With nothing to compare to, producing nothing is a COMMAND failure that quotes `output`.
 */
bool behavior_gate_check(BehaviorGate *gate, const Digest *digest, const char *folder,
                         const char *output, GError **error);

/* Of Product: what the present seed's first run gave. */
const GArray *behavior_gate_products(const BehaviorGate *gate);

/* Seeks the expected result, hard-coded or computed by the build, in the files where the two sides
 * of the attempt's measure task differ. `products` are those of a run that passed. Sets `*finding`
 * to a clause, or leaves it. */
bool known_answer_seek(const Attempt *attempt, const GArray *products, char **finding,
                       GError **error);
