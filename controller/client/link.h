/* The link to the controller: the one that `login` named, or else this home's. It starts a local
 * one if there is none, and another if that one dies, and it waits for a `serve` to come back; the
 * request under way is then sent again. */
#pragma once

#include "blob/store.h"
#include "proto/client.pb-c.h"
#include "wire/keys.h"
#include "wire/link.h"

/* It dials when it is first used. */
typedef struct {
    bool is_remote; /* the one that `login` named, so that its paths mean nothing here */
    bool is_served; /* a `perfctl serve`, so no local one may be started in its place */
    bool has_answered;
    uint64_t down_since_ns; /* if it is remote */
    WireAddress address;
    WireLink *wire; /* NULL until it is dialed */
} Link;

bool link_is_logged_in(void);

void link_clear(Link *link);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Link, link_clear)

/* A request that borrows its body: `REQUEST(SHOW, show, &show)`. */
#define REQUEST(KIND, field, body)                                                                 \
    (&(Pb__ClientRequest){.base = PROTOBUF_C_MESSAGE_INIT(&pb__client_request__descriptor),        \
                          .kind_case = PB__CLIENT_REQUEST__KIND_##KIND,                            \
                          .field = (body)})

/* The caller frees the answer. */
Pb__Envelope *link_call(Link *link, const Pb__ClientRequest *request, GError **error);

typedef struct {
    BlobStore *store;
    const char *blob;
    bool is_upload;
} BlobTransfer;

bool link_transfer(Link *link, BlobTransfer order, GError **error);

/* Ends the local controller, if there is one, and waits until it and its children are gone. */
bool link_shut_down(bool *was_running, GError **error);
