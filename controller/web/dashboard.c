#include "web/dashboard.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/units.h"
#include "store/documents.h"
#include "web/listener.h"
#include "web/routes.h"
#include "web/served/served.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <sodium.h>
#include <string.h>

#define SECRET_FILE "keys/dashboard.secret"
#define PORT_FILE "dashboard.port"

/* Its own, so that no page waits for a client, or holds one up. */
static const PoolOptions CONNECTIONS = {.size = 4, .only_reads = true, .time_limit_ms = 10000};

enum {
    MOST_CONNECTIONS = 256,
    IDLE_SECONDS = 30,
    /* Some of what pages show, such as who has fallen silent, changes with time alone. */
    EDITION_SECONDS = 20,
    TOKEN_BYTES = 20,
};

/* The server's threads share it. Of what they read, only the atomic fields change while they run.
 */
struct Dashboard {
    GMutex mutex; /* for beginning to listen */
    char *folder;
    Pool *pool;
    BlobStore *blobs;
    char *owner_key;
    unsigned char secret[crypto_generichash_KEYBYTES];
    Listener *listener;
    struct MHD_Daemon *server;
    bool is_off;
    _Atomic uint64_t last_visit_ns;
    _Atomic uint64_t refused_keys, malformed, oversized; /* as in WireCounts */
};

/* Reads the file, or creates it. */
static bool ensure_secret(Dashboard *dashboard, GError **error)
{
    g_autofree char *path = g_build_filename(dashboard->folder, SECRET_FILE, NULL);
    g_autoptr(GBytes) stored = files_read(path, sizeof dashboard->secret, NULL);
    if (stored != NULL && g_bytes_get_size(stored) == sizeof dashboard->secret) {
        memcpy(dashboard->secret, g_bytes_get_data(stored, NULL), sizeof dashboard->secret);
        return true;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    randombytes_buf(dashboard->secret, sizeof dashboard->secret);
    return files_make_folder(folder, 0700, error) &&
           files_write(path, dashboard->secret, sizeof dashboard->secret, 0600, error);
}

/* A token is derived from a user's key and the controller's secret, so it is stored nowhere,
 * outlasts restarts, and dies when its user is revoked. The caller frees it. */
static char *make_token(const Dashboard *dashboard, const char *user_key)
{
    unsigned char hash[TOKEN_BYTES];
    char text[2 * TOKEN_BYTES + 1];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)user_key, strlen(user_key),
                       dashboard->secret, sizeof dashboard->secret);
    return g_strdup(sodium_bin2hex(text, sizeof text, hash, sizeof hash));
}

/* `keys` is an array of those of all users. False for NULL. */
static bool is_token(const Dashboard *dashboard, const json_t *keys, const char *token)
{
    for (size_t i = 0; token != NULL && i < json_array_size(keys); i++) {
        g_autofree char *valid = make_token(dashboard, json_string_value(json_array_get(keys, i)));
        if (strlen(token) == strlen(valid) && sodium_memcmp(token, valid, strlen(valid)) == 0) {
            return true;
        }
    }
    return false;
}

typedef struct {
    Dashboard *dashboard;
    struct MHD_Connection *connection;
    const char *path;
    Visit visit;
    Answer answer;
    const char *edition;    /* set for a page */
    const char *new_cookie; /* set when the token came in the URL */
} Call;

static const char *header(const Call *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

static const char *valid_text(Arena *arena, const char *text)
{
    return arena_keep(arena, g_utf8_make_valid(text ?: "", -1), g_free);
}

static enum MHD_Result add_parameter(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *name, const char *value)
{
    Visit *visit = data;
    g_ptr_array_add(visit->query, (char *)valid_text(visit->arena, name));
    g_ptr_array_add(visit->query, (char *)valid_text(visit->arena, value));
    return MHD_YES;
}

/* The token comes in the URL once, and from then on in a cookie. Browsers send a cookie to every
 * port of its host, so the name tells the dashboards of one machine apart. */
static bool admit(Call *call, const json_t *keys)
{
    static const char bearer[] = "Bearer ";
    const Dashboard *dashboard = call->dashboard;
    Arena *arena = call->visit.arena;
    const char *cookie = arena_printf(arena, "perfctl_%u", dashboard->listener->port);
    const char *in_url = visit_text(&call->visit, "token");
    if (is_token(dashboard, keys, in_url)) {
        call->new_cookie =
            arena_printf(arena, "%s=%s; Path=/; HttpOnly; SameSite=Lax%s", cookie, in_url,
                         g_str_has_prefix(dashboard->listener->url, "https:") ? "; Secure" : "");
        return true;
    }
    const char *authorization = header(call, MHD_HTTP_HEADER_AUTHORIZATION);
    const bool has_bearer =
        authorization != NULL && g_ascii_strncasecmp(authorization, bearer, strlen(bearer)) == 0;
    return is_token(dashboard, keys,
                    has_bearer
                        ? authorization + strlen(bearer)
                        : MHD_lookup_connection_value(call->connection, MHD_COOKIE_KIND, cookie));
}

static const json_t *load_standing(const Dashboard *dashboard, Arena *arena, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(dashboard->pool);
    const json_t *standing = pages_load(txn, arena, PAGE_VISIT);
    json_array_append_new(json_object_get(standing, "keys"), json_string(dashboard->owner_key));
    return txn_commit(txn, error) ? standing : NULL;
}

static void refuse(Call *call, unsigned status, const char *message)
{
    routes_refuse(call->visit.arena, call->path, status, message, &call->answer);
}

static void answer_with_token(Call *call)
{
    Arena *arena = call->visit.arena;
    g_autoptr(GError) error = NULL;
    const json_t *standing = load_standing(call->dashboard, arena, &error);
    if (standing == NULL) {
        log_debug("dashboard: %s", error->message);
        refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "the database does not answer; try again soon");
        return;
    }
    if (!admit(call, json_object_get(standing, "keys"))) {
        refuse(call, MHD_HTTP_UNAUTHORIZED,
               "this needs a token; `perfctl ui` gives an address that holds yours");
        return;
    }
    call->dashboard->last_visit_ns = units_now_ns();
    if (routes_is_page(call->path)) {
        call->edition =
            arena_printf(arena, "\"%.16s-%" PRId64 "\"", json_get_text(standing, "edition"),
                         g_get_real_time() / G_USEC_PER_SEC / EDITION_SECONDS);
    }
    if (call->edition != NULL &&
        g_strcmp0(header(call, MHD_HTTP_HEADER_IF_NONE_MATCH), call->edition) == 0) {
        call->answer.status = MHD_HTTP_NOT_MODIFIED;
    } else {
        routes_answer(&call->visit, call->path, call->edition, &call->answer);
    }
}

static void answer(Call *call, const char *method)
{
    if (!listener_answers_to(call->dashboard->listener, header(call, MHD_HTTP_HEADER_HOST))) {
        refuse(call, MHD_HTTP_FORBIDDEN,
               "the dashboard does not go by this host name; use the address from `perfctl ui`, or "
               "name this one with `perfctl serve --http-url`");
    } else if (!g_str_equal(method, MHD_HTTP_METHOD_GET) &&
               !g_str_equal(method, MHD_HTTP_METHOD_HEAD)) {
        refuse(call, MHD_HTTP_METHOD_NOT_ALLOWED, "the dashboard is read-only; use GET");
    } else if (!routes_answer_public(&call->visit, call->path, &call->answer)) {
        answer_with_token(call);
    }
}

static enum MHD_Result send_answer(const Call *call)
{
    const Answer *answer = &call->answer;
    const bool succeeded = answer->status < MHD_HTTP_BAD_REQUEST;
    const char *const headers[][2] = {
        {"Content-Type", answer->type},
        {"Content-Security-Policy", answer->policy},
        {"Cache-Control", "no-store"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"ETag", succeeded ? call->edition : NULL},
        {"Set-Cookie", call->new_cookie},
        {"Allow", answer->status == MHD_HTTP_METHOD_NOT_ALLOWED ? "GET, HEAD" : NULL},
        {"WWW-Authenticate", answer->status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
    };
    struct MHD_Response *response = MHD_create_response_from_buffer(
        answer->body->len, answer->body->str, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) {
        return MHD_NO;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        if (headers[i][1] != NULL) {
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
        }
    }
    const enum MHD_Result queued = MHD_queue_response(call->connection, answer->status, response);
    MHD_destroy_response(response);
    return queued;
}

/* With no operands and an empty query. */
static Visit new_visit(const Dashboard *dashboard, Arena *arena)
{
    return (Visit){
        .arena = arena,
        .pool = dashboard->pool,
        .blobs = dashboard->blobs,
        .folder = dashboard->folder,
        .query = arena_list(arena),
        .refused = {dashboard->refused_keys, dashboard->malformed, dashboard->oversized}};
}

/* Called once with the headers, and again when the request is whole. An answer to the first call
 * closes the connection, which suits anything but a GET: its body is never read. */
static enum MHD_Result handle(void *dashboard, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version G_GNUC_UNUSED,
                              const char *upload G_GNUC_UNUSED,
                              size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
                              void **state)
{
    if (*state == NULL && g_str_equal(method, MHD_HTTP_METHOD_GET)) {
        *state = connection;
        return MHD_YES;
    }
    if (*upload_size > 0) {
        return MHD_NO;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) body = g_string_new(NULL);
    Call call = {.dashboard = dashboard,
                 .connection = connection,
                 .path = valid_text(arena, path),
                 .visit = new_visit(dashboard, arena),
                 .answer = {.body = body}};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &call.visit);
    answer(&call, method);
    return send_answer(&call);
}

Dashboard *dashboard_new(const char *folder, const char *database_url, BlobStore *blobs,
                         const char *owner_key)
{
    Dashboard *dashboard = g_new0(Dashboard, 1);
    g_mutex_init(&dashboard->mutex);
    dashboard->folder = g_strdup(folder);
    dashboard->owner_key = g_strdup(owner_key);
    dashboard->pool = pool_new(database_url, &CONNECTIONS);
    dashboard->blobs = blobs;
    return dashboard;
}

void dashboard_free(Dashboard *dashboard)
{
    if (dashboard->server != NULL) {
        MHD_stop_daemon(dashboard->server);
        dashboard->listener->fd = -1; /* the server has closed it */
        listener_free(dashboard->listener);
    }
    pool_free(dashboard->pool);
    g_mutex_clear(&dashboard->mutex);
    g_free(dashboard->owner_key);
    g_free(dashboard->folder);
    g_free(dashboard);
}

bool dashboard_listen(Dashboard *dashboard, const char *address, const char *public_url,
                      GError **error)
{
    if (!ensure_secret(dashboard, error)) {
        return false;
    }
    dashboard->listener = listener_open(address, public_url, error);
    if (dashboard->listener == NULL) {
        return false;
    }
    dashboard->server = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        handle, dashboard, MHD_OPTION_LISTEN_SOCKET, dashboard->listener->fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (dashboard->server == NULL) {
        g_clear_pointer(&dashboard->listener, listener_free);
        return error_set(error, ERROR_FAILED, "cannot start the dashboard's server");
    }
    log_info("the dashboard is at %s; `perfctl ui` opens it", dashboard->listener->url);
    if (!dashboard->listener->is_loopback &&
        !g_str_has_prefix(dashboard->listener->url, "https:")) {
        log_warning("the dashboard speaks plain HTTP, so its tokens can be overheard on this "
                    "network; put it behind a TLS proxy, or keep it on 127.0.0.1");
    }
    return true;
}

/* The same port again lets a page that is still open find the next controller. */
static bool listen_on_demand(Dashboard *dashboard, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&dashboard->mutex);
    if (dashboard->server != NULL) {
        return true;
    }
    g_autofree char *path = g_build_filename(dashboard->folder, PORT_FILE, NULL);
    g_autofree char *last_port = files_read_text(path, strlen("65535"), NULL);
    g_autofree char *address = g_strconcat("127.0.0.1:", last_port ?: "0", NULL);
    if (!dashboard_listen(dashboard, address, NULL, NULL) &&
        !dashboard_listen(dashboard, "127.0.0.1:0", NULL, error)) {
        return false;
    }
    g_autofree char *port = g_strdup_printf("%u", dashboard->listener->port);
    return files_write(path, port, strlen(port), 0600, error);
}

void dashboard_turn_off(Dashboard *dashboard)
{
    dashboard->is_off = true;
}

json_t *dashboard_invite(Dashboard *dashboard, const char *user_key, const char *session,
                         GError **error)
{
    if (dashboard->is_off) {
        error_set(error, ERROR_FAILED,
                  "this controller was started with `--http off`; `perfctl report %s --html FILE` "
                  "works without a dashboard",
                  session ?: "SESSION");
        return NULL;
    }
    if (!listen_on_demand(dashboard, error)) {
        return NULL;
    }
    dashboard->last_visit_ns = units_now_ns();
    const Listener *listener = dashboard->listener;
    g_autofree char *token = make_token(dashboard, user_key);
    g_autofree char *url =
        g_strdup_printf("%s/%s%s?token=%s", listener->url, session != NULL ? "sessions/" : "",
                        session ?: "", token);
    return json_pack("{so ss si so sb}", "url", json_text(url), "token", token, "port",
                     (int)listener->port, "host", json_text(g_get_host_name()), "loopback",
                     listener->is_loopback && listener->names[1] == NULL);
}

uint64_t dashboard_last_visit_ns(Dashboard *dashboard)
{
    return dashboard->last_visit_ns;
}

void dashboard_note_refusals(Dashboard *dashboard, WireCounts counts)
{
    dashboard->refused_keys = counts.refused_keys;
    dashboard->malformed = counts.malformed;
    dashboard->oversized = counts.oversized;
}

char *dashboard_make_report(Dashboard *dashboard, const char *session, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) page = g_string_new(NULL);
    Visit visit = new_visit(dashboard, arena);
    visit.operands = &session;
    return serve_report(&visit, page, error)
               ? blob_store_put_bytes(dashboard->blobs, page->str, page->len, error)
               : NULL;
}
