/* perfctl finish */
#include "cli/commands.h"
#include "cli/options/goal.h"
#include "client/follow.h"

static bool run(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    const Pb__Goal goal = goal_to_finish();
    return session_command_parse(&command, invocation, error) &&
           follow_and_report(&command, &(Follow){.mode = FOLLOW_RUN, .goal = &goal}, invocation,
                             error);
}

const Command finish_command = {
    .name = "finish",
    .operands = "[SESSION]",
    .summary = "Wait for no more patches or proposals: test those queued, and measure the result",
    .examples = "  perfctl finish\n",
    .run = run,
};
