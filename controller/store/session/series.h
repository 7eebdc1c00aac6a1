/* Series: the sessions of `track` and `bisect`, which measure the commits that clients add. */
#pragma once

#include "loop/session.h"
#include "proto/client.pb-c.h"
#include "store/store.h"

/* Makes a series of a session that was just created. */
void series_begin(Txn *txn, const char *session, const Pb__Series *series);

/* Adds a commit unless the series has it. With `blamed_against`, marks one that it has. */
void series_add_commit(Txn *txn, const Pb__AddCommit *request);

/* Ends a commit's turn. `failure` is NULL if it was measured. */
void series_settle_commit(Txn *txn, const char *session, int revision, const Reason *failure,
                          const char *detail);

/* Marks the change points of a tracked series anew. None is smaller than the luck of a commit
 * that could not be relinked. */
void series_mark_changes(Txn *txn, const char *session, double least_change);

/* The JSON document that answers the request. */
const char *series_show(Txn *txn, Arena *arena, const Pb__ShowSeries *request);
