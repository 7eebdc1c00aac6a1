#include "local/daemon.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/units.h"
#include "local/controller_process.h"
#include "local/home.h"
#include "local/launch.h"
#include "loop/names.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    ControllerProcess *process;
    Child *agents[HOST_ROLE_COUNT];
} Daemon;

static bool enroll(const ControllerProcess *process, const char *name, const char *state,
                   const char *role, GError **error)
{
    WireKeyPair keys;
    return wire_key_pair_ensure(arena_printf(process->arena, "%s/agent.key", state), &keys,
                                error) &&
           controller_add_local_agent(process->controller, name, &keys.public_key, role, error);
}

/* The agents share their work folder, so that a path which the build agent's compiler bakes into a
 * program is valid when another agent runs it, and their blobs, so that a fixture comes once. */
static bool share(const ControllerProcess *process, const char *state, const char *name,
                  GError **error)
{
    const char *link = arena_printf(process->arena, "%s/%s", state, name);
    const char *target = arena_printf(process->arena, "../%s", name);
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
        !share(process, state, "work", error) || !share(process, state, "blobs", error) ||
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

static bool start_agents(Daemon *daemon, GError **error)
{
    for (HostRole role = 0; role < HOST_ROLE_COUNT; role++) {
        daemon->agents[role] = start_agent(daemon->process, role, error);
        if (daemon->agents[role] == NULL) {
            return false;
        }
    }
    return true;
}

static bool supervise(void *data)
{
    const Daemon *daemon = data;
    if (daemon->process->database != NULL) {
        child_keep_running(daemon->process->database);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(daemon->agents); i++) {
        child_keep_running(daemon->agents[i]);
    }
    return launch_is_reserved();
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

static bool serve(GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ControllerProcess process = {.arena = arena};
    Daemon daemon = {.process = &process};
    process.options.supervise = supervise;
    process.options.data = &daemon;
    process.options.timeouts = TIMEOUTS_DEFAULT;
    if (!controller_process_claim_home(&process, error) || !read_idle_timeout(&process, error) ||
        !controller_process_open(&process, home_database_url(), error) ||
        !controller_process_start_controller(&process, error) || !start_agents(&daemon, error) ||
        !controller_process_announce(&process, error)) {
        return false;
    }
    report_start(DAEMON_READY);
    const bool served = controller_process_run(&process, error);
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
