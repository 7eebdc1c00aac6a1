/* The hidden command that is the local controller. */
#include "cli/commands.h"
#include "local/daemon.h"

static bool run(Invocation *invocation, GError **error)
{
    return command_parse(invocation, NULL, 0, 0, error) && daemon_main(error);
}

const Command local_controller_command = {.name = DAEMON_COMMAND, .run = run};
