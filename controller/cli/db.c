/* perfctl db url, db backup and db restore */
#include "base/log.h"
#include "base/process.h"
#include "base/text/terminal.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "client/client.h"
#include "client/link.h"
#include "local/backup.h"
#include "local/home.h"
#include "local/launch.h"
#include "report/wording.h"
#include "store/dump.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LONGEST_SOCKET_FOLDER = 90, /* with PostgreSQL's name for the socket, 107 bytes */
};

/* `client` is NULL if it could not be opened. */
static const char *ask_url(Client *client, Pb__OpenDatabase__Login login, bool rotate,
                           GError **error)
{
    Pb__OpenDatabase request = PB__OPEN_DATABASE__INIT;
    request.login = login;
    request.has_rotate = request.rotate = rotate;
    const Pb__ClientRequest *whole = REQUEST(OPEN_DATABASE, open_database, &request);
    return client != NULL ? json_get_text(client_ask_json(client, whole, error), "url") : NULL;
}

/* The private cluster's sockets move with each start, but the home's link follows them. */
static char *make_lasting(const char *url)
{
    GString *lasting = g_string_new(url);
    const char *link = home_path(HOME_RUNTIME);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (target != NULL && strlen(link) + strlen("/db") <= LONGEST_SOCKET_FOLDER) {
        g_autofree char *moving = g_uri_escape_string(target, "/", false);
        g_autofree char *fixed = g_uri_escape_string(link, "/", false);
        g_string_replace(lasting, moving, fixed, 1);
    }
    return g_string_free(lasting, false);
}

static bool run_url(Invocation *invocation, GError **error)
{
    gboolean rotate = FALSE;
    const GOptionEntry options[] = {
        OPTION_FLAG("rotate", &rotate, "Change the password, so that older URLs stop working"),
        OPTION_JSON(&invocation->json),
        {0}};
    Client *client = command_parse(invocation, options, 0, 0, error)
                         ? client_open(invocation->arena, error)
                         : NULL;
    const char *given = ask_url(client, PB__OPEN_DATABASE__LOGIN__READER, rotate, error);
    if (given == NULL) {
        return false;
    }
    g_autofree char *url = make_lasting(given);
    if (invocation->json) {
        json_print_new(json_pack("{so}", "url", json_text(url)));
    } else {
        puts(url);
    }
    return true;
}

const Command db_url_command = {
    .name = "db url",
    .operands = "",
    .summary = "Print a read-only URL of the database, for psql or Grafana",
    .examples = "  psql \"$(perfctl db url)\"\n",
    .run = run_url,
};

static void report(const json_t *manifest, const char *path, const char *deed, bool as_json)
{
    struct stat status = {0};
    stat(path, &status);
    const json_int_t sessions =
        json_integer_value(json_object_get(json_object_get(manifest, "database"), "sessions"));
    const json_int_t blobs = json_integer_value(json_object_get(manifest, "blobs"));
    log_progress(NULL);
    if (as_json) {
        json_print_new(json_pack("{so sI sI sI}", "file", json_text(path), "bytes",
                                 (json_int_t)status.st_size, "sessions", sessions, "blobs", blobs));
        return;
    }
    g_autofree char *shown = text_one_line(path);
    terminal_printf("%s %s: %s and %s, %s.\n", deed, shown,
                    wording_count((uint64_t)sessions, "session", "sessions").text,
                    wording_count((uint64_t)blobs, "blob", "blobs").text,
                    units_bytes((double)status.st_size).text);
}

static bool run_backup(Invocation *invocation, GError **error)
{
    const GOptionEntry options[] = {OPTION_JSON(&invocation->json), {0}};
    Client *client = command_parse(invocation, options, 1, 1, error)
                         ? client_open(invocation->arena, error)
                         : NULL;
    const char *url = ask_url(client, PB__OPEN_DATABASE__LOGIN__OWNER, false, error);
    if (url == NULL) {
        return false;
    }
    g_auto(Fd) interruption = interruption_catch(NULL);
    g_autoptr(json_t) manifest = backup_write(invocation->arguments[0], url, interruption, error);
    if (manifest != NULL) {
        report(manifest, invocation->arguments[0], "Wrote", invocation->json);
    }
    return manifest != NULL;
}

const Command db_backup_command = {
    .name = "db backup",
    .operands = "FILE",
    .summary = "Write the database, the mirrors and the blobs to a new file",
    .examples = "  perfctl db backup perfctl-$(date +%F).backup\n",
    .run = run_backup,
};

/* A local controller with nothing in its database has no work to lose. */
static bool dismiss_controller(GError **error)
{
    if (!launch_is_occupied()) {
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    Client *client = client_open(arena, error);
    if (client != NULL && client_is_fleet(client)) {
        return error_set(error, ERROR_INPUT, "`perfctl serve` is running here; stop it first");
    }
    const char *url = ask_url(client, PB__OPEN_DATABASE__LOGIN__OWNER, false, error);
    bool was_running = false;
    return url != NULL && dump_check_vacant(url, error) && link_shut_down(&was_running, error);
}

static bool refuse_login(GError **error)
{
    return !link_is_logged_in() ||
           error_set(error, ERROR_FAILED,
                     "you are logged in to a controller elsewhere, and only its own account may do "
                     "this; `perfctl logout` goes back to this machine's");
}

static bool run_restore(Invocation *invocation, GError **error)
{
    const char *url = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("database", &url, "Into this server, as PERFCTL_DATABASE_URL would", "URL"),
        OPTION_JSON(&invocation->json),
        {0}};
    if (!command_parse(invocation, options, 1, 1, error)) {
        return false;
    }
    if (url != NULL) {
        /* So that a running controller's other database is not taken for the one to fill. */
        g_setenv("PERFCTL_DATABASE_URL", url, true);
    }
    const char *path = invocation->arguments[0];
    g_autoptr(json_t) manifest = refuse_login(error) && dismiss_controller(error)
                                     ? backup_restore(path, home_database_url(), error)
                                     : NULL;
    if (manifest == NULL) {
        return error_prefix(error, "cannot restore %s: ", path);
    }
    report(manifest, path, "Restored", invocation->json);
    return true;
}

const Command db_restore_command = {
    .name = "db restore",
    .operands = "FILE",
    .summary = "Load a backup into an empty database, and its files into this home",
    .examples =
        "  perfctl db restore perfctl.backup\n"
        "  PERFCTL_DATABASE_URL=postgresql://perf@db.example/perf perfctl db restore x.backup\n",
    .run = run_restore,
};
