/* perfctl list, status, watch, pause, cancel and report: each is a few lines. */
#include "cli/commands.h"
#include "cli/follow.h"
#include "report/session.h"

static bool run_list(Invocation *invocation, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {OPTION_JSON(&json), {0}};
    g_autoptr(Client) client =
        command_parse(invocation, options, 0, 0, error) ? client_open(error) : NULL;
    g_autoptr(json_t) sessions =
        client != NULL ? client_show(client, PB__SHOW__TOPIC__SESSIONS, NULL, 0, error) : NULL;
    if (sessions != NULL) {
        output_document(sessions, json, session_write_list);
    }
    return sessions != NULL;
}

const Command list_command = {
    .name = "list",
    .summary = "List the sessions, newest first",
    .examples = "  perfctl list --json\n",
    .run = run_list,
};

static bool run_status(Invocation *invocation, GError **error)
{
    return follow_command(invocation, 0, session_write_status, error);
}

const Command status_command = {
    .name = "status",
    .operands = "[SESSION]",
    .summary = "Show where a session stands",
    .examples = "  perfctl status\n"
                "  perfctl status 3fa9 --json\n",
    .run = run_status,
};

static bool run_watch(Invocation *invocation, GError **error)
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
    .run = run_watch,
};

static bool run_pause(Invocation *invocation, GError **error)
{
    return follow_command(invocation, PB__CONTROL_SESSION__ACTION__PAUSE, session_write_status,
                          error);
}

const Command pause_command = {
    .name = "pause",
    .operands = "[SESSION]",
    .summary = "Stop a session's work, so that it can be resumed",
    .examples = "  perfctl pause\n",
    .run = run_pause,
};

static bool run_cancel(Invocation *invocation, GError **error)
{
    return follow_command(invocation, PB__CONTROL_SESSION__ACTION__CANCEL, session_write_status,
                          error);
}

const Command cancel_command = {
    .name = "cancel",
    .operands = "[SESSION]",
    .summary = "End a session for good; its results stay",
    .examples = "  perfctl cancel 3fa9\n",
    .run = run_cancel,
};

static bool run_report(Invocation *invocation, GError **error)
{
    return follow_command(invocation, 0, session_write_summary, error);
}

const Command report_command = {
    .name = "report",
    .operands = "[SESSION]",
    .summary = "Show a session's result, hypotheses, leads and artifacts",
    .examples = "  perfctl report\n"
                "  perfctl report 3fa9 --json\n",
    .run = run_report,
};
