/* perfctl resume */
#include "cli/options/goal.h"
#include "client/follow.h"

static bool run(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    g_auto(GoalFlags) flags = {0};
    gboolean detach = FALSE;
    const GOptionEntry options[] = {
        OPTIONS_GOAL(&flags),
        OPTION_FLAG("detach", &detach, "Leave the session running, and print its id"),
        OPTION_JSON(&command.json),
        {0},
    };
    Pb__Goal goal = PB__GOAL__INIT;
    return command_parse(invocation, options, 0, 1, error) &&
           goal_read(&flags, false, &goal, error) &&
           session_command_open(&command, invocation->arguments[0], error) &&
           follow_and_report(&command,
                             &(Follow){.mode = detach ? FOLLOW_DETACH : FOLLOW_RUN, .goal = &goal},
                             invocation, error);
}

const Command resume_command = {
    .name = "resume",
    .operands = "[SESSION]",
    .summary = "Go on with a paused session, or with an ended one that has new patches",
    .examples = "  perfctl resume\n"
                "  perfctl resume 3fa9 --target-gain 50% --budget 1h\n",
    .run = run,
};
