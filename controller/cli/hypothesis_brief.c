/* perfctl hypothesis brief */
#include "cli/commands.h"
#include "client/output.h"

static void write_markdown(const json_t *brief, size_t width G_GNUC_UNUSED, GString *out)
{
    g_string_append(out, json_get_text(brief, "markdown"));
}

static bool run(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    const char *session = NULL;
    const GOptionEntry options[] = {OPTION_SESSION(&session), OPTION_JSON(&command.json), {0}};
    uint64_t number = 0;
    if (!command_parse(invocation, options, 0, 1, error) ||
        (invocation->arguments[0] != NULL &&
         !output_parse_number(invocation->arguments[0], "hypothesis", &number, error)) ||
        !session_command_open(&command, session, error)) {
        return false;
    }
    g_autoptr(json_t) brief = session_command_show(&command, PB__SHOW__TOPIC__BRIEF, number, error);
    if (brief != NULL) {
        output_markdown(brief, command.json, write_markdown);
    }
    return brief != NULL;
}

const Command hypothesis_brief_command = {
    .name = "hypothesis brief",
    .operands = "[N]",
    .summary = "Print what a coding agent needs to work on a lead (default: the best open one)",
    .examples = "  perfctl hypothesis brief\n"
                "  perfctl hypothesis brief 2 > brief.md\n",
    .run = run,
};
