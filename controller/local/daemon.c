#include "local/daemon.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "dispatch/controller.h"
#include "local/cluster.h"
#include "local/home.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Socket paths hold 107 bytes, so they cannot go into a home of any length. */
#define RUNTIME_PREFIX "/tmp/perf-sockets-"

static const char *const AGENT_ROLES[] = {"build", "trace", "measure"};

typedef struct {
    Arena *arena; /* ends everything, in the reverse order of starting */
    const char *runtime;
    Child *database;
    Child *agents[G_N_ELEMENTS(AGENT_ROLES)];
    ControllerOptions options;
    Controller *controller;
} Daemon;

static const char *in_home(const Daemon *daemon, const char *name)
{
    return arena_keep(daemon->arena, home_path(name), g_free);
}

/* Also that of a controller that was killed. */
static void remove_runtime(void *link)
{
    g_autofree char *folder = g_file_read_link(link, NULL);
    if (folder != NULL && g_str_has_prefix(folder, RUNTIME_PREFIX)) {
        files_remove(folder, NULL);
    }
    unlink(link);
}

static bool make_runtime(Daemon *daemon, GError **error)
{
    char *link = (char *)in_home(daemon, HOME_RUNTIME);
    char *folder = arena_text(daemon->arena, RUNTIME_PREFIX "XXXXXX");
    remove_runtime(link);
    /* PostgreSQL may run as another user, so the folders inside it are the private ones. */
    if (g_mkdtemp(folder) == NULL || chmod(folder, 0711) != 0 || symlink(folder, link) != 0) {
        return error_set_errno(error, "cannot create a folder for sockets at %s", folder);
    }
    arena_keep(daemon->arena, link, remove_runtime);
    daemon->runtime = folder;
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

static bool start_database(Daemon *daemon, GError **error)
{
    daemon->options.database_id = arena_keep(daemon->arena, home_database_id(), g_free);
    daemon->options.database_url = home_database_url();
    if (daemon->options.database_url != NULL) {
        return true;
    }
    forget_postgres_variables();
    char *url = NULL;
    daemon->database = arena_keep(daemon->arena, cluster_start(daemon->runtime, &url, error),
                                  (GDestroyNotify)child_free);
    daemon->options.database_url = arena_keep(daemon->arena, url, g_free);
    return daemon->database != NULL;
}

static bool listen_privately(Daemon *daemon, GError **error)
{
    const char *folder = arena_printf(daemon->arena, "%s/wire", daemon->runtime);
    WireKeyPair keys;
    if (!files_make_folder(folder, 0700, error) ||
        !wire_key_pair_ensure(in_home(daemon, HOME_CONTROLLER_KEY), &keys, error)) {
        return false;
    }
    const char *endpoint = arena_printf(daemon->arena, "ipc://%s/controller", folder);
    daemon->options.server = arena_keep(daemon->arena, wire_server_open(endpoint, &keys, error),
                                        (GDestroyNotify)wire_server_free);
    return daemon->options.server != NULL;
}

static bool start_controller(Daemon *daemon, GError **error)
{
    daemon->controller = arena_keep(daemon->arena, controller_new(&daemon->options, error),
                                    (GDestroyNotify)controller_free);
    return daemon->controller != NULL ||
           (home_database_url() != NULL && error_prefix(error, "PERFCTL_DATABASE_URL: "));
}

static bool enroll(const Daemon *daemon, Peer peer, const char *key_path, const char *role,
                   GError **error)
{
    WireKeyPair keys;
    if (!wire_key_pair_ensure(key_path, &keys, error)) {
        return false;
    }
    peer.key = keys.public_key;
    return controller_enroll(daemon->controller, &peer, ARGV(role), error);
}

/* The agents share one work folder, so that a path which the build agent's compiler bakes into a
 * program is valid when another agent runs it. */
static bool share_work(const Daemon *daemon, const char *state, GError **error)
{
    const char *link = arena_printf(daemon->arena, "%s/work", state);
    return files_make_folder(in_home(daemon, HOME_AGENTS "/work"), 0700, error) &&
           files_remove(link, error) &&
           (symlink("../work", link) == 0 || error_set_errno(error, "cannot create %s", link));
}

static Child *start_agent(const Daemon *daemon, const char *role, GError **error)
{
    Arena *arena = daemon->arena;
    const char *name = arena_printf(arena, "local-%s", role);
    const char *state = in_home(daemon, arena_printf(arena, HOME_AGENTS "/%s", role));
    const char *program = arena_keep(arena, files_sibling_program("perf-agent", error), g_free);
    if (program == NULL || !files_make_folder(state, 0700, error) ||
        !share_work(daemon, state, error) ||
        !enroll(daemon, (Peer){.kind = PEER_AGENT, .name = name},
                arena_printf(arena, "%s/agent.key", state), role, error) ||
        !wire_address_save(wire_server_address(daemon->options.server),
                           arena_printf(arena, "%s/controller", state), error)) {
        return NULL;
    }
    const char *cpus = g_str_equal(role, "measure") ? g_getenv("PERFCTL_CPUS") : NULL;
    const ChildOptions options = {
        .name = name,
        .argv = ARGV(program, "run", "--state-dir", state, cpus != NULL ? "--cpus" : NULL, cpus),
        .stop_signal = SIGTERM,
    };
    return arena_keep(arena, child_start(&options, error), (GDestroyNotify)child_free);
}

static bool start_peers(Daemon *daemon, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(AGENT_ROLES); i++) {
        daemon->agents[i] = start_agent(daemon, AGENT_ROLES[i], error);
        if (daemon->agents[i] == NULL) {
            return false;
        }
    }
    return enroll(daemon, (Peer){.kind = PEER_USER, .name = "local"},
                  in_home(daemon, HOME_USER_KEY), NULL, error);
}

static void supervise(void *data)
{
    const Daemon *daemon = data;
    if (daemon->database != NULL) {
        child_keep_running(daemon->database);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(daemon->agents); i++) {
        child_keep_running(daemon->agents[i]);
    }
}

static bool read_idle_timeout(Daemon *daemon, GError **error)
{
    const char *text = g_getenv("PERFCTL_IDLE_TIMEOUT");
    return units_parse_duration(text != NULL ? text : "1m", &daemon->options.idle_ns, error) ||
           error_prefix(error, "PERFCTL_IDLE_TIMEOUT: ");
}

/* Before any thread starts, so that all of them inherit the mask. */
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

/* Tells the client that started us, and lets go of its pipe. */
static void report_start(const char *outcome)
{
    g_auto(Fd) null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    fd_write_all(STDOUT_FILENO, outcome, strlen(outcome));
    dup2(null, STDOUT_FILENO);
}

static bool serve(int stop_fd, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Daemon daemon = {.arena = arena};
    daemon.options = (ControllerOptions){.folder = in_home(&daemon, NULL),
                                         .stop_fd = stop_fd,
                                         .supervise = supervise,
                                         .data = &daemon};
    const char *address = in_home(&daemon, HOME_ADDRESS);
    if (!read_idle_timeout(&daemon, error) || !make_runtime(&daemon, error) ||
        !start_database(&daemon, error) || !listen_privately(&daemon, error) ||
        !start_controller(&daemon, error) || !start_peers(&daemon, error) ||
        !wire_address_save(wire_server_address(daemon.options.server), address, error)) {
        return false;
    }
    log_info("serving %s", daemon.options.folder);
    report_start(DAEMON_READY);
    const bool served = controller_run(daemon.controller, error);
    unlink(address);
    for (size_t i = 0; i < G_N_ELEMENTS(daemon.agents); i++) {
        child_signal_stop(daemon.agents[i]);
    }
    return served;
}

bool daemon_main(GError **error)
{
    log_init("perfctl", LOG_STYLE_DAEMON);
    g_auto(Fd) stop_fd = catch_stop_signals();
    g_autofree char *lock_path = home_path(HOME_CONTROLLER_LOCK);
    g_autofree char *address = home_path(HOME_ADDRESS);
    /* Never closed: its release says that this process, too, is gone. */
    const Fd lock = files_lock(lock_path, 0, error);
    if (lock < 0 || !files_remove(address, error) || !serve(stop_fd, error)) {
        report_start((*error)->message);
        return false;
    }
    return true;
}
