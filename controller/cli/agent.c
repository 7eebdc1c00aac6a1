/* perfctl agent list, drain, undrain and revoke */
#include "cli/commands.h"
#include "client/peer_command.h"

#define AGENT PB__PEER_REQUEST__KIND__AGENT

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
