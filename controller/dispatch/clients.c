#include "dispatch/clients.h"

#include "dispatch/requests/requests.h"

typedef struct {
    Clients *clients;
    WireMessage *message;
    Exchange exchange;
    GError *error;
} Call;

static void work_on_call(void *data)
{
    Call *call = data;
    requests_answer(&call->exchange, &call->error);
}

static void finish_call(void *data)
{
    g_autofree Call *call = data;
    Clients *clients = call->clients;
    const uint64_t request = call->message->envelope->request;
    if (call->error != NULL) {
        wire_server_refuse(clients->server, &call->message->route, request, call->error);
    } else {
        wire_server_send(clients->server, &call->message->route, request,
                         WIRE_ENVELOPE(CLIENT_REPLY, client_reply, &call->exchange.reply));
    }
    if (call->error == NULL && call->exchange.changed_session != NULL) {
        clients->generation++;
        drivers_kick(clients->drivers, call->exchange.changed_session);
    }
    const Pb__ClientRequest *asked = call->exchange.request;
    if (call->error == NULL && asked->kind_case == PB__CLIENT_REQUEST__KIND_SWEEP &&
        !asked->sweep->dry_run && clients->services->is_fleet) {
        agents_order_sweep(clients->agents, asked->sweep->rule);
    }
    g_clear_error(&call->error);
    arena_free(call->exchange.arena);
    wire_message_free(call->message);
}

static void greet(Call *call)
{
    Exchange *exchange = &call->exchange;
    Pb__ControllerFacts *facts =
        arena_value(exchange->arena, Pb__ControllerFacts, PB__CONTROLLER_FACTS__INIT);
    facts->version = PERFCTL_VERSION;
    facts->database = (char *)call->clients->database_id;
    facts->endpoint = (char *)call->clients->endpoint;
    facts->user = exchange->user.name;
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_CONTROLLER_FACTS;
    exchange->reply.controller_facts = facts;
}

/* Gives whether that is the whole answer. A poll that finds nothing new costs no query, which
 * matters while a benchmark runs on this host. */
static bool begin_news(Call *call)
{
    Exchange *exchange = &call->exchange;
    const Pb__PollSession *poll = exchange->request->poll_session;
    Pb__SessionNews *news = arena_value(exchange->arena, Pb__SessionNews, PB__SESSION_NEWS__INIT);
    news->generation = call->clients->generation;
    news->progress =
        arena_keep(exchange->arena, agents_progress(call->clients->agents, poll->session), g_free);
    exchange->reply.kind_case = PB__CLIENT_REPLY__KIND_SESSION_NEWS;
    exchange->reply.session_news = news;
    return poll->has_generation && poll->generation == news->generation;
}

static bool begins_something(const Pb__ClientRequest *request)
{
    return request->kind_case == PB__CLIENT_REQUEST__KIND_GREETING ||
           request->kind_case == PB__CLIENT_REQUEST__KIND_CREATE_SESSION ||
           (request->kind_case == PB__CLIENT_REQUEST__KIND_CONTROL_SESSION &&
            request->control_session->action == PB__CONTROL_SESSION__ACTION__RESUME);
}

static bool answer_at_once(Call *call)
{
    const Pb__ClientRequest *request = call->exchange.request;
    if (call->clients->turned_away && begins_something(request)) {
        error_set(&call->error, ERROR_UNAVAILABLE, "the controller is shutting down");
        return true;
    }
    switch (request->kind_case) {
    case PB__CLIENT_REQUEST__KIND_GREETING:
        greet(call);
        return true;
    case PB__CLIENT_REQUEST__KIND_SHUTDOWN:
        call->clients->turned_away = true;
        return true;
    case PB__CLIENT_REQUEST__KIND_POLL_SESSION:
        return begin_news(call);
    default:
        return false;
    }
}

void clients_handle(Clients *clients, const Peer *user, WireMessage *message)
{
    Call *call = g_new(Call, 1);
    *call = (Call){
        .clients = clients,
        .message = message,
        .exchange = {.services = clients->services,
                     .user = *user,
                     .request = message->envelope->client_request,
                     .arena = arena_new(),
                     .reply = PB__CLIENT_REPLY__INIT},
    };
    if (answer_at_once(call)) {
        finish_call(call);
    } else {
        background_submit(clients->background, work_on_call, finish_call, call);
    }
}
