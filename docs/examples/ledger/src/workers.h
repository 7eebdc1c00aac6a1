/* The threads that apply batches. Each takes the next shard that nobody has taken. */
#pragma once

#include "ledger.h"

void workers_start(Shard *shards);

/* Returns once every shard's batch is applied. */
void workers_apply_ledger(void);

void workers_stop(void);
