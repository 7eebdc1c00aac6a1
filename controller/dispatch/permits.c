#include "dispatch/permits.h"

static bool is_for_owner(const Pb__ClientRequest *request)
{
    switch (request->kind_case) {
    case PB__CLIENT_REQUEST__KIND_SHUTDOWN:
    case PB__CLIENT_REQUEST__KIND_OPEN_DATABASE:
    case PB__CLIENT_REQUEST__KIND_SWEEP:
        return true;
    case PB__CLIENT_REQUEST__KIND_PEER_REQUEST:
        return request->peer_request->action_case != PB__PEER_REQUEST__ACTION_LIST;
    default:
        return false;
    }
}

static bool refuse(const Peer *sender, GError **error)
{
    static const char *const standings[] = {
        [PEER_OWNER] = "a user",
        [PEER_USER] = "a user",
        [PEER_AGENT] = "an agent",
        [PEER_INVITED] = "yet to join",
    };
    return error_set(error, ERROR_FAILED, "%s is %s, and may not send this kind of message",
                     sender->name, standings[sender->kind]);
}

static bool check_user(const Peer *user, const Pb__Envelope *envelope, GError **error)
{
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_BLOB_QUERY:
    case PB__ENVELOPE__BODY_BLOB_READ:
    case PB__ENVELOPE__BODY_BLOB_CHUNK:
        return true;
    case PB__ENVELOPE__BODY_CLIENT_REQUEST:
        return user->kind == PEER_OWNER || !is_for_owner(envelope->client_request) ||
               error_set(error, ERROR_FAILED,
                         "you are logged in as %s, and only the controller's own account may do "
                         "this; run it on the controller's host, as the user that runs `perfctl "
                         "serve`",
                         user->name);
    default:
        return refuse(user, error);
    }
}

/* What is left is for agents_handle, which knows the messages of agents and refuses others. */
static bool check_agent(Agents *agents, const Peer *agent, const Pb__Envelope *envelope,
                        GError **error)
{
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_BLOB_QUERY:
        return !envelope->blob_query->check ||
               agents_check_need(agents, agent->name, envelope->blob_query->blob, error);
    case PB__ENVELOPE__BODY_BLOB_READ:
        return agents_check_need(agents, agent->name, envelope->blob_read->blob, error);
    case PB__ENVELOPE__BODY_CLIENT_REQUEST:
        return refuse(agent, error);
    default:
        return true;
    }
}

bool permits_check(Agents *agents, const Peer *sender, const Pb__Envelope *envelope, GError **error)
{
    if (envelope->body_case == PB__ENVELOPE__BODY_JOIN) {
        return true;
    }
    switch (sender->kind) {
    case PEER_OWNER:
    case PEER_USER:
        return check_user(sender, envelope, error);
    case PEER_AGENT:
        return check_agent(agents, sender, envelope, error);
    default:
        return refuse(sender, error);
    }
}
