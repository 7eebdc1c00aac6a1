/* perfctl pause, resume, finish and cancel */
#include "cli/commands.h"
#include "cli/options/goal.h"
#include "client/follow.h"

static bool run_pause(Invocation *invocation, GError **error)
{
    return follow_to_status(invocation, PB__CONTROL_SESSION__ACTION__PAUSE, error);
}

const Command pause_command = {
    .name = "pause",
    .operands = "[SESSION]",
    .summary = "Stop a session's work, so that it can be resumed",
    .examples = "  perfctl pause\n",
    .run = run_pause,
};

static bool run_resume(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    GoalFlags flags = {0};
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
    .run = run_resume,
};

static bool run_finish(Invocation *invocation, GError **error)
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
    .run = run_finish,
};

static bool run_cancel(Invocation *invocation, GError **error)
{
    return follow_to_status(invocation, PB__CONTROL_SESSION__ACTION__CANCEL, error);
}

const Command cancel_command = {
    .name = "cancel",
    .operands = "[SESSION]",
    .summary = "End a session for good; its results stay",
    .examples = "  perfctl cancel 3fa9\n",
    .run = run_cancel,
};
