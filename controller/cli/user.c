/* perfctl user list and revoke */
#include "cli/commands.h"
#include "client/peer_command.h"

#define USER PB__PEER_REQUEST__KIND__USER

static bool run_list(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, USER, PB__PEER_REQUEST__ACTION_LIST, error);
}

const Command user_list_command = {
    .name = "user list",
    .summary = "List the users of a team's controller",
    .examples = "  perfctl user list\n",
    .run = run_list,
};

static bool run_revoke(Invocation *invocation, GError **error)
{
    return peer_command_run(invocation, USER, PB__PEER_REQUEST__ACTION_REVOKE, error);
}

const Command user_revoke_command = {
    .name = "user revoke",
    .operands = "NAME",
    .summary = "Shut a user out at once; their sessions go on",
    .examples = "  perfctl user revoke ada\n",
    .run = run_revoke,
};
