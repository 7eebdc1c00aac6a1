#include "dispatch/access.h"

#include "base/log.h"

struct Access {
    const Services *services;
    WireServer *server;
    Background *background;
    Agents *agents;
    Peer owner;
    GHashTable *peers; /* Peer by key */
    /* Of Errand. They take turns, so that an older list of keys never replaces a newer one, and
     * `peers` stands still while one is at work. */
    GQueue errands;
};

/* One transaction, which ends by reading who is admitted. */
typedef struct {
    Access *access;
    Peer sender;
    WireMessage *message; /* NULL if that is all */
    Arena *arena;
    Pb__Welcome *welcome;
    const char *document;
    const char *news; /* for the log, if it has changed a peer */
    const GArray *admitted;
    GError *error;
} Errand;

static GHashTable *peer_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
}

static void peer_table_add(GHashTable *table, const Peer *peer)
{
    Peer *copy = g_memdup2(peer, sizeof *peer);
    g_hash_table_replace(table, copy->key.text, copy);
}

Access *access_new(const Services *services, WireServer *server, Background *background,
                   Agents *agents, const WireKey *owner)
{
    Access *access = g_new(Access, 1);
    *access = (Access){.services = services,
                       .server = server,
                       .background = background,
                       .agents = agents,
                       .owner = {*owner, PEER_OWNER, ACCESS_OWNER_NAME},
                       .peers = peer_table_new()};
    return access;
}

void access_free(Access *access)
{
    g_hash_table_unref(access->peers);
    g_free(access);
}

static void admit_only(Access *access, const GArray *admitted)
{
    GHashTable *current = peer_table_new();
    for (guint i = 0; i < admitted->len; i++) {
        peer_table_add(current, &g_array_index(admitted, Peer, i));
    }
    peer_table_add(current, &access->owner);
    g_autoptr(GHashTable) earlier = access->peers;
    access->peers = current;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, current);
    for (Peer *peer = NULL; g_hash_table_iter_next(&iterator, NULL, (void **)&peer);) {
        if (!g_hash_table_remove(earlier, peer->key.text)) {
            wire_server_admit(access->server, &peer->key);
        }
    }
    g_hash_table_iter_init(&iterator, earlier);
    for (Peer *peer = NULL; g_hash_table_iter_next(&iterator, NULL, (void **)&peer);) {
        if (peer->kind == PEER_AGENT) {
            agents_dismiss(access->agents, peer->name);
        }
        wire_server_revoke(access->server, &peer->key);
    }
}

bool access_load(Access *access, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Txn) txn = store_read(access->services->store);
    admit_only(access, peers_admitted(txn, arena));
    return txn_commit(txn, error);
}

bool access_identify(const Access *access, const WireKey *key, Peer *peer)
{
    const Peer *known = g_hash_table_lookup(access->peers, key->text);
    if (known != NULL) {
        *peer = *known;
    }
    return known != NULL;
}

/* Everyone knows the controller's public key, and a user may learn another's. */
static bool read_new_key(const Access *access, const char *text, WireKey *key, GError **error)
{
    return (wire_key_parse(text, key) && !g_hash_table_contains(access->peers, key->text)) ||
           error_set(error, ERROR_INPUT, "the key that was offered is malformed, or is in use");
}

static bool join(Errand *errand, Txn *txn, const Pb__Join *request)
{
    const Peer *sender = &errand->sender;
    WireKey key = sender->key;
    if (sender->kind == PEER_INVITED) {
        if (!read_new_key(errand->access, request->key, &key, &errand->error)) {
            return false;
        }
        peers_join(txn, &sender->key, &key);
        errand->news = arena_printf(errand->arena, "%s has joined", sender->name);
    }
    errand->welcome = peers_welcome(txn, errand->arena, &key);
    return true;
}

static bool check_name(const char *what, const char *name, GError **error)
{
    return (strlen(name) <= PEER_NAME_LENGTH &&
            g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9._@-]*\\z", name, G_REGEX_RAW, 0)) ||
           error_set(error, ERROR_INPUT,
                     "'%.80s' will not do as %s; use up to %d letters, digits and . _ @ -, "
                     "starting with a letter or digit",
                     name, what, PEER_NAME_LENGTH);
}

static bool check_enrollment(const Access *access, const Pb__Enroll *enroll, GError **error)
{
    for (size_t i = 0; i < enroll->n_labels; i++) {
        if (!check_name("a label's name", enroll->labels[i]->name, error)) {
            return false;
        }
    }
    WireKey ticket;
    Peer holder;
    const bool is_repeated = wire_key_parse(enroll->ticket, &ticket) &&
                             access_identify(access, &ticket, &holder) &&
                             holder.kind == PEER_INVITED && g_str_equal(holder.name, enroll->name);
    return check_name("a name", enroll->name, error) &&
           (!g_str_equal(enroll->name, ACCESS_OWNER_NAME) ||
            error_set(error, ERROR_INPUT,
                      "'" ACCESS_OWNER_NAME "' is the controller's own account; choose another "
                      "name")) &&
           (is_repeated || read_new_key(access, enroll->ticket, &ticket, error));
}

/* Gives the name of the peer that was changed, or NULL. */
static const char *change(Txn *txn, const Pb__PeerRequest *request, const char **deed)
{
    switch (request->action_case) {
    case PB__PEER_REQUEST__ACTION_ENROLL:
        peers_invite(txn, request->kind, request->enroll);
        *deed = "enrolled";
        return request->enroll->name;
    case PB__PEER_REQUEST__ACTION_REVOKE:
        peers_revoke(txn, request->kind, request->revoke);
        *deed = "revoked";
        return request->revoke;
    case PB__PEER_REQUEST__ACTION_DRAIN:
        peers_set_draining(txn, request->drain, true);
        *deed = "drained";
        return request->drain;
    case PB__PEER_REQUEST__ACTION_UNDRAIN:
        peers_set_draining(txn, request->undrain, false);
        *deed = "put back to work";
        return request->undrain;
    default:
        return NULL;
    }
}

static bool manage(Errand *errand, Txn *txn, const Pb__PeerRequest *request)
{
    if (request->action_case == PB__PEER_REQUEST__ACTION_ENROLL &&
        !check_enrollment(errand->access, request->enroll, &errand->error)) {
        return false;
    }
    const char *deed = NULL;
    const char *name = change(txn, request, &deed);
    errand->news = name != NULL ? arena_printf(errand->arena, "%s was %s", name, deed) : NULL;
    errand->document = peers_show(txn, errand->arena, request->kind, name);
    return true;
}

static void work_on_errand(void *data)
{
    Errand *errand = data;
    const Pb__Envelope *question = errand->message != NULL ? errand->message->envelope : NULL;
    g_autoptr(Txn) txn = store_begin(errand->access->services->store);
    if (question == NULL || (question->body_case == PB__ENVELOPE__BODY_JOIN
                                 ? join(errand, txn, question->join)
                                 : manage(errand, txn, question->client_request->peer_request))) {
        errand->admitted = peers_admitted(txn, errand->arena);
        txn_commit(txn, &errand->error);
    }
}

static void answer(const Errand *errand)
{
    WireServer *server = errand->access->server;
    const WireRoute *route = &errand->message->route;
    const uint64_t request = errand->message->envelope->request;
    Pb__ClientReply reply = PB__CLIENT_REPLY__INIT;
    reply.kind_case = PB__CLIENT_REPLY__KIND_JSON;
    reply.json = (char *)errand->document;
    if (errand->error != NULL) {
        wire_server_refuse(server, route, request, errand->error);
    } else {
        wire_server_send(server, route, request,
                         errand->welcome != NULL
                             ? WIRE_ENVELOPE(WELCOME, welcome, errand->welcome)
                             : WIRE_ENVELOPE(CLIENT_REPLY, client_reply, &reply));
    }
}

static void start_next_errand(Access *access);

/* It answers while a token's key is still admitted. The new key's handshake waits for this loop. */
static void apply_errand(void *data)
{
    Access *access = data;
    Errand *errand = g_queue_pop_head(&access->errands);
    if (errand->message != NULL) {
        answer(errand);
    }
    if (errand->error == NULL) {
        admit_only(access, errand->admitted);
    }
    if (errand->error == NULL && errand->news != NULL) {
        log_info("%s", errand->news);
        agents_reload(access->agents);
    }
    g_clear_error(&errand->error);
    wire_message_free(errand->message);
    arena_free(errand->arena);
    start_next_errand(access);
}

static void finish_errand(void *errand)
{
    Access *access = ((Errand *)errand)->access;
    agents_when_free(access->agents, apply_errand, access);
}

static void start_next_errand(Access *access)
{
    if (access->errands.length > 0) {
        background_submit(access->background, work_on_errand, finish_errand,
                          g_queue_peek_head(&access->errands));
    }
}

void access_handle(Access *access, const Peer *sender, WireMessage *message)
{
    Arena *arena = arena_new();
    Errand *errand = arena_value(
        arena, Errand, {.access = access, .sender = *sender, .message = message, .arena = arena});
    g_queue_push_tail(&access->errands, errand);
    if (access->errands.length == 1) {
        start_next_errand(access);
    }
}

void access_refresh(Access *access)
{
    if (access->errands.length == 0) {
        access_handle(access, &access->owner, NULL);
    }
}
