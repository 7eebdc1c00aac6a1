/* The HTTP side of the dashboard: who is let in, and the headers of every answer. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "web/listener.h"
#include "web/visit.h"

#include <microhttpd.h>
#include <sodium.h>

/* The tokens that open the dashboard. Each is derived from a user's key and the controller's
 * secret, so it is stored nowhere, outlasts restarts, and dies when its user is revoked. */

typedef struct {
    unsigned char bytes[crypto_generichash_KEYBYTES];
} TokenSecret;

/* Reads the file, or creates it. */
bool tokens_ensure_secret(const char *path, TokenSecret *secret, GError **error);

/* The caller frees it. */
char *tokens_make(const TokenSecret *secret, const char *user_key);

/* What the server's threads share. Only the atomic fields change while they run. */
typedef struct {
    Pool *pool;
    BlobStore *blobs;
    char *owner_key;
    TokenSecret secret;
    Listener *listener;
    _Atomic uint64_t last_visit_ns;
    _Atomic uint64_t refused_keys, malformed, oversized; /* as in WireCounts */
} Site;

/* Serves each connection on a thread of its own. MHD_stop_daemon closes the listener's socket. */
struct MHD_Daemon *site_serve(Site *site);

/* A visit with no operands and an empty query. */
Visit site_visit(const Site *site, Arena *arena);
