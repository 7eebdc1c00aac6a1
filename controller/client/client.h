/* What a command asks of the controller, over a link that outlasts its restarts. */
#pragma once

#include "base/json.h"
#include "client/link.h"

typedef struct Client Client;

Client *client_open(GError **error);

/* For what only a `perfctl serve` can do. It starts no local controller. */
Client *client_open_served(GError **error);

void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Whether the controller is a `perfctl serve`, whose agents are not this machine's own. */
bool client_is_fleet(const Client *client);

/* The same, before there is a client. */
bool client_expects_fleet(void);

/* Whether it is the one that `login` named, so that its paths mean nothing here. */
bool client_is_remote(const Client *client);

/* How other hosts reach a fleet's controller. */
WireAddress client_public_address(const Client *client);

/* The reply is of the kind that the request calls for, and lasts until the next request. */
const Pb__ClientReply *client_ask(Client *client, const Pb__ClientRequest *request, GError **error);

/* For a request that is answered by a document. */
json_t *client_ask_json(Client *client, const Pb__ClientRequest *request, GError **error);

json_t *client_show(Client *client, Pb__Show__Topic topic, const char *session, uint64_t number,
                    GError **error);

/* The session that starts with `prefix`, or for NULL the current project's latest. It lasts as
 * long as the client. */
const Pb__SessionFacts *client_find_session(Client *client, const char *prefix, GError **error);

/* `goal` may be NULL. */
bool client_control(Client *client, const char *session, Pb__ControlSession__Action action,
                    const Pb__Goal *goal, GError **error);

/* A folder and a blob store for what is on its way, which go when the client does. */
const char *client_scratch(const Client *client);
BlobStore *client_blobs(const Client *client);

bool client_upload(Client *client, const char *blob, GError **error);
bool client_download(Client *client, const char *blob, GError **error);

/* Downloads a blob and reads it. */
GBytes *client_fetch(Client *client, const char *blob, GError **error);
