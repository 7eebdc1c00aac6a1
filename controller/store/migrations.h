/* The schema is the numbered files in migrations/, applied in order, each once. A released
 * migration never changes. */
#pragma once

#include "store/store.h"

#include <stdint.h>

/* Applies those that are missing. Fails on a schema that they do not lead from. */
void migrations_apply(Txn *txn);

/* Brings only the tables to that version, if they are older. */
void migrations_apply_up_to(Txn *txn, int64_t version);

/* Whether the migrations lead from that version to this program's. The error speaks of "it". */
bool migrations_check_version(int64_t version, GError **error);

/* 0 for a new database. */
int64_t migrations_stored_version(Txn *txn);
