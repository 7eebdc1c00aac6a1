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

/* What the database says of whether there is work. */
typedef struct {
    uint64_t began_ns;
    bool is_sweep; /* its sessions get a kick */
    bool pauses, paused_any;
    GStrv unsettled;
    bool has_guests;
    GError *error;
} Census;

struct Controller {
    ControllerOptions options;
    Arena *arena;
    Services services;
    Access *access;
    Background *background;
    Drivers *drivers;
    Agents *agents;
    Clients clients;
    BlobService *blob_service;
    uint64_t client_seen_ns, busy_seen_ns, supervised_ns, sweep_due_ns;
    bool gives_way;
    bool has_paused_any;
    bool is_counting; /* then the census is another thread's */
    Census census;
};

/* A message that waits for a sync. */
typedef struct {
    Controller *controller;
    WireMessage *message;
} Arrival;

static void session_moved(void *data, bool stalled)
{
    Controller *controller = data;
    controller->busy_seen_ns = units_now_ns();
    if (stalled) {
        controller->sweep_due_ns = MIN(controller->sweep_due_ns, units_now_ns() + NS_PER_SECOND);
    }
    controller->clients.generation++;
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
    controller->blob_service = arena_keep(arena, blob_service_new(options->server, services->blobs),
                                          (GDestroyNotify)blob_service_free);
    controller->background = background_new();
    controller->drivers =
        arena_keep(arena, drivers_new(services, controller->background, session_moved, controller),
                   (GDestroyNotify)drivers_free);
    const AgentsOptions agents = {
        .services = services,
        .server = options->server,
        .background = controller->background,
        .timeouts = options->timeouts,
        .clock = units_now_ns,
        .session_changed = session_changed,
        .data = controller,
    };
    controller->agents = arena_keep(arena, agents_new(&agents), (GDestroyNotify)agents_free);
    controller->access = arena_keep(arena,
                                    access_new(services, options->server, controller->background,
                                               controller->agents, &options->owner),
                                    (GDestroyNotify)access_free);
    controller->clients = (Clients){
        .services = services,
        .server = options->server,
        .background = controller->background,
        .drivers = controller->drivers,
        .agents = controller->agents,
        .database_id = options->database_id,
        .endpoint = options->endpoint,
        .generation = (uint64_t)g_random_int() << 32,
    };
    return g_steal_pointer(&controller);
}

void controller_free(Controller *controller)
{
    if (controller->background != NULL) {
        drivers_stop(controller->drivers);
        background_free(controller->background);
    }
    g_strfreev(controller->census.unsettled);
    g_clear_error(&controller->census.error);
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
    return txn_commit(txn, error);
}

/* Takes `*message` if it is answered later. False if the sender has no such message. */
static bool deliver(Controller *controller, const Peer *sender, WireMessage **message)
{
    const Pb__Envelope *envelope = (*message)->envelope;
    const bool is_request = envelope->body_case == PB__ENVELOPE__BODY_CLIENT_REQUEST;
    if (is_request ? envelope->client_request->kind_case == PB__CLIENT_REQUEST__KIND_PEER_REQUEST
                   : envelope->body_case == PB__ENVELOPE__BODY_JOIN) {
        access_handle(controller->access, sender, g_steal_pointer(message));
    } else if (is_request) {
        clients_handle(&controller->clients, sender, g_steal_pointer(message));
    } else {
        return blob_service_handle(controller->blob_service, *message) ||
               agents_handle(controller->agents, sender->name, *message);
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
    if (permits_check(controller->agents, &sender, message->envelope, &refusal)) {
        if (deliver(controller, &sender, &message)) {
            return;
        }
        error_set(&refusal, ERROR_FAILED, "%s may not send this kind of message", sender.name);
    }
    wire_server_refuse(controller->options.server, &message->route, message->envelope->request,
                       refusal);
}

static void route_arrival(void *data)
{
    g_autofree Arrival *arrival = data;
    route_message(arrival->controller, arrival->message);
}

static void take_message(Controller *controller, WireMessage *message)
{
    Peer sender;
    if (access_identify(controller->access, &message->route.key, &sender) &&
        sender.kind == PEER_AGENT) {
        agents_when_free(controller->agents, route_arrival,
                         g_memdup2(&(Arrival){controller, message}, sizeof(Arrival)));
    } else {
        route_message(controller, message);
    }
}

static void count(void *data)
{
    Controller *controller = data;
    Census *census = &controller->census;
    g_autoptr(Txn) txn =
        store_begin_for(controller->services.store, census->pauses ? STORE_STEP : STORE_READ);
    census->paused_any = census->pauses && sessions_pause_all(txn);
    census->unsettled = sessions_unsettled(txn);
    census->has_guests = !census->is_sweep && roles_have_guests(txn);
    txn_commit(txn, &census->error);
}

/* Nothing depends on a sweep in the ordinary course. It finds sessions that a crash, a lost
 * database, a lock or a full disk left standing. */
static void finish_census(void *data)
{
    Controller *controller = data;
    const Census *census = &controller->census;
    controller->is_counting = false;
    controller->has_paused_any |= census->paused_any;
    if (census->error != NULL) {
        log_warning("%s", census->error->message);
    }
    if (census->error != NULL || census->pauses) {
        controller->sweep_due_ns = MIN(controller->sweep_due_ns, units_now_ns() + NS_PER_SECOND);
    }
    if (census->is_sweep || census->paused_any) {
        for (char **session = census->unsettled; *session != NULL; session++) {
            drivers_kick(controller->drivers, *session);
        }
    }
}

static void begin_census(Controller *controller, bool is_sweep)
{
    g_strfreev(controller->census.unsettled);
    g_clear_error(&controller->census.error);
    controller->census =
        (Census){.began_ns = units_now_ns(),
                 .is_sweep = is_sweep,
                 .pauses = !controller->services.is_fleet && controller->clients.turned_away};
    controller->is_counting = true;
    background_submit(controller->background, count, finish_census, controller);
}

/* One that began after `since_ns`, and that no work has outdated. NULL until there is one. */
static const Census *fresh_census(Controller *controller, uint64_t since_ns)
{
    const Census *census = &controller->census;
    if (!controller->is_counting &&
        (census->is_sweep || census->began_ns < MAX(since_ns, controller->busy_seen_ns))) {
        begin_census(controller, false);
    }
    return background_is_idle(controller->background) ? census : NULL;
}

static void serve_once(Controller *controller, int timeout_ms)
{
    const bool leaving = controller->clients.turned_away;
    struct pollfd watched[] = {
        {.fd = background_fd(controller->background), .events = POLLIN},
        {.fd = leaving ? -1 : controller->options.stop_fd, .events = POLLIN}};
    WireMessage *message =
        wire_server_wait(controller->options.server, watched, G_N_ELEMENTS(watched),
                         agents_wait_ms(controller->agents, timeout_ms));
    const bool more_to_come = message != NULL;
    if (message != NULL) {
        take_message(controller, message);
    }
    if (watched[0].revents != 0) {
        background_finish(controller->background);
    }
    agents_work(controller->agents, more_to_come);
    if (watched[1].revents != 0) {
        controller->clients.turned_away = true;
    }
    if (units_now_ns() - controller->supervised_ns >= TICK_MS * NS_PER_MS / 2) {
        controller->supervised_ns = units_now_ns();
        controller->gives_way = controller->options.supervise(controller->options.data);
        dashboard_note_refusals(controller->services.dashboard,
                                wire_server_counts(controller->options.server));
    }
    if (units_now_ns() >= controller->sweep_due_ns && !controller->is_counting) {
        controller->sweep_due_ns = units_now_ns() + SWEEP_EVERY_NS;
        begin_census(controller, true);
        access_refresh(controller->access); /* tokens expire */
    }
}

bool controller_is_at_rest(const Controller *controller)
{
    g_autoptr(Txn) txn = store_read(controller->services.store);
    g_auto(GStrv) sessions = sessions_unsettled(txn);
    return txn_commit(txn, NULL) && *sessions == NULL;
}

static bool has_reader(const Controller *controller)
{
    const uint64_t visit_ns = dashboard_last_visit_ns(controller->services.dashboard);
    return visit_ns != 0 &&
           (units_now_ns() - visit_ns) / READER_PATIENCE < controller->options.idle_ns;
}

/* Here and in wind_down, a database that cannot say names no session: nothing could be done then.
 */
static bool has_idled_out(Controller *controller)
{
    const uint64_t seen_ns = MAX(controller->client_seen_ns, controller->busy_seen_ns);
    if (controller->services.is_fleet || has_reader(controller) ||
        units_now_ns() - seen_ns < controller->options.idle_ns) {
        return false;
    }
    const Census *census = fresh_census(controller, seen_ns + controller->options.idle_ns);
    if (census != NULL && (*census->unsettled != NULL || census->has_guests)) {
        controller->busy_seen_ns = units_now_ns();
        return false;
    }
    return census != NULL;
}

static bool may_give_way(Controller *controller)
{
    const Census *census = controller->gives_way ? fresh_census(controller, 0) : NULL;
    return census != NULL && census->error == NULL && *census->unsettled == NULL;
}

/* Pauses the sessions, lets running tasks hand in what they have finished, and watchers see that.
 */
static void wind_down(Controller *controller)
{
    const uint64_t began_ns = units_now_ns();
    while (units_now_ns() - began_ns < LEAVE_WITHIN_NS) {
        const Census *census = fresh_census(controller, began_ns);
        const uint64_t quiet_ns =
            units_now_ns() - MAX(controller->client_seen_ns, controller->busy_seen_ns);
        if (census != NULL && *census->unsettled == NULL &&
            (!controller->has_paused_any || quiet_ns >= WATCHER_GRACE_NS)) {
            return;
        }
        serve_once(controller, TICK_WHILE_LEAVING_MS);
    }
}

static void serve(Controller *controller)
{
    agents_work(controller->agents, false); /* who holds what, before any of them asks for a blob */
    while (!controller->clients.turned_away) {
        serve_once(controller, controller->sweep_due_ns == 0 ? 0 : TICK_MS);
        if (has_idled_out(controller)) {
            log_info("idle, so leaving");
            return;
        }
        if (may_give_way(controller)) {
            controller->clients.turned_away = true;
        }
    }
    log_info("shutting down");
    if (!controller->services.is_fleet) {
        wind_down(controller);
    }
}

bool controller_run(Controller *controller, GError **error)
{
    if (!start_serving(controller, error) || !access_load(controller->access, error)) {
        return false;
    }
    txn_forbid_on_this_thread(true);
    serve(controller);
    txn_forbid_on_this_thread(false);
    return true;
}
