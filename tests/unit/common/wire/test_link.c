#include "test_server.h"
#include "wire/link.h"
#include "wire/socket.h"

#include <sys/eventfd.h>

static bool before_deadline(void *deadline)
{
    return units_now_ns() < *(uint64_t *)deadline;
}

static WireLink *dial(const TestServer *server)
{
    WireLink *link = wire_link_open(&server->address, &server->peer, NULL);
    assert_non_null(link);
    return link;
}

static Pb__Lease lease_numbered(uint64_t id)
{
    Pb__Lease lease = PB__LEASE__INIT;
    lease.id = id;
    return lease;
}

/* What the test server does with a lease depends on its id. */
enum {
    LEASE_ECHO = 1,
    LEASE_REFUSE,
    LEASE_OVERSIZE,
    LEASE_QUEUE,
};

static bool answer_lease(TestServer *server, const WireMessage *message)
{
    const uint64_t request = message->envelope->request;
    Pb__Lease *lease = message->envelope->stop_task;
    if (lease->id == LEASE_ECHO) {
        Pb__Lease other = lease_numbered(99);
        wire_server_send(server->wire, &message->route, 0,
                         WIRE_ENVELOPE(STOP_TASK, stop_task, &other));
        wire_server_send(server->wire, &message->route, request,
                         WIRE_ENVELOPE(RESULT_STORED, result_stored, lease));
    } else if (lease->id == LEASE_REFUSE) {
        g_autoptr(GError) reason = g_error_new(PERFCTL_ERROR, ERROR_INPUT, "no such session \xff");
        wire_server_refuse(server->wire, &message->route, request, reason);
    } else if (lease->id == LEASE_OVERSIZE) {
        g_autofree uint8_t *data = g_malloc0(WIRE_MAX_MESSAGE);
        Pb__Refusal huge = PB__REFUSAL__INIT;
        huge.message = (ProtobufCBinaryData){WIRE_MAX_MESSAGE, data};
        wire_server_send(server->wire, &message->route, request,
                         WIRE_ENVELOPE(REFUSAL, refusal, &huge));
    }
    return lease->id != LEASE_QUEUE;
}

static TestServer *started(void **state)
{
    TestServer *server = *state;
    server->intercept = answer_lease;
    test_server_start(server);
    return server;
}

static bool call(WireLink *link, uint64_t id, GError **error)
{
    uint64_t deadline = units_now_ns() + TEST_DEADLINE_NS;
    Pb__Lease lease = lease_numbered(id);
    g_autoptr(Pb__Envelope) answer =
        wire_link_call(link, WIRE_ENVELOPE(STOP_TASK, stop_task, &lease),
                       &(WirePatience){before_deadline, &deadline}, error);
    return answer != NULL && answer->body_case == PB__ENVELOPE__BODY_RESULT_STORED &&
           answer->result_stored->id == id;
}

TEST(a_call_gets_its_own_answer_or_refusal)
{
    g_autoptr(WireLink) link = dial(started(state));
    g_autoptr(GError) error = NULL;
    assert_true(call(link, LEASE_ECHO, NULL));
    assert_false(call(link, LEASE_REFUSE, &error));
    assert_error(error, ERROR_INPUT, "no such session \xff");
    assert_false(call(link, LEASE_OVERSIZE, &error));
    assert_error(error, ERROR_INPUT, "larger than the limit");
    assert_true(call(link, LEASE_ECHO, NULL));
}

TEST(tcp_works_on_a_chosen_port)
{
    TestServer *server = *state;
    g_strlcpy(server->address.endpoint, "tcp://127.0.0.1:*", sizeof server->address.endpoint);
    g_autoptr(WireLink) link = dial(started(state));
    assert_true(call(link, LEASE_ECHO, NULL));
}

TEST(a_route_carries_the_key_and_works_later_from_another_thread)
{
    TestServer *server = started(state);
    g_autoptr(WireLink) link = dial(server);
    Pb__Lease lease = lease_numbered(LEASE_QUEUE);
    assert_true(wire_link_send(link, WIRE_ENVELOPE(STOP_TASK, stop_task, &lease), NULL));
    g_autoptr(WireMessage) message = test_server_next(server);
    const WireRoute route = message->route;
    assert_string_equal(route.key.text, server->peer.public_key.text);
    assert_true(
        wire_server_send(server->wire, &route, 0, WIRE_ENVELOPE(STOP_TASK, stop_task, &lease)));
    g_autoptr(Pb__Envelope) received = NULL;
    wait_until(wire_link_receive(link, NULL, 0, 100, &received, NULL) && received != NULL);
    assert_int_equal(received->stop_task->id, LEASE_QUEUE);
}

TEST(an_unknown_key_is_refused_until_it_is_admitted)
{
    TestServer *server = started(state);
    const WireKeyPair stranger = wire_key_pair_generate();
    g_autoptr(WireLink) link = wire_link_open(&server->address, &stranger, NULL);
    g_autoptr(GError) error = NULL;
    assert_false(call(link, LEASE_ECHO, &error));
    assert_error(error, ERROR_FAILED, "refused our key");
    wire_server_admit(server->wire, &stranger.public_key);
    assert_true(call(link, LEASE_ECHO, NULL));
    wire_server_revoke(server->wire, &stranger.public_key);
    assert_false(call(link, LEASE_ECHO, &error));
    assert_error(error, ERROR_FAILED, "has revoked");
    test_server_stop(server);
    assert_int_equal(server->counts.refused_keys, 2);
}

TEST(a_wrong_server_key_is_named)
{
    TestServer *server = started(state);
    WireAddress address = server->address;
    address.server_key = wire_key_pair_generate().public_key;
    g_autoptr(WireLink) link = wire_link_open(&address, &server->peer, NULL);
    g_autoptr(GError) error = NULL;
    assert_false(call(link, LEASE_ECHO, &error));
    assert_error(error, ERROR_FAILED, "has another key");
}

TEST(a_server_without_curve_is_named)
{
    TestServer *server = *state;
    zsock_t *plain = socket_new(ZMQ_ROUTER);
    assert_int_equal(zsock_bind(plain, "%s", server->address.endpoint), 0);
    g_autoptr(WireLink) link = dial(server);
    g_autoptr(GError) error = NULL;
    assert_false(call(link, LEASE_ECHO, &error));
    zsock_destroy(&plain);
    assert_error(error, ERROR_FAILED, "does not speak CURVE");
}

TEST(a_message_that_is_too_large_is_not_sent_and_the_link_lives_on)
{
    g_autoptr(WireLink) link = dial(started(state));
    g_autofree uint8_t *huge = g_malloc0(WIRE_MAX_MESSAGE);
    Pb__Refusal refusal = PB__REFUSAL__INIT;
    refusal.message = (ProtobufCBinaryData){WIRE_MAX_MESSAGE, huge};
    g_autoptr(GError) error = NULL;
    assert_false(wire_link_send(link, WIRE_ENVELOPE(REFUSAL, refusal, &refusal), &error));
    assert_error(error, ERROR_INPUT, "larger than the limit");
    assert_true(call(link, LEASE_ECHO, NULL));
    wire_link_redial(link);
    assert_true(call(link, LEASE_ECHO, NULL));
    assert_int_equal(wire_link_connection(link), 2);
}

static bool twice(void *asked)
{
    return ++*(int *)asked < 2;
}

TEST(a_call_that_was_given_up_is_not_delivered_later)
{
    TestServer *server = *state;
    g_autoptr(WireLink) link = dial(server);
    g_autoptr(GError) error = NULL;
    Pb__Lease lease = lease_numbered(LEASE_QUEUE);
    int asked = 0;
    assert_null(wire_link_call(link, WIRE_ENVELOPE(STOP_TASK, stop_task, &lease),
                               &(WirePatience){twice, &asked}, &error));
    assert_error(error, ERROR_UNAVAILABLE, "cannot be reached");
    assert_int_equal(asked, 2);
    started(state);
    assert_true(call(link, LEASE_ECHO, NULL));
    assert_int_equal(g_async_queue_length(server->inbox), 0);
}

static void *call_queued(void *link)
{
    return call(link, LEASE_QUEUE, NULL) ? link : NULL;
}

TEST(a_call_outlives_a_restart_and_hears_last_words)
{
    TestServer *server = started(state);
    g_autoptr(WireLink) link = dial(server);
    GThread *caller = g_thread_new("caller", call_queued, link);
    wire_message_free(test_server_next(server));
    test_server_stop(server);
    test_server_start(server);
    g_autoptr(WireMessage) again = test_server_next(server);
    wire_server_send(server->wire, &again->route, again->envelope->request,
                     WIRE_ENVELOPE(RESULT_STORED, result_stored, again->envelope->stop_task));
    test_server_stop(server);
    assert_non_null(g_thread_join(caller));
}

static zsock_t *dial_bare(const TestServer *server)
{
    zsock_t *socket = socket_new_secure(ZMQ_DEALER, &server->peer);
    zsock_set_curve_serverkey(socket, server->address.server_key.text);
    zsock_set_rcvtimeo(socket, (int)(TEST_DEADLINE_NS / NS_PER_MS));
    assert_int_equal(zsock_connect(socket, "%s", server->address.endpoint), 0);
    return socket;
}

#define send_literal(socket, bytes) zsock_send(socket, "b", bytes, sizeof(bytes) - 1)

static void expect_refusal(zsock_t *socket, uint64_t request, ErrorKind kind, const char *part)
{
    g_autoptr(zframe_t) frame = zframe_recv(socket);
    assert_non_null(frame);
    g_autoptr(Pb__Envelope) answer = socket_unpack(frame);
    assert_int_equal(answer->request, request);
    g_autoptr(GError) error = NULL;
    refusal_to_error(answer->refusal, &error);
    assert_error(error, kind, part);
}

TEST(bad_messages_are_dropped_or_refused)
{
    TestServer *server = started(state);
    zsock_t *socket = dial_bare(server);
    g_autofree char *huge = g_malloc0(WIRE_MAX_MESSAGE + 1);
    zsock_send(socket, "b", huge, (size_t)WIRE_MAX_MESSAGE + 1);
    send_literal(socket, "");
    send_literal(socket, "not a message");
    zsock_send(socket, "ss", "two", "frames");
    send_literal(socket, "\x08\x02\x10\x01\x52\x04\x0a\x02.."); /* a query for the blob ".." */
    send_literal(socket, "\x08\x02\x10\x01\x1a\x04\x08\x63\x12\x00"); /* a refusal of kind 99 */
    send_literal(socket, "\x08\x01\x10\x06\x52\x00"); /* other versions, with bodies unlike ours */
    expect_refusal(socket, 6, ERROR_VERSION, "not 1; upgrade perfctl and perf-agent on this host");
    send_literal(socket, "\x08\x03\x10\x07\x52\x00");
    expect_refusal(socket, 7, ERROR_VERSION, "not 3; upgrade the controller");
    send_literal(socket, "\x08\x02\x10\x08\xfa\x07\x00"); /* a body in field 127 */
    expect_refusal(socket, 8, ERROR_FAILED, "does not know this message");
    zsock_destroy(&socket);
    test_server_stop(server);
    assert_int_equal(server->counts.malformed, 5);
    assert_int_equal(server->counts.oversized, 1);
    assert_int_equal(g_async_queue_length(server->inbox), 0);
}

TEST(a_peer_that_does_not_read_blocks_nothing)
{
    TestServer *test = *state;
    g_autoptr(WireServer) server = wire_server_open(test->address.endpoint, &test->keys, NULL);
    wire_server_admit(server, &test->peer.public_key);
    g_autoptr(WireLink) link = dial(test);
    Pb__Lease lease = lease_numbered(1);
    const Pb__Envelope *envelope = WIRE_ENVELOPE(STOP_TASK, stop_task, &lease);
    wire_link_send(link, envelope, NULL);
    g_autoptr(WireMessage) message = NULL;
    wait_until((message = wire_server_wait(server, NULL, 0, 100)) != NULL);
    int sent = 0;
    while (wire_server_send(server, &message->route, 0, envelope)) {
        assert_true(++sent < 1000000);
    }
    assert_true(sent > 0);

    /* With ZMTP's heartbeats on, a peer that dies on a full queue would abort the reader. */
    g_clear_pointer(&server, wire_server_free);
    do {
        g_autoptr(Pb__Envelope) queued = NULL;
        assert_true(wire_link_receive(link, NULL, 0, 100, &queued, NULL));
    } while (wire_link_connection(link) != 0);
}

TEST(waits_end_for_other_descriptors)
{
    TestServer *test = *state;
    g_autoptr(WireServer) server = wire_server_open(test->address.endpoint, &test->keys, NULL);
    g_autoptr(WireLink) link = dial(test);
    g_auto(Fd) ready = eventfd(1, EFD_CLOEXEC);
    g_auto(Fd) idle = eventfd(0, EFD_CLOEXEC);
    struct pollfd watched[] = {{idle, POLLIN, POLLIN}, {-1, POLLIN, 0}, {ready, POLLIN, 0}};
    Pb__Envelope *envelope = NULL;
    assert_true(wire_link_receive(link, watched, 3, -1, &envelope, NULL));
    assert_true(watched[0].revents == 0 && watched[1].revents == 0 && watched[2].revents == POLLIN);
    watched[2].revents = 0;
    assert_null(wire_server_wait(server, watched, 3, -1));
    assert_true(watched[0].revents == 0 && watched[2].revents == POLLIN);
}

TEST(endpoints_that_cannot_be_used_are_explained)
{
    TestServer *server = *state;
    g_autoptr(GError) error = NULL;
    g_auto(Fd) rival = files_lock(path_in(server->folder, "socket.lock").text, 0, NULL);
    assert_null(wire_server_open(server->address.endpoint, &server->keys, &error));
    assert_error(error, ERROR_UNAVAILABLE, "another process");
    g_autofree char *long_path = g_strdup_printf("ipc://%s/%0108d", server->folder, 0);
    assert_null(wire_server_open(long_path, &server->keys, &error));
    assert_error(error, ERROR_INPUT, "107 bytes");
    assert_null(wire_server_open("localhost:7450", &server->keys, &error));
    assert_error(error, ERROR_INPUT, "tcp://HOST:PORT");
}

TEST(key_and_address_files_are_checked)
{
    TestServer *server = *state;
    const TestPath path = path_in(server->folder, "file");
    g_autoptr(GError) error = NULL;
    WireKeyPair first;
    WireKeyPair second;
    assert_true(wire_key_pair_ensure(path.text, &first, NULL));
    assert_true(wire_key_pair_ensure(path.text, &second, NULL));
    assert_memory_equal(&first, &second, sizeof first);
    chmod(path.text, 0644);
    assert_false(wire_key_pair_load(path.text, &first, &error));
    assert_error(error, ERROR_INPUT, "chmod 600");
    first.public_key = server->keys.public_key;
    assert_true(wire_key_pair_save(&first, path.text, NULL));
    assert_false(wire_key_pair_load(path.text, &first, &error));
    assert_error(error, ERROR_INPUT, "damaged");

    WireAddress address;
    assert_false(wire_address_load(path.text, &address, &error));
    assert_error(error, ERROR_INPUT, "not a controller's address");
    assert_true(wire_address_save(&server->address, path.text, NULL));
    assert_true(wire_address_load(path.text, &address, NULL));
    assert_string_equal(address.endpoint, server->address.endpoint);
    assert_string_equal(address.server_key.text, server->keys.public_key.text);
    assert_false(wire_key_parse("short", &address.server_key));
    assert_false(
        wire_key_parse("\xff                                       ", &address.server_key));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(a_call_gets_its_own_answer_or_refusal),
        server_test(tcp_works_on_a_chosen_port),
        server_test(a_route_carries_the_key_and_works_later_from_another_thread),
        server_test(an_unknown_key_is_refused_until_it_is_admitted),
        server_test(a_wrong_server_key_is_named),
        server_test(a_server_without_curve_is_named),
        server_test(a_message_that_is_too_large_is_not_sent_and_the_link_lives_on),
        server_test(a_call_that_was_given_up_is_not_delivered_later),
        server_test(a_call_outlives_a_restart_and_hears_last_words),
        server_test(bad_messages_are_dropped_or_refused),
        server_test(a_peer_that_does_not_read_blocks_nothing),
        server_test(waits_end_for_other_descriptors),
        server_test(endpoints_that_cannot_be_used_are_explained),
        server_test(key_and_address_files_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
