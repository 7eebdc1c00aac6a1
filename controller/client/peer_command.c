#include "client/peer_command.h"

#include "client/output.h"
#include "report/peers.h"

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

bool peer_command_run(Invocation *invocation, Pb__PeerRequest__Kind kind,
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
