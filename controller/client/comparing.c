#include "client/comparing.h"

#include "client/follow.h"
#include "wire/decision.h"

void comparing_adapt_config(Pb__Config *config, const Decision *decision)
{
    /* Two revisions may well compute different things. */
    *config->behavior = (Pb__Behavior)PB__BEHAVIOR__INIT;
    config->patches = NULL;
    config->proposer = NULL;
    *config->decision = decision_to_message(decision);
}

json_t *comparing_run(const SessionCommand *command, GError **error)
{
    g_autoptr(json_t) session = follow_session(command, &(Follow){.mode = FOLLOW_RUN}, error);
    if (session == NULL) {
        return NULL;
    }
    const SessionStatus status = follow_status(session);
    if (status == SESSION_FAILED) {
        error_set(error, ERROR_FAILED, "%s", json_get_text(session, "detail"));
        return NULL;
    }
    if (status == SESSION_PAUSED || status == SESSION_CANCELED) {
        error_set(error, ERROR_CANCELED, "interrupted");
        return NULL;
    }
    return g_steal_pointer(&session);
}
