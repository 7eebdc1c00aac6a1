#include "local/controller_process.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/units.h"
#include "local/cluster.h"
#include "local/home.h"
#include "local/launch.h"
#include "loop/names.h"
#include "wire/endpoint.h"

#include <fcntl.h>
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

/* A local controller gives way to a `serve`. */
static bool supervise(void *data)
{
    const ControllerProcess *process = data;
    if (process->database != NULL) {
        child_keep_running(process->database);
    }
    for (HostRole role = 0; role < HOST_ROLE_COUNT && process->agents[role] != NULL; role++) {
        child_keep_running(process->agents[role]);
    }
    return process->agents[0] != NULL && launch_is_reserved();
}

static bool start_controller(ControllerProcess *process, GError **error)
{
    process->options.supervise = supervise;
    process->options.data = process;
    process->controller = arena_keep(process->arena, controller_new(&process->options, error),
                                     (GDestroyNotify)controller_free);
    return process->controller != NULL ||
           (g_strcmp0(home_database_url(), process->options.database_url) == 0 &&
            error_prefix(error, "PERFCTL_DATABASE_URL: "));
}

/* From then on, the home's commands use it. */
static bool announce(const ControllerProcess *process, GError **error)
{
    log_info("serving %s", process->options.folder);
    return wire_address_save(wire_server_address(process->options.server), home_path(HOME_ADDRESS),
                             error);
}

static bool run_controller(const ControllerProcess *process, GError **error)
{
    const bool served = controller_run(process->controller, error);
    unlink(home_path(HOME_ADDRESS));
    for (HostRole role = 0; role < HOST_ROLE_COUNT && process->agents[role] != NULL; role++) {
        child_signal_stop(process->agents[role]);
    }
    return served;
}

/* The local controller. */

static bool enroll(const ControllerProcess *process, const char *name, const char *state,
                   const char *role, GError **error)
{
    WireKeyPair keys;
    return wire_key_pair_ensure(arena_printf(process->arena, "%s/agent.key", state), &keys,
                                error) &&
           controller_add_local_agent(process->controller, name, &keys.public_key, role, error);
}

/* The agents share their work folder, so that a path which the build agent's compiler bakes into a
 * program is valid when another agent runs it, and their blobs, so that a fixture comes once.
 * Those blobs are hard links to the controller's. */
static bool share(const ControllerProcess *process, const char *state, const char *name,
                  const char *target, GError **error)
{
    const char *link = arena_printf(process->arena, "%s/%s", state, name);
    return files_make_folder(arena_printf(process->arena, "%s/%s", state, target), 0700, error) &&
           files_remove(link, error) &&
           (symlink(target, link) == 0 || error_set_errno(error, "cannot create %s", link));
}

static Child *start_agent(const ControllerProcess *process, HostRole host_role, GError **error)
{
    Arena *arena = process->arena;
    const char *role = host_role_names[host_role];
    const char *name = arena_printf(arena, "local-%s", role);
    const char *state = home_path(arena_printf(arena, HOME_AGENTS "/%s", role));
    const char *program = arena_keep(arena, files_sibling_program("perf-agent", error), g_free);
    if (program == NULL || !files_make_folder(state, 0700, error) ||
        !share(process, state, "work", "../work", error) ||
        !share(process, state, "blobs", "../blobs", error) ||
        !share(process, state, "controller-blobs", "../../blobs", error) ||
        !enroll(process, name, state, role, error) ||
        !wire_address_save(wire_server_address(process->options.server),
                           arena_printf(arena, "%s/controller", state), error)) {
        return NULL;
    }
    const char *cpus = host_role == HOST_ROLE_MEASURE ? g_getenv("PERFCTL_CPUS") : NULL;
    const Child options = {
        .name = name,
        .argv = ARGV(program, "run", "--state-dir", state, cpus != NULL ? "--cpus" : NULL, cpus),
        .stop_signal = SIGTERM,
    };
    return child_start(arena, options, error);
}

static bool start_agents(ControllerProcess *process, GError **error)
{
    for (HostRole role = 0; role < HOST_ROLE_COUNT; role++) {
        process->agents[role] = start_agent(process, role, error);
        if (process->agents[role] == NULL) {
            return false;
        }
    }
    return true;
}

static bool read_idle_timeout(ControllerProcess *process, GError **error)
{
    const char *text = g_getenv("PERFCTL_IDLE_TIMEOUT");
    return units_parse_duration(text ?: "1m", &process->options.idle_ns, error) ||
           error_prefix(error, "PERFCTL_IDLE_TIMEOUT: ");
}

/* Tells the client that started us, and lets go of its pipe. */
static void report_start(const char *outcome)
{
    g_auto(Fd) null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    fd_write_all(STDOUT_FILENO, outcome, strlen(outcome));
    dup2(null, STDOUT_FILENO);
}

static bool run_locally(GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ControllerProcess process = {.arena = arena, .options.timeouts = TIMEOUTS_DEFAULT};
    if (!controller_process_claim_home(&process, error) || !read_idle_timeout(&process, error) ||
        !controller_process_open(&process, home_database_url(), error) ||
        !start_controller(&process, error) || !start_agents(&process, error) ||
        !announce(&process, error)) {
        return false;
    }
    report_start(DAEMON_READY);
    const bool served = run_controller(&process, error);
    if (served && controller_is_at_rest(process.controller)) {
        home_trim_agents();
    }
    return served;
}

bool daemon_main(GError **error)
{
    log_init("perfctl", LOG_STYLE_DAEMON);
    if (!run_locally(error)) {
        report_start((*error)->message);
        return false;
    }
    return true;
}

/* `perfctl serve`. */

enum {
    LOOK_EVERY_US = 20 * 1000,
};

/* For a local controller to finish starting, and to leave. */
static const uint64_t HANDOVER_NS = 20 * NS_PER_SECOND;

static bool listen_publicly(ControllerProcess *process, const ServeOptions *options, GError **error)
{
    g_autofree char *bound = wire_server_listen(process->options.server, options->listen, error);
    process->options.endpoint = arena_keep(
        process->arena,
        bound != NULL ? endpoint_to_dial(options->listen, bound, options->advertise) : NULL,
        g_free);
    if (bound != NULL) {
        log_info("listening on %s; tokens will name %s", bound, process->options.endpoint);
    }
    return bound != NULL;
}

static bool serve_dashboard(const ControllerProcess *process, const ServeOptions *options,
                            GError **error)
{
    Dashboard *dashboard = controller_dashboard(process->controller);
    if (g_strcmp0(options->http, "off") == 0) {
        dashboard_turn_off(dashboard);
        return true;
    }
    g_autoptr(GError) cause = NULL;
    if (dashboard_listen(dashboard, options->http ?: SERVE_DEFAULT_HTTP, options->http_url,
                         &cause)) {
        return true;
    }
    if (options->http == NULL && options->http_url == NULL) {
        log_warning("%s; `perfctl ui` will find a free port, or choose one with --http",
                    cause->message);
        return true;
    }
    g_prefix_error(&cause, "--http or --http-url: ");
    return error_pass_on(error, &cause);
}

static bool mark_home(const char *text, GError **error)
{
    return files_write(home_path(HOME_SERVED), text, strlen(text), 0600, error);
}

/* Any command may have started a local controller, even one that only waits for this `serve`. */
static bool reserve_home(GError **error)
{
    if (files_lock(home_path(HOME_SERVE_LOCK), PREDECESSOR_WAIT_MS, error) <
        0) { /* held until the process ends */
        return false;
    }
    if (launch_is_occupied()) {
        log_info("waiting for the local controller, which leaves unless a session is running");
    }
    for (const uint64_t began = units_now_ns();
         launch_is_occupied() && units_now_ns() - began < HANDOVER_NS;) {
        g_usleep(LOOK_EVERY_US);
    }
    return true;
}

static bool claim_home(ControllerProcess *process, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (home_prepare(&cause) && reserve_home(&cause) &&
        controller_process_claim_home(process, &cause)) {
        return true;
    }
    return error_kind(cause) != ERROR_UNAVAILABLE
               ? error_pass_on(error, &cause)
               : error_set(error, ERROR_FAILED,
                           "another controller is running in %s; stop it with `perfctl shutdown`, "
                           "or set PERFCTL_HOME to another folder",
                           home_path(NULL));
}

bool serve_main(const ServeOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ControllerProcess process = {.arena = arena, .options.timeouts = options->timeouts};
    if (!endpoint_check(options->listen, ENDPOINT_TO_LISTEN, error)) {
        return error_prefix(error, "--listen: ");
    }
    if (options->advertise != NULL &&
        !endpoint_check(options->advertise, ENDPOINT_TO_DIAL, error)) {
        return error_prefix(error, "--advertise: ");
    }
    log_init("perfctl", LOG_STYLE_DAEMON);
    if (!claim_home(&process, error) ||
        !controller_process_open(&process, options->database_url, error) ||
        !listen_publicly(&process, options, error)) {
        return false;
    }
    return start_controller(&process, error) && serve_dashboard(&process, options, error) &&
           mark_home(HOME_SERVED_UNFINISHED, error) && announce(&process, error) &&
           run_controller(&process, error) &&
           (!controller_is_at_rest(process.controller) ||
            mark_home(process.options.database_id, error));
}
