#include "web/dashboard.h"

#include "base/log.h"
#include "base/text/units.h"
#include "web/served/served.h"
#include "web/site.h"

#include <string.h>

#define SECRET_FILE "keys/dashboard.secret"
#define PORT_FILE "dashboard.port"

/* Its own, so that no page waits for a client, or holds one up. */
static const PoolOptions CONNECTIONS = {.size = 4, .only_reads = true, .time_limit_ms = 10000};

struct Dashboard {
    GMutex mutex; /* for beginning to listen */
    char *folder;
    Site site;
    struct MHD_Daemon *server;
    bool is_off;
};

Dashboard *dashboard_new(const char *folder, const char *database_url, BlobStore *blobs,
                         const char *owner_key)
{
    Dashboard *dashboard = g_new0(Dashboard, 1);
    g_mutex_init(&dashboard->mutex);
    dashboard->folder = g_strdup(folder);
    dashboard->site.owner_key = g_strdup(owner_key);
    dashboard->site.pool = pool_new(database_url, &CONNECTIONS);
    dashboard->site.blobs = blobs;
    return dashboard;
}

void dashboard_free(Dashboard *dashboard)
{
    if (dashboard->server != NULL) {
        MHD_stop_daemon(dashboard->server);
        dashboard->site.listener->fd = -1; /* the server has closed it */
        listener_free(dashboard->site.listener);
    }
    pool_free(dashboard->site.pool);
    g_mutex_clear(&dashboard->mutex);
    g_free(dashboard->site.owner_key);
    g_free(dashboard->folder);
    g_free(dashboard);
}

bool dashboard_listen(Dashboard *dashboard, const char *address, const char *public_url,
                      GError **error)
{
    g_autofree char *secret_path = g_build_filename(dashboard->folder, SECRET_FILE, NULL);
    if (!tokens_ensure_secret(secret_path, &dashboard->site.secret, error)) {
        return false;
    }
    dashboard->site.listener = listener_open(address, public_url, error);
    if (dashboard->site.listener == NULL) {
        return false;
    }
    dashboard->server = site_serve(&dashboard->site);
    if (dashboard->server == NULL) {
        g_clear_pointer(&dashboard->site.listener, listener_free);
        return error_set(error, ERROR_FAILED, "cannot start the dashboard's server");
    }
    log_info("the dashboard is at %s; `perfctl ui` opens it", dashboard->site.listener->url);
    if (!dashboard->site.listener->is_loopback &&
        !g_str_has_prefix(dashboard->site.listener->url, "https:")) {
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
    g_autofree char *port = g_strdup_printf("%u", dashboard->site.listener->port);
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
                  "this controller was started with `--http off`; `perfctl report --html FILE` "
                  "works without a dashboard");
        return NULL;
    }
    if (!listen_on_demand(dashboard, error)) {
        return NULL;
    }
    dashboard->site.last_visit_ns = units_now_ns();
    const Listener *listener = dashboard->site.listener;
    g_autofree char *token = tokens_make(&dashboard->site.secret, user_key);
    g_autofree char *url =
        g_strdup_printf("%s/%s%s?token=%s", listener->url, session != NULL ? "sessions/" : "",
                        session ?: "", token);
    return json_pack("{so ss si so sb}", "url", json_text(url), "token", token, "port",
                     (int)listener->port, "host", json_text(g_get_host_name()), "loopback",
                     listener->is_loopback && listener->names[1] == NULL);
}

uint64_t dashboard_last_visit_ns(Dashboard *dashboard)
{
    return dashboard->site.last_visit_ns;
}

void dashboard_note_refusals(Dashboard *dashboard, WireCounts counts)
{
    dashboard->site.refused_keys = counts.refused_keys;
    dashboard->site.malformed = counts.malformed;
    dashboard->site.oversized = counts.oversized;
}

char *dashboard_make_report(Dashboard *dashboard, const char *session, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) page = g_string_new(NULL);
    Visit visit = site_visit(&dashboard->site, arena);
    visit.operands = &session;
    return serve_report(&visit, page, error)
               ? blob_store_put_bytes(dashboard->site.blobs, page->str, page->len, error)
               : NULL;
}
