/* perfctl agent list, drain, undrain and revoke, and user list and revoke */
#include "report/peers.h"
#include "base/command/command.h"
#include "cli/commands.h"
#include "client/client.h"
#include "client/output.h"

#define AGENT PB__PEER_REQUEST__KIND__AGENT

#define USER PB__PEER_REQUEST__KIND__USER

static void name_subject(Pb__PeerRequest *request, char *name)
{
    switch (request->action_case) {
    case PB__PEER_REQUEST__ACTION_REVOKE:
        request->revoke = name;
        break;
    case PB__PEER_REQUEST__ACTION_DRAIN:
        request->drain = name;
        break;
    case PB__PEER_REQUEST__ACTION_UNDRAIN:
        request->undrain = name;
        break;
    default:
        request->list = true;
    }
}

/* The whole of a command that lists them, or that acts on the one that it names and shows it. */
static bool peer_command_run(Invocation *invocation, Pb__PeerRequest__Kind kind,
                             Pb__PeerRequest__ActionCase action, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {OPTION_JSON(&json), {0}};
    const bool lists = action == PB__PEER_REQUEST__ACTION_LIST;
    if (!command_parse(invocation, options, !lists, !lists, error)) {
        return false;
    }
    Pb__PeerRequest request = PB__PEER_REQUEST__INIT;
    request.kind = kind;
    request.action_case = action;
    name_subject(&request, invocation->arguments[0]);
    g_autoptr(Client) client = lists ? client_open(error) : client_open_served(error);
    g_autoptr(json_t) peers =
        client != NULL
            ? client_ask_json(client, REQUEST(PEER_REQUEST, peer_request, &request), error)
            : NULL;
    if (peers != NULL) {
        output_document(json && !lists ? json_array_get(peers, 0) : peers, json,
                        kind == PB__PEER_REQUEST__KIND__AGENT ? peers_write_agents
                                                              : peers_write_users);
    }
    return peers != NULL;
}

static bool run_list(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, AGENT, PB__PEER_REQUEST__ACTION_LIST, error);
}

const Command agent_list_command = {
    .name = "agent list",
    .summary = "List the agents, their hosts, and what they are doing",
    .examples = "  perfctl agent list\n",
    .run = run_list,
};

static bool run_drain(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, AGENT, PB__PEER_REQUEST__ACTION_DRAIN, error);
}

const Command agent_drain_command = {
    .name = "agent drain",
    .operands = "NAME",
    .summary = "Let an agent finish its task, and give it no more",
    .examples = "  perfctl agent drain bench-1\n",
    .run = run_drain,
};

static bool run_undrain(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, AGENT, PB__PEER_REQUEST__ACTION_UNDRAIN, error);
}

const Command agent_undrain_command = {
    .name = "agent undrain",
    .operands = "NAME",
    .summary = "Give a drained agent tasks again",
    .examples = "  perfctl agent undrain bench-1\n",
    .run = run_undrain,
};

static bool run_revoke(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, AGENT, PB__PEER_REQUEST__ACTION_REVOKE, error);
}

const Command agent_revoke_command = {
    .name = "agent revoke",
    .operands = "NAME",
    .summary = "Shut an agent out at once, and give its task to another",
    .examples = "  perfctl agent revoke bench-1\n",
    .run = run_revoke,
};

static bool run_user_list(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, USER, PB__PEER_REQUEST__ACTION_LIST, error);
}

const Command user_list_command = {
    .name = "user list",
    .summary = "List the users of a team's controller",
    .examples = "  perfctl user list\n",
    .run = run_user_list,
};

static bool run_user_revoke(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, USER, PB__PEER_REQUEST__ACTION_REVOKE, error);
}

const Command user_revoke_command = {
    .name = "user revoke",
    .operands = "NAME",
    .summary = "Shut a user out at once; their sessions go on",
    .examples = "  perfctl user revoke ada\n",
    .run = run_user_revoke,
};
