/* perfctl watch */
#include "cli/commands.h"
#include "client/follow.h"

static bool run(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    return session_command_parse(&command, invocation, error) &&
           follow_and_report(&command, &(Follow){.mode = FOLLOW_WATCH}, invocation, error);
}

const Command watch_command = {
    .name = "watch",
    .operands = "[SESSION]",
    .summary = "Follow a session to its end; Ctrl-C leaves it running",
    .examples = "  perfctl watch\n",
    .run = run,
};
