#include "report/columns.h"
#include "report/session/cells.h"
#include "report/session/session.h"

static bool has_hypothesis(const json_t *session, const char *status, const char *source)
{
    const json_t *hypotheses = json_object_get(session, "hypotheses");
    FOR_EACH_ROW (hypothesis, hypotheses) {
        if (row_has(hypothesis, "status", status) && row_has(hypothesis, "source", source)) {
            return true;
        }
    }
    return false;
}

/* Merging a tuning changes nothing in the user's own build, and the summary says what does. */
static void write_merge(const json_t *session, GString *steps)
{
    const char *branch = json_get_text(session, "branch");
    if (branch != NULL && (has_hypothesis(session, "accepted", "patch") ||
                           has_hypothesis(session, "accepted", "proposer"))) {
        g_string_append_printf(steps, "  Read the changes:  git log -p %.12s..%s\n",
                               json_get_text(session, "baseline_commit"), branch);
        g_string_append_printf(steps, "  Keep them:         git merge %s\n", branch);
    }
}

static void write_going_on(const json_t *session, GString *steps)
{
    const char *id = json_get_text(session, "session");
    if (row_has(session, "status", "running")) {
        g_string_append_printf(steps, "  Follow it:         perfctl watch %s\n", id);
    } else if (row_has(session, "status", "paused")) {
        g_string_append_printf(steps, "  Go on:             perfctl resume %s\n", id);
    } else if (row_has(session, "status", "gap_remaining")) {
        if (has_hypothesis(session, "pending", "profile")) {
            g_string_append_printf(
                steps, "  Study a lead:      perfctl hypothesis brief --session %s\n", id);
        }
        g_string_append_printf(
            steps,
            "  Add a patch:       perfctl hypothesis add --patch FILE --session %s\n"
            "  Test it:           perfctl resume %s\n",
            id, id);
    }
}

void session_write_next(const json_t *session, GString *out)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    if (row_has(session, "kind", "optimize")) {
        write_merge(session, steps);
        write_going_on(session, steps);
    }
    g_string_append_printf(out, "%s%s", steps->len > 0 ? "\nNext\n" : "", steps->str);
}
