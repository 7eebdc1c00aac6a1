/* The JSON that commands print, made by PostgreSQL from the public views, so that the two name
 * everything alike. */
#pragma once

#include "base/arena.h"
#include "proto/client.pb-c.h"
#include "store/store.h"

/* JSON text. Fails the transaction with ERROR_INPUT if there is no such thing. */
const char *documents_show(Txn *txn, Arena *arena, const Pb__Show *request);
