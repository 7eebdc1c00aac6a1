/* fleet_tasks URL AGENTS SECONDS: how many empty tasks a second the real queue and dispatch finish,
 * over TCP with CURVE. As many sessions as agents each order their next task, on a thread and in a
 * transaction of its own, once their last is stored. The agents say all that real ones do. */
#include "base/log.h"
#include "base/text/units.h"
#include "dispatch/background.h"
#include "dispatch/fleet/agents.h"
#include "store/fleet/peers.h"
#include "store/sql/db.h"
#include "wire/link.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define NO_BLOB "0000000000000000000000000000000000000000000000000000000000000000"

static struct {
    Services services;
    WireServer *server;
    Agents *agents;
    Background *background;
    GHashTable *names; /* of agents, by key */
    atomic_bool ending;
    atomic_uint open;
    unsigned finished;
} bench;

static void require(bool succeeded, GError *const *error)
{
    if (!succeeded) {
        log_error("%s", (*error)->message);
        exit(EXIT_FAILURE);
    }
}

static void report(WireLink *link, Pb__AgentStatus *status, Pb__Lease *lease)
{
    status->sequence++;
    status->lease = lease;
    wire_link_post(link, WIRE_ENVELOPE(AGENT_STATUS, agent_status, status), NULL);
    status->lease = NULL;
}

static void do_task(WireLink *link, Pb__AgentStatus *status, const Pb__Task *task)
{
    Pb__Lease lease = PB__LEASE__INIT;
    Pb__BuildResult build = PB__BUILD_RESULT__INIT;
    Pb__TaskResult result = PB__TASK_RESULT__INIT;
    result.id = lease.id = task->id;
    result.attempt = lease.attempt = task->attempt;
    build.outputs = build.identity = NO_BLOB;
    result.kind_case = PB__TASK_RESULT__KIND_BUILD;
    result.build = &build;
    report(link, status, &lease);
    report(link, status, &lease);
    wire_link_send(link, WIRE_ENVELOPE(TASK_RESULT, task_result, &result), NULL);
}

static void *play_agent(void *data)
{
    g_autoptr(WireLink) link = data;
    Pb__HostFacts facts = PB__HOST_FACTS__INIT;
    Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
    status.version = status.host = status.architecture = facts.toolchain = "any";
    status.facts = &facts;
    status.instance = g_random_int();
    report(link, &status, NULL);
    while (!bench.ending || bench.open > 0) {
        g_autoptr(Pb__Envelope) envelope = NULL;
        wire_link_receive(link, NULL, 0, 100, &envelope, NULL);
        if (envelope != NULL && envelope->body_case == PB__ENVELOPE__BODY_TASK) {
            do_task(link, &status, envelope->task);
        } else if (envelope != NULL && envelope->body_case == PB__ENVELOPE__BODY_RESULT_STORED) {
            report(link, &status, NULL);
        }
    }
    return NULL;
}

static void order_task(void *session)
{
    Pb__Config config = PB__CONFIG__INIT;
    config.build = &(Pb__Build)PB__BUILD__INIT;
    config.benchmark = &(Pb__Benchmark)PB__BENCHMARK__INIT;
    config.behavior = &(Pb__Behavior)PB__BEHAVIOR__INIT;
    config.trace = &(Pb__Trace)PB__TRACE__INIT;
    config.decision = &(Pb__Decision)PB__DECISION__INIT;
    Pb__Task task = PB__TASK__INIT;
    task.session = session;
    task.config = &config;
    task.kind_case = PB__TASK__KIND_BUILD;
    task.build = &(Pb__BuildTask)PB__BUILD_TASK__INIT;
    task.build->source = &(Pb__Source)PB__SOURCE__INIT;
    task.build->source->tree = NO_BLOB;
    g_autoptr(GError) error = NULL;
    g_autoptr(Txn) txn = store_begin(bench.services.store);
    queue_add(txn, &(Order){.against = QUEUE_NO_REVISION,
                            .workload = MAIN_WORKLOAD,
                            .role = HOST_ROLE_BUILD,
                            .label = "Nothing",
                            .task = &task});
    require(txn_commit(txn, &error), &error);
}

static void note_order(void *session)
{
    g_free(session);
    agents_refresh(bench.agents);
}

static void session_changed(void *data G_GNUC_UNUSED, const char *session)
{
    bench.finished++;
    if (bench.ending) {
        bench.open--;
    } else {
        background_submit(bench.background, order_task, note_order, g_strdup(session));
    }
}

static GThread *add_agent_and_session(unsigned number)
{
    g_autoptr(GError) error = NULL;
    const WireKeyPair keys = wire_key_pair_generate();
    char *name = g_strdup_printf("%08x", number);
    g_autoptr(Txn) txn = store_begin(bench.services.store);
    peers_add_local_agent(txn, name, &keys.public_key, "build");
    db_query(txn,
             "WITH s AS (INSERT INTO session (id, kind, name, repository, config_path, config,"
             "    status) VALUES ($1, 'optimize', '', '', '', '', 'running')"
             "    ON CONFLICT DO NOTHING RETURNING id) "
             "INSERT INTO revision (session, number, commit, tree) SELECT id, 0, '', '' FROM s",
             db_text(name));
    require(txn_commit(txn, &error), &error);
    wire_server_admit(bench.server, &keys.public_key);
    g_hash_table_insert(bench.names, g_strdup(keys.public_key.text), name);
    WireLink *link = wire_link_open(wire_server_address(bench.server), &keys, &error);
    require(link != NULL, &error);
    return g_thread_new(name, play_agent, link);
}

static void hear(void *data)
{
    g_autoptr(WireMessage) message = data;
    agents_handle(bench.agents, g_hash_table_lookup(bench.names, message->route.key.text), message);
}

/* As controller.c does. */
static void serve_once(void)
{
    struct pollfd background = {.fd = background_fd(bench.background), .events = POLLIN};
    WireMessage *message =
        wire_server_wait(bench.server, &background, 1, agents_wait_ms(bench.agents, 100));
    if (message != NULL) {
        agents_when_free(bench.agents, hear, message);
    }
    if (background.revents != 0) {
        background_finish(bench.background);
    }
    agents_work(bench.agents, message != NULL);
}

static void serve_for(double seconds)
{
    const uint64_t end = units_now_ns() + (uint64_t)(seconds * NS_PER_SECOND);
    while (units_now_ns() < end) {
        serve_once();
    }
}

static void open_controller(const char *url)
{
    g_autoptr(GError) error = NULL;
    const WireKeyPair keys = wire_key_pair_generate();
    bench.services =
        (Services){.store = store_open(url, &error), .sessions_folder = "/", .is_fleet = true};
    require(bench.services.store != NULL, &error);
    bench.server = wire_server_open("tcp://127.0.0.1:*", &keys, &error);
    require(bench.server != NULL, &error);
    bench.background = background_new();
    bench.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    bench.agents =
        agents_new(&(AgentsOptions){&bench.services, bench.server, bench.background,
                                    TIMEOUTS_DEFAULT, units_now_ns, session_changed, NULL});
}

int main(int argc, char **argv)
{
    g_setenv("PERFCTL_LOG", "warning", FALSE);
    log_init("fleet_tasks", LOG_STYLE_COMMAND);
    if (argc != 4) {
        log_error("usage: fleet_tasks URL AGENTS SECONDS");
        return EXIT_FAILURE;
    }
    open_controller(argv[1]);
    const unsigned count = (unsigned)g_ascii_strtoull(argv[2], NULL, 10);
    bench.open = count;
    g_autofree GThread **threads = g_new(GThread *, count);
    for (unsigned i = 0; i < count; i++) {
        threads[i] = add_agent_and_session(i);
    }
    serve_for(0.3);
    for (unsigned i = 0; i < count; i++) {
        background_submit(bench.background, order_task, note_order, g_strdup_printf("%08x", i));
    }
    const uint64_t start = units_now_ns();
    serve_for(g_ascii_strtod(argv[3], NULL));
    bench.ending = true;
    while (bench.open > 0) {
        serve_once();
    }
    printf("%u %f\n", bench.finished, (double)(units_now_ns() - start) / NS_PER_SECOND);
    for (unsigned i = 0; i < count; i++) {
        g_thread_join(threads[i]);
    }
    wire_server_free(bench.server);
    return EXIT_SUCCESS;
}
