/* Users' own queries. Each runs on a connection of its own, under a login that can only read the
 * public views, because a query could undo a mere SET ROLE. Safe from any thread. */
#pragma once

#include "base/json.h"
#include "store/store.h"

#include <stdint.h>

typedef struct Reader Reader;

typedef struct {
    const char *url;
    bool is_private; /* the server is the controller's own */
    /* Where the server allows no such login, read under the URL's own unless that has powers over
     * the server, in a read-only transaction and with a warning. It suits a local controller, whose
     * one user holds that URL anyway. */
    bool may_fall_back;
} ReaderOptions;

/* Borrows the store and the URL. */
Reader *reader_new(Store *store, const ReaderOptions *options);
void reader_free(Reader *reader);

/* The document that proto/client.proto describes at Query. A faulty query is ERROR_INPUT.
 * `timeout_ns` can only shorten the time limit, and 0 leaves it. */
json_t *reader_query(Reader *reader, const char *sql, uint64_t timeout_ns, GError **error);

/* Gives the login for psql and Grafana this password, and returns its URL for the caller to free.
 */
char *reader_share(Reader *reader, const char *password, GError **error);

/* 32 random hex digits, for the caller to free. */
char *reader_new_password(void);
