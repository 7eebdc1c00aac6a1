/* What a command prints once it has followed a session. */
#include "base/log.h"
#include "client/follow.h"
#include "report/session/session.h"

bool follow_and_report(const SessionCommand *command, const Follow *follow, Invocation *invocation,
                       GError **error)
{
    g_autoptr(json_t) session = follow_session(command, follow, error);
    if (session == NULL) {
        return false;
    }
    const SessionStatus status = follow_status(session);
    const bool detached = follow->mode == FOLLOW_DETACH;
    if (detached && !command->json) {
        log_info("It runs in the background; `perfctl watch %s` follows it.",
                 command->facts->session);
        if (command->facts->config->proposer != NULL) {
            log_info("The proposer runs only while that, or `perfctl resume`, does.");
        }
        puts(command->facts->session);
    } else if (command->json || json_is_number(json_object_get(session, "baseline_tps"))) {
        fputs(command->json ? "" : "\n", stdout);
        output_document(session, command->json, session_write_summary);
    }
    if (!detached && status == SESSION_FAILED) {
        return error_set(error, ERROR_FAILED,
                         "%s\n`perfctl task list %s` and `perfctl task log ID` show more.",
                         json_get_text(session, "detail"), command->facts->session);
    }
    if (!detached && status == SESSION_CANCELED) {
        return error_set(error, ERROR_FAILED, "session %s was canceled", command->facts->session);
    }
    if (!detached && (status == SESSION_GAP_REMAINING || status == SESSION_PAUSED)) {
        invocation->status = EXIT_GOAL_MISSED;
    }
    return true;
}

bool follow_to_status(Invocation *invocation, Pb__ControlSession__Action action, GError **error)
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
