#include "store/session/openings.h"

#include "base/text/text.h"
#include "store/sql/db.h"

#include <math.h>

static const GArray *load_list(Txn *txn, Session *session)
{
    GArray *list = arena_vector(session->arena, sizeof(Opening));
    Rows row = db_query(txn,
                        "SELECT number, coalesce(stated_gain, expected_gain) AS expected_gain,"
                        "       reason, failures "
                        "FROM hypothesis h WHERE session = $1 AND is_opening(h) ORDER BY number",
                        db_text(session->id));
    while (rows_next(&row)) {
        const Opening opening = {
            .number = (int)rows_integer(&row, "number"),
            .expected_gain = rows_real(&row, "expected_gain"),
            .is_rejected = rows_text(&row, "reason") != NULL,
            .reason = (Reason)rows_name(&row, "reason", reason_names, &session->damage),
            .failures = (unsigned)rows_integer(&row, "failures"),
        };
        g_array_append_val(list, opening);
    }
    return list;
}

void openings_load(Txn *txn, Session *session)
{
    Rows row = db_query(txn,
                        "SELECT waits_for_patches, coalesce(proposal_limit, -1) AS proposal_limit,"
                        "       coalesce(awaits, 'nothing') AS awaits, awaited_hypothesis,"
                        "       proposals_made(id) AS proposals "
                        "FROM session WHERE id = $1",
                        db_text(session->id));
    if (rows_next(&row)) {
        session->openings = (Openings){
            .list = load_list(txn, session),
            .proposals = (unsigned)rows_integer(&row, "proposals"),
            .proposal_limit = (int)rows_integer(&row, "proposal_limit"),
            .waits_for_patches = rows_bool(&row, "waits_for_patches"),
            .awaits = (Awaited)rows_name(&row, "awaits", awaited_names, &session->damage),
            .awaited_hypothesis = (int)rows_integer(&row, "awaited_hypothesis"),
        };
    }
}

void openings_set_goal(Txn *txn, const char *session, const Pb__Goal *goal)
{
    db_query(txn,
             "UPDATE session SET waits_for_patches = coalesce($2::integer = 1, waits_for_patches),"
             "    proposal_limit = coalesce(proposals_made(id) + $3, proposal_limit) WHERE id = $1",
             db_text(session), db_integer_if(goal->has_wait_for_patches, goal->wait_for_patches),
             db_integer_if(goal->has_max_proposals, MIN(goal->max_proposals, INT32_MAX / 2)));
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
