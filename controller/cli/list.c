/* perfctl list */
#include "base/log.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "client/output.h"
#include "report/session/session.h"

#define USUAL_LIMIT 50

static bool run(Invocation *invocation, GError **error)
{
    gboolean json = FALSE;
    gboolean all = FALSE;
    const char *limit_text = NULL;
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
    .run = run,
};
