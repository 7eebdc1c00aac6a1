#include "store/sql/db.h"

#include "base/json.h"
#include "base/log.h"
#include "loop/names.h"
#include "wire/message.h"

#include <inttypes.h>
#include <math.h>
#include <sys/socket.h>

enum {
    MOST_PARAMS = 32
};

struct Txn {
    PGconn *connection;
    Arena *arena;
    GError *error;
    unsigned posted; /* statements whose answers are yet to be read */
    bool has_part;
};

static _Thread_local bool is_forbidden;

void txn_forbid_on_this_thread(bool forbidden)
{
    is_forbidden = forbidden;
}

Param db_text(const char *text)
{
    return (Param){.kind = text != NULL ? PARAM_TEXT : PARAM_NULL, .data = text};
}

Param db_texts(const char *const *texts)
{
    return (Param){.kind = PARAM_TEXTS, .data = texts};
}

Param db_integer(int64_t value)
{
    return db_integer_if(true, value);
}

Param db_integer_if(bool present, int64_t value)
{
    return (Param){.kind = present ? PARAM_INTEGER : PARAM_NULL, .integer = value};
}

Param db_real(double value)
{
    return (Param){.kind = isfinite(value) ? PARAM_REAL : PARAM_NULL, .real = value};
}

Param db_bool(bool value)
{
    return db_text(value ? "true" : "false");
}

Param db_bytes(const void *data, size_t length)
{
    return (Param){.kind = PARAM_BYTES, .data = length > 0 ? data : "", .length = length};
}

Param db_blob(GBytes *bytes)
{
    return bytes == NULL ? db_text(NULL)
                         : db_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static char *array_literal(const char *const *texts)
{
    GString *literal = g_string_new("{");
    for (size_t i = 0; texts != NULL && texts[i] != NULL; i++) {
        g_autofree char *valid = g_utf8_make_valid(texts[i], -1);
        g_autoptr(GString) element = g_string_new(valid);
        g_string_replace(element, "\\", "\\\\", 0);
        g_string_replace(element, "\"", "\\\"", 0);
        g_string_append_printf(literal, "%s\"%s\"", i > 0 ? "," : "", element->str);
    }
    return g_string_free(g_string_append_c(literal, '}'), FALSE);
}

/* What libpq is given: text, NULL for null, or the bytes of PARAM_BYTES. */
static const char *param_value(const Param *param, Arena *arena)
{
    switch (param->kind) {
    case PARAM_TEXT:
        return arena_keep(arena, g_utf8_make_valid(param->data, -1), g_free);
    case PARAM_TEXTS:
        return arena_keep(arena, array_literal(param->data), g_free);
    case PARAM_INTEGER:
        return arena_printf(arena, "%" PRId64, param->integer);
    case PARAM_REAL:
        return arena_printf(arena, "%.17g", param->real);
    case PARAM_BYTES:
        return param->data;
    default:
        return NULL;
    }
}

static bool succeeded(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
}

static Rows take_result(Txn *txn, PGresult *result)
{
    arena_keep(txn->arena, result, (GDestroyNotify)PQclear);
    if (succeeded(result)) {
        return (Rows){result, -1, txn->arena};
    }
    connection_explain(txn->connection, result, txn_error(txn));
    return (Rows){0};
}

/* Makes the one round trip for all statements that were posted, and gives the rows of the last. */
static Rows collect(Txn *txn)
{
    PGconn *connection = txn->connection;
    Rows rows = {0};
    if (PQpipelineStatus(connection) == PQ_PIPELINE_OFF) {
        return rows;
    }
    PQpipelineSync(connection);
    for (; txn->posted > 0; txn->posted--) {
        rows = take_result(txn, PQgetResult(connection));
        for (PGresult *rest = NULL;
             PQstatus(connection) == CONNECTION_OK && (rest = PQgetResult(connection)) != NULL;) {
            PQclear(rest);
        }
    }
    PQclear(PQgetResult(connection)); /* the answer to the sync */
    if (!PQexitPipelineMode(connection)) {
        shutdown(PQsocket(connection), SHUT_RDWR); /* so that its owner connects afresh */
    }
    return txn->error == NULL ? rows : (Rows){0};
}

/* Gives the statement's name, or NULL if the transaction has failed. */
static const char *prepare(Txn *txn, const char *sql)
{
    if (txn->error != NULL) {
        return NULL;
    }
    GHashTable *names = connection_statements(txn->connection);
    if (!g_hash_table_contains(names, sql) && txn_failure(txn) == NULL) {
        g_autofree char *name = g_strdup_printf("often_%u", g_hash_table_size(names));
        if (take_result(txn, PQprepare(txn->connection, name, sql, 0, NULL)).result != NULL) {
            g_hash_table_insert(names, g_strdup(sql), g_steal_pointer(&name));
        }
    }
    return g_hash_table_lookup(names, sql);
}

/* Queues a statement for the next round trip. `name` is that of the prepared one, or NULL. */
static void post(Txn *txn, const char *sql, const char *name, const Param *params)
{
    if (txn->error != NULL) {
        return;
    }
    g_autoptr(Arena) arena = arena_new();
    const char *values[MOST_PARAMS];
    int lengths[MOST_PARAMS];
    int binary[MOST_PARAMS];
    int count = 0;
    for (; params[count].kind != PARAM_END; count++) {
        g_assert(count < MOST_PARAMS);
        values[count] = param_value(&params[count], arena);
        lengths[count] = (int)params[count].length;
        binary[count] = params[count].kind == PARAM_BYTES;
    }
    PGconn *connection = txn->connection;
    if (PQenterPipelineMode(connection) &&
        (name != NULL
             ? PQsendQueryPrepared(connection, name, count, values, lengths, binary, 0)
             : PQsendQueryParams(connection, sql, count, NULL, values, lengths, binary, 0))) {
        txn->posted++;
    } else {
        take_result(txn, NULL);
    }
}

Rows db_query_params(Txn *txn, const char *sql, const Param *params)
{
    post(txn, sql, NULL, params);
    return collect(txn);
}

void db_post_prepared(Txn *txn, const char *sql, const Param *params)
{
    post(txn, sql, prepare(txn, sql), params);
}

Rows db_query_prepared(Txn *txn, const char *sql, const Param *params)
{
    db_post_prepared(txn, sql, params);
    return collect(txn);
}

void db_script(Txn *txn, const char *sql)
{
    if (txn_failure(txn) == NULL) {
        take_result(txn, PQexec(txn->connection, sql));
    }
}

bool db_try_script(Txn *txn, const char *sql)
{
    db_script(txn, "SAVEPOINT attempt");
    if (txn->error != NULL) {
        return false;
    }
    g_autoptr(PGresult) result = PQexec(txn->connection, sql);
    if (!succeeded(result)) {
        log_debug("PostgreSQL: %s", PQresultErrorMessage(result));
        db_script(txn, "ROLLBACK TO attempt");
    }
    return succeeded(result);
}

static void post_plain(Txn *txn, const char *sql)
{
    post(txn, sql, NULL, &(Param){.kind = PARAM_END});
}

Txn *txn_new(PGconn *connection, GError *problem, GDestroyNotify release, void *data)
{
    g_assert(!is_forbidden);
    Txn *txn = g_new(Txn, 1);
    *txn = (Txn){.connection = connection, .arena = arena_new(), .error = problem};
    arena_keep(txn->arena, data, release);
    post_plain(txn, "BEGIN");
    return txn;
}

Txn *txn_open(const char *url)
{
    GError *problem = NULL;
    PGconn *connection = connection_open_own(url, "", &problem);
    return txn_new(connection, problem, (GDestroyNotify)PQfinish, connection);
}

void txn_begin_part(Txn *txn)
{
    txn->has_part = txn->error == NULL;
    post_plain(txn, "SAVEPOINT part");
}

bool txn_end_part(Txn *txn, GError **refusal)
{
    if (txn_failure(txn) == NULL) {
        post_plain(txn, "RELEASE part");
        return true;
    }
    const bool is_refused = refusal != NULL && !error_may_pass(txn->error);
    if (txn->has_part && (is_refused || error_kind(txn->error) == ERROR_LOCKED)) {
        /* It fails if the fault lay in a statement that was posted before the part. */
        g_autoptr(PGresult) undone = PQexec(txn->connection, "ROLLBACK TO part; RELEASE part");
        if (succeeded(undone)) {
            g_propagate_error(is_refused ? refusal : NULL, g_steal_pointer(&txn->error));
        }
    }
    return false;
}

PGconn *txn_connection(Txn *txn)
{
    collect(txn);
    return txn->connection;
}

GError **txn_error(Txn *txn)
{
    return txn->error == NULL ? &txn->error : NULL;
}

const GError *txn_failure(Txn *txn)
{
    collect(txn);
    return txn->error;
}

bool txn_commit(Txn *txn, GError **error)
{
    db_query(txn, "COMMIT");
    if (txn->error != NULL) {
        g_propagate_error(error, g_error_copy(txn->error));
    }
    return txn->error == NULL;
}

void txn_free(Txn *txn)
{
    collect(txn);
    const PGTransactionStatusType status = PQtransactionStatus(txn->connection);
    if (status == PQTRANS_INTRANS || status == PQTRANS_INERROR) {
        PQclear(PQexec(txn->connection, "ROLLBACK"));
    }
    arena_free(txn->arena);
    g_clear_error(&txn->error);
    g_free(txn);
}

bool rows_next(Rows *rows)
{
    return rows->result != NULL && ++rows->index < PQntuples(rows->result);
}

const char *rows_text(const Rows *rows, const char *column)
{
    const int field = PQfnumber(rows->result, column);
    g_assert(field >= 0);
    return PQgetisnull(rows->result, rows->index, field)
               ? NULL
               : PQgetvalue(rows->result, rows->index, field);
}

int64_t rows_integer(const Rows *rows, const char *column)
{
    const char *text = rows_text(rows, column);
    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : 0;
}

double rows_real(const Rows *rows, const char *column)
{
    const char *text = rows_text(rows, column);
    return text != NULL ? g_ascii_strtod(text, NULL) : NAN;
}

bool rows_bool(const Rows *rows, const char *column)
{
    return g_strcmp0(rows_text(rows, column), "t") == 0;
}

int rows_name(const Rows *rows, const char *column, const char *const *names, GError **error)
{
    const char *name = rows_text(rows, column);
    const int index = name != NULL ? names_find(names, name) : 0;
    if (index < 0 && error != NULL && *error == NULL) {
        error_set(error, ERROR_FAILED,
                  "the database holds a row with the %s '%s', which this perfctl does not know; "
                  "upgrade perfctl, or restore a backup",
                  column, name);
    }
    return MAX(index, 0);
}

GBytes *rows_bytes(const Rows *rows, const char *column)
{
    const char *text = rows_text(rows, column);
    if (text == NULL) {
        return NULL;
    }
    size_t length = 0;
    unsigned char *data = PQunescapeBytea((const unsigned char *)text, &length);
    return arena_keep(rows->arena, g_bytes_new_with_free_func(data, length, PQfreemem, data),
                      (GDestroyNotify)g_bytes_unref);
}

const char *const *rows_json_texts(const Rows *rows, const char *column, Arena *arena)
{
    static const char *const none[] = {NULL};
    const char *text = rows_text(rows, column);
    if (text == NULL) {
        return none;
    }
    g_autoptr(json_t) array = json_loads(text, 0, NULL);
    const char **texts = arena_array(arena, const char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++) {
        texts[i] = arena_text(arena, json_string_value(json_array_get(array, i)));
    }
    return texts;
}

void *rows_message(const Rows *rows, const char *column, const ProtobufCMessageDescriptor *type)
{
    return message_of_bytes(type, rows_bytes(rows, column));
}
