/* Who started each session, and where. */
#pragma once

#include "base/arena.h"
#include "proto/client.pb-c.h"
#include "store/store.h"

/* `host` is NULL for a local controller's session. */
void starters_note(Txn *txn, const char *session, const char *user, const char *host);

/* The user's own latest session of a project: one begun in the same folder of the same host, or
 * else from one of the commits that the request lists. Never a colleague's, since a command such as
 * `cancel` acts on what this finds. */
const char *starters_find_latest(Txn *txn, Arena *arena, const char *user,
                                 const Pb__FindSession *request);

const char *starters_name(Txn *txn, Arena *arena, const char *session);
