#include "client/link.h"

#include "base/log.h"
#include "base/text/units.h"
#include "local/home.h"
#include "local/launch.h"
#include "run/host_lock.h"
#include "wire/transfer.h"

enum {
    RETRY_EVERY_US = 100 * 1000,
    LOOK_EVERY_US = 10 * 1000,
};

/* For a controller or its database to come back. */
static const uint64_t RECOVERY_PATIENCE_NS = 60 * NS_PER_SECOND;

/* For one that has not answered yet, which is more likely to be off than to be restarting. */
static const uint64_t FIRST_PATIENCE_NS = 10 * NS_PER_SECOND;

typedef struct {
    Pb__ClientRequest request;
    Pb__Envelope *answer;
} Call;

bool link_is_logged_in(void)
{
    return g_file_test(home_path(HOME_LOGIN), G_FILE_TEST_EXISTS);
}

void link_clear(Link *link)
{
    g_clear_pointer(&link->wire, wire_link_free);
}

typedef bool (*Errand)(Link *link, void *argument, GError **error);

static uint64_t patience_ns(const Link *link)
{
    return link->has_answered ? RECOVERY_PATIENCE_NS : FIRST_PATIENCE_NS;
}

static bool controller_is_there(void *data)
{
    Link *link = data;
    if (link->is_remote) {
        const uint64_t now = units_now_ns();
        const bool is_down = wire_link_connection(link->wire) == 0;
        link->down_since_ns = !is_down ? 0 : link->down_since_ns != 0 ? link->down_since_ns : now;
        return !is_down || now - link->down_since_ns < patience_ns(link);
    }
    WireAddress current;
    return launch_find(&current) && g_str_equal(current.endpoint, link->address.endpoint);
}

static bool dial(Link *link, GError **error)
{
    WireKeyPair keys;
    g_clear_pointer(&link->wire, wire_link_free);
    if (wire_key_pair_load(home_path(link->is_remote ? HOME_LOGIN_KEY : HOME_USER_KEY), &keys,
                           error)) {
        link->wire = wire_link_open(&link->address, &keys, error);
    }
    return link->wire != NULL;
}

static bool find_controller(Link *link, GError **error)
{
    if (link->is_remote) {
        return wire_address_load(home_path(HOME_LOGIN), &link->address, error);
    }
    if (!link->is_served) {
        return launch_ensure(&link->address, error);
    }
    return launch_find(&link->address) ||
           error_set(error, ERROR_UNAVAILABLE, "`perfctl serve` has stopped; start it again");
}

static bool stay_linked(Link *link, GError **error)
{
    return (link->wire != NULL && (link->is_remote || controller_is_there(link))) ||
           (find_controller(link, error) && dial(link, error));
}

static bool give_up(const Link *link, GError **cause, GError **error)
{
    if (!link->is_remote && error_kind(*cause) == ERROR_VERSION) {
        return error_set(error, ERROR_VERSION,
                         "the controller that runs in %s is of another version than this perfctl; "
                         "stop it with `perfctl shutdown`, which loses no session, and try again. "
                         "If it is a `perfctl serve`, restart that instead",
                         home_path(NULL));
    }
    if (!link->is_remote || wire_link_connection(link->wire) != 0) {
        return error_pass_on(error, cause);
    }
    const char *advice =
        error_kind(*cause) != ERROR_UNAVAILABLE ? "run `perfctl login` with a new token"
        : link->has_answered
            ? "its sessions are not lost, and `perfctl watch ID` picks one up again"
            : "check that it runs, or `perfctl logout` to work on this machine";
    return error_set(error, ERROR_FAILED, "%s; %s", (*cause)->message, advice);
}

/* The client does the waiting, for as long as it takes: it then holds none of the controller's
 * connections, and Ctrl-C withdraws the request. */
static void wait_for_lock(const GError *cause, unsigned refusals)
{
    if (refusals == 2) {
        log_info("Waiting, since %s.", cause->message);
    }
    g_usleep(refusals < 2 ? 0 : G_USEC_PER_SEC);
}

static bool persist(Link *link, Errand errand, void *argument, GError **error)
{
    unsigned lock_refusals = 0;
    for (uint64_t deadline = 0;; g_usleep(RETRY_EVERY_US)) {
        g_autoptr(GError) cause = NULL;
        const bool is_linked = stay_linked(link, &cause);
        if (is_linked && errand(link, argument, &cause)) {
            link->has_answered = true;
            link->down_since_ns = 0;
            return true;
        }
        if (error_kind(cause) == ERROR_LOCKED) {
            wait_for_lock(cause, lock_refusals++);
            deadline = 0;
            continue;
        }
        if (deadline == 0) {
            deadline = units_now_ns() +
                       (is_linked || link->has_answered ? RECOVERY_PATIENCE_NS : FIRST_PATIENCE_NS);
        }
        if (error_kind(cause) != ERROR_UNAVAILABLE || units_now_ns() > deadline ||
            (link->is_remote && is_linked && !controller_is_there(link))) {
            return is_linked ? give_up(link, &cause, error) : error_pass_on(error, &cause);
        }
        log_debug("trying again: %s", cause->message);
    }
}

static bool ask(Link *link, void *argument, GError **error)
{
    Call *call = argument;
    call->answer =
        wire_link_call(link->wire, WIRE_ENVELOPE(CLIENT_REQUEST, client_request, &call->request),
                       &(WirePatience){controller_is_there, link}, error);
    return call->answer != NULL;
}

Pb__Envelope *link_call(Link *link, const Pb__ClientRequest *request, GError **error)
{
    Call call = {*request, NULL};
    return persist(link, ask, &call, error) ? call.answer : NULL;
}

static bool transfer(Link *link, void *argument, GError **error)
{
    const BlobTransfer *order = argument;
    return (order->is_upload ? wire_upload : wire_download)(
        link->wire, order->store, order->blob, &(WirePatience){controller_is_there, link}, error);
}

bool link_transfer(Link *link, BlobTransfer order, GError **error)
{
    return persist(link, transfer, &order, error);
}

/* It may leave before it answers. One of another version refuses, but every version takes SIGTERM
 * for the same request. */
static bool ask_to_leave(Link *link, GError **error)
{
    Pb__Shutdown shutdown = PB__SHUTDOWN__INIT;
    Call call = {*REQUEST(SHUTDOWN, shutdown, &shutdown), NULL};
    g_autoptr(GError) cause = NULL;
    ask(link, &call, &cause);
    message_free(call.answer);
    return cause == NULL || error_kind(cause) != ERROR_VERSION ||
           launch_terminate(&link->address, error);
}

bool link_shut_down(bool *was_running, GError **error)
{
    if (!host_lock_refuse_in_proposer(error) || !home_check_owner(error)) {
        return false;
    }
    g_auto(Link) link = {0};
    *was_running = launch_is_occupied();
    /* One that is still starting is asked as soon as it listens. One that another command starts
     * afterward is not ours to end. */
    for (const uint64_t began = units_now_ns(); launch_is_occupied(); g_usleep(LOOK_EVERY_US)) {
        WireAddress address;
        const bool listens = launch_find(&address);
        if (listens && link.wire != NULL && !g_str_equal(address.endpoint, link.address.endpoint)) {
            return true;
        }
        if (listens && link.wire == NULL) {
            link.address = address;
            if (!dial(&link, error) || !ask_to_leave(&link, error)) {
                return false;
            }
        }
        if (units_now_ns() - began > RECOVERY_PATIENCE_NS) {
            g_autofree char *tail = home_log_tail("controller");
            return error_set(error, ERROR_FAILED, "the controller does not stop; %s", tail);
        }
    }
    return true;
}
