/* The link to the controller: the one that `login` named, or else this home's. It starts a local
 * one if there is none, and another if that one dies, and it waits for a `serve` to come back; the
 * request under way is then sent again. */
#pragma once

#include "blob/store.h"
#include "proto/client.pb-c.h"
#include "wire/keys.h"
#include "wire/link.h"

typedef struct Link Link;

bool link_is_logged_in(void);

/* It dials when it is first used. */
Link *link_new(void);
void link_free(Link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_free)

/* The controller is a `perfctl serve`, so no local one may be started in its place. */
void link_note_served(Link *link);

bool link_is_remote(const Link *link);
WireAddress link_address(const Link *link);

/* A request that borrows its body: `REQUEST(SHOW, show, &show)`. */
#define REQUEST(KIND, field, body)                                                                 \
    (&(Pb__ClientRequest){.base = PROTOBUF_C_MESSAGE_INIT(&pb__client_request__descriptor),        \
                          .kind_case = PB__CLIENT_REQUEST__KIND_##KIND,                            \
                          .field = (body)})

/* The caller frees the answer. */
Pb__Envelope *link_call(Link *link, const Pb__ClientRequest *request, GError **error);

bool link_upload(Link *link, BlobStore *store, const char *blob, GError **error);
bool link_download(Link *link, BlobStore *store, const char *blob, GError **error);

/* Ends the local controller, if there is one, and waits until it and its children are gone. */
bool link_shut_down(bool *was_running, GError **error);
