#include "local/daemon.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/units.h"
#include "local/home.h"
#include "local/launch.h"
#include "local/station.h"
#include "loop/names.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Station *station;
    Child *agents[HOST_ROLE_COUNT];
} Daemon;

static bool enroll(const Station *station, const char *name, const char *state, const char *role,
                   GError **error)
{
    WireKeyPair keys;
    return wire_key_pair_ensure(arena_printf(station->arena, "%s/agent.key", state), &keys,
                                error) &&
           controller_add_local_agent(station->controller, name, &keys.public_key, role, error);
}

/* The agents share their work folder, so that a path which the build agent's compiler bakes into a
 * program is valid when another agent runs it, and their blobs, so that a fixture comes once. */
static bool share(const Station *station, const char *state, const char *name, GError **error)
{
    const char *link = arena_printf(station->arena, "%s/%s", state, name);
    const char *target = arena_printf(station->arena, "../%s", name);
    return files_make_folder(arena_printf(station->arena, "%s/%s", state, target), 0700, error) &&
           files_remove(link, error) &&
           (symlink(target, link) == 0 || error_set_errno(error, "cannot create %s", link));
}

static Child *start_agent(const Station *station, HostRole host_role, GError **error)
{
    Arena *arena = station->arena;
    const char *role = host_role_names[host_role];
    const char *name = arena_printf(arena, "local-%s", role);
    const char *state = station_path(station, arena_printf(arena, HOME_AGENTS "/%s", role));
    const char *program = arena_keep(arena, files_sibling_program("perf-agent", error), g_free);
    if (program == NULL || !files_make_folder(state, 0700, error) ||
        !share(station, state, "work", error) || !share(station, state, "blobs", error) ||
        !enroll(station, name, state, role, error) ||
        !wire_address_save(wire_server_address(station->options.server),
                           arena_printf(arena, "%s/controller", state), error)) {
        return NULL;
    }
    const char *cpus = host_role == HOST_ROLE_MEASURE ? g_getenv("PERFCTL_CPUS") : NULL;
    const ChildOptions options = {
        .name = name,
        .argv = ARGV(program, "run", "--state-dir", state, cpus != NULL ? "--cpus" : NULL, cpus),
        .stop_signal = SIGTERM,
    };
    return arena_keep(arena, child_start(&options, error), (GDestroyNotify)child_free);
}

static bool start_agents(Daemon *daemon, GError **error)
{
    for (HostRole role = 0; role < HOST_ROLE_COUNT; role++) {
        daemon->agents[role] = start_agent(daemon->station, role, error);
        if (daemon->agents[role] == NULL) {
            return false;
        }
    }
    return true;
}

static void supervise(void *data)
{
    const Daemon *daemon = data;
    if (daemon->station->database != NULL) {
        child_keep_running(daemon->station->database);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(daemon->agents); i++) {
        child_keep_running(daemon->agents[i]);
    }
    if (launch_is_reserved() && controller_is_at_rest(daemon->station->controller)) {
        kill(getpid(), SIGTERM);
    }
}

static bool read_idle_timeout(Station *station, GError **error)
{
    const char *text = g_getenv("PERFCTL_IDLE_TIMEOUT");
    return units_parse_duration(text != NULL ? text : "1m", &station->options.idle_ns, error) ||
           error_prefix(error, "PERFCTL_IDLE_TIMEOUT: ");
}

/* Tells the client that started us, and lets go of its pipe. */
static void report_start(const char *outcome)
{
    g_auto(Fd) null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    fd_write_all(STDOUT_FILENO, outcome, strlen(outcome));
    dup2(null, STDOUT_FILENO);
}

static bool serve(GError **error)
{
    g_auto(Station) station = {0};
    Daemon daemon = {.station = &station};
    station.options.supervise = supervise;
    station.options.data = &daemon;
    station.options.timeouts = TIMEOUTS_DEFAULT;
    if (!station_claim_home(&station, error) || !read_idle_timeout(&station, error) ||
        !station_open(&station, home_database_url(), error) ||
        !station_start_controller(&station, error) || !start_agents(&daemon, error) ||
        !station_announce(&station, error)) {
        return false;
    }
    report_start(DAEMON_READY);
    const bool served = station_run(&station, error);
    for (size_t i = 0; i < G_N_ELEMENTS(daemon.agents); i++) {
        child_signal_stop(daemon.agents[i]);
    }
    return served;
}

bool daemon_main(GError **error)
{
    log_init("perfctl", LOG_STYLE_DAEMON);
    if (!serve(error)) {
        report_start((*error)->message);
        return false;
    }
    return true;
}
