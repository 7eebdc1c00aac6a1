/* Users' own queries. Each runs on a connection of its own, under a login that can only read the
 * public views, because a query could undo a mere SET ROLE. Safe from any thread. */
#pragma once

#include "base/json.h"
#include "store/store.h"

typedef struct Reader Reader;

/* A server that allows no such login is read under the URL's own, in a read-only transaction and
 * with a warning. Whoever may ask a local controller holds that URL anyway. */
Reader *reader_new(Store *store, const char *url);
void reader_free(Reader *reader);

/* The document that proto/client.proto describes at Query. A faulty query is ERROR_INPUT. */
json_t *reader_query(Reader *reader, const char *sql, GError **error);
