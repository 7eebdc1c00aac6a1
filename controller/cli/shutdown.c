/* perfctl shutdown */
#include "base/log.h"
#include "cli/commands.h"
#include "client/link.h"

static bool run(Invocation *invocation, GError **error)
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
    .run = run,
};
