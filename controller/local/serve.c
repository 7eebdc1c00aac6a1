#include "local/serve.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text/units.h"
#include "local/controller_process.h"
#include "local/home.h"
#include "local/launch.h"
#include "wire/endpoint.h"

#include <string.h>

enum {
    PREDECESSOR_WAIT_MS = 2000,
    LOOK_EVERY_US = 20 * 1000,
};

/* For a local controller to finish starting, and to leave. */
static const uint64_t HANDOVER_NS = 20 * NS_PER_SECOND;

static bool supervise(void *data)
{
    const ControllerProcess *process = data;
    if (process->database != NULL) {
        child_keep_running(process->database);
    }
    return false;
}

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
    ControllerProcess process = {.arena = arena};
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
    process.options.supervise = supervise;
    process.options.data = &process;
    process.options.timeouts = options->timeouts;
    return controller_process_start_controller(&process, error) &&
           serve_dashboard(&process, options, error) && mark_home(HOME_SERVED_UNFINISHED, error) &&
           controller_process_announce(&process, error) &&
           controller_process_run(&process, error) &&
           (!controller_is_at_rest(process.controller) ||
            mark_home(process.options.database_id, error));
}
