#include "web/site.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/units.h"
#include "store/documents.h"
#include "web/routes.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_CONNECTIONS = 256,
    IDLE_SECONDS = 30,
    /* Some of what pages show, such as who has fallen silent, changes with time alone. */
    EDITION_SECONDS = 20,
    TOKEN_BYTES = 20,
};

bool tokens_ensure_secret(const char *path, TokenSecret *secret, GError **error)
{
    g_autoptr(GBytes) stored = files_read(path, sizeof secret->bytes, NULL);
    if (stored != NULL && g_bytes_get_size(stored) == sizeof secret->bytes) {
        memcpy(secret->bytes, g_bytes_get_data(stored, NULL), sizeof secret->bytes);
        return true;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    randombytes_buf(secret->bytes, sizeof secret->bytes);
    return files_make_folder(folder, 0700, error) &&
           files_write(path, secret->bytes, sizeof secret->bytes, 0600, error);
}

char *tokens_make(const TokenSecret *secret, const char *user_key)
{
    unsigned char hash[TOKEN_BYTES];
    char text[2 * TOKEN_BYTES + 1];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)user_key, strlen(user_key),
                       secret->bytes, sizeof secret->bytes);
    return g_strdup(sodium_bin2hex(text, sizeof text, hash, sizeof hash));
}

/* `keys` is an array of those of all users. False for NULL. */
static bool tokens_check(const TokenSecret *secret, const json_t *keys, const char *token)
{
    for (size_t i = 0; token != NULL && i < json_array_size(keys); i++) {
        g_autofree char *valid = tokens_make(secret, json_string_value(json_array_get(keys, i)));
        if (strlen(token) == strlen(valid) && sodium_memcmp(token, valid, strlen(valid)) == 0) {
            return true;
        }
    }
    return false;
}

typedef struct {
    Site *site;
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
    const Site *site = call->site;
    Arena *arena = call->visit.arena;
    const char *cookie = arena_printf(arena, "perfctl_%u", site->listener->port);
    const char *in_url = visit_text(&call->visit, "token");
    if (tokens_check(&site->secret, keys, in_url)) {
        call->new_cookie =
            arena_printf(arena, "%s=%s; Path=/; HttpOnly; SameSite=Lax%s", cookie, in_url,
                         g_str_has_prefix(site->listener->url, "https:") ? "; Secure" : "");
        return true;
    }
    const char *authorization = header(call, MHD_HTTP_HEADER_AUTHORIZATION);
    const bool has_bearer =
        authorization != NULL && g_ascii_strncasecmp(authorization, bearer, strlen(bearer)) == 0;
    return tokens_check(
        &site->secret, keys,
        has_bearer ? authorization + strlen(bearer)
                   : MHD_lookup_connection_value(call->connection, MHD_COOKIE_KIND, cookie));
}

static const json_t *load_standing(const Site *site, Arena *arena, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(site->pool);
    const json_t *standing = pages_load(txn, arena, PAGE_VISIT);
    json_array_append_new(json_object_get(standing, "keys"), json_string(site->owner_key));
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
    const json_t *standing = load_standing(call->site, arena, &error);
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
    call->site->last_visit_ns = units_now_ns();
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
    if (!listener_answers_to(call->site->listener, header(call, MHD_HTTP_HEADER_HOST))) {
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

Visit site_visit(const Site *site, Arena *arena)
{
    return (Visit){.arena = arena,
                   .pool = site->pool,
                   .blobs = site->blobs,
                   .query = arena_list(arena),
                   .refused = {site->refused_keys, site->malformed, site->oversized}};
}

/* Called once with the headers, and again when the request is whole. An answer to the first call
 * closes the connection, which suits anything but a GET: its body is never read. */
static enum MHD_Result handle(void *site, struct MHD_Connection *connection, const char *path,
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
    Call call = {.site = site,
                 .connection = connection,
                 .path = valid_text(arena, path),
                 .visit = site_visit(site, arena),
                 .answer = {.body = body}};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &call.visit);
    answer(&call, method);
    return send_answer(&call);
}

struct MHD_Daemon *site_serve(Site *site)
{
    return MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        handle, site, MHD_OPTION_LISTEN_SOCKET, site->listener->fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
}
