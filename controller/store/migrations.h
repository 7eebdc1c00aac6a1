/* The schema is the numbered files in migrations/, applied in order, each once. A released
 * migration never changes. */
#pragma once

#include "store/store.h"

/* Applies those that are missing. Fails on a schema that is newer than this program. */
void migrations_apply(Txn *txn);
