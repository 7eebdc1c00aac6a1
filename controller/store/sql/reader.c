#include "store/sql/reader.h"

#include "base/text/units.h"
#include "store/roles.h"
#include "store/sql/db.h"
#include "store/sql/query.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_NS (30 * NS_PER_SECOND)
#define NO_LOGIN                                                                                   \
    "there is no read-only login: %s. Give the controller's database user CREATEROLE, and let "    \
    "pg_hba.conf admit other roles by password"

enum {
    BACKEND_MEMORY_BYTES = 1 << 30,
    BACKEND_NICENESS = 19,
};

struct Reader {
    Store *store;
    ReaderOptions options;
    char *password;
    GMutex setting_up; /* PostgreSQL fails one of two GRANTs at once */
    char *role;        /* NULL until it is set up */
};

char *reader_new_password(void)
{
    unsigned char secret[16];
    randombytes_buf(secret, sizeof secret);
    return sodium_bin2hex(g_malloc(2 * sizeof secret + 1), 2 * sizeof secret + 1, secret,
                          sizeof secret);
}

Reader *reader_new(Store *store, const ReaderOptions *options)
{
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){.store = store, .options = *options, .password = reader_new_password()};
    g_mutex_init(&reader->setting_up);
    return reader;
}

void reader_free(Reader *reader)
{
    g_mutex_clear(&reader->setting_up);
    g_free(reader->password);
    g_free(reader->role);
    g_free(reader);
}

/* Commits `txn`. */
static char *set_up(const Reader *reader, Txn *txn, Role role, const char *password, GError **error)
{
    if (reader->options.is_private) {
        roles_confine(txn);
    }
    g_autofree char *name = role_set_up(txn, role, password);
    const bool done =
        txn_commit(txn, error) && (name != NULL || error_set(error, ERROR_FAILED,
                                                             "the database's user may not "
                                                             "create or change roles"));
    return done ? g_steal_pointer(&name) : NULL;
}

static PGconn *connect_as_role(Reader *reader, GError **error)
{
    g_mutex_lock(&reader->setting_up);
    if (reader->role == NULL) {
        g_autoptr(Txn) txn = store_begin(reader->store);
        reader->role = set_up(reader, txn, ROLE_QUERY, reader->password, error);
    }
    const char *role = reader->role;
    g_mutex_unlock(&reader->setting_up);
    return role != NULL ? connection_open(reader->options.url, role, reader->password, error)
                        : NULL;
}

static bool owner_is_harmless(Store *store)
{
    g_autoptr(Txn) txn = store_read(store);
    Rows row = db_query(txn, "SELECT FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')"
                             "  AND (rolsuper OR rolname ~ '^pg_.*_server_(files|program)$')");
    return !rows_next(&row) && txn_commit(txn, NULL);
}

static PGconn *connect_for_query(Reader *reader, json_t *answer, GError **error)
{
    g_autoptr(GError) cause = NULL;
    PGconn *connection = connect_as_role(reader, &cause);
    if (cause == NULL) {
        return connection;
    }
    if (strstr(cause->message, "too many") != NULL) {
        error_set(error, ERROR_FAILED, "too many queries are under way; try again later");
    } else if (reader->options.is_private) {
        error_pass_on(error, &cause);
    } else if (!reader->options.may_fall_back || !owner_is_harmless(reader->store)) {
        error_set(error, ERROR_FAILED, "cannot query, since " NO_LOGIN, cause->message);
    } else {
        g_autofree char *warning = g_strdup_printf(
            "queried as the database's own user, in a read-only transaction, because there is no "
            "separate login: %s",
            cause->message);
        json_object_set_new(answer, "warning", json_text(warning));
        connection = connection_open(reader->options.url, NULL, NULL, error);
    }
    return connection;
}

/* Root in a container lacks CAP_SYS_RESOURCE, and may then limit only processes of its own user. */
static void limit_memory_as_owner(pid_t backend, const struct rlimit *memory)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", backend);
    struct stat owner;
    const pid_t child = stat(path, &owner) == 0 ? fork() : -1;
    if (child == 0) {
        _exit(setgid(owner.st_gid) != 0 || setuid(owner.st_uid) != 0 ||
              prlimit(backend, RLIMIT_DATA, memory, NULL) != 0);
    }
    if (child > 0) {
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
}

/* PostgreSQL itself does not bound a query's memory, and restarts if the kernel kills one. */
static void restrain_backend(const PGconn *connection)
{
    const struct rlimit memory = {BACKEND_MEMORY_BYTES, BACKEND_MEMORY_BYTES};
    if (prlimit(PQbackendPID(connection), RLIMIT_DATA, &memory, NULL) != 0) {
        limit_memory_as_owner(PQbackendPID(connection), &memory);
    }
    setpriority(PRIO_PROCESS, (id_t)PQbackendPID(connection), BACKEND_NICENESS);
}

json_t *reader_query(Reader *reader, const char *sql, uint64_t timeout_ns, GError **error)
{
    g_autoptr(json_t) answer = json_pack("{s[] s[] sn}", "columns", "rows", "warning");
    g_autoptr(PGconn) connection = connect_for_query(reader, answer, error);
    if (connection == NULL) {
        return NULL;
    }
    if (reader->options.is_private) {
        restrain_backend(connection);
    }
    const Query query = {.connection = connection,
                         .sql = sql,
                         .timeout_ns =
                             timeout_ns > 0 ? MIN(timeout_ns, TIME_LIMIT_NS) : TIME_LIMIT_NS,
                         .watcher = reader->options.is_private ? NULL : reader->store};
    return query_run(&query, answer, error) ? g_steal_pointer(&answer) : NULL;
}

static char *escaped(const char *text)
{
    return g_uri_escape_string(text, NULL, false);
}

/* The controller's own port and TLS settings, without its credentials. */
static char *url_for(PGconn *own, const char *address, const char *user, const char *password)
{
    g_autofree char *database = escaped(PQdb(own));
    g_autofree char *host = escaped(address);
    GString *url = g_string_new(NULL);
    if (g_regex_match_simple("^[\\w.-]+$", host, G_REGEX_RAW, 0)) {
        g_string_printf(url, "postgresql://%s:%s@%s:%s/%s", user, password, host, PQport(own),
                        database);
    } else {
        g_autofree char *path = g_uri_escape_string(address, "/", false);
        g_string_printf(url, "postgresql://%s:%s@/%s?host=%s&port=%s", user, password, database,
                        path, PQport(own));
    }
    PQconninfoOption *options = PQconninfo(own);
    for (const PQconninfoOption *option = options; option != NULL && option->keyword; option++) {
        if (option->val != NULL && g_strcmp0(option->val, option->compiled) != 0 &&
            (g_str_equal(option->keyword, "sslmode") ||
             g_str_equal(option->keyword, "sslrootcert"))) {
            g_autofree char *value = escaped(option->val);
            g_string_append_printf(url, "%c%s=%s", strchr(url->str, '?') != NULL ? '&' : '?',
                                   option->keyword, value);
        }
    }
    PQconninfoFree(options);
    return g_string_free(url, false);
}

/* The private cluster's TCP address if it has one, and otherwise the controller's own way there. */
static char *address_of(const Reader *reader, Txn *txn)
{
    Rows row = db_query(txn, "SELECT current_setting('listen_addresses') AS address");
    const char *listening =
        reader->options.is_private && rows_next(&row) ? rows_text(&row, "address") : "";
    const bool is_any = g_str_equal(listening, "0.0.0.0") || g_str_equal(listening, "::");
    return g_strdup(is_any               ? g_get_host_name()
                    : *listening != '\0' ? listening
                                         : PQhost(txn_connection(txn)));
}

char *reader_share(Reader *reader, const char *password, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&reader->setting_up);
    g_autoptr(Txn) txn = store_begin(reader->store);
    g_autoptr(GError) cause = NULL;
    g_autofree char *address = address_of(reader, txn);
    g_autofree char *role = set_up(reader, txn, ROLE_READER, password, &cause);
    if (role == NULL) {
        error_set(error, error_kind(cause), NO_LOGIN, cause->message);
        return NULL;
    }
    return url_for(txn_connection(txn), address, role, password);
}
