/* The latest balance of every account that has changed. A background thread merges each ledger's
 * changes into it while the workers apply the next ledger. */
#pragma once

#include "ledger.h"

void archive_start(void);

/* Takes the shards' changed accounts, and clears their marks. */
void archive_add_changes(Shard *shards);

/* Waits for the last merge, and returns a hash of the archive as it was after every merge. */
uint64_t archive_finish(void);
