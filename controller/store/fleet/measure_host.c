#include "store/fleet/measure_host.h"

#include "store/session/sessions.h"
#include "store/sql/db.h"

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
            ? "The session takes a new baseline on another, and its TPS figures refer to that "
              "one. Accepted gains are ratios, and stand."
            : "Unfinished comparisons start over on another.");
    sessions_tell(txn, session, EVENT_WARNING, text);
}
