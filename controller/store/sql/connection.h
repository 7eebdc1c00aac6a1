/* Connections to PostgreSQL. */
#pragma once

#include "base/error.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGconn, PQfinish)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

/* Connects as `user`, if that is set, instead of the URL's. Fails with ERROR_UNAVAILABLE, unless
 * the URL is malformed or the server is not one that perfctl can use. */
PGconn *connection_open(const char *url, const char *user, const char *password, GError **error);

/* For our own statements, which then do not depend on the settings of the server, the database or
 * the role. `settings` is more SET statements, or "". */
PGconn *connection_open_own(const char *url, const char *settings, GError **error);

/* For a connection with no transaction under way. False for NULL. */
bool connection_is_alive(PGconn *connection);

/* The names of its prepared statements, by their text. It owns both. */
GHashTable *connection_statements(const PGconn *connection);

/* Sets the error of a failed result, which may be NULL, and gives false. It is ERROR_UNAVAILABLE if
 * the trouble is the server's rather than the statement's, and ERROR_LOCKED if it is another
 * transaction's. */
bool connection_explain(const PGconn *connection, const PGresult *result, GError **error);
