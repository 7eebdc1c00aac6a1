/* perfctl shutdown, and the hidden command that is the local controller. */
#include "base/log.h"
#include "cli/commands.h"
#include "client/link.h"
#include "local/daemon.h"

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

static bool run_daemon(Invocation *invocation, GError **error)
{
    return command_parse(invocation, NULL, 0, 0, error) && daemon_main(error);
}

const Command local_controller_command = {.name = DAEMON_COMMAND, .run = run_daemon};
