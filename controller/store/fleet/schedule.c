#include "store/fleet/schedule.h"

#include "store/session/sessions.h"
#include "store/sql/db.h"

#define NS_SINCE(time) "greatest(0, date_part('epoch', now() - " time ") * 1e9)::bigint"
#define WAITED_NS NS_SINCE("queued_at") " AS waited_ns"
#define TROUBLED_NS NS_SINCE("troubled_since") " AS troubled_ns"

static Pins *read_pins(const Rows *row, Arena *arena, GHashTable *by_session, const char *session)
{
    Pins *pins = g_hash_table_lookup(by_session, session);
    if (pins == NULL) {
        pins = arena_value(arena, Pins,
                           {
                               .architecture = arena_text(arena, rows_text(row, "architecture")),
                               .measure_agent = arena_text(arena, rows_text(row, "measure_agent")),
                               .build_agent = arena_text(arena, rows_text(row, "build_agent")),
                               .toolchain = arena_text(arena, rows_text(row, "toolchain")),
                           });
        g_hash_table_insert(by_session, (char *)session, pins);
    }
    return pins;
}

const GArray *schedule_queued(Txn *txn, Arena *arena)
{
    Rows row = db_query_often(
        txn,
        "SELECT t.id, session, label, role, ahead, preferred_agent, preferred_for_ns,"
        "    troubles, waiting_for, architecture, measure_agent, build_agent, toolchain,"
        "    array_to_json(nullif(labels, '{}')) AS labels,"
        "    array_to_json(nullif(measure_labels, '{}')) AS measure_labels,"
        "    array_to_json(nullif(troubled_agents, '{}')) AS troubled_agents,"
        "    CASE WHEN pooled THEN (SELECT json_agg(name) FROM pool_of(s.id)) END AS pool,"
        "    " WAITED_NS ", " TROUBLED_NS " "
        "FROM task t JOIN session s ON s.id = t.session "
        "WHERE t.status = 'queued' AND role = ANY ($1) ORDER BY t.id",
        db_texts(host_role_names));
    GArray *tasks = arena_vector(arena, sizeof(QueuedTask));
    g_autoptr(GHashTable) pins = g_hash_table_new(g_str_hash, g_str_equal);
    while (rows_next(&row)) {
        const char *session = arena_text(arena, rows_text(&row, "session"));
        const QueuedTask task = {
            .id = (uint64_t)rows_integer(&row, "id"),
            .session = session,
            .label = arena_text(arena, rows_text(&row, "label")),
            .pins = read_pins(&row, arena, pins, session),
            .role = (HostRole)rows_name(&row, "role", host_role_names, txn_error(txn)),
            .labels = rows_json_texts(&row, "labels", arena),
            .measure_labels = rows_json_texts(&row, "measure_labels", arena),
            .ahead = rows_bool(&row, "ahead"),
            .pool = rows_text(&row, "pool") != NULL ? rows_json_texts(&row, "pool", arena) : NULL,
            .waited_ns = (uint64_t)rows_integer(&row, "waited_ns"),
            .preferred_agent = arena_text(arena, rows_text(&row, "preferred_agent")),
            .preferred_for_ns = (uint64_t)rows_integer(&row, "preferred_for_ns"),
            .troubled_agents = rows_json_texts(&row, "troubled_agents", arena),
            .troubles = (unsigned)rows_integer(&row, "troubles"),
            .troubled_ns = (uint64_t)rows_integer(&row, "troubled_ns"),
            .waiting_for = arena_text(arena, rows_text(&row, "waiting_for")),
        };
        g_array_append_val(tasks, task);
    }
    return tasks;
}

void schedule_note_waiting(Txn *txn, const QueuedTask *task, const char *what)
{
    Rows row = db_query(txn,
                        "UPDATE task SET waiting_for = $2 WHERE id = $1 AND status = 'queued' "
                        "RETURNING id",
                        db_integer((int64_t)task->id), db_text(what));
    if (rows_next(&row) && what != NULL) {
        g_autofree char *text = g_strdup_printf("%s: waits for %s", task->label, what);
        sessions_tell(txn, task->session, EVENT_PROGRESS, text);
    }
}

void schedule_pin(Txn *txn, const char *session, const Pins *pins)
{
    db_query(txn,
             "UPDATE session SET architecture = $2, measure_agent = $3, build_agent = $4,"
             "                   toolchain = $5 WHERE id = $1",
             db_text(session), db_text(pins->architecture), db_text(pins->measure_agent),
             db_text(pins->build_agent), db_text(pins->toolchain));
}

#define RUNNING_TASKS                                                                              \
    "SELECT agent, id, attempts, agent_instance, stopping, session, label FROM task "              \
    "WHERE status = 'running'"

const GArray *schedule_running(Txn *txn, Arena *arena, bool only_stopping)
{
    GArray *tasks = arena_vector(arena, sizeof(RunningTask));
    Rows row = db_query_often(txn, only_stopping ? RUNNING_TASKS " AND stopping" : RUNNING_TASKS);
    while (rows_next(&row)) {
        const RunningTask task = {
            .agent = arena_text(arena, rows_text(&row, "agent")),
            .id = (uint64_t)rows_integer(&row, "id"),
            .attempt = (uint32_t)rows_integer(&row, "attempts"),
            .instance = (uint64_t)rows_integer(&row, "agent_instance"),
            .stopping = rows_bool(&row, "stopping"),
            .session = arena_text(arena, rows_text(&row, "session")),
            .label = arena_text(arena, rows_text(&row, "label")),
        };
        g_array_append_val(tasks, task);
    }
    return tasks;
}

/* `t`, and the tasks that were canceled for it to start over, as on another measure host. Without
 * their losses, a run that kills its host would go through every host in the fleet. */
#define FROM_SAME_EFFORT                                                                           \
    " FROM task e WHERE (e.session, e.revision, e.purpose) = (t.session, t.revision, t.purpose)"   \
    "  AND (e.id = t.id OR e.status = 'canceled' AND NOT EXISTS ("                                 \
    "      SELECT FROM task later WHERE later.id > e.id AND later.status IN ('done', 'failed')"    \
    "      AND (later.session, later.revision, later.purpose) = (t.session, t.revision, "          \
    "t.purpose)))"
#define LOSSES "(SELECT sum(e.losses)" FROM_SAME_EFFORT ")"

Setbacks schedule_setbacks(Txn *txn, uint64_t id)
{
    Rows row = db_query(
        txn, "SELECT " LOSSES " AS losses, troubles, " TROUBLED_NS " FROM task t WHERE id = $1",
        db_integer((int64_t)id));
    if (!rows_next(&row)) {
        return (Setbacks){0};
    }
    return (Setbacks){(unsigned)rows_integer(&row, "losses"),
                      (unsigned)rows_integer(&row, "troubles"),
                      (uint64_t)rows_integer(&row, "troubled_ns")};
}

#define HELD_BY_AGENT " WHERE status = 'running' AND agent = $1"
#define ADD_TO_TROUBLED "troubled_agents = array_remove(troubled_agents, agent) || agent"

/* No figure ties the session to that host yet, so another need not wait for the give-up time. */
static void unpin_if_unmeasured(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE session s SET measure_agent = NULL WHERE id = $1 AND NOT EXISTS ("
             "    SELECT FROM task t WHERE session = $1 AND kind = 'measure'"
             "      AND agent = s.measure_agent AND (t.status = 'running'"
             "      OR EXISTS (SELECT FROM run WHERE run.task = t.id)))",
             db_text(session));
}

void schedule_return(Txn *txn, const char *agent)
{
    Rows row =
        db_query(txn,
                 "UPDATE task SET status = CASE WHEN stopping THEN 'canceled' ELSE 'queued' END,"
                 "    finished_at = CASE WHEN stopping THEN now() END, queued_at = now(),"
                 "    agent = CASE WHEN stopping THEN agent END" HELD_BY_AGENT " RETURNING session",
                 db_text(agent));
    if (rows_next(&row)) {
        queue_unpin_if_unbuilt(txn, rows_text(&row, "session"));
        unpin_if_unmeasured(txn, rows_text(&row, "session"));
    }
}

static void tell_of_setback(Txn *txn, Rows row, const char *agent, const char *what)
{
    if (rows_next(&row) && !rows_bool(&row, "stopping")) {
        g_autofree char *text = g_strdup_printf("%s: will be tried again, since %s %s",
                                                rows_text(&row, "label"), agent, what);
        sessions_tell(txn, rows_text(&row, "session"), EVENT_PROGRESS, text);
    }
}

#define SETBACK_ROW " RETURNING session, label, stopping"

void schedule_return_lost(Txn *txn, const char *agent)
{
    Rows row = db_query(
        txn, "UPDATE task SET losses = losses + 1, " ADD_TO_TROUBLED HELD_BY_AGENT SETBACK_ROW,
        db_text(agent));
    tell_of_setback(txn, row, agent, "was lost");
    schedule_return(txn, agent);
}

void schedule_return_troubled(Txn *txn, const char *agent, const char *trouble)
{
    Rows row = db_query(txn,
                        "UPDATE task SET troubles = troubles + 1, trouble = agent || ': ' || $2,"
                        "    troubled_since = coalesce(troubled_since, now()),"
                        "    " ADD_TO_TROUBLED HELD_BY_AGENT SETBACK_ROW,
                        db_text(agent), db_text(trouble));
    g_autofree char *what = g_strconcat("had trouble: ", trouble, NULL);
    tell_of_setback(txn, row, agent, what);
    schedule_return(txn, agent);
}

void schedule_fail_lost(Txn *txn, const char *agent)
{
    db_query(txn,
             "UPDATE task t SET status = 'failed', failure = 'agent', finished_at = now(),"
             "    losses = losses + 1, detail = format('\"%s\" was started %s times, and each time "
             "its agent (%s) died or fell silent. It may run its host out of memory; see the "
             "agents'' logs.', label, " LOSSES " + 1,"
             "    (SELECT string_agg(DISTINCT name, ', ') FROM ("
             "        SELECT unnest(e.troubled_agents || t.agent) AS name" FROM_SAME_EFFORT
             ") names))" HELD_BY_AGENT " AND NOT stopping",
             db_text(agent));
    schedule_return(txn, agent);
}
