#include "store/fleet/queue.h"

#include "store/sql/db.h"
#include "wire/message.h"

static const char *const *labels_for(const Pb__Config *config, HostRole role, Arena *arena)
{
    GPtrArray *labels = arena_list(arena);
    for (size_t i = 0; i < config->n_hosts; i++) {
        const Pb__HostLabel *label = config->hosts[i];
        if (g_str_equal(label->role, host_role_names[role])) {
            g_ptr_array_add(labels, arena_printf(arena, "%s=%s", label->name, label->value));
        }
    }
    return (const char *const *)labels->pdata;
}

/* For the task just added. Any other agent would first have to build from scratch, so that is how
 * long it may wait. */
static void prefer_agent_with_build_state(Txn *txn, const Order *order)
{
    const bool restores =
        order->purpose == PURPOSE_VERIFY || order->task->kind_case == PB__TASK__KIND_RELINK;
    const Purpose build = restores ? PURPOSE_BUILD : order->purpose;
    db_post_often(txn,
                  "UPDATE task t SET preferred_agent = ("
                  "    SELECT b.agent FROM revision v JOIN task b"
                  "        ON b.session = v.session AND b.revision IN (v.number, v.parent)"
                  "    WHERE (v.session, v.number) = (t.session, t.revision)"
                  "      AND b.purpose = $1 AND b.status = 'done' ORDER BY b.id DESC LIMIT 1"
                  "), preferred_for_ns = ("
                  "    SELECT max(busy_ns) FROM task b"
                  "    WHERE (b.session, b.purpose) = (t.session, $1)"
                  "      AND (b.revision = 0 OR b.kind = 'sanitize')"
                  ") WHERE id = (SELECT lastval())",
                  db_text(purpose_names[build]));
}

void queue_add(Txn *txn, const Order *order)
{
    const Pb__Task *task = order->task;
    g_autoptr(Arena) arena = arena_new();
    const ProtobufCFieldDescriptor *kind =
        protobuf_c_message_descriptor_get_field(&pb__task__descriptor, task->kind_case);
    const bool shares_layouts = order->pooled && task->measure->layouts != NULL;
    g_autoptr(GBytes) spec = message_pack(&task->base);
    db_post_often(
        txn,
        "INSERT INTO task (session, revision, against, purpose, kind, role, label, spec, labels,"
        "                  measure_labels, workload, ahead, pooled, layouts, created_at) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, clock_timestamp())",
        db_text(task->session), db_integer(order->revision),
        db_integer_if(order->against != QUEUE_NO_REVISION, order->against),
        db_text(purpose_names[order->purpose]), db_text(kind->name),
        db_text(host_role_names[order->role]), db_text(order->label), db_blob(spec),
        db_texts(labels_for(task->config, order->role, arena)),
        db_texts(labels_for(task->config, HOST_ROLE_MEASURE, arena)), db_text(order->workload),
        db_bool(order->ahead), db_bool(order->pooled),
        db_integer_if(shares_layouts, shares_layouts ? task->measure->max_rounds : 0));
    if ((task->kind_case == PB__TASK__KIND_BUILD && task->build->parent != NULL) ||
        task->kind_case == PB__TASK__KIND_VERIFY || task->kind_case == PB__TASK__KIND_SANITIZE ||
        task->kind_case == PB__TASK__KIND_RELINK) {
        prefer_agent_with_build_state(txn, order);
    }
}

/* A pooled task needs a warm-up on any host that has not yet run both of its sides. */
#define ASSIGNMENT_COLUMNS                                                                         \
    "id, attempts, spec, pooled AND NOT EXISTS (SELECT FROM task e"                                \
    "    WHERE (e.session, e.revision, e.purpose, e.workload, e.agent, e.status)"                  \
    "        = (task.session, task.revision, task.purpose, task.workload, task.agent, 'done')"     \
    ") AS is_cold"

static Pb__Task *read_task(Txn *txn, Arena *arena, Rows row)
{
    if (!rows_next(&row)) {
        return NULL;
    }
    Pb__Task *task = rows_message(&row, "spec", &pb__task__descriptor);
    if (task == NULL) {
        error_set(txn_error(txn), ERROR_FAILED, "task %s is damaged", rows_text(&row, "id"));
        return NULL;
    }
    task->id = (uint64_t)rows_integer(&row, "id");
    task->attempt = (uint32_t)rows_integer(&row, "attempts");
    if (rows_bool(&row, "is_cold")) {
        task->measure->warm_up = true;
    }
    return arena_keep(arena, task, message_free);
}

Pb__Task *queue_claim(Txn *txn, Arena *arena, uint64_t id, const char *agent, uint64_t instance)
{
    return read_task(
        txn, arena,
        db_query_often(txn,
                       "UPDATE task SET status = 'running', agent = $2, agent_instance = $3,"
                       "    attempts = attempts + 1, started_at = clock_timestamp(),"
                       "    waiting_for = NULL "
                       "WHERE id = $1 AND status = 'queued' "
                       "RETURNING " ASSIGNMENT_COLUMNS,
                       db_integer((int64_t)id), db_text(agent), db_integer((int64_t)instance)));
}

Pb__Task *queue_held_by(Txn *txn, Arena *arena, const char *agent)
{
    return read_task(txn, arena,
                     db_query_often(txn,
                                    "SELECT " ASSIGNMENT_COLUMNS
                                    " FROM task WHERE status = 'running' AND agent = $1",
                                    db_text(agent)));
}

void queue_stop(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE task SET status = 'canceled', finished_at = now() "
             "WHERE session = $1 AND status = 'queued'",
             db_text(session));
    db_query(txn, "UPDATE task SET stopping = true WHERE session = $1 AND status = 'running'",
             db_text(session));
}

void queue_note_fatal(Txn *txn, int64_t task)
{
    db_query(txn, "UPDATE task SET fatal = true WHERE id = $1", db_integer(task));
}

void queue_unpin_if_unbuilt(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE session SET architecture = NULL, build_agent = NULL, toolchain = NULL "
             "WHERE id = $1 AND NOT EXISTS ("
             "    SELECT FROM task WHERE session = $1 AND status IN ('running', 'done'))",
             db_text(session));
}

void queue_retire_failure(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE task SET retired = true "
             "WHERE session = $1 AND (fatal AND failure IS DISTINCT FROM 'behavior'"
             "                        OR failure = 'agent' OR kind = 'relink' AND status = 'done')",
             db_text(session));
    queue_unpin_if_unbuilt(txn, session);
}
