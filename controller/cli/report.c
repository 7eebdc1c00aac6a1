/* perfctl report */
#include "cli/commands.h"
#include "client/follow.h"
#include "client/output.h"
#include "report/session/session.h"

static bool write_page(const SessionCommand *command, const char *path, GError **error)
{
    g_autoptr(json_t) made = session_command_show(command, PB__SHOW__TOPIC__REPORT_PAGE, 0, error);
    return made != NULL && save_blob(path, command->client, json_get_text(made, "blob"), error);
}

static bool run(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    const char *prefix = NULL;
    const char *html = NULL;
    gboolean markdown = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("html", &html, "Write one self-contained page; - for stdout", "FILE"),
        OPTION_FLAG("markdown", &markdown, "Print a description for a pull request"),
        OPTION_SESSION(&prefix),
        OPTION_JSON(&command.json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 1, error)) {
        return false;
    }
    if (markdown + command.json + (g_strcmp0(html, "-") == 0) > 1) {
        return error_set(error, ERROR_INPUT,
                         "--markdown, --json and --html - all go to stdout; choose one");
    }
    g_autoptr(json_t) session =
        session_command_open(&command, prefix != NULL ? prefix : invocation->arguments[0], error)
            ? follow_session(&command, &(Follow){.mode = FOLLOW_GLANCE}, error)
            : NULL;
    if (session == NULL || (html != NULL && !write_page(&command, html, error))) {
        return false;
    }
    if (markdown) {
        output_markdown(session, command.json, session_write_description);
    } else if (html == NULL || command.json) {
        output_document(session, command.json, session_write_summary);
    }
    return true;
}

const Command report_command = {
    .name = "report",
    .operands = "[SESSION]",
    .summary = "Show a session's result, hypotheses, leads and artifacts",
    .examples = "  perfctl report\n"
                "  perfctl report 3fa9 --json\n"
                "  perfctl report --html report.html --markdown > description.md\n",
    .run = run,
};
