/* A small real controller on a thread: it serves blobs, and queues every other message. */
#pragma once

#include "base/text/units.h"
#include "blobs.h"
#include "wire/blob_service.h"

#include <stdatomic.h>

#define TEST_DEADLINE_NS (60 * NS_PER_SECOND)

typedef struct TestServer TestServer;

struct TestServer {
    Scratch *folder;
    BlobStore *store;
    WireKeyPair keys;
    WireKeyPair peer; /* admitted */
    WireAddress address;
    WireServer *wire;
    GThread *thread;
    GAsyncQueue *inbox; /* of WireMessage */
    atomic_bool stopping;
    atomic_uint chunks;    /* received or asked for */
    atomic_uint deaf_from; /* unless 0, chunks from this one on are ignored */
    WireCounts counts;     /* as of the last stop */
    /* If set, it may answer a message on the server's thread, and returns whether it did. */
    bool (*intercept)(TestServer *server, const WireMessage *message);
};

static inline bool test_server_is_deaf_to(TestServer *server, const Pb__Envelope *envelope)
{
    return (envelope->body_case == PB__ENVELOPE__BODY_BLOB_CHUNK ||
            envelope->body_case == PB__ENVELOPE__BODY_BLOB_READ) &&
           ++server->chunks >= server->deaf_from && server->deaf_from > 0;
}

static inline void *test_server_loop(void *data)
{
    TestServer *server = data;
    g_autoptr(BlobService) blobs = blob_service_new(server->wire, server->store);
    while (!server->stopping) {
        g_autoptr(WireMessage) message = wire_server_wait(server->wire, NULL, 0, 20);
        if (message != NULL && !test_server_is_deaf_to(server, message->envelope) &&
            !blob_service_handle(blobs, message) &&
            (server->intercept == NULL || !server->intercept(server, message))) {
            g_async_queue_push(server->inbox, g_steal_pointer(&message));
        }
    }
    return NULL;
}

static inline void test_server_start(TestServer *server)
{
    g_autoptr(GError) error = NULL;
    server->wire = wire_server_open(server->address.endpoint, &server->keys, &error);
    assert_no_error(error);
    server->address = *wire_server_address(server->wire);
    wire_server_admit(server->wire, &server->peer.public_key);
    server->stopping = false;
    server->thread = g_thread_new("server", test_server_loop, server);
}

static inline void test_server_stop(TestServer *server)
{
    if (server->thread != NULL) {
        server->stopping = true;
        g_thread_join(g_steal_pointer(&server->thread));
        server->counts = wire_server_counts(server->wire);
        g_clear_pointer(&server->wire, wire_server_free);
    }
}

/* For cmocka: a server on an ipc endpoint, not yet started. */
static inline int test_server_setup(void **state)
{
    TestServer *server = g_new0(TestServer, 1);
    server->folder = test_scratch();
    server->store = test_store(server->folder, "server");
    server->keys = wire_key_pair_generate();
    server->peer = wire_key_pair_generate();
    server->address.server_key = server->keys.public_key;
    g_snprintf(server->address.endpoint, sizeof server->address.endpoint, "ipc://%s/socket",
               server->folder);
    server->inbox = g_async_queue_new_full((GDestroyNotify)wire_message_free);
    *state = server;
    return 0;
}

static inline int test_server_teardown(void **state)
{
    TestServer *server = *state;
    test_server_stop(server);
    g_async_queue_unref(server->inbox);
    blob_store_free(server->store);
    scratch_free(server->folder);
    g_free(server);
    return 0;
}

#define server_test(name)                                                                          \
    cmocka_unit_test_setup_teardown(name, test_server_setup, test_server_teardown)

static inline WireMessage *test_server_next(TestServer *server)
{
    WireMessage *message = g_async_queue_timeout_pop(server->inbox, TEST_DEADLINE_NS / NS_PER_US);
    assert_non_null(message);
    return message;
}

#define wait_until(condition)                                                                      \
    for (const uint64_t deadline = units_now_ns() + TEST_DEADLINE_NS; !(condition);) {             \
        assert_true(units_now_ns() < deadline);                                                    \
        g_usleep(2000);                                                                            \
    }
