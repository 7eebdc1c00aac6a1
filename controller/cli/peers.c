/* perfctl agent list, drain, undrain and revoke, and user list and revoke */
#include "report/peers.h"
#include "base/command/command.h"
#include "cli/commands.h"
#include "client/client.h"
#include "client/output.h"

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

/* Lists agents or users, or acts on the one that is named and shows it. The command's variant is
 * the action. */
static bool run(Invocation *invocation, GError **error)
{
    const bool is_agent = g_str_has_prefix(invocation->command->name, "agent ");
    const Pb__PeerRequest__ActionCase action = invocation->command->variant;
    const GOptionEntry options[] = {OPTION_JSON(&invocation->json), {0}};
    const bool lists = action == PB__PEER_REQUEST__ACTION_LIST;
    if (!command_parse(invocation, options, !lists, !lists, error)) {
        return false;
    }
    Pb__PeerRequest request = PB__PEER_REQUEST__INIT;
    request.kind = is_agent ? PB__PEER_REQUEST__KIND__AGENT : PB__PEER_REQUEST__KIND__USER;
    request.action_case = action;
    name_subject(&request, invocation->arguments[0]);
    Client *client = lists ? client_open(invocation->arena, error)
                           : client_open_served(invocation->arena, error);
    json_t *peers =
        client != NULL
            ? client_ask_json(client, REQUEST(PEER_REQUEST, peer_request, &request), error)
            : NULL;
    return output_document(invocation,
                           invocation->json && !lists ? json_array_get(peers, 0) : peers,
                           is_agent ? peers_write_agents : peers_write_users);
}

const Command agent_list_command = {
    .name = "agent list",
    .summary = "List the agents, their hosts, and what they are doing",
    .examples = "  perfctl agent list\n",
    .run = run,
    .variant = PB__PEER_REQUEST__ACTION_LIST,
};

const Command agent_drain_command = {
    .name = "agent drain",
    .operands = "NAME",
    .summary = "Let an agent finish its task, and give it no more",
    .examples = "  perfctl agent drain bench-1\n",
    .run = run,
    .variant = PB__PEER_REQUEST__ACTION_DRAIN,
};

const Command agent_undrain_command = {
    .name = "agent undrain",
    .operands = "NAME",
    .summary = "Give a drained agent tasks again",
    .examples = "  perfctl agent undrain bench-1\n",
    .run = run,
    .variant = PB__PEER_REQUEST__ACTION_UNDRAIN,
};

const Command agent_revoke_command = {
    .name = "agent revoke",
    .operands = "NAME",
    .summary = "Shut an agent out at once, and give its task to another",
    .examples = "  perfctl agent revoke bench-1\n",
    .run = run,
    .variant = PB__PEER_REQUEST__ACTION_REVOKE,
};

const Command user_list_command = {
    .name = "user list",
    .summary = "List the users of a team's controller",
    .examples = "  perfctl user list\n",
    .run = run,
    .variant = PB__PEER_REQUEST__ACTION_LIST,
};

const Command user_revoke_command = {
    .name = "user revoke",
    .operands = "NAME",
    .summary = "Shut a user out at once; their sessions go on",
    .examples = "  perfctl user revoke ada\n",
    .run = run,
    .variant = PB__PEER_REQUEST__ACTION_REVOKE,
};
