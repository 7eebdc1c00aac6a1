#include "local/controller_process.h"

#include "base/files.h"
#include "base/log.h"
#include "local/cluster.h"
#include "local/home.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Socket paths hold 107 bytes, so they cannot go into a home of any length. */
#define RUNTIME_PREFIX "/perf-sockets-"

enum {
    PREDECESSOR_WAIT_MS = 2000,
};

static int catch_stop_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

bool controller_process_claim_home(ControllerProcess *process, GError **error)
{
    process->options.folder = home_path(NULL);
    process->options.stop_fd = catch_stop_signals();
    /* Never closed: its release says that this process, too, is gone. */
    return files_lock(home_path(HOME_CONTROLLER_LOCK), PREDECESSOR_WAIT_MS, error) >= 0 &&
           files_remove(home_path(HOME_ADDRESS), error);
}

/* Also that of a controller that was killed. */
static void remove_runtime(void *link)
{
    g_autofree char *folder = g_file_read_link(link, NULL);
    if (folder != NULL && strstr(folder, RUNTIME_PREFIX) != NULL) {
        files_remove(folder, NULL);
    }
    unlink(link);
}

static bool make_runtime(ControllerProcess *process, GError **error)
{
    char *link = (char *)home_path(HOME_RUNTIME);
    /* A service's /tmp is its own, so its unit names a folder that commands can see. */
    const char *parent = g_getenv("PERFCTL_RUNTIME_DIR");
    char *folder = arena_printf(process->arena, "%s" RUNTIME_PREFIX "XXXXXX", parent ?: "/tmp");
    remove_runtime(link);
    /* PostgreSQL may run as another user, so the folders inside it are the private ones. */
    if (g_mkdtemp(folder) == NULL || chmod(folder, 0711) != 0 || symlink(folder, link) != 0) {
        return error_set_errno(error, "cannot create a folder for sockets at %s", folder);
    }
    arena_keep(process->arena, link, remove_runtime);
    process->runtime = folder;
    return true;
}

/* They would redirect our connection, or weaken the server's settings. */
static void forget_postgres_variables(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name != NULL; name++) {
        if (g_str_has_prefix(*name, "PG")) {
            g_unsetenv(*name);
        }
    }
}

static bool start_database(ControllerProcess *process, const char *given_url, GError **error)
{
    process->options.database_id = home_database_id(given_url);
    process->options.database_url = given_url;
    if (given_url != NULL) {
        return true;
    }
    forget_postgres_variables();
    process->database =
        cluster_start(process->arena, process->runtime, &process->options.database_url, error);
    return process->database != NULL;
}

static bool listen_privately(ControllerProcess *process, GError **error)
{
    const char *folder = arena_printf(process->arena, "%s/wire", process->runtime);
    WireKeyPair keys;
    WireKeyPair owner;
    if (!files_make_folder(folder, 0700, error) ||
        !wire_key_pair_ensure(home_path(HOME_CONTROLLER_KEY), &keys, error) ||
        !wire_key_pair_ensure(home_path(HOME_USER_KEY), &owner, error)) {
        return false;
    }
    const char *endpoint = arena_printf(process->arena, "ipc://%s/controller", folder);
    process->options.owner = owner.public_key;
    process->options.server = arena_keep(process->arena, wire_server_open(endpoint, &keys, error),
                                         (GDestroyNotify)wire_server_free);
    return process->options.server != NULL;
}

bool controller_process_open(ControllerProcess *process, const char *database_url, GError **error)
{
    return make_runtime(process, error) && start_database(process, database_url, error) &&
           listen_privately(process, error);
}

bool controller_process_start_controller(ControllerProcess *process, GError **error)
{
    process->controller = arena_keep(process->arena, controller_new(&process->options, error),
                                     (GDestroyNotify)controller_free);
    return process->controller != NULL ||
           (g_strcmp0(home_database_url(), process->options.database_url) == 0 &&
            error_prefix(error, "PERFCTL_DATABASE_URL: "));
}

bool controller_process_announce(const ControllerProcess *process, GError **error)
{
    log_info("serving %s", process->options.folder);
    return wire_address_save(wire_server_address(process->options.server), home_path(HOME_ADDRESS),
                             error);
}

bool controller_process_run(const ControllerProcess *process, GError **error)
{
    const bool served = controller_run(process->controller, error);
    unlink(home_path(HOME_ADDRESS));
    return served;
}
