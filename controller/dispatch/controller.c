#include "dispatch/controller.h"

#include "base/log.h"
#include "base/text/units.h"
#include "dispatch/access.h"
#include "dispatch/clients.h"
#include "dispatch/permits.h"
#include "store/roles.h"
#include "store/session/sessions.h"
#include "wire/blob_service.h"

enum {
    TICK_MS = 1000,
    TICK_WHILE_LEAVING_MS = 20,
    /* In idle times. A browser wakes a page in a background tab only once a minute. */
    READER_PATIENCE = 5,
};

static const uint64_t SWEEP_EVERY_NS = 10 * NS_PER_SECOND;
static const uint64_t LEAVE_WITHIN_NS = 20 * NS_PER_SECOND;

/* Whoever watches a session that the shutdown paused gets this long between two requests. */
static const uint64_t WATCHER_GRACE_NS = NS_PER_SECOND;

struct Controller {
    ControllerOptions options;
    Arena *arena;
    Services services;
    Access *access;
    Permits *permits;
    Background *background;
    Drivers *drivers;
    Agents *agents;
    Clients *clients;
    BlobService *blob_service;
    uint64_t client_seen_ns, busy_seen_ns, supervised_ns, sweep_due_ns;
};

static void session_moved(void *data, bool stalled)
{
    Controller *controller = data;
    controller->busy_seen_ns = units_now_ns();
    if (stalled) {
        controller->sweep_due_ns = MIN(controller->sweep_due_ns, units_now_ns() + NS_PER_SECOND);
    }
    clients_note_change(controller->clients);
    agents_refresh(controller->agents);
}

static void session_changed(void *data, const char *session)
{
    const Controller *controller = data;
    drivers_kick(controller->drivers, session);
}

Controller *controller_new(const ControllerOptions *options, GError **error)
{
    g_autoptr(Controller) controller = g_new(Controller, 1);
    Arena *arena = arena_new();
    *controller = (Controller){.options = *options,
                               .arena = arena,
                               .services = {.database_url = options->database_url,
                                            .folder = options->folder,
                                            .is_fleet = options->endpoint != NULL}};
    Services *services = &controller->services;
    if (!services_open(services, arena, *options->database_id == '\0', options->owner.text,
                       error)) {
        return NULL;
    }
    controller->permits = arena_keep(arena, permits_new(services), (GDestroyNotify)permits_free);
    controller->blob_service = arena_keep(arena, blob_service_new(options->server, services->blobs),
                                          (GDestroyNotify)blob_service_free);
    controller->background = background_new();
    controller->drivers =
        arena_keep(arena, drivers_new(services, controller->background, session_moved, controller),
                   (GDestroyNotify)drivers_free);
    const AgentsOptions agents = {services,     options->server, options->timeouts,
                                  units_now_ns, session_changed, controller};
    controller->agents = arena_keep(arena, agents_new(&agents), (GDestroyNotify)agents_free);
    controller->access = arena_keep(
        arena, access_new(services, options->server, controller->agents, &options->owner),
        (GDestroyNotify)access_free);
    const ClientsOptions clients = {
        .services = services,
        .server = options->server,
        .background = controller->background,
        .drivers = controller->drivers,
        .agents = controller->agents,
        .database_id = options->database_id,
        .endpoint = options->endpoint,
    };
    controller->clients = arena_keep(arena, clients_new(&clients), (GDestroyNotify)clients_free);
    return g_steal_pointer(&controller);
}

void controller_free(Controller *controller)
{
    if (controller->background != NULL) {
        drivers_stop(controller->drivers);
        background_free(controller->background);
    }
    arena_free(controller->arena);
    g_free(controller);
}

Dashboard *controller_dashboard(const Controller *controller)
{
    return controller->services.dashboard;
}

bool controller_add_local_agent(Controller *controller, const char *name, const WireKey *key,
                                const char *role, GError **error)
{
    g_autoptr(Txn) txn = store_begin(controller->services.store);
    peers_add_local_agent(txn, name, key, role);
    return txn_commit(txn, error);
}

static bool start_serving(Controller *controller, GError **error)
{
    g_autoptr(Txn) txn = store_begin(controller->services.store);
    if (controller->services.is_fleet) {
        peers_retire_local_agents(txn);
    }
    sessions_restart_clocks(txn);
    controller->client_seen_ns = controller->busy_seen_ns = units_now_ns();
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    return access_refresh(controller->access, error);
}

/* Takes `*message` if it is answered later. False if the sender has no such message. */
static bool deliver(Controller *controller, const Peer *sender, WireMessage **message)
{
    const Pb__Envelope *envelope = (*message)->envelope;
    if (envelope->body_case == PB__ENVELOPE__BODY_JOIN) {
        access_join(controller->access, sender, *message);
    } else if (envelope->body_case != PB__ENVELOPE__BODY_CLIENT_REQUEST) {
        return blob_service_handle(controller->blob_service, *message) ||
               agents_handle(controller->agents, sender->name, *message);
    } else if (envelope->client_request->kind_case == PB__CLIENT_REQUEST__KIND_PEER_REQUEST) {
        access_manage(controller->access, *message);
    } else {
        clients_handle(controller->clients, sender, g_steal_pointer(message));
    }
    return true;
}

static void route_message(Controller *controller, WireMessage *taken)
{
    g_autoptr(WireMessage) message = taken;
    g_autoptr(GError) refusal = NULL;
    Peer sender;
    if (!access_identify(controller->access, &message->route.key, &sender)) {
        return;
    }
    if (sender.kind == PEER_OWNER || sender.kind == PEER_USER) {
        controller->client_seen_ns = units_now_ns();
    }
    if (permits_check(controller->permits, &sender, message->envelope, &refusal)) {
        if (deliver(controller, &sender, &message)) {
            return;
        }
        error_set(&refusal, ERROR_FAILED, "%s may not send this kind of message", sender.name);
    }
    wire_server_refuse(controller->options.server, &message->route, message->envelope->request,
                       refusal);
}

/* Nothing depends on this in the ordinary course. It finds sessions that a crash, a lost database
 * or a full disk left standing. */
static void sweep(Controller *controller)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Txn) txn = store_begin(controller->services.store);
    g_auto(GStrv) sessions = sessions_unsettled(txn);
    if (!txn_commit(txn, &error)) {
        log_warning("%s", error->message);
    }
    controller->sweep_due_ns = units_now_ns() + (error != NULL ? NS_PER_SECOND : SWEEP_EVERY_NS);
    for (char **session = sessions; *session != NULL; session++) {
        drivers_kick(controller->drivers, *session);
    }
}

static void serve_once(Controller *controller, int timeout_ms)
{
    const bool leaving = clients_are_turned_away(controller->clients);
    struct pollfd watched[] = {
        {.fd = background_fd(controller->background), .events = POLLIN},
        {.fd = leaving ? -1 : controller->options.stop_fd, .events = POLLIN}};
    WireMessage *message =
        wire_server_wait(controller->options.server, watched, G_N_ELEMENTS(watched),
                         agents_wait_ms(controller->agents, timeout_ms));
    const bool more_to_come = message != NULL;
    if (message != NULL) {
        route_message(controller, message);
    }
    if (watched[0].revents != 0) {
        background_finish(controller->background);
    }
    agents_work(controller->agents, more_to_come);
    if (watched[1].revents != 0) {
        clients_turn_away(controller->clients);
    }
    if (units_now_ns() - controller->supervised_ns >= TICK_MS * NS_PER_MS / 2) {
        controller->supervised_ns = units_now_ns();
        controller->options.supervise(controller->options.data);
        dashboard_note_refusals(controller->services.dashboard,
                                wire_server_counts(controller->options.server));
    }
    if (units_now_ns() >= controller->sweep_due_ns) {
        sweep(controller);
        access_refresh(controller->access, NULL); /* tokens expire */
    }
}

/* Also true if the database cannot say: then there is nothing that could be done. */
static bool all_is_settled(const Controller *controller)
{
    if (!background_is_idle(controller->background)) {
        return false;
    }
    g_autoptr(Txn) txn = store_begin(controller->services.store);
    g_auto(GStrv) sessions = sessions_unsettled(txn);
    return *sessions == NULL;
}

bool controller_is_at_rest(const Controller *controller)
{
    g_autoptr(Txn) txn = store_begin(controller->services.store);
    g_auto(GStrv) sessions = sessions_unsettled(txn);
    return txn_commit(txn, NULL) && *sessions == NULL;
}

static bool has_reader(const Controller *controller)
{
    const uint64_t visit_ns = dashboard_last_visit_ns(controller->services.dashboard);
    return visit_ns != 0 &&
           (units_now_ns() - visit_ns) / READER_PATIENCE < controller->options.idle_ns;
}

static bool has_database_guests(const Controller *controller)
{
    g_autoptr(Txn) txn = store_begin(controller->services.store);
    return roles_have_guests(txn);
}

static bool has_idled_out(Controller *controller)
{
    const uint64_t now = units_now_ns();
    if (controller->services.is_fleet || has_reader(controller) ||
        now - MAX(controller->client_seen_ns, controller->busy_seen_ns) <
            controller->options.idle_ns) {
        return false;
    }
    controller->busy_seen_ns = now;
    return all_is_settled(controller) && !has_database_guests(controller);
}

static bool pause_sessions(Controller *controller)
{
    g_autoptr(Txn) txn = store_begin(controller->services.store);
    const bool paused_any = sessions_pause_all(txn);
    return txn_commit(txn, NULL) && paused_any;
}

/* Lets running tasks hand in what they have finished, and watchers see that. */
static void wind_down(Controller *controller)
{
    const uint64_t deadline = units_now_ns() + LEAVE_WITHIN_NS;
    uint64_t grace_ns = 0;
    while (units_now_ns() < deadline) {
        if (pause_sessions(controller)) {
            grace_ns = WATCHER_GRACE_NS;
            sweep(controller);
        }
        const uint64_t quiet_ns =
            units_now_ns() - MAX(controller->client_seen_ns, controller->busy_seen_ns);
        if (quiet_ns >= grace_ns && all_is_settled(controller)) {
            return;
        }
        serve_once(controller, TICK_WHILE_LEAVING_MS);
    }
}

bool controller_run(Controller *controller, GError **error)
{
    if (!start_serving(controller, error)) {
        return false;
    }
    sweep(controller);
    while (!clients_are_turned_away(controller->clients)) {
        serve_once(controller, TICK_MS);
        if (has_idled_out(controller)) {
            log_info("idle, so leaving");
            return true;
        }
    }
    log_info("shutting down");
    if (!controller->services.is_fleet) {
        wind_down(controller);
    }
    return true;
}
