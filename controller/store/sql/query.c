#include "store/sql/query.h"

#include "base/json.h"
#include "base/text/units.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>

typedef json_t *(*Conversion)(const char *text);

static json_t *from_boolean(const char *text)
{
    return json_boolean(*text == 't');
}

static json_t *parsed_or_text(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    return value != NULL ? value : json_text(text);
}

/* "2024-05-06 07:08:09+00" becomes "2024-05-06T07:08:09+00:00", as in PostgreSQL's own JSON. */
static json_t *from_timestamp(const char *text)
{
    const char *space = strchr(text, ' ');
    if (space == NULL || g_str_has_suffix(text, " BC")) {
        return json_text(text);
    }
    const char *zone = strpbrk(space, "+-");
    return json_sprintf("%.*sT%s%s", (int)(space - text), text, space + 1,
                        zone != NULL && strchr(zone, ':') == NULL ? ":00" : "");
}

/* These numbers are fixed in pg_type. */
static const struct {
    Oid single, array;
    Conversion convert;
} types[] = {
    {16, 1000, from_boolean},     /* boolean */
    {19, 1003, json_text},        /* name */
    {20, 1016, parsed_or_text},   /* bigint */
    {21, 1005, parsed_or_text},   /* smallint */
    {23, 1007, parsed_or_text},   /* integer */
    {25, 1009, json_text},        /* text */
    {114, 199, parsed_or_text},   /* json */
    {700, 1021, parsed_or_text},  /* real */
    {701, 1022, parsed_or_text},  /* double precision */
    {1043, 1015, json_text},      /* varchar */
    {1082, 1182, json_text},      /* date */
    {1114, 1115, from_timestamp}, /* timestamp */
    {1184, 1185, from_timestamp}, /* timestamptz */
    {1700, 1231, parsed_or_text}, /* numeric */
    {3802, 3807, parsed_or_text}, /* jsonb */
};

/* Reads one element of an array, and leaves `*text` at the comma or brace after it. */
static json_t *read_element(const char **text, Conversion convert)
{
    g_autoptr(GString) element = g_string_new(NULL);
    const bool quoted = **text == '"';
    const char *next = *text + quoted;
    for (; *next != '\0' && (quoted ? *next != '"' : *next != ',' && *next != '}'); next++) {
        next += *next == '\\' && next[1] != '\0';
        g_string_append_c(element, *next);
    }
    *text = next + (*next == '"');
    if (!quoted && g_str_equal(element->str, "NULL")) {
        return json_null();
    }
    return convert(element->str);
}

static json_t *array_to_json(const char *text, Conversion convert)
{
    if (text[0] != '{' || text[1] == '{') {
        return json_text(text);
    }
    json_t *array = json_array();
    while ((*text == '{' && text[1] != '}') || *text == ',') {
        text++;
        json_array_append_new(array, read_element(&text, convert));
    }
    return array;
}

/* PostgreSQL's text form of a value, as JSON of the fitting type. NULL gives null. What JSON has no
 * type for, NaN too, stays text. */
static json_t *value_to_json(Oid type, const char *text)
{
    for (size_t i = 0; text != NULL && i < G_N_ELEMENTS(types); i++) {
        if (type == types[i].single) {
            return types[i].convert(text);
        }
        if (type == types[i].array) {
            return array_to_json(text, types[i].convert);
        }
    }
    return json_text(text);
}

enum {
    MOST_ROWS = 100000,
    MOST_BYTES = 8 * 1000 * 1000,
    /* Counted on the socket, since libpq would hold a row of any size before showing it. */
    MOST_RECEIVED_BYTES = 2 * MOST_BYTES,
    WATCH_EVERY_MS = 200,
};

#define STATE_NOT_WRITABLE "55000"

/* The transaction is never committed. The server ends a query whose connection has closed. */
#define SETTINGS                                                                                   \
    "BEGIN READ ONLY; SET search_path = perfctl; SET jit = off; SET TimeZone = 'UTC';"             \
    "SET DateStyle = ISO; SET extra_float_digits = 1; SET max_parallel_workers_per_gather = 0;"    \
    "SET client_connection_check_interval = '1s'; SET statement_timeout = %" PRIu64 "; SELECT"

typedef struct {
    const Query *query;
    uint64_t began_ns;
    uint64_t watched_ns;
    size_t received;
} Progress;

static bool refuse_size(GError **error)
{
    return error_set(error, ERROR_INPUT,
                     "the result is past the limit of %s rows or %s; add WHERE or LIMIT, or use "
                     "psql with `perfctl db url`",
                     units_count(MOST_ROWS).text, units_bytes(MOST_BYTES).text);
}

/* Enough of them would leave no room for anyone's locks. */
static bool takes_locks(Progress *progress)
{
    const Query *query = progress->query;
    if (query->watcher == NULL ||
        units_now_ns() - progress->watched_ns < WATCH_EVERY_MS * NS_PER_MS) {
        return false;
    }
    progress->watched_ns = units_now_ns();
    g_autoptr(Txn) txn = store_read(query->watcher);
    Rows row =
        db_query(txn, "SELECT FROM pg_locks WHERE pid = $1 AND locktype = 'advisory' LIMIT 1",
                 db_integer(PQbackendPID(query->connection)));
    return rows_next(&row);
}

static bool await_result(Progress *progress, GError **error)
{
    const Query *query = progress->query;
    struct pollfd socket = {PQsocket(query->connection), POLLIN, 0};
    while (PQisBusy(query->connection)) {
        int waiting = 0;
        if (poll(&socket, 1, WATCH_EVERY_MS) > 0 && ioctl(socket.fd, FIONREAD, &waiting) == 0) {
            progress->received += (size_t)waiting;
        }
        if (units_now_ns() - progress->began_ns > query->timeout_ns) {
            return error_set(error, ERROR_INPUT, "the query ran past its time limit of %s",
                             units_duration(query->timeout_ns).text);
        }
        if (progress->received > MOST_RECEIVED_BYTES) {
            return refuse_size(error);
        }
        if (takes_locks(progress)) {
            return error_set(error, ERROR_INPUT, "a query may not take advisory locks");
        }
        if (!PQconsumeInput(query->connection)) {
            break;
        }
    }
    return true;
}

static bool refuse_result(const PGconn *connection, const PGresult *result, GError **error)
{
    /* PostgreSQL's own hint is how to make the view writable. */
    if (g_strcmp0(PQresultErrorField(result, PG_DIAG_SQLSTATE), STATE_NOT_WRITABLE) == 0) {
        return error_set(error, ERROR_INPUT, "%s; access is read-only",
                         PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    }
    g_autofree char *cause = g_strchomp(
        g_strdup(result != NULL ? PQresultErrorMessage(result) : PQerrorMessage(connection)));
    const char *message = g_str_has_prefix(cause, "ERROR:  ") ? cause + sizeof "ERROR: " : cause;
    return error_set(error, PQstatus(connection) == CONNECTION_OK ? ERROR_INPUT : ERROR_FAILED,
                     "%s", message);
}

/* The only result of what `sent` says was sent, if that is of the `wanted` kind. */
static PGresult *take_answer(Progress *progress, int sent, ExecStatusType wanted, GError **error)
{
    PGconn *connection = progress->query->connection;
    if (sent && !await_result(progress, error)) {
        return NULL;
    }
    g_autoptr(PGresult) result = sent ? PQgetResult(connection) : NULL;
    if (PQresultStatus(result) != wanted) {
        refuse_result(connection, result, error);
        return NULL;
    }
    PQclear(PQgetResult(connection));
    return g_steal_pointer(&result);
}

/* A prepared statement is one statement. One without columns could be a DO block, which can catch
 * its own cancellation. */
static bool prepare(Progress *progress, json_t *columns, GError **error)
{
    PGconn *connection = progress->query->connection;
    g_autofree char *settings =
        g_strdup_printf(SETTINGS, progress->query->timeout_ns / NS_PER_MS + 1000);
    g_autoptr(PGresult) begun = PQexec(connection, settings);
    if (PQresultStatus(begun) != PGRES_TUPLES_OK) {
        return error_set(error, ERROR_FAILED, "PostgreSQL: %s", PQerrorMessage(connection));
    }
    g_autoptr(PGresult) prepared =
        take_answer(progress, PQsendPrepare(connection, "", progress->query->sql, 0, NULL),
                    PGRES_COMMAND_OK, error);
    g_autoptr(PGresult) shape =
        prepared != NULL
            ? take_answer(progress, PQsendDescribePrepared(connection, ""), PGRES_COMMAND_OK, error)
            : NULL;
    for (int field = 0; field < PQnfields(shape); field++) {
        json_array_append_new(columns, json_text(PQfname(shape, field)));
    }
    return shape != NULL &&
           (PQnfields(shape) > 0 ||
            error_set(error, ERROR_INPUT,
                      "that is not a query, and access is read-only; try SELECT * FROM sessions"));
}

/* Adds the row, and gives about as many bytes as it takes. */
static size_t add_row(json_t *rows, const PGresult *result)
{
    json_t *row = json_array();
    for (int field = 0; field < PQnfields(result); field++) {
        const char *text = PQgetisnull(result, 0, field) ? NULL : PQgetvalue(result, 0, field);
        json_array_append_new(row, value_to_json(PQftype(result, field), text));
    }
    json_array_append_new(rows, row);
    return json_dumpb(row, NULL, 0, JSON_COMPACT);
}

/* Row by row, so that a huge result is refused before it is held. */
static bool read_rows(Progress *progress, json_t *rows, GError **error)
{
    PGconn *connection = progress->query->connection;
    if (!PQsendQueryPrepared(connection, "", 0, NULL, NULL, NULL, 0) ||
        !PQsetSingleRowMode(connection)) {
        return refuse_result(connection, NULL, error);
    }
    for (size_t bytes = 0; bytes <= MOST_BYTES && json_array_size(rows) <= MOST_ROWS;) {
        if (!await_result(progress, error)) {
            return false;
        }
        g_autoptr(PGresult) result = PQgetResult(connection);
        if (PQresultStatus(result) != PGRES_SINGLE_TUPLE) {
            return PQresultStatus(result) == PGRES_TUPLES_OK ||
                   refuse_result(connection, result, error);
        }
        bytes += add_row(rows, result);
    }
    return refuse_size(error);
}

bool query_run(const Query *query, json_t *answer, GError **error)
{
    Progress progress = {.query = query, .began_ns = units_now_ns(), .watched_ns = units_now_ns()};
    if (prepare(&progress, json_object_get(answer, "columns"), error) &&
        read_rows(&progress, json_object_get(answer, "rows"), error)) {
        return true;
    }
    PGcancel *cancel = PQgetCancel(query->connection);
    char problem[256];
    PQcancel(cancel, problem, sizeof problem);
    PQfreeCancel(cancel);
    return false;
}
