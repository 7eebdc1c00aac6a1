#include "store/session/openings.h"

#include "base/text/text.h"
#include "store/session/state.h"
#include "store/sql/db.h"

#include <math.h>

/* A patch is left alone while another for its lead may yet be accepted, and each lead gets one
 * second try for a near miss. A new profile may open a lead again whose patch is still to be
 * tested. */
static const char LIST[] =
    "SELECT h.number, h.title, h.reason, h.failures, NULL::integer AS race, is_near, own.revision,"
    "       CASE WHEN is_near THEN h.expected_gain"
    "            ELSE coalesce(h.stated_gain, h.expected_gain) END AS expected_gain,"
    "       is_near AND EXISTS (SELECT FROM task WHERE session = $1 AND revision = 0"
    "           AND purpose = 'trace' AND status = 'done' AND failure IS NULL AND NOT retired)"
    "       AND NOT EXISTS (SELECT FROM task WHERE session = $1 AND revision = own.revision"
    "           AND purpose = 'trace' AND (status = 'done' OR failure IS NOT NULL) AND NOT retired)"
    "       AS lacks_profile "
    "FROM hypothesis h,"
    "  LATERAL (SELECT coalesce(h.revision_alone, h.revision) AS revision) own,"
    "  LATERAL (SELECT h.improves IS NULL AND own.revision IS NOT NULL"
    "      AND (h.status = 'inconclusive' OR h.reason = 'no_gain'"
    "           AND (h.self_after_ns < h.self_before_ns OR 0 < ("
    "               SELECT gain FROM main_comparison c"
    "               WHERE (c.session, c.revision, c.purpose) = ($1, own.revision, 'compare'))))"
    "      AND NOT EXISTS (SELECT FROM assignment a JOIN hypothesis k"
    "                          ON (k.session, k.number) = ($1, a.hypothesis)"
    "                      WHERE a.session = $1 AND k.family = h.family AND a.improves"
    "                        AND a.finished_at IS NOT NULL AND NOT a.failed) AS is_near) near "
    "WHERE h.session = $1 AND is_opening(h)"
    "  AND NOT EXISTS (SELECT FROM assignment a JOIN hypothesis k"
    "                      ON (k.session, k.number) = ($1, a.hypothesis)"
    "                  WHERE a.session = $1 AND is_held(a)"
    "                    AND (k.number = h.number OR k.family = h.family))"
    "  AND NOT EXISTS (SELECT FROM proposal_race r WHERE r.session = $1"
    "                  AND (r.hypothesis = h.number OR r.number = h.family) AND is_filling(r))"
    "  AND NOT EXISTS (SELECT FROM hypothesis k WHERE k.session = $1 AND k.source = 'proposer'"
    "      AND (k.family = h.family AND k.status NOT IN ('rejected', 'inconclusive')"
    "           OR h.source = 'profile' AND k.status IN ('pending', 'testing')"
    "              AND k.lead_targets[1] = h.targets[1])) "
    "UNION ALL SELECT hypothesis, title, NULL, 0, number, false, NULL, NULL, false "
    "FROM proposal_race r WHERE session = $1 AND attended_until > now() AND lacks_runs(r) "
    "ORDER BY 1";

static Opening read_opening(Session *session, const Rows *row)
{
    const int race = (int)rows_integer(row, "race");
    return (Opening){
        .kind = race != 0                          ? OPENING_RACE
                : rows_bool(row, "is_near")        ? OPENING_NEAR_MISS
                : rows_text(row, "reason") != NULL ? OPENING_FAILURE
                                                   : OPENING_LEAD,
        .number = (int)rows_integer(row, "number"),
        .title = arena_text(session->arena, rows_text(row, "title")),
        .expected_gain = rows_real(row, "expected_gain"),
        .race = race,
        .reason = (Reason)rows_name(row, "reason", reason_names, &session->damage),
        .failures = (unsigned)rows_integer(row, "failures"),
        .lacks_profile = rows_bool(row, "lacks_profile"),
    };
}

static const GArray *load_list(Txn *txn, Session *session)
{
    GArray *list = arena_vector(session->arena, sizeof(Opening));
    for (Rows row = db_query_often(txn, LIST, db_text(session->id)); rows_next(&row);) {
        Opening opening = read_opening(session, &row);
        if (opening.lacks_profile && session->candidate == NULL) {
            opening.revision =
                state_load_revision(txn, session, (int)rows_integer(&row, "revision"));
        }
        g_array_append_val(list, opening);
    }
    return list;
}

void openings_load(Txn *txn, Session *session)
{
    Rows row = db_query_often(
        txn,
        "SELECT waits_for_patches, coalesce(proposal_limit, -1) AS proposal_limit,"
        "       coalesce(awaits, 'nothing') AS awaits, awaited_hypothesis,"
        "       proposals_made(id) AS proposals, cost, cost >= cost_limit AS is_over_cost,"
        "       (SELECT count(*) FROM assignment a WHERE session = $1 AND is_held(a)) AS at_work,"
        "       EXISTS (SELECT FROM proposal_race r WHERE session = $1 AND is_filling(r))"
        "           AS is_filling "
        "FROM session, coalesce(proposals_cost(id), 0) cost WHERE id = $1",
        db_text(session->id));
    if (rows_next(&row)) {
        session->openings = (Openings){
            .list = load_list(txn, session),
            .proposals = (unsigned)rows_integer(&row, "proposals"),
            .at_work = (unsigned)rows_integer(&row, "at_work"),
            .is_filling = rows_bool(&row, "is_filling"),
            .proposal_limit = (int)rows_integer(&row, "proposal_limit"),
            .cost = rows_real(&row, "cost"),
            .is_over_cost = rows_bool(&row, "is_over_cost"),
            .waits_for_patches = rows_bool(&row, "waits_for_patches"),
            .awaits = (Awaited)rows_name(&row, "awaits", awaited_names, &session->damage),
            .awaited_hypothesis = (int)rows_integer(&row, "awaited_hypothesis"),
        };
    }
}

/* Of rivals only the best counts. One that is not measured may gain twice what is expected, which
 * is half of its targets' share. */
Outlook openings_outlook(Txn *txn, const char *session)
{
    Rows row = db_query(
        txn,
        "SELECT best.surveyed AND queued.factor IS NOT NULL AS is_testing,"
        "       best.tps::numeric * queued.factor AS hoped_tps,"
        "       coalesce(s.target_tps, base.tps * (1 + s.target_gain)) AS target_tps "
        "FROM session s JOIN revision best ON (best.session, best.number) = ($1, s.best) "
        "JOIN revision base ON (base.session, base.number) = ($1, 0),"
        "  (SELECT exp(sum(ln(1 + gain))) AS factor FROM ("
        "      SELECT max(least(greatest(coalesce(c.gain, greatest(stated_gain, 2 * "
        "expected_gain)),"
        "                                0), 1000))::numeric AS gain"
        "      FROM hypothesis h LEFT JOIN main_comparison c"
        "          ON (c.session, c.revision, c.purpose) = ($1, h.revision, 'compare')"
        "      WHERE h.session = $1 AND source <> 'profile' AND status IN ('pending', 'testing')"
        "      GROUP BY coalesce(h.race, -h.number)) each_lead) queued "
        "WHERE s.id = $1",
        db_text(session));
    return rows_next(&row) ? (Outlook){rows_bool(&row, "is_testing"), rows_real(&row, "hoped_tps"),
                                       rows_real(&row, "target_tps")}
                           : (Outlook){0};
}

void openings_set_goal(Txn *txn, const char *session, const Pb__Goal *goal)
{
    db_query(txn,
             "UPDATE session SET waits_for_patches = coalesce($2::integer = 1, waits_for_patches),"
             "    proposal_limit = coalesce(proposals_made(id) + $3, proposal_limit),"
             "    cost_limit = coalesce(coalesce(proposals_cost(id), 0)::numeric + "
             "$4::float8::numeric, cost_limit) "
             "WHERE id = $1",
             db_text(session), db_integer_if(goal->has_wait_for_patches, goal->wait_for_patches),
             db_integer_if(goal->has_max_proposals, MIN(goal->max_proposals, INT32_MAX / 2)),
             db_real(goal->has_max_cost ? goal->max_cost : NAN));
}

void openings_set_cap(Txn *txn, const Pb__CreateSession *request)
{
    const Pb__Proposer *proposer = request->config->proposer;
    db_query(
        txn,
        "UPDATE session SET cost_limit = coalesce("
        "    (SELECT cost_limit - coalesce(proposals_cost(id), 0) FROM session WHERE id = $2), $3) "
        "WHERE id = $1",
        db_text(request->session), db_text(request->carries),
        db_real(proposer != NULL && proposer->has_max_cost ? proposer->max_cost : NAN));
}

void openings_await(Txn *txn, const char *session, Awaited awaited, int hypothesis)
{
    db_query(txn, "UPDATE session SET awaits = $2, awaited_hypothesis = $3 WHERE id = $1",
             db_text(session), db_text(awaited_names[awaited]), db_integer(hypothesis));
}

void openings_add_blind_lead(Txn *txn, const char *session)
{
    db_query(
        txn,
        "INSERT INTO hypothesis (session, number, fingerprint, source, title, detail) "
        "SELECT $1, next_hypothesis($1), 'blind lead', 'profile', 'Speed up the benchmark',"
        "       'No profile of this commit names a place, so find where the time goes by reading "
        "the code that the benchmark runs.' "
        "WHERE NOT EXISTS (SELECT FROM hypothesis"
        "                  WHERE session = $1 AND source = 'profile' AND status = 'pending') "
        "ON CONFLICT DO NOTHING",
        db_text(session));
}

int openings_add_idea(Txn *txn, const char *session, int origin, const Pb__Idea *idea)
{
    g_autofree char *title = text_one_line(idea->title);
    g_auto(GStrv) targets = g_new0(char *, idea->n_targets + 1);
    for (size_t i = 0; i < idea->n_targets; i++) {
        targets[i] = text_one_line(idea->targets[i]);
    }
    Rows row = db_query(
        txn,
        "INSERT INTO hypothesis (session, number, fingerprint, source, title, detail, targets,"
        "                        stated_gain, expected_gain) "
        "SELECT $1, next_hypothesis($1), 'idea ' || md5(lower($3)), 'profile', $3, $4, $5, $6,"
        "       coalesce(stated_gain, expected_gain) "
        "FROM hypothesis WHERE session = $1 AND number = $2"
        "  AND NOT EXISTS (SELECT FROM hypothesis WHERE session = $1 AND lower(title) = lower($3)) "
        "ON CONFLICT DO NOTHING RETURNING number",
        db_text(session), db_integer(origin), db_text(title), db_text(idea->detail),
        db_texts((const char *const *)targets),
        db_real(idea->has_expected_gain ? idea->expected_gain : NAN));
    return rows_next(&row) ? (int)rows_integer(&row, "number") : 0;
}
