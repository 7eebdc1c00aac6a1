#include "dispatch/permits.h"

#include "base/text/units.h"
#include "store/fleet/queue.h"
#include "wire/message.h"

/* So that a download costs a query a second, and not one for each chunk. */
static const uint64_t GRANT_NS = NS_PER_SECOND;

typedef struct {
    char blob[BLOB_NAME_LENGTH + 1];
    uint64_t until_ns;
} Grant;

struct Permits {
    const Services *services;
    GHashTable *grants; /* the last Grant, by agent's name */
};

Permits *permits_new(const Services *services)
{
    Permits *permits = g_new(Permits, 1);
    *permits = (Permits){services, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return permits;
}

void permits_free(Permits *permits)
{
    g_hash_table_unref(permits->grants);
    g_free(permits);
}

static bool may_read(Permits *permits, const Peer *agent, const char *blob, GError **error)
{
    const Grant *last = g_hash_table_lookup(permits->grants, agent->name);
    if (last != NULL && g_str_equal(last->blob, blob) && units_now_ns() < last->until_ns) {
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Txn) txn = store_begin(permits->services->store);
    const Pb__Task *held = queue_held_by(txn, arena, agent->name);
    if (!txn_commit(txn, error)) {
        return false;
    }
    if (held == NULL || !message_holds_text(&held->base, blob)) {
        return error_set(error, ERROR_FAILED, "%s holds no task that needs the blob %s",
                         agent->name, blob);
    }
    Grant *grant = g_new(Grant, 1);
    g_strlcpy(grant->blob, blob, sizeof grant->blob);
    grant->until_ns = units_now_ns() + GRANT_NS;
    g_hash_table_replace(permits->grants, g_strdup(agent->name), grant);
    return true;
}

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
static bool check_agent(Permits *permits, const Peer *agent, const Pb__Envelope *envelope,
                        GError **error)
{
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_BLOB_QUERY:
        return !envelope->blob_query->check ||
               may_read(permits, agent, envelope->blob_query->blob, error);
    case PB__ENVELOPE__BODY_BLOB_READ:
        return may_read(permits, agent, envelope->blob_read->blob, error);
    case PB__ENVELOPE__BODY_CLIENT_REQUEST:
        return refuse(agent, error);
    default:
        return true;
    }
}

bool permits_check(Permits *permits, const Peer *sender, const Pb__Envelope *envelope,
                   GError **error)
{
    if (envelope->body_case == PB__ENVELOPE__BODY_JOIN) {
        return true;
    }
    switch (sender->kind) {
    case PEER_OWNER:
    case PEER_USER:
        return check_user(sender, envelope, error);
    case PEER_AGENT:
        return check_agent(permits, sender, envelope, error);
    default:
        return refuse(sender, error);
    }
}
