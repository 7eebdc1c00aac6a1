/* How comparisons deal with luck of layout, and the batches of layouts that they draw on. */
#pragma once

#include "loop/loop.h"
#include "store/store.h"

/* Adds both to a revision whose work is loaded. */
void layouts_load(Txn *txn, Session *session, Revision *revision);

/* STEP_SET_LAYOUTS. Going to fresh layouts or back from them starts the comparison over. */
void layouts_store(Txn *txn, const Session *session, const Step *step);

/* Gives up the session's batches. Returns their blobs, which nothing else needs. */
GPtrArray *layouts_retire(Txn *txn, Arena *arena, const char *session);
