/* perfctl pause */
#include "cli/commands.h"
#include "client/follow.h"

static bool run(Invocation *invocation, GError **error)
{
    return follow_to_status(invocation, PB__CONTROL_SESSION__ACTION__PAUSE, error);
}

const Command pause_command = {
    .name = "pause",
    .operands = "[SESSION]",
    .summary = "Stop a session's work, so that it can be resumed",
    .examples = "  perfctl pause\n",
    .run = run,
};
