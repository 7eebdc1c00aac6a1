/* perfctl list, status, watch, pause and cancel: each is a few lines. */
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "client/follow.h"
#include "report/session.h"

#define USUAL_LIMIT 50

static bool run_list(Invocation *invocation, GError **error)
{
    gboolean json = FALSE;
    gboolean all = FALSE;
    g_autofree char *limit_text = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXT("limit", &limit_text,
                    "How many (default: " G_STRINGIFY(USUAL_LIMIT) ", or all with --json)", "N"),
        OPTION_FLAG("all", &all, "Every session"),
        OPTION_JSON(&json),
        {0},
    };
    uint64_t limit = USUAL_LIMIT;
    if (!command_parse(invocation, options, 0, 0, error)) {
        return false;
    }
    if (limit_text != NULL &&
        (!units_parse_count(limit_text, &limit, NULL) || limit < 1 || limit > G_MAXINT32)) {
        return error_set(error, ERROR_INPUT,
                         "--limit: '%s' is not a whole number from 1 up; --all lists every session",
                         limit_text);
    }
    /* A script would not notice that some are missing. */
    all |= json && limit_text == NULL;
    g_autoptr(Client) client = client_open(error);
    g_autoptr(json_t) sessions = client != NULL ? client_show(client, PB__SHOW__TOPIC__SESSIONS,
                                                              NULL, all ? 0 : limit + 1, error)
                                                : NULL;
    if (sessions == NULL) {
        return false;
    }
    const bool has_more = !all && json_array_remove(sessions, limit) == 0;
    output_document(sessions, json, session_write_list);
    if (has_more && limit_text == NULL) {
        log_info("These are the newest %d sessions; --all lists them all.", USUAL_LIMIT);
    }
    return true;
}

const Command list_command = {
    .name = "list",
    .summary = "List the sessions, newest first",
    .examples = "  perfctl list --limit 5\n"
                "  perfctl list --json\n",
    .run = run_list,
};

/* With an `action` of 0 it only shows. */
static bool act_and_show(Invocation *invocation, Pb__ControlSession__Action action, GError **error)
{
    g_auto(SessionCommand) command = {0};
    if (!session_command_parse(&command, invocation, error) ||
        (action != 0 &&
         !client_control(command.client, command.facts->session, action, NULL, error))) {
        return false;
    }
    g_autoptr(json_t) session = follow_session(
        &command, &(Follow){.mode = action != 0 ? FOLLOW_SETTLE : FOLLOW_GLANCE}, error);
    if (session != NULL) {
        const SessionStatus status = follow_status(session);
        if (action != 0 && status != SESSION_PAUSED && status != SESSION_CANCELED) {
            log_warning("session %s had already ended", command.facts->session);
        }
        output_document(session, command.json, session_write_status);
    }
    return session != NULL;
}

static bool run_status(Invocation *invocation, GError **error)
{
    return act_and_show(invocation, 0, error);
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
    return act_and_show(invocation, PB__CONTROL_SESSION__ACTION__PAUSE, error);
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
    return act_and_show(invocation, PB__CONTROL_SESSION__ACTION__CANCEL, error);
}

const Command cancel_command = {
    .name = "cancel",
    .operands = "[SESSION]",
    .summary = "End a session for good; its results stay",
    .examples = "  perfctl cancel 3fa9\n",
    .run = run_cancel,
};
