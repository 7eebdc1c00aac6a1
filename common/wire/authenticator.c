#include "wire/authenticator.h"

#include "base/log.h"

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"

enum {
    OPTION_ZAP_ENFORCE_DOMAIN = 93, /* libzmq has it, but names it only in its draft API */
    KEY_BYTES = 32,
};

/* The frames of a request. */
enum {
    ZAP_VERSION,
    ZAP_REQUEST_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_ROUTING_ID,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAMES,
};

struct Authenticator {
    zsock_t *socket;
    GMutex mutex;
    GHashTable *admitted; /* keys as text */
};

Authenticator *authenticator_new(GError **error)
{
    zsock_t *socket = socket_new(ZMQ_REP);
    if (zmq_bind(zsock_resolve(socket), ZAP_ENDPOINT) != 0) {
        error_set(error, ERROR_FAILED, "this process already has a server");
        zsock_destroy(&socket);
        return NULL;
    }
    Authenticator *authenticator = g_new0(Authenticator, 1);
    authenticator->socket = socket;
    authenticator->admitted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&authenticator->mutex);
    return authenticator;
}

void authenticator_free(Authenticator *authenticator)
{
    if (authenticator != NULL) {
        /* Closing would free the name only later, in the background. */
        zmq_unbind(zsock_resolve(authenticator->socket), ZAP_ENDPOINT);
        zsock_destroy(&authenticator->socket);
        g_hash_table_unref(authenticator->admitted);
        g_mutex_clear(&authenticator->mutex);
        g_free(authenticator);
    }
}

void authenticator_guard(zsock_t *socket)
{
    const int enforce = 1;
    zsock_set_curve_server(socket, 1);
    zsock_set_zap_domain(socket, "perfctl");
    zmq_setsockopt(zsock_resolve(socket), OPTION_ZAP_ENFORCE_DOMAIN, &enforce, sizeof enforce);
}

void authenticator_set_admitted(Authenticator *authenticator, const WireKey *key, bool admitted)
{
    g_mutex_lock(&authenticator->mutex);
    if (admitted) {
        g_hash_table_add(authenticator->admitted, g_strdup(key->text));
    } else {
        g_hash_table_remove(authenticator->admitted, key->text);
    }
    g_mutex_unlock(&authenticator->mutex);
}

bool authenticator_admits(Authenticator *authenticator, const WireKey *key)
{
    g_mutex_lock(&authenticator->mutex);
    const bool admitted = g_hash_table_contains(authenticator->admitted, key->text);
    g_mutex_unlock(&authenticator->mutex);
    return admitted;
}

void *authenticator_socket(const Authenticator *authenticator)
{
    return zsock_resolve(authenticator->socket);
}

/* ZeroMQ attaches the reply's user id to each of the peer's messages: the key, then the serial. */
static bool answer_request(Authenticator *authenticator, zmsg_t *request, uint64_t serial)
{
    zframe_t *frames[ZAP_FRAMES] = {zmsg_first(request)};
    for (size_t i = 1; i < MIN(zmsg_size(request), ZAP_FRAMES); i++) {
        frames[i] = zmsg_next(request);
    }
    WireKey key = {""};
    const bool admitted =
        frames[ZAP_KEY] != NULL && zframe_streq(frames[ZAP_MECHANISM], "CURVE") &&
        zframe_size(frames[ZAP_KEY]) == KEY_BYTES &&
        zmq_z85_encode(key.text, zframe_data(frames[ZAP_KEY]), KEY_BYTES) != NULL &&
        authenticator_admits(authenticator, &key);
    if (!admitted) {
        log_debug("refused the key %s", key.text);
    }
    g_autofree char *user = g_strdup_printf("%s%" PRIu64, key.text, serial);
    zsock_send(authenticator->socket, "sfsssz", "1.0", frames[ZAP_REQUEST_ID],
               admitted ? "200" : "400", "", admitted ? user : "");
    return admitted;
}

unsigned authenticator_answer(Authenticator *authenticator, Connections *connections)
{
    unsigned refused = 0;
    for (zmsg_t *request = NULL; (request = socket_receive(authenticator->socket)) != NULL;) {
        refused += !answer_request(authenticator, request, connections_next_serial(connections));
        zmsg_destroy(&request);
    }
    return refused;
}

bool authenticator_recognize(zframe_t *body, WireKey *key, uint64_t *serial)
{
    const char *user = zframe_meta(body, "User-Id");
    if (user == NULL || strlen(user) <= WIRE_KEY_LENGTH) {
        return false;
    }
    g_strlcpy(key->text, user, sizeof key->text);
    *serial = g_ascii_strtoull(user + WIRE_KEY_LENGTH, NULL, 10);
    return true;
}
