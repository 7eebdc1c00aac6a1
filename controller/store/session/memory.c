#include "store/session/memory.h"

#include "base/text/units.h"
#include "store/sql/db.h"

enum {
    TRIALS_NAMED = 5
};

const Memory *memory_recall(Txn *txn, Arena *arena, const char *session, int number,
                            const char *experiment)
{
    /* A failed build is not remembered: it costs no runs, and installing a library may mend it. */
    Rows row = db_query(
        txn,
        "SELECT * FROM ("
        "    SELECT h.session, h.number, h.reason, h.detail"
        "    FROM revision v"
        "    JOIN hypothesis h ON (h.session, h.revision) = (v.session, v.number)"
        "    JOIN session other ON other.id = v.session"
        "    JOIN session own ON own.id = $1 AND NOT own.retest"
        "    CROSS JOIN LATERAL (SELECT max(at) AS at FROM hypothesis_event e"
        "                        WHERE (e.session, e.number) = (h.session, h.number)) judged"
        "    WHERE v.experiment = $3 AND h.reason NOT IN ('dropped', 'lost_race', 'duplicate')"
        "      AND h.remembered_session IS NULL"
        "      AND v.session IN (SELECT project_sessions($1))"
        "      AND (other.toolchain, other.measure_agent)"
        "          IS NOT DISTINCT FROM (own.toolchain, own.measure_agent)"
        "      AND judged.at > now() - interval '90 days'"
        "    ORDER BY judged.at DESC LIMIT 1) latest "
        "WHERE reason IN ('no_gain', 'slower', 'behavior_changed', 'verify_failed', 'run_failed',"
        "                 'timeout', 'unsafe')"
        "  AND NOT (SELECT retest OR waivers <> '{}' FROM hypothesis WHERE session = $1 AND number "
        "= $2)",
        db_text(session), db_integer(number), db_text(experiment));
    if (!rows_next(&row)) {
        return NULL;
    }
    return arena_value(
        arena, Memory,
        {
            .session = arena_text(arena, rows_text(&row, "session")),
            .number = (int)rows_integer(&row, "number"),
            .reason = (Reason)rows_name(&row, "reason", reason_names, txn_error(txn)),
            .detail = arena_text(arena, rows_text(&row, "detail")),
        });
}

void memory_note_recalled(Txn *txn, const char *session, int number, const Memory *memory)
{
    db_query(txn,
             "UPDATE hypothesis SET remembered_session = $3, remembered_number = $4 "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number), db_text(memory->session),
             db_integer(memory->number));
}

void memory_note_experiment(Txn *txn, const char *session, int revision, const char *experiment)
{
    db_query(txn, "UPDATE revision SET experiment = $3 WHERE session = $1 AND number = $2",
             db_text(session), db_integer(revision), db_text(experiment));
}

/* Newest first. Within a session, a patch that is offered again or retried is the same change
 * even if others were accepted meanwhile. */
static Rows earlier_trials(Txn *txn, const char *session, int revision)
{
    return db_query(
        txn,
        "SELECT v.session, v.hypothesis, replace(c.verdict, '_', ' ') AS verdict, c.gain, c.pairs "
        "FROM revision own "
        "JOIN hypothesis mine ON (mine.session, mine.number) = ($1, own.hypothesis) "
        "JOIN LATERAL (SELECT session, number, hypothesis FROM revision"
        "    WHERE experiment = own.experiment AND session IN (SELECT project_sessions($1))"
        "    UNION SELECT session, revision, number FROM hypothesis"
        "    WHERE session = $1 AND number <> mine.number AND patch = mine.patch"
        "    UNION SELECT $1, mine.revision_alone, mine.number"
        "    WHERE mine.revision_alone IS NOT NULL"
        "    UNION SELECT $1, r.number, mine.number FROM revision r JOIN main_comparison c"
        "        ON (c.session, c.revision, c.verdict) = ($1, r.number, 'inconclusive')"
        "    WHERE (r.session, r.hypothesis) = ($1, mine.number)"
        ") v ON (v.session, v.number) <> ($1, $2) "
        "LEFT JOIN LATERAL (SELECT * FROM main_comparison c"
        "    WHERE (c.session, c.revision) = (v.session, v.number) AND purpose <> 'final'"
        "    ORDER BY purpose = 'recheck' DESC LIMIT 1) c ON true "
        "WHERE (own.session, own.number) = ($1, $2) AND c.verdict IS DISTINCT FROM 'faster'"
        "  AND (c.verdict IS NOT NULL OR EXISTS (SELECT FROM counted_pair p"
        "               WHERE (p.session, p.revision) = (v.session, v.number)"
        "                 AND p.purpose <> 'race')"
        "       OR EXISTS (SELECT FROM hypothesis h WHERE (h.session, h.revision, h.status)"
        "                                                 = (v.session, v.number, 'testing'))) "
        "ORDER BY c.decided_at DESC",
        db_text(session), db_integer(revision));
}

void memory_count_trials(Txn *txn, const char *session, int revision)
{
    g_autoptr(GString) words = g_string_new(NULL);
    int count = 0;
    for (Rows row = earlier_trials(txn, session, revision); rows_next(&row);) {
        if (++count > TRIALS_NAMED) {
            continue;
        }
        g_string_append_printf(words, "%s#%s of session %s (", count > 1 ? ", " : "",
                               rows_text(&row, "hypothesis"), rows_text(&row, "session"));
        if (rows_text(&row, "verdict") == NULL) {
            g_string_append(words, "unfinished)");
        } else {
            g_string_append_printf(words, "%s: %s in %s pairs)", rows_text(&row, "verdict"),
                                   units_gain(100 * rows_real(&row, "gain")).text,
                                   rows_text(&row, "pairs"));
        }
    }
    if (count > TRIALS_NAMED) {
        g_string_append_printf(words, ", and %d more", count - TRIALS_NAMED);
    }
    if (count > 0) {
        db_query(txn,
                 "UPDATE revision SET earlier_trials = $3, false_accept_share = $4 "
                 "WHERE session = $1 AND number = $2"
                 "  AND NOT EXISTS (SELECT FROM counted_pair WHERE session = $1 AND revision = $2"
                 "                  AND purpose <> 'race')",
                 db_text(session), db_integer(revision), db_text(words->str),
                 db_real(1 / (count * (count + 1.0))));
    }
}

void memory_retest_one(Txn *txn, const char *session, int number)
{
    db_query(txn, "UPDATE hypothesis SET retest = true WHERE session = $1 AND number = $2",
             db_text(session), db_integer(number));
}

void memory_retest_all(Txn *txn, const char *session)
{
    db_query(txn, "UPDATE session SET retest = true WHERE id = $1", db_text(session));
    db_query(txn,
             "UPDATE hypothesis SET status = 'pending', reason = NULL, detail = NULL,"
             "    remembered_session = NULL, remembered_number = NULL, insisted = true "
             "WHERE session = $1 AND remembered_session IS NOT NULL",
             db_text(session));
}
