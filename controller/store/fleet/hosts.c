#include "store/fleet/hosts.h"

#include "stats/summary.h"
#include "store/fleet/results.h"
#include "store/session/sessions.h"
#include "store/sql/db.h"

#include <inttypes.h>
#include <math.h>

static const char *const presence_names[] = {"connected", "away", "left", NULL};

const GArray *hosts_all(Txn *txn, Arena *arena)
{
    GArray *hosts = arena_vector(arena, sizeof(Host));
    Rows row = db_query(txn, "SELECT name, array_to_json(roles) AS roles, presence, architecture,"
                             "       toolchain, machine,"
                             "       key IS NOT NULL AND NOT draining AS takes_tasks,"
                             "       (SELECT json_agg(l.key || '=' || l.value)"
                             "        FROM jsonb_each_text(labels) l) AS labels "
                             "FROM peer WHERE kind = 'agent' ORDER BY name");
    while (rows_next(&row)) {
        Host host = {
            .name = arena_text(arena, rows_text(&row, "name")),
            .labels = rows_json_texts(&row, "labels", arena),
            .takes_tasks = rows_bool(&row, "takes_tasks"),
            .presence = (Presence)rows_name(&row, "presence", presence_names, txn_error(txn)),
            .architecture = arena_text(arena, rows_text(&row, "architecture")),
            .toolchain = arena_text(arena, rows_text(&row, "toolchain")),
            .machine = arena_text(arena, rows_text(&row, "machine")),
        };
        const char *const *roles = rows_json_texts(&row, "roles", row.arena);
        for (HostRole role = 0; role < HOST_ROLE_COUNT; role++) {
            host.has_role[role] = g_strv_contains(roles, host_role_names[role]);
        }
        g_array_append_val(hosts, host);
    }
    return hosts;
}

/* A laptop's name changes with its network, so only a host that was lent is known by its name. */
static void unpin_if_replaced(Txn *txn, const char *name, const Pb__AgentStatus *status,
                              const Pb__HostFacts *facts)
{
    Rows row = db_query(txn,
                        "SELECT s.id FROM peer p JOIN session s ON s.measure_agent = p.name "
                        "WHERE p.kind = 'agent' AND p.name = $1"
                        "  AND s.status IN ('running', 'paused')"
                        "  AND (p.architecture <> $2 OR p.cpu_model <> $3 OR p.cpu_count <> $4"
                        "       OR (p.presence = 'left' OR $6) AND p.host <> $5)",
                        db_text(name), db_text(status->architecture), db_text(facts->cpu_model),
                        db_integer_if(facts->has_cpu_count, MIN(facts->cpu_count, INT32_MAX)),
                        db_text(status->host), db_bool(status->lent));
    while (rows_next(&row)) {
        sessions_lose_measure_host(txn, rows_text(&row, "id"), name);
    }
}

void hosts_note_arrival(Txn *txn, const char *name, const Pb__AgentStatus *status)
{
    const Pb__HostFacts *facts = status->facts;
    unpin_if_replaced(txn, name, status, facts);
    g_autofree const char **extensions = g_new0(const char *, facts->n_cpu_extensions + 1);
    for (size_t i = 0; i < facts->n_cpu_extensions; i++) {
        extensions[i] = facts->cpu_extensions[i];
    }
    db_query(txn,
             "UPDATE peer SET host = $2, architecture = $3, version = $4, os = $5, kernel = $6,"
             "    libc = $7, cpu_model = $8, cpu_march = $9, cpu_extensions = $10, cpu_count = $11,"
             "    memory_bytes = $12, toolchain = $13, machine = $14, presence = 'connected',"
             "    connected_at = now(), seen_at = now() "
             "WHERE kind = 'agent' AND name = $1",
             db_text(name), db_text(status->host), db_text(status->architecture),
             db_text(status->version), db_text(facts->os), db_text(facts->kernel),
             db_text(facts->libc), db_text(facts->cpu_model), db_text(facts->cpu_march),
             db_texts(extensions),
             db_integer_if(facts->has_cpu_count, MIN(facts->cpu_count, INT32_MAX)),
             db_integer_if(facts->has_memory_bytes, (int64_t)MIN(facts->memory_bytes, INT64_MAX)),
             db_text(facts->toolchain), db_text(facts->machine));
}

void hosts_note_contacts(Txn *txn, const Contact *contacts, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    const char **names = arena_array(arena, const char *, count + 1);
    const char **presences = arena_array(arena, const char *, count + 1);
    const char **silences = arena_array(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        names[i] = contacts[i].name;
        presences[i] = presence_names[contacts[i].presence];
        silences[i] =
            contacts[i].was_heard ? arena_printf(arena, "%" PRIu64, contacts[i].silent_ns) : "-1";
    }
    db_query(txn,
             "UPDATE peer SET presence = c.presence, seen_at = CASE WHEN c.silent_ns < 0"
             "    THEN seen_at ELSE now() - make_interval(secs => c.silent_ns / 1e9) END "
             "FROM unnest($1::text[], $2::text[], $3::float8[]) c (name, presence, silent_ns) "
             "WHERE kind = 'agent' AND peer.name = c.name",
             db_texts(names), db_texts(presences), db_texts(silences));
}

void hosts_note_noise(Txn *txn, const char *name, const Pb__MeasureResult *result)
{
    g_autofree double *figures = g_new(double, result->n_runs);
    size_t count = 0;
    for (size_t i = 0; i < result->n_runs; i++) {
        const Pb__Run *run = result->runs[i];
        if (run->side == 0 && !run->warm_up && results_rate(run) > 0) {
            figures[count++] = results_rate(run);
        }
    }
    const double noise = summary_noise(figures, count);
    if (isfinite(noise)) {
        db_query(txn, "UPDATE peer SET noise_pct = $2 WHERE kind = 'agent' AND name = $1",
                 db_text(name), db_real(100 * noise));
    }
}

const char *const *hosts_in_use(Txn *txn, Arena *arena)
{
    Rows row =
        db_query(txn, "SELECT json_agg(DISTINCT host) AS names FROM session s, LATERAL ("
                      "    SELECT measure_agent AS host UNION SELECT agent FROM task"
                      "    WHERE session = s.id AND pooled AND agent <> ALL (unfit_agents)) used "
                      "WHERE status = 'running' AND host IS NOT NULL AND EXISTS ("
                      "    SELECT FROM task t WHERE t.session = s.id AND"
                      "    (t.status = 'running' OR t.finished_at > now() - interval '1m'))");
    return rows_next(&row) ? rows_json_texts(&row, "names", arena)
                           : arena_array(arena, const char *, 1);
}

bool hosts_excuse_helper(Txn *txn, uint64_t task, const char *why)
{
    Rows row = db_query(
        txn,
        "UPDATE session s SET unfit_agents = unfit_agents || agent FROM task t "
        "WHERE t.id = $1 AND s.id = t.session AND pooled AND agent <> measure_agent "
        "RETURNING s.id, format('%s no longer helps to measure: %s', agent, $2::text) AS warning",
        db_integer((int64_t)task), db_text(why));
    const bool is_helper = rows_next(&row);
    if (is_helper) {
        sessions_tell(txn, rows_text(&row, "id"), EVENT_WARNING, rows_text(&row, "warning"));
    }
    return is_helper;
}

/* Of `t`, a task or a comparison of the session `s`: the baseline, the final figure, or a trial
 * that is still open. */
#define GOES_WITH_THE_BASELINE                                                                     \
    "s.kind = 'optimize' AND (t.purpose = 'baseline' OR (t.purpose, t.revision) = ('final', "      \
    "s.best)"                                                                                      \
    "    OR t.revision IN (SELECT revision FROM hypothesis WHERE session = $1"                     \
    "                      AND status IN ('pending', 'testing') AND waivers = '{}'))"

static void set_runs_aside(Txn *txn, const char *session)
{
    db_query(txn,
             "UPDATE task SET status = 'canceled', finished_at = now() "
             "WHERE session = $1 AND role = 'measure' AND status IN ('queued', 'running')",
             db_text(session));
    db_query(txn,
             "DELETE FROM comparison t USING session s "
             "WHERE s.id = $1 AND t.session = $1 AND " GOES_WITH_THE_BASELINE,
             db_text(session));
    db_query(txn,
             "WITH outdated AS ("
             "    UPDATE task t SET retired = true FROM session s"
             "    WHERE s.id = $1 AND t.session = $1 AND t.role = 'measure' AND failure IS NULL"
             "      AND (t.kind = 'watch' OR " GOES_WITH_THE_BASELINE
             " OR s.kind <> 'optimize' AND NOT EXISTS ("
             "          SELECT FROM comparison c"
             "          WHERE (c.session, c.revision, c.purpose, c.workload)"
             "                = ($1, t.revision, t.purpose, t.workload)))"
             "    RETURNING t.id) "
             "UPDATE run SET set_aside = 'its measure host was lost' "
             "WHERE task IN (TABLE outdated) AND set_aside IS NULL AND NOT warm_up",
             db_text(session));
}

void sessions_lose_measure_host(Txn *txn, const char *session, const char *agent)
{
    Rows row = db_query(txn,
                        "UPDATE session SET measure_agent = NULL, needs_baseline = true "
                        "WHERE id = $1 AND measure_agent = $2 "
                        "RETURNING kind = 'optimize' AS has_baseline",
                        db_text(session), db_text(agent));
    if (!rows_next(&row)) {
        return;
    }
    sessions_intervene(txn, session);
    set_runs_aside(txn, session);
    g_autofree char *text = g_strdup_printf(
        "The measure host %s is gone. %s", agent,
        rows_bool(&row, "has_baseline")
            ? "The session takes a new baseline on another, and its figures refer to that "
              "one. Accepted gains are ratios, and stand."
            : "Unfinished comparisons start over on another.");
    sessions_tell(txn, session, EVENT_WARNING, text);
}
