/* perfctl serve and shutdown */
#include "base/log.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "cli/late_libraries.h"
#include "client/link.h"
#include "local/controller_process.h"

#define DEFAULT_LISTEN "tcp://127.0.0.1:7450"

/* The option, or else the variable, which is how a service's config file gives it. */
static const char *setting(const char *given, const char *variable)
{
    const char *value = given ?: g_getenv(variable);
    return value != NULL && *value != '\0' ? value : NULL;
}

static bool read_timeout(const char *text, const char *option, uint64_t least_ns, uint64_t *ns,
                         GError **error)
{
    if (text != NULL && !units_parse_duration(text, ns, error)) {
        return error_prefix(error, "%s: ", option);
    }
    return (*ns >= least_ns && *ns <= 86400 * NS_PER_SECOND) ||
           error_set(error, ERROR_INPUT, "%s must be between %s and a day, not %s", option,
                     units_duration(least_ns).text, units_duration(*ns).text);
}

static bool read_timeouts(const char *lease, const char *give_up, Timeouts *timeouts,
                          GError **error)
{
    *timeouts = TIMEOUTS_DEFAULT;
    if (!read_timeout(setting(lease, "PERFCTL_LEASE"), "--lease", 2 * NS_PER_SECOND,
                      &timeouts->lease_ns, error)) {
        return false;
    }
    timeouts->give_up_ns = MAX(timeouts->give_up_ns, timeouts->lease_ns);
    return read_timeout(setting(give_up, "PERFCTL_GIVE_UP"), "--give-up", timeouts->lease_ns,
                        &timeouts->give_up_ns, error);
}

static bool run_serve(Invocation *invocation, GError **error)
{
    ServeOptions serve = {0};
    const char *lease = NULL;
    const char *give_up = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("listen", &serve.listen,
                    "For agents and users (default: PERFCTL_LISTEN, or " DEFAULT_LISTEN ")",
                    "ENDPOINT"),
        OPTION_TEXT("advertise", &serve.advertise,
                    "What tokens tell them to dial (default: PERFCTL_ADVERTISE, or as --listen, "
                    "with this host's name for 0.0.0.0)",
                    "ENDPOINT"),
        OPTION_TEXT("database", &serve.database_url,
                    "PostgreSQL (default: PERFCTL_DATABASE_URL, or a private cluster)", "URL"),
        OPTION_TEXT("lease", &lease,
                    "An agent that is silent for this long loses its task (default: "
                    "PERFCTL_LEASE, or 40s)",
                    "TIME"),
        OPTION_TEXT("give-up", &give_up,
                    "After this long, its sessions move to another measure host (default: "
                    "PERFCTL_GIVE_UP, or 5m)",
                    "TIME"),
        OPTION_TEXT("http", &serve.http,
                    "For the dashboard, or off (default: PERFCTL_HTTP, or " SERVE_DEFAULT_HTTP ")",
                    "HOST:PORT"),
        OPTION_TEXT("http-url", &serve.http_url,
                    "The dashboard's address behind a proxy (default: PERFCTL_HTTP_URL)", "URL"),
        {0},
    };
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    serve.listen = setting(serve.listen, "PERFCTL_LISTEN") ?: DEFAULT_LISTEN;
    serve.advertise = setting(serve.advertise, "PERFCTL_ADVERTISE");
    serve.database_url = setting(serve.database_url, "PERFCTL_DATABASE_URL");
    serve.http = setting(serve.http, "PERFCTL_HTTP");
    serve.http_url = setting(serve.http_url, "PERFCTL_HTTP_URL");
    late_libraries_load();
    return read_timeouts(lease, give_up, &serve.timeouts, error) && serve_main(&serve, error);
}

const Command serve_command = {
    .name = "serve",
    .summary = "Run the controller of a fleet, until SIGTERM",
    .examples = "  perfctl serve\n"
                "  perfctl serve --http 127.0.0.1:7451 --http-url https://perf.example\n"
                "  perfctl serve --listen tcp://0.0.0.0:7450 --advertise tcp://perf.example:7450\n"
                "  perfctl serve --database postgresql:///perfctl\n",
    .run = run_serve,
};

static bool run_shutdown(Invocation *invocation, GError **error)
{
    bool was_running = false;
    if (!command_parse(invocation, NULL, 0, 0, error) || !link_shut_down(&was_running, error)) {
        return false;
    }
    log_info(was_running ? "The controller has stopped." : "No local controller is running.");
    return true;
}

const Command shutdown_command = {
    .name = "shutdown",
    .summary = "Pause running sessions; stop the local controller, agents and database",
    .examples = "  perfctl shutdown\n",
    .run = run_shutdown,
};

/* The hidden command that is the local controller. */

static bool run_local(Invocation *invocation, GError **error)
{
    late_libraries_load();
    return command_parse(invocation, NULL, 0, 0, error) && daemon_main(error);
}

const Command local_controller_command = {.name = DAEMON_COMMAND, .run = run_local};
