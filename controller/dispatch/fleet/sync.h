/* One sync brings the rows up to date with all that agents have said since the last, and hands
 * out what is queued. It is one transaction, so a busy controller syncs once for many tasks. */
#pragma once

#include "dispatch/fleet/roster.h"

/* Asks the database only if there is something to store or to read. After a failure, the roster
 * may be wrong until a sync succeeds, and nothing may be sent on its word. */
bool sync_run(Roster *roster, GError **error);
