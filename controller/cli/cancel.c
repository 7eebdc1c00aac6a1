/* perfctl cancel */
#include "cli/commands.h"
#include "client/follow.h"

static bool run(Invocation *invocation, GError **error)
{
    return follow_to_status(invocation, PB__CONTROL_SESSION__ACTION__CANCEL, error);
}

const Command cancel_command = {
    .name = "cancel",
    .operands = "[SESSION]",
    .summary = "End a session for good; its results stay",
    .examples = "  perfctl cancel 3fa9\n",
    .run = run,
};
