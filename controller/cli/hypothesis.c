/* perfctl hypothesis list, show, accept, drop and brief */
#include "base/text/text.h"
#include "cli/commands.h"
#include "client/follow.h"
#include "client/output.h"
#include "report/session/session.h"

static bool run_list(Invocation *invocation, GError **error)
{
    return session_command_list(invocation, PB__SHOW__TOPIC__HYPOTHESES, session_write_hypotheses,
                                error);
}

const Command hypothesis_list_command = {
    .name = "hypothesis list",
    .operands = "[SESSION]",
    .summary = "List a session's patches and leads",
    .examples = "  perfctl hypothesis list --json\n",
    .run = run_list,
};

static bool parse_numbered(SessionCommand *command, Invocation *invocation, uint64_t *number,
                           GError **error)
{
    const char *session = NULL;
    const GOptionEntry options[] = {OPTION_SESSION(&session), OPTION_JSON(&command->json), {0}};
    return command_parse(invocation, options, 1, 1, error) &&
           output_parse_number(invocation->arguments[0], "hypothesis", number, error) &&
           session_command_open(command, session, error);
}

/* The patch travels as base64, since it may hold any bytes. */
static void decode_patch(json_t *hypothesis)
{
    const char *encoded = json_get_text(hypothesis, "patch_base64");
    gsize length = 0;
    g_autofree guchar *patch = encoded != NULL ? g_base64_decode(encoded, &length) : NULL;
    g_autofree char *text = patch != NULL ? g_strndup((const char *)patch, length) : NULL;
    json_object_del(hypothesis, "patch_base64");
    json_object_set_new(hypothesis, "diff", json_text(text));
}

static bool show(const SessionCommand *command, uint64_t number, bool with_patch, GError **error)
{
    g_autoptr(json_t) hypothesis =
        session_command_show(command, PB__SHOW__TOPIC__HYPOTHESIS, number, error);
    if (hypothesis == NULL) {
        return false;
    }
    decode_patch(hypothesis);
    output_document(hypothesis, command->json, session_write_hypothesis);
    if (with_patch && !command->json && json_get_text(hypothesis, "diff") != NULL) {
        g_autofree char *patch = text_printable(json_get_text(hypothesis, "diff"), -1);
        printf("\n%s", patch);
    }
    return true;
}

static bool run_show(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    uint64_t number = 0;
    return parse_numbered(&command, invocation, &number, error) &&
           show(&command, number, true, error);
}

const Command hypothesis_show_command = {
    .name = "hypothesis show",
    .operands = "N",
    .summary = "Show one hypothesis: its verdict, the evidence and the patch",
    .examples = "  perfctl hypothesis show 2\n",
    .run = run_show,
};

static bool decide(const SessionCommand *command, uint64_t number,
                   Pb__DecideHypothesis__Action action, GError **error)
{
    Pb__DecideHypothesis request = PB__DECIDE_HYPOTHESIS__INIT;
    request.session = command->facts->session;
    request.number = (uint32_t)MIN(number, UINT32_MAX);
    request.action = action;
    return client_ask(command->client, REQUEST(DECIDE_HYPOTHESIS, decide_hypothesis, &request),
                      error) != NULL;
}

/* The rest of its trial takes a running session. One that was running anyway is left to it as soon
 * as this hypothesis is judged; another is followed to its end. */
static bool finish_trial(const SessionCommand *command, uint64_t number, GError **error)
{
    g_autoptr(json_t) before = session_command_show(command, PB__SHOW__TOPIC__SESSION, 0, error);
    const bool had_ended = json_get_text(before, "finished_at") != NULL;
    const Follow follow = {.mode = FOLLOW_RUN,
                           .until_hypothesis = had_ended ? 0 : (unsigned)number};
    g_autoptr(json_t) after = before != NULL ? follow_session(command, &follow, error) : NULL;
    return after != NULL;
}

static bool run_accept(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    uint64_t number = 0;
    return parse_numbered(&command, invocation, &number, error) &&
           decide(&command, number, PB__DECIDE_HYPOTHESIS__ACTION__ACCEPT, error) &&
           finish_trial(&command, number, error) && show(&command, number, false, error);
}

const Command hypothesis_accept_command = {
    .name = "hypothesis accept",
    .operands = "N",
    .summary = "Waive the checks that hold a patch, and resume the session",
    .examples = "  perfctl hypothesis accept 2\n",
    .run = run_accept,
};

static bool run_drop(Invocation *invocation, GError **error)
{
    g_auto(SessionCommand) command = {0};
    uint64_t number = 0;
    return parse_numbered(&command, invocation, &number, error) &&
           decide(&command, number, PB__DECIDE_HYPOTHESIS__ACTION__DROP, error) &&
           show(&command, number, false, error);
}

const Command hypothesis_drop_command = {
    .name = "hypothesis drop",
    .operands = "N",
    .summary = "Give up a patch or a lead, even in the middle of its trial",
    .examples = "  perfctl hypothesis drop 2\n",
    .run = run_drop,
};

static void write_markdown(const json_t *brief, size_t width G_GNUC_UNUSED, GString *out)
{
    g_string_append(out, json_get_text(brief, "markdown"));
}

static bool run_brief(Invocation *invocation, GError **error)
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
    .run = run_brief,
};
