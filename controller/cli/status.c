/* perfctl status */
#include "cli/commands.h"
#include "client/follow.h"

static bool run(Invocation *invocation, GError **error)
{
    return follow_to_status(invocation, 0, error);
}

const Command status_command = {
    .name = "status",
    .operands = "[SESSION]",
    .summary = "Show where a session stands",
    .examples = "  perfctl status\n"
                "  perfctl status 3fa9 --json\n",
    .run = run,
};
