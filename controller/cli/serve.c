/* perfctl serve and shutdown */
#include "local/serve.h"
#include "base/log.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "client/link.h"
#include "local/daemon.h"

#define DEFAULT_LISTEN "tcp://127.0.0.1:7450"

/* The option, or else the variable, which is how a service's config file gives it. */
static const char *setting(const char *given, const char *variable, const char *otherwise)
{
    const char *value = given != NULL ? given : g_getenv(variable);
    return value != NULL && *value != '\0' ? value : otherwise;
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
    if (!read_timeout(setting(lease, "PERFCTL_LEASE", NULL), "--lease", 2 * NS_PER_SECOND,
                      &timeouts->lease_ns, error)) {
        return false;
    }
    timeouts->give_up_ns = MAX(timeouts->give_up_ns, timeouts->lease_ns);
    return read_timeout(setting(give_up, "PERFCTL_GIVE_UP", NULL), "--give-up", timeouts->lease_ns,
                        &timeouts->give_up_ns, error);
}

typedef struct {
    char *listen, *advertise, *database, *lease, *give_up, *http, *http_url;
} Flags;

static bool parse_flags(Invocation *invocation, Flags *flags, GError **error)
{
    const GOptionEntry options[] = {
        OPTION_TEXT("listen", &flags->listen,
                    "For agents and users (default: PERFCTL_LISTEN, or " DEFAULT_LISTEN ")",
                    "ENDPOINT"),
        OPTION_TEXT("advertise", &flags->advertise,
                    "What tokens tell them to dial (default: PERFCTL_ADVERTISE, or as --listen, "
                    "with this host's name for 0.0.0.0)",
                    "ENDPOINT"),
        OPTION_TEXT("database", &flags->database,
                    "PostgreSQL (default: PERFCTL_DATABASE_URL, or a private cluster)", "URL"),
        OPTION_TEXT("lease", &flags->lease,
                    "An agent that is silent for this long loses its task (default: "
                    "PERFCTL_LEASE, or 40s)",
                    "TIME"),
        OPTION_TEXT("give-up", &flags->give_up,
                    "After this long, its sessions move to another measure host (default: "
                    "PERFCTL_GIVE_UP, or 5m)",
                    "TIME"),
        OPTION_TEXT("http", &flags->http,
                    "For the dashboard, or off (default: PERFCTL_HTTP, or " SERVE_DEFAULT_HTTP ")",
                    "HOST:PORT"),
        OPTION_TEXT("http-url", &flags->http_url,
                    "The dashboard's address behind a proxy (default: PERFCTL_HTTP_URL)", "URL"),
        {0},
    };
    return command_parse(invocation, options, 0, 0, error);
}

static bool run_serve(Invocation *invocation, GError **error)
{
    Flags flags = {0};
    if (!parse_flags(invocation, &flags, error)) {
        return false;
    }
    ServeOptions serve = {
        .listen = setting(flags.listen, "PERFCTL_LISTEN", DEFAULT_LISTEN),
        .advertise = setting(flags.advertise, "PERFCTL_ADVERTISE", NULL),
        .database_url = setting(flags.database, "PERFCTL_DATABASE_URL", NULL),
        .http = setting(flags.http, "PERFCTL_HTTP", NULL),
        .http_url = setting(flags.http_url, "PERFCTL_HTTP_URL", NULL),
    };
    return read_timeouts(flags.lease, flags.give_up, &serve.timeouts, error) &&
           serve_main(&serve, error);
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
    return command_parse(invocation, NULL, 0, 0, error) && daemon_main(error);
}

const Command local_controller_command = {.name = DAEMON_COMMAND, .run = run_local};
