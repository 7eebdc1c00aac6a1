/* What a command asks of the controller, over a link that outlasts its restarts. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "client/link.h"

typedef struct {
    Arena *arena; /* owns it, and the documents that it gives */
    Link link;
    const char *public_endpoint; /* of a `serve` */
    const char *user;
    /* A folder and a blob store for what is on its way. */
    const char *scratch;
    BlobStore *blobs;
    const Pb__SessionFacts *facts; /* the session at hand, once one is found */
    GBytes *regained;              /* as own_secrets_regain sets it for that */
    bool is_named;                 /* it was asked for by its id, not as the latest */
    Pb__Envelope *answer;          /* the last */
} Client;

Client *client_open(Arena *arena, GError **error);
/* For what only a `perfctl serve` can do. It starts no local controller. */
Client *client_open_served(Arena *arena, GError **error);
/* Also finds a session, as client_find_session does. */
Client *client_open_session(Arena *arena, const char *prefix, GError **error);

/* Whether the controller is a `perfctl serve`, whose agents are not this machine's own. */
bool client_is_fleet(const Client *client);

/* The same, before there is a client. */
bool client_expects_fleet(void);

/* How other hosts reach a fleet's controller. */
WireAddress client_public_address(const Client *client);

/* The reply is of the kind that the request calls for, and lasts until the next request. */
const Pb__ClientReply *client_ask(Client *client, const Pb__ClientRequest *request, GError **error);

/* For a request that is answered by a document. */
json_t *client_ask_json(Client *client, const Pb__ClientRequest *request, GError **error);

/* Of the session at hand, if the topic is about one. */
json_t *client_show(Client *client, Pb__Show__Topic topic, uint64_t number, GError **error);
/* Whether a hypothesis is known to have its verdict. It keeps nothing, so a loop may ask. */
bool client_sees_verdict(Client *client, unsigned hypothesis);

/* Turns to the session that starts with `prefix`, or for NULL to the current project's latest. */
bool client_find_session(Client *client, const char *prefix, GError **error);

/* `goal` may be NULL. */
bool client_control(Client *client, Pb__ControlSession__Action action, const Pb__Goal *goal,
                    GError **error);

bool client_upload(Client *client, const char *blob, GError **error);
bool client_download(Client *client, const char *blob, GError **error);

/* Downloads a blob and reads it. */
GBytes *client_fetch(Client *client, const char *blob, GError **error);
