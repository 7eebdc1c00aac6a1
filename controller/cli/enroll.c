/* perfctl agent enroll and user enroll */
#include "base/arena.h"
#include "base/command/choice.h"
#include "base/log.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "client/client.h"
#include "loop/names.h"
#include "wire/token.h"

#include <stdio.h>

#define OPTION_EXPIRES(text)                                                                       \
    OPTION_TEXT("expires", text, "How long the token can be used (default: 1h)", "TIME")

static const uint64_t LONGEST_VALIDITY_NS = UINT64_C(30) * 24 * 3600 * NS_PER_SECOND;

static bool read_validity(const char *text, Pb__Enroll *enroll, GError **error)
{
    if (!units_parse_duration(text ?: "1h", &enroll->valid_ns, error)) {
        return error_prefix(error, "--expires: ");
    }
    return (enroll->valid_ns > 0 && enroll->valid_ns <= LONGEST_VALIDITY_NS) ||
           error_set(error, ERROR_INPUT, "--expires: give more than 0, and at most 720h");
}

static bool read_roles(Arena *arena, GStrv given, Pb__Enroll *enroll, GError **error)
{
    g_autofree char *joined = given != NULL ? g_strjoinv(",", given) : g_strdup("");
    GStrv words = arena_keep(arena, g_strsplit_set(joined, ", ", -1), (GDestroyNotify)g_strfreev);
    GPtrArray *roles = arena_list(arena);
    for (; *words != NULL; words++) {
        if (g_strv_contains(host_role_names, *words)) {
            g_ptr_array_add(roles, *words);
        } else if (**words != '\0') {
            return error_set(error, ERROR_INPUT,
                             "--roles: there is no role '%s'; they are build, measure and trace%s",
                             *words, choice_hint(*words, host_role_names).text);
        }
    }
    enroll->n_roles = roles->len;
    enroll->roles = (char **)roles->pdata;
    return roles->len > 0 ||
           error_set(error, ERROR_INPUT, "say what the agent is for: --roles build,measure,trace");
}

static bool read_labels(Arena *arena, GStrv given, Pb__Enroll *enroll, GError **error)
{
    GPtrArray *labels = arena_list(arena);
    for (; given != NULL && *given != NULL; given++) {
        char *value = strchr(*given, '=');
        if (value == NULL || value[1] == '\0') {
            return error_set(error, ERROR_INPUT, "--label: write '%s' as NAME=VALUE", *given);
        }
        Pb__Variable *label = arena_value(arena, Pb__Variable, PB__VARIABLE__INIT);
        label->name = arena_printf(arena, "%.*s", (int)(value - *given), *given);
        label->value = value + 1;
        g_ptr_array_add(labels, label);
    }
    enroll->n_labels = labels->len;
    enroll->labels = (Pb__Variable **)labels->pdata;
    return true;
}

static void announce(const Token *token, const Pb__Enroll *enroll, const json_t *peer, bool as_json)
{
    g_autofree char *text = token_to_text(token);
    if (json_is_string(json_object_get(peer, "joined_at"))) {
        log_warning("%s has already joined; its key works until this token is used", enroll->name);
    }
    log_info("Within %s, run `%s TOKEN` on the host of %s. It will dial %s.",
             units_duration((double)enroll->valid_ns).text,
             token->kind == TOKEN_FOR_AGENT ? "perf-agent join" : "perfctl login", enroll->name,
             token->controller.endpoint);
    if (!as_json) {
        puts(text);
        return;
    }
    json_print_new(json_pack("{ss ss ss sO}", "name", enroll->name, "token", text, "endpoint",
                             token->controller.endpoint, "expires_at",
                             json_object_get(peer, "token_expires_at")));
}

static bool issue_token(const Invocation *invocation, TokenKind kind, Pb__Enroll enroll,
                        const char *expires, GError **error)
{
    enroll.name = invocation->arguments[0];
    Client *client = read_validity(expires, &enroll, error)
                         ? client_open_served(invocation->arena, error)
                         : NULL;
    if (client == NULL) {
        return false;
    }
    const uint64_t now = (uint64_t)g_get_real_time() / G_USEC_PER_SEC;
    const Token token = {kind, client_public_address(client), wire_key_pair_generate(),
                         (uint32_t)(now + enroll.valid_ns / NS_PER_SECOND)};
    enroll.ticket = (char *)token.ticket.public_key.text;
    Pb__PeerRequest request = PB__PEER_REQUEST__INIT;
    request.kind =
        kind == TOKEN_FOR_AGENT ? PB__PEER_REQUEST__KIND__AGENT : PB__PEER_REQUEST__KIND__USER;
    request.action_case = PB__PEER_REQUEST__ACTION_ENROLL;
    request.enroll = &enroll;
    json_t *peers = client_ask_json(client, REQUEST(PEER_REQUEST, peer_request, &request), error);
    if (peers != NULL) {
        announce(&token, &enroll, json_array_get(peers, 0), invocation->json);
    }
    return peers != NULL;
}

static bool run_agent_enroll(Invocation *invocation, GError **error)
{
    Arena *arena = invocation->arena;
    GStrv roles = NULL;
    GStrv labels = NULL;
    const char *expires = NULL;
    const GOptionEntry options[] = {
        OPTION_TEXTS("roles", &roles, "What it does: any of build, measure and trace", "LIST"),
        OPTION_TEXTS("label", &labels, "For `hosts` in perfctl.yaml to ask for; may be repeated",
                     "NAME=VALUE"),
        OPTION_EXPIRES(&expires),
        OPTION_JSON(&invocation->json),
        {0},
    };
    Pb__Enroll enroll = PB__ENROLL__INIT;
    return command_parse(invocation, options, 1, 1, error) &&
           read_roles(arena, roles, &enroll, error) && read_labels(arena, labels, &enroll, error) &&
           issue_token(invocation, TOKEN_FOR_AGENT, enroll, expires, error);
}

const Command agent_enroll_command = {
    .name = "agent enroll",
    .operands = "NAME",
    .summary = "Print a one-time token with which an agent joins",
    .examples = "  perfctl agent enroll builder --roles build,trace\n"
                "  perfctl agent enroll bench-1 --roles measure --label pool=quiet\n",
    .run = run_agent_enroll,
};

static bool run_user_enroll(Invocation *invocation, GError **error)
{
    const char *expires = NULL;
    const GOptionEntry options[] = {OPTION_EXPIRES(&expires), OPTION_JSON(&invocation->json), {0}};
    Pb__Enroll enroll = PB__ENROLL__INIT;
    return command_parse(invocation, options, 1, 1, error) &&
           issue_token(invocation, TOKEN_FOR_USER, enroll, expires, error);
}

const Command user_enroll_command = {
    .name = "user enroll",
    .operands = "NAME",
    .summary = "Print a one-time token with which a user logs in",
    .examples = "  perfctl user enroll ada\n"
                "  perfctl user enroll ci --expires 24h\n",
    .run = run_user_enroll,
};
