#include "store/session/tunings.h"

#include "store/session/sessions.h"
#include "store/sql/db.h"
#include "tuning/set.h"
#include "wire/message.h"

/* Tunings are many, and most gain nothing. So they wait for the patches, and get a short look. */
enum {
    PRIORITY = -1,
    FIRST_LOOK_PAIRS = 20,
};

#define KEEP_HEADING "e'To keep the gain without perfctl:\\n'"

static int add_hypothesis(Txn *txn, const char *session, const TuningPlan *plan)
{
    g_autoptr(GBytes) search = plan->search != NULL ? message_pack(&plan->search->base) : NULL;
    Rows row = db_query(
        txn,
        "INSERT INTO hypothesis (session, number, fingerprint, source, title, expected_gain,"
        "    applies, ranked_on, priority, has_targets, first_look_pairs, settings, message,"
        "    search) "
        "SELECT id, next_hypothesis(id), 'tuning ' || $2, 'tuning', $3, $4, true, best, $5, false,"
        "    $6, CASE WHEN $7::text IS NOT NULL THEN ARRAY[$2 || '=' || $7] END,"
        "    " KEEP_HEADING " || $8, $9 "
        "FROM session WHERE id = $1 RETURNING number",
        db_text(session), db_text(plan->tuning->name), db_text(plan->tuning->title),
        db_real(plan->expected_gain), db_integer(PRIORITY), db_integer(FIRST_LOOK_PAIRS),
        db_text(plan->value), db_text(plan->keep), db_blob(search));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}

void tunings_add(Txn *txn, const char *session, const TuningPlan *plan)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const Tuning *other = tunings; other->name != NULL; other++) {
        if (tuning_displaces(plan->tuning, other)) {
            g_strv_builder_add(names, other->name);
        }
    }
    g_auto(GStrv) displaced = g_strv_builder_end(names);
    const int number = plan->skipped == NULL ? add_hypothesis(txn, session, plan) : 0;
    db_query(
        txn,
        "INSERT INTO tuning (session, name, rank, title, hypothesis, skipped, displaces, keep) "
        "VALUES ($1, $2, (SELECT count(*) + 1 FROM tuning WHERE session = $1), $3, $4, $5,"
        "        $6, $7)",
        db_text(session), db_text(plan->tuning->name), db_text(plan->tuning->title),
        db_integer_if(number != 0, number), db_text(plan->skipped),
        db_texts((const char *const *)displaced), db_text(plan->keep));
}

/* A line for the same variable, from an earlier race, gives way. */
static void add_variable_advice(Txn *txn, const char *session, int hypothesis, const char *advice)
{
    db_query(txn,
             "UPDATE hypothesis SET message = array_to_string(ARRAY("
             "    SELECT line FROM unnest(string_to_array(coalesce(nullif(message, ''),"
             "        rtrim(" KEEP_HEADING ", e'\\n')), e'\\n')) AS line"
             "    WHERE split_part(line, '=', 1) <> split_part($3, '=', 1)) || $3::text, e'\\n') "
             "WHERE session = $1 AND number = $2",
             db_text(session), db_integer(hypothesis), db_text(advice));
}

void tunings_set_choice(Txn *txn, const char *session, int hypothesis, const char *setting,
                        const char *advice)
{
    if (g_str_has_prefix(setting, TUNING_ENV_PREFIX)) {
        add_variable_advice(txn, session, hypothesis, advice);
        return;
    }
    db_query(txn,
             "WITH chosen AS (UPDATE tuning SET keep = $4 WHERE session = $1 AND hypothesis = $2"
             "                RETURNING title) "
             "UPDATE hypothesis SET message = " KEEP_HEADING " || $4,"
             "    title = chosen.title || ': ' || substr($3, strpos($3, '=') + 1) "
             "FROM chosen WHERE session = $1 AND number = $2",
             db_text(session), db_integer(hypothesis), db_text(setting), db_text(advice));
}

#define STILL_PENDING "session = $1 AND fingerprint = 'tuning ' || $2 AND status = 'pending'"

void tunings_note_accepted(Txn *txn, const char *session)
{
    Rows row = db_query(txn,
                        "SELECT name FROM tuning t "
                        "JOIN hypothesis h ON (h.session, h.number) = (t.session, t.hypothesis) "
                        "WHERE t.session = $1 AND status = 'testing' AND displaces <> '{}'",
                        db_text(session));
    const Tuning *accepted = rows_next(&row) ? tuning_find(rows_text(&row, "name")) : NULL;
    if (accepted == NULL) {
        return;
    }
    g_autofree char *why = g_strdup_printf("%s has replaced glibc's malloc", accepted->name);
    for (const Tuning *other = tunings; other->name != NULL; other++) {
        if (!tuning_displaces(accepted, other)) {
            continue;
        }
        if (tuning_displaces(other, accepted)) {
            db_query(txn,
                     "UPDATE hypothesis SET expected_gain = least(expected_gain, $3) "
                     "WHERE " STILL_PENDING,
                     db_text(session), db_text(other->name),
                     db_real(tuning_expected_gain(other, 0)));
            continue;
        }
        db_query(txn,
                 "WITH dropped AS (UPDATE hypothesis SET status = 'rejected', reason = 'dropped',"
                 "                 detail = 'Skipped: ' || $3 || '.' WHERE " STILL_PENDING
                 "                 RETURNING number) "
                 "UPDATE tuning SET skipped = $3 "
                 "WHERE session = $1 AND hypothesis IN (SELECT number FROM dropped)",
                 db_text(session), db_text(other->name), db_text(why));
    }
}

#define MEASURE_HOST                                                                               \
    "session s JOIN peer m ON s.id = $1 AND m.kind = 'agent' AND (m.name = s.measure_agent"        \
    "    OR s.measure_agent IS NULL AND 'measure' = ANY (m.roles))"

const char *tunings_measure_cpu(Txn *txn, Arena *arena, const char *session)
{
    Rows row = db_query(txn,
                        "SELECT array_to_string(m.cpu_march || m.cpu_extensions, '+') AS cpu "
                        "FROM " MEASURE_HOST " WHERE m.cpu_march IS NOT NULL",
                        db_text(session));
    return rows_next(&row) ? arena_text(arena, rows_text(&row, "cpu")) : NULL;
}

void tunings_warn_of_native(Txn *txn, const char *session, const char *builder)
{
    Rows row = db_query(txn,
                        "SELECT m.name, coalesce(m.cpu_model, m.cpu_march) AS measuring,"
                        "       coalesce(b.cpu_model, b.cpu_march) AS building "
                        "FROM " MEASURE_HOST " JOIN peer b ON b.kind = 'agent' AND b.name = $2 "
                        "WHERE (m.cpu_model, m.cpu_march, m.cpu_extensions)"
                        "   <> (b.cpu_model, b.cpu_march, b.cpu_extensions) ORDER BY m.name",
                        db_text(session), db_text(builder));
    if (rows_next(&row)) {
        g_autofree char *warning = g_strdup_printf(
            "The project's own -march=native compiles for the CPU of %s (%s), but %s measures on "
            "another kind (%s), where the program may be slower or crash. Name the CPU in the "
            "build, or build on the same kind of host.",
            builder, rows_text(&row, "building") ?: "unknown", rows_text(&row, "name"),
            rows_text(&row, "measuring") ?: "unknown");
        sessions_tell(txn, session, EVENT_WARNING, warning);
    }
}
