/* One request, as the code that loads its document sees it. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "blob/store.h"
#include "proto/client.pb-c.h"
#include "store/sql/pool.h"
#include "wire/server.h"

typedef struct {
    Arena *arena; /* owns all that is loaded */
    Pool *pool;
    BlobStore *blobs;
    const char *folder;          /* the controller's */
    const char *const *operands; /* the parts of the path that its route leaves open */
    GPtrArray *query;            /* names and values in turn, all valid UTF-8 */
    WireCounts refused;          /* by the controller's socket */
    bool is_malformed; /* an ERROR_INPUT is the query's fault, rather than a missing thing */
} Visit;

/* The value of a query parameter; NULL if it is missing or empty. */
const char *visit_text(const Visit *visit, const char *name);

/* Leaves `*value` alone if the parameter is missing. */
bool visit_number(Visit *visit, const char *name, uint64_t least, uint64_t most, uint64_t *value,
                  GError **error);

/* Fails with what a parameter should have been. */
bool visit_refuse(Visit *visit, const char *name, const char *expected, GError **error);

/* What the loaders of a session's pages and files share. Each fails the transaction with
 * ERROR_INPUT if there is no such thing, and then gives NULL. */

/* The id of the session that the first operand starts. */
const char *load_session_id(const Visit *visit, Txn *txn);

/* What a command shows. `number` is an operand that its route limits to digits, or NULL. */
json_t *load_shown(const Visit *visit, Txn *txn, Pb__Show__Topic topic, const char *session,
                   const char *number);

typedef struct {
    const char *labels; /* a JSON object */
    int64_t since_us, until_us;
} Period;

/* Reads `label`, `since` and `until` as the commands read their flags. The default is the hour
 * before `until`, which is now. */
bool period_parse(Visit *visit, Period *period, GError **error);

/* ISO 8601, in UTC. */
const char *period_time(Arena *arena, int64_t us);
