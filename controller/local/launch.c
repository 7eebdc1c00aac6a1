#include "local/launch.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/units.h"
#include "local/controller_process.h"
#include "local/home.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    LOOK_EVERY_US = 10 * 1000,
    LONGEST_REPORT = 1024 * 1024,
};

#define LOG_NAME "controller"

static const uint64_t TRANSITION_PATIENCE_NS = 150 * NS_PER_SECOND;

bool launch_is_occupied(void)
{
    return files_is_locked(home_path(HOME_CONTROLLER_LOCK));
}

bool launch_is_reserved(void)
{
    return files_is_locked(home_path(HOME_SERVE_LOCK));
}

bool launch_find(WireAddress *address)
{
    return launch_is_occupied() && wire_address_load(home_path(HOME_ADDRESS), address, NULL);
}

bool launch_terminate(const WireAddress *address, GError **error)
{
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    g_strlcpy(path.sun_path, address->endpoint + strlen("ipc://"), sizeof path.sun_path);
    g_auto(Fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct ucred listener = {0}; /* its id stays 0 in another container */
    if (connect(fd, (const struct sockaddr *)&path, sizeof path) == 0) {
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &listener, &(socklen_t){sizeof listener});
    }
    return (listener.pid > 0 && kill(listener.pid, SIGTERM) == 0) ||
           error_set(error, ERROR_FAILED,
                     "the controller is of another version, and cannot be signaled from here; "
                     "send SIGTERM to the process that listens on %s",
                     path.sun_path);
}

/* So that Ctrl-C and a closed terminal reach only the client. */
static void leave_terminal(void *unused G_GNUC_UNUSED)
{
    setsid();
}

/* The controller runs in "/", so paths that are relative to the client's folder must not be. */
static GStrv daemon_environment(void)
{
    GStrv env = g_environ_setenv(g_get_environ(), "PERFCTL_HOME", home_path(NULL), TRUE);
    const char *host_lock = g_getenv("PERFCTL_HOST_LOCK");
    if (host_lock != NULL && *host_lock != '\0') {
        g_autofree char *absolute = g_canonicalize_filename(host_lock, NULL);
        env = g_environ_setenv(env, "PERFCTL_HOST_LOCK", absolute, TRUE);
    }
    return env;
}

/* Losing the home to a `serve` that starts at the same moment is no failure. */
static bool start_daemon(GError **error)
{
    log_debug("starting the local controller");
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    g_auto(Fd) log = self != NULL ? home_open_log(LOG_NAME, error) : -1;
    g_auto(GStrv) env = daemon_environment();
    g_auto(Fd) pipe = -1;
    if (log < 0 ||
        !g_spawn_async_with_pipes_and_fds("/", ARGV(self, DAEMON_COMMAND), (const char *const *)env,
                                          G_SPAWN_DEFAULT, leave_terminal, NULL, -1, -1, log, NULL,
                                          NULL, 0, NULL, NULL, &pipe, NULL, error)) {
        return false;
    }
    g_autoptr(GBytes) report = fd_read_all(pipe, LONGEST_REPORT);
    const char *outcome = report != NULL ? g_bytes_get_data(report, NULL) : "";
    if (g_str_equal(outcome, DAEMON_READY) || launch_is_reserved()) {
        return true;
    }
    g_autofree char *tail = home_log_tail(LOG_NAME);
    return error_set(error, ERROR_FAILED, "cannot start the local controller: %s",
                     *outcome != '\0' ? outcome : tail);
}

static bool check_not_served(GError **error)
{
    const char *path = home_path(HOME_SERVED);
    const char *database = home_database_id(home_database_url());
    g_autofree char *mark = NULL;
    return !g_file_get_contents(path, &mark, NULL, NULL) || g_str_equal(mark, database) ||
           error_set(error, ERROR_UNAVAILABLE,
                     "this home belongs to a `perfctl serve` that is not running; start it again, "
                     "or remove %s to run its sessions on this machine",
                     path);
}

bool launch_ensure(WireAddress *address, GError **error)
{
    if (launch_find(address)) {
        return true;
    }
    g_auto(Fd) turn = home_prepare(error) ? files_lock(home_path(HOME_START_LOCK), -1, error) : -1;
    if (turn < 0) {
        return false;
    }
    for (const uint64_t began = units_now_ns(); !launch_find(address); g_usleep(LOOK_EVERY_US)) {
        if (units_now_ns() - began > TRANSITION_PATIENCE_NS) {
            g_autofree char *tail = home_log_tail(LOG_NAME);
            return error_set(error, ERROR_FAILED, "the local controller does not come up; %s",
                             tail);
        }
        if (!launch_is_occupied() && !launch_is_reserved() &&
            !(check_not_served(error) && start_daemon(error))) {
            return false;
        }
    }
    return true;
}
