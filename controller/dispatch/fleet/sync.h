/* One sync brings the rows up to date with all that agents have said since the last, and hands
 * out what is queued. It is one transaction, so a busy controller syncs once for many tasks.
 * What meets a locked row is left for a later sync, and holds up nothing else. */
#pragma once

#include "dispatch/fleet/roster.h"

/* Whether there is something to store or to read. */
bool sync_is_needed(Roster *roster);

/* Sends nothing, so it can run on any thread. After a failure, the roster may be wrong until a sync
 * succeeds, and nothing may be sent on its word. */
bool sync_run(Roster *roster, GError **error);
