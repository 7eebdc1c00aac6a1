/* perfctl hypothesis list, show, accept, drop, revert and brief */
#include "base/text/text.h"
#include "cli/commands.h"
#include "client/follow.h"
#include "client/output.h"
#include "report/session/session.h"
#include "run/host_lock.h"

const Command hypothesis_list_command = {
    .name = "hypothesis list",
    .operands = "[SESSION]",
    .summary = "List a session's patches and leads",
    .examples = "  perfctl hypothesis list --json\n",
    .run = session_command_list,
    .variant = PB__SHOW__TOPIC__HYPOTHESES,
};

/* Leaves `*number` as it is if there is none, which takes a `least` of 0. */
static Client *parse_numbered(Invocation *invocation, unsigned least, uint64_t *number,
                              GError **error)
{
    const char *session = NULL;
    const GOptionEntry options[] = {OPTION_SESSION(&session), OPTION_JSON(&invocation->json), {0}};
    const bool parsed =
        command_parse(invocation, options, least, 1, error) &&
        (invocation->arguments[0] == NULL ||
         output_parse_number(invocation->arguments[0], "hypothesis", number, error));
    return parsed ? client_open_session(invocation->arena, session, error) : NULL;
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

static bool show(const Invocation *invocation, Client *client, uint64_t number, bool with_patch,
                 GError **error)
{
    json_t *hypothesis = client_show(client, PB__SHOW__TOPIC__HYPOTHESIS, number, error);
    if (hypothesis == NULL) {
        return false;
    }
    decode_patch(hypothesis);
    output_document(invocation, hypothesis, session_write_hypothesis);
    if (with_patch && !invocation->json && json_get_text(hypothesis, "diff") != NULL) {
        g_autofree char *patch = text_printable(json_get_text(hypothesis, "diff"), -1);
        printf("\n%s", patch);
    }
    return true;
}

static bool run_show(Invocation *invocation, GError **error)
{
    uint64_t number = 0;
    Client *client = parse_numbered(invocation, 1, &number, error);
    return client != NULL && show(invocation, client, number, true, error);
}

const Command hypothesis_show_command = {
    .name = "hypothesis show",
    .operands = "N",
    .summary = "Show one hypothesis: its verdict, the evidence and the patch",
    .examples = "  perfctl hypothesis show 2\n",
    .run = run_show,
};

static bool decide(Client *client, uint64_t number, Pb__DecideHypothesis__Action action,
                   GError **error)
{
    Pb__DecideHypothesis request = PB__DECIDE_HYPOTHESIS__INIT;
    request.session = client->facts->session;
    request.number = (uint32_t)MIN(number, UINT32_MAX);
    request.action = action;
    request.has_is_latest = request.is_latest = !client->is_named;
    return client_ask(client, REQUEST(DECIDE_HYPOTHESIS, decide_hypothesis, &request), error) !=
           NULL;
}

/* The rest of its trial takes a running session. One that was running anyway is left to it as soon
 * as this hypothesis is judged; another is followed to its end. */
static bool finish_trial(Client *client, uint64_t number, GError **error)
{
    json_t *before = client_show(client, PB__SHOW__TOPIC__SESSION, 0, error);
    const bool had_ended = json_get_text(before, "finished_at") != NULL;
    const Follow follow = {.mode = FOLLOW_RUN,
                           .until_hypothesis = had_ended ? 0 : (unsigned)number};
    return before != NULL && follow_session(client, &follow, error) != NULL;
}

/* The command's variant is the action. */
static bool run_decide(Invocation *invocation, GError **error)
{
    const Pb__DecideHypothesis__Action action = invocation->command->variant;
    uint64_t number = 0;
    Client *client = parse_numbered(invocation, 1, &number, error);
    return client != NULL && decide(client, number, action, error) &&
           (action == PB__DECIDE_HYPOTHESIS__ACTION__DROP || finish_trial(client, number, error)) &&
           show(invocation, client, number, false, error);
}

const Command hypothesis_accept_command = {
    .name = "hypothesis accept",
    .operands = "N",
    .summary = "Waive the checks that hold a patch, and resume the session",
    .examples = "  perfctl hypothesis accept 2\n",
    .run = run_decide,
    .variant = PB__DECIDE_HYPOTHESIS__ACTION__ACCEPT,
};

const Command hypothesis_drop_command = {
    .name = "hypothesis drop",
    .operands = "N",
    .summary = "Give up a patch or a lead, even in the middle of its trial",
    .examples = "  perfctl hypothesis drop 2\n",
    .run = run_decide,
    .variant = PB__DECIDE_HYPOTHESIS__ACTION__DROP,
};

static bool run_revert(Invocation *invocation, GError **error)
{
    uint64_t number = 0;
    Client *client = parse_numbered(invocation, 1, &number, error);
    if (client == NULL || !host_lock_refuse_in_proposer(error) ||
        !decide(client, number, PB__DECIDE_HYPOTHESIS__ACTION__REVERT, error)) {
        return false;
    }
    const json_t *session = follow_session(client, &(Follow){.mode = FOLLOW_RUN}, error);
    if (session == NULL || !show(invocation, client, number, false, error)) {
        return false;
    }
    if (!invocation->json) {
        putchar('\n');
        output_document(invocation, session, session_write_status);
    }
    return follow_status(session) != SESSION_FAILED ||
           error_set(error, ERROR_FAILED, "%s", json_get_text(session, "detail"));
}

const Command hypothesis_revert_command = {
    .name = "hypothesis revert",
    .operands = "N",
    .summary = "Take out an accepted patch, test the later ones without it, and measure again",
    .examples = "  perfctl hypothesis revert 2\n",
    .run = run_revert,
};

static bool run_brief(Invocation *invocation, GError **error)
{
    uint64_t number = 0;
    Client *client = parse_numbered(invocation, 0, &number, error);
    const json_t *brief =
        client != NULL ? client_show(client, PB__SHOW__TOPIC__BRIEF, number, error) : NULL;
    if (brief != NULL && invocation->json) {
        json_print(brief);
    } else if (brief != NULL) {
        fputs(json_get_text(brief, "markdown"), stdout);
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
