/* What the listening end does about peers that break the rules. */
#include "test_server.h"
#include "wire/endpoint.h"
#include "wire/socket.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A message for the inbox: StopTask, with request number 1. */
#define HELLO "\x08\x02\x10\x01\xb2\x01\x04\x08\x01\x10\x01"
#define send_literal(socket, bytes) zsock_send(socket, "b", bytes, sizeof(bytes) - 1)

/* Here the test's own thread serves, so that it sees what each send returns. */
static WireServer *open_server(TestServer *test)
{
    WireServer *server = wire_server_open(test->address.endpoint, &test->keys, NULL);
    assert_non_null(server);
    test->address = *wire_server_address(server);
    wire_server_admit(server, &test->peer.public_key);
    return server;
}

static WireServer *open_tcp_server(TestServer *test)
{
    g_strlcpy(test->address.endpoint, "tcp://127.0.0.1:*", sizeof test->address.endpoint);
    return open_server(test);
}

/* `wanted`, if given, is the route whose id it asks for. */
static zsock_t *dial_as(const TestServer *test, const WireKeyPair *keys, const WireRoute *wanted)
{
    zsock_t *socket = socket_new_secure(ZMQ_DEALER, keys);
    zsock_set_curve_serverkey(socket, test->address.server_key.text);
    if (wanted != NULL) {
        assert_int_equal(
            zmq_setsockopt(zsock_resolve(socket), ZMQ_ROUTING_ID, wanted->id, wanted->id_length),
            0);
    }
    assert_int_equal(zsock_connect(socket, "%s", test->address.endpoint), 0);
    return socket;
}

static WireRoute next_route(WireServer *server)
{
    g_autoptr(WireMessage) message = NULL;
    wait_until((message = wire_server_wait(server, NULL, 0, 20)) != NULL);
    return message->route;
}

static bool send_lease(WireServer *server, const WireRoute *route, uint64_t id)
{
    Pb__Lease lease = PB__LEASE__INIT;
    lease.id = id;
    return wire_server_send(server, route, 0, WIRE_ENVELOPE(STOP_TASK, stop_task, &lease));
}

static Pb__Envelope *next_envelope(zsock_t *socket)
{
    g_autoptr(zmsg_t) frames = NULL;
    wait_until((frames = socket_receive(socket)) != NULL);
    return socket_unpack(zmsg_first(frames));
}

static WireCounts counts_after_a_turn(WireServer *server)
{
    assert_null(wire_server_wait(server, NULL, 0, 5));
    return wire_server_counts(server);
}

static uint64_t dropped(WireCounts counts)
{
    return counts.malformed + counts.oversized;
}

static void check_heir_of_an_id(TestServer *test, WireServer *server)
{
    const WireKeyPair other = wire_key_pair_generate();
    wire_server_admit(server, &other.public_key);
    zsock_t *first = dial_as(test, &test->peer, NULL);
    send_literal(first, HELLO);
    const WireRoute route = next_route(server);
    zsock_destroy(&first);
    wait_until(wire_server_wait(server, NULL, 0, 5) == NULL && !send_lease(server, &route, 1));

    /* ZeroMQ ignores a newcomer until it has forgotten the id. */
    zsock_t *heir = NULL;
    g_autoptr(WireMessage) message = NULL;
    for (int tries = 0; message == NULL; tries++) {
        assert_true(tries < 100);
        zsock_destroy(&heir);
        heir = dial_as(test, &other, &route);
        send_literal(heir, HELLO);
        message = wire_server_wait(server, NULL, 0, 500);
    }
    assert_memory_equal(message->route.id, route.id, route.id_length);
    assert_string_equal(message->route.key.text, other.public_key.text);
    assert_false(send_lease(server, &route, 1));
    assert_true(send_lease(server, &message->route, 2));
    g_autoptr(Pb__Envelope) received = next_envelope(heir);
    assert_int_equal(received->stop_task->id, 2);
    assert_int_equal(dropped(wire_server_counts(server)), 0);
    zsock_destroy(&heir);
}

TEST(who_takes_over_a_routing_id_gets_nothing_meant_for_its_last_holder)
{
    g_autoptr(WireServer) server = open_server(*state);
    check_heir_of_an_id(*state, server);
}

TEST(nor_over_tcp)
{
    g_autoptr(WireServer) server = open_tcp_server(*state);
    check_heir_of_an_id(*state, server);
}

TEST(asking_for_a_live_id_does_not_silence_its_holder)
{
    TestServer *test = *state;
    g_autoptr(WireServer) server = open_server(test);
    const WireKeyPair other = wire_key_pair_generate();
    wire_server_admit(server, &other.public_key);
    zsock_t *holder = dial_as(test, &test->peer, NULL);
    send_literal(holder, HELLO);
    const WireRoute route = next_route(server);
    zsock_t *rival = dial_as(test, &other, &route);
    send_literal(rival, HELLO);
    assert_null(wire_server_wait(server, NULL, 0, 300));
    assert_true(send_lease(server, &route, 7));
    g_autoptr(Pb__Envelope) received = next_envelope(holder);
    assert_int_equal(received->stop_task->id, 7);
    assert_null(socket_receive(rival));
    zsock_destroy(&rival);
    zsock_destroy(&holder);
}

TEST(a_frame_that_zeromq_hangs_up_on_is_counted_too)
{
    TestServer *test = *state;
    g_autoptr(WireServer) server = open_tcp_server(test);
    zsock_t *socket = dial_as(test, &test->peer, NULL);
    const size_t size = (size_t)3 * WIRE_MAX_MESSAGE;
    g_autofree char *huge = g_malloc0(size);
    zsock_send(socket, "b", huge, size);
    wait_until(dropped(counts_after_a_turn(server)) == 1);
    zsock_destroy(&socket);
}

TEST(strangers_are_refused_and_not_taken_for_oversized_messages)
{
    TestServer *test = *state;
    g_autoptr(WireServer) server = open_server(test);
    g_auto(Fd) browser = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, test->address.endpoint + strlen("ipc://"), sizeof address.sun_path);
    assert_int_equal(connect(browser, (struct sockaddr *)&address, sizeof address), 0);
    assert_true(dprintf(browser, "GET / HTTP/1.0\r\n\r\n") > 0);
    zsock_t *plain = socket_new(ZMQ_DEALER);
    zsock_connect(plain, "%s", test->address.endpoint);
    send_literal(plain, HELLO);
    const WireKeyPair unknown = wire_key_pair_generate();
    zsock_t *stranger = dial_as(test, &unknown, NULL);
    send_literal(stranger, HELLO);
    wait_until(counts_after_a_turn(server).refused_keys == 1);
    assert_null(wire_server_wait(server, NULL, 0, 200));
    assert_int_equal(wire_server_counts(server).oversized, 0);
    zsock_destroy(&stranger);
    zsock_destroy(&plain);
}

/* czmq would catch the signal, and its own authenticator would then leave the door open. */
TEST(czmq_leaves_sigterm_alone)
{
    g_autoptr(WireServer) server = open_server(*state);
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    assert_true(action.sa_handler == SIG_DFL);
}

TEST(listening_on_tcp_takes_all_the_descriptors_allowed)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max / 2;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    g_autoptr(WireServer) server = open_tcp_server(*state);
    getrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(limit.rlim_cur, limit.rlim_max);
}

TEST(others_are_told_an_endpoint_that_they_can_dial)
{
    g_autofree char *named = g_strdup_printf("tcp://%s:41000", g_get_host_name());
    const char *const cases[][4] = {
        {"tcp://0.0.0.0:0", "tcp://0.0.0.0:41000", NULL, named},
        {"tcp://[::]:41000", "tcp://[::]:41000", NULL, named},
        {"tcp://*:7450", "tcp://0.0.0.0:7450", "tcp://perf.example:1", "tcp://perf.example:1"},
        {"tcp://localhost:*", "tcp://127.0.0.1:41000", NULL, "tcp://localhost:41000"},
        {"tcp://lo:7450", "tcp://127.0.0.1:7450", NULL, "tcp://127.0.0.1:7450"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *dialed = endpoint_to_dial(cases[i][0], cases[i][1], cases[i][2]);
        assert_string_equal(dialed, cases[i][3]);
    }
}

static void check_not_within(const ProtobufCMessageDescriptor *type, unsigned depth)
{
    assert_true(depth < 16);
    for (unsigned i = 0; i < type->n_fields; i++) {
        if (type->fields[i].type == PROTOBUF_C_TYPE_MESSAGE) {
            check_not_within(type->fields[i].descriptor, depth + 1);
        }
    }
}

/* protobuf-c unpacks with no limit on depth. */
TEST(no_message_contains_itself)
{
    check_not_within(&pb__envelope__descriptor, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(who_takes_over_a_routing_id_gets_nothing_meant_for_its_last_holder),
        server_test(nor_over_tcp),
        server_test(asking_for_a_live_id_does_not_silence_its_holder),
        server_test(a_frame_that_zeromq_hangs_up_on_is_counted_too),
        server_test(strangers_are_refused_and_not_taken_for_oversized_messages),
        server_test(czmq_leaves_sigterm_alone),
        server_test(listening_on_tcp_takes_all_the_descriptors_allowed),
        cmocka_unit_test(others_are_told_an_endpoint_that_they_can_dial),
        cmocka_unit_test(no_message_contains_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
