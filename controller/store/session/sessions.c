#include "store/session/sessions.h"

#include "store/fleet/queue.h"
#include "store/sql/db.h"
#include "wire/message.h"

#include <math.h>

static void add_snapshot(Txn *txn, const char *id, int number, const Pb__Snapshot *snapshot)
{
    db_query(txn, "INSERT INTO revision (session, number, commit, tree) VALUES ($1, $2, $3, $4)",
             db_text(id), db_integer(number), db_text(snapshot->commit), db_text(snapshot->tree));
}

bool sessions_create(Txn *txn, const Pb__CreateSession *request)
{
    const Pb__Config *config = request->config;
    const bool compares = request->contender != NULL;
    g_autoptr(GBytes) packed = message_pack(&config->base);
    g_autofree char *config_path = g_build_filename(config->folder, config->file_name, NULL);
    const uint64_t transactions = config->benchmark->transactions;
    Rows row = db_query(
        txn,
        "INSERT INTO session (id, kind, name, repository, config_path, config, transactions,"
        "                     author_name, author_email, best, rule, min_gain, false_accept,"
        "                     status)"
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, 'paused')"
        "ON CONFLICT DO NOTHING RETURNING id",
        db_text(request->session), db_text(compares ? "compare" : "optimize"),
        db_text(config->name), db_text(request->repository), db_text(config_path), db_blob(packed),
        db_integer_if(transactions > 0, (int64_t)transactions), db_text(request->author_name),
        db_text(request->author_email), db_integer(compares),
        db_text(config->decision->rule == PB__DECISION__RULE__MEDIAN3 ? "median3" : "paired"),
        db_real(config->decision->min_gain), db_real(config->decision->false_accept));
    if (!rows_next(&row)) {
        return false;
    }
    add_snapshot(txn, request->session, 0, request->baseline);
    if (compares) {
        add_snapshot(txn, request->session, 1, request->contender);
    }
    return true;
}

static void refuse_unknown(Txn *txn, const char *id)
{
    error_set(txn_error(txn), ERROR_INPUT, "there is no session '%s'; `perfctl list` shows them",
              id);
}

const char *sessions_find(Txn *txn, Arena *arena, const char *prefix)
{
    Rows row = db_query(txn,
                        "SELECT count(*) AS found, string_agg(id, ', ') AS ids "
                        "FROM (SELECT id FROM session WHERE id ^@ lower($1) LIMIT 5) matches",
                        db_text(prefix));
    if (!rows_next(&row) || rows_integer(&row, "found") == 0 || *prefix == '\0') {
        refuse_unknown(txn, prefix);
        return NULL;
    }
    if (rows_integer(&row, "found") > 1) {
        error_set(txn_error(txn), ERROR_INPUT, "'%s' starts several sessions (%s); type more of it",
                  prefix, rows_text(&row, "ids"));
        return NULL;
    }
    return arena_text(arena, rows_text(&row, "ids"));
}

SessionSetup *sessions_setup(Txn *txn, Arena *arena, const char *id)
{
    Rows row = db_query(txn,
                        "SELECT repository, config, author_name, author_email, commit "
                        "FROM session JOIN revision ON session = id AND number = 0 WHERE id = $1",
                        db_text(id));
    if (!rows_next(&row)) {
        refuse_unknown(txn, id);
        return NULL;
    }
    Pb__Config *config = rows_message(&row, "config", &pb__config__descriptor);
    if (config == NULL) {
        error_set(txn_error(txn), ERROR_FAILED, "the stored config of session %s is damaged", id);
        return NULL;
    }
    return arena_value(arena, SessionSetup,
                       {
                           .id = arena_text(arena, id),
                           .repository = arena_text(arena, rows_text(&row, "repository")),
                           .config = arena_keep(arena, config, message_free),
                           .baseline_commit = arena_text(arena, rows_text(&row, "commit")),
                           .author_name = arena_text(arena, rows_text(&row, "author_name")),
                           .author_email = arena_text(arena, rows_text(&row, "author_email")),
                       });
}

GStrv sessions_unsettled(Txn *txn)
{
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    for (Rows row =
             db_query(txn, "SELECT id FROM session WHERE status = 'running' OR edition > published "
                           "UNION SELECT session FROM task WHERE status = 'running'");
         rows_next(&row);) {
        g_strv_builder_add(ids, rows_text(&row, "id"));
    }
    return g_strv_builder_end(ids);
}

void sessions_lock(Txn *txn, const char *id)
{
    db_post_often(txn, "SELECT FROM session WHERE id = $1 FOR NO KEY UPDATE", db_text(id));
}

#define RUNNING_AND_FREE                                                                           \
    "SELECT id FROM session WHERE status = 'running' FOR NO KEY UPDATE SKIP LOCKED"

bool sessions_pause_all(Txn *txn)
{
    bool any = false;
    for (Rows row = db_query(txn, RUNNING_AND_FREE); rows_next(&row);) {
        const char *id = rows_text(&row, "id");
        txn_begin_part(txn);
        sessions_intervene(txn, id);
        sessions_set_status(txn, id, SESSION_PAUSED, "The controller was shut down.");
        any |= txn_end_part(txn, NULL);
    }
    return any;
}

void sessions_restart_clocks(Txn *txn)
{
    db_query(txn, "UPDATE session SET spent_at = now() WHERE id IN (" RUNNING_AND_FREE ")");
}

/* Adds the time since the last step, if the session was running, and counts a change. Whatever it
 * was waiting for is for the loop to say anew. */
static Rows touch(Txn *txn, const char *id)
{
    return db_query(
        txn,
        "UPDATE session SET spent_ns = spent_ns + running_ns(session), spent_at = now(),"
        "                   interventions = interventions + 1, awaits = NULL "
        "WHERE id = $1 RETURNING status, interventions",
        db_text(id));
}

void sessions_guard_step(Txn *txn, const Session *session)
{
    Rows row = touch(txn, session->id);
    if (rows_next(&row) && rows_integer(&row, "interventions") != session->interventions + 1) {
        error_set(txn_error(txn), ERROR_CANCELED, "session %s was changed meanwhile", session->id);
    }
}

SessionStatus sessions_intervene(Txn *txn, const char *id)
{
    Rows row = touch(txn, id);
    if (!rows_next(&row)) {
        refuse_unknown(txn, id);
        return SESSION_FAILED;
    }
    return (SessionStatus)rows_name(&row, "status", session_status_names, txn_error(txn));
}

void sessions_refuse_if_over(Txn *txn, const char *id)
{
    Rows row = db_query(txn,
                        "SELECT status = 'canceled' AS canceled FROM session "
                        "WHERE id = $1 AND (status = 'canceled' OR closed_at IS NOT NULL)",
                        db_text(id));
    if (!rows_next(&row)) {
        return;
    }
    if (rows_bool(&row, "canceled")) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "session %s was canceled; `perfctl start` begins another", id);
    } else {
        error_set(txn_error(txn), ERROR_INPUT,
                  "`perfctl gc` has closed session %s, and freed its source and builds; `perfctl "
                  "start --rev perfctl/%s` goes on from its result",
                  id, id);
    }
}

void sessions_set_status(Txn *txn, const char *id, SessionStatus status, const char *detail)
{
    const bool ended = status != SESSION_RUNNING && status != SESSION_PAUSED;
    db_query(txn,
             "UPDATE session SET status = $2, detail = $3, edition = edition + 1,"
             "                   finished_at = CASE WHEN $4 THEN now() END WHERE id = $1",
             db_text(id), db_text(session_status_names[status]), db_text(detail), db_bool(ended));
    if (status != SESSION_RUNNING) {
        queue_stop(txn, id);
    }
    if (ended) {
        db_query(
            txn,
            "UPDATE hypothesis SET status = 'pending' WHERE session = $1 AND status = 'testing'",
            db_text(id));
    }
}

void sessions_set_goal(Txn *txn, const char *id, const Pb__Goal *goal)
{
    const Pb__Goal unchanged = PB__GOAL__INIT;
    goal = goal != NULL ? goal : &unchanged;
    if (goal->has_target_tps || goal->has_target_gain) {
        db_query(txn,
                 "UPDATE session SET target_tps = $2, target_gain = $3, edition = edition + 1 "
                 "WHERE id = $1",
                 db_text(id), db_real(goal->has_target_tps ? goal->target_tps : NAN),
                 db_real(goal->has_target_gain ? goal->target_gain : NAN));
    }
    db_query(txn,
             "UPDATE session SET budget_ns = coalesce($2, budget_ns),"
             "                   spend_until_ns = spent_ns + coalesce($2, budget_ns) "
             "WHERE id = $1 AND ($2::bigint IS NOT NULL"
             "                   OR status IN ('gap_remaining', 'target_reached')"
             "                      AND spent_ns >= spend_until_ns)",
             db_text(id), db_integer_if(goal->has_budget_ns, (int64_t)goal->budget_ns));
}

const char *sessions_best_commit(Txn *txn, Arena *arena, const char *id)
{
    Rows row = db_query(
        txn,
        "SELECT commit FROM session JOIN revision ON session = id AND number = best WHERE id = $1",
        db_text(id));
    return rows_next(&row) ? arena_text(arena, rows_text(&row, "commit")) : NULL;
}

int64_t sessions_commit_date(Txn *txn, const char *id)
{
    Rows row =
        db_query(txn,
                 "SELECT extract(epoch FROM coalesce((SELECT max(finished_at) FROM task"
                 "    WHERE session = $1 AND kind = 'measure'), created_at))::bigint AS date "
                 "FROM session WHERE id = $1",
                 db_text(id));
    return rows_next(&row) ? rows_integer(&row, "date") : 0;
}

int64_t sessions_edition(Txn *txn, const char *id)
{
    Rows row = db_query(txn, "SELECT edition FROM session WHERE id = $1", db_text(id));
    return rows_next(&row) ? rows_integer(&row, "edition") : 0;
}

void sessions_set_published(Txn *txn, const char *id, int64_t edition, const char *commit,
                            const char *pack)
{
    db_query(txn,
             "UPDATE session SET published = $2, branch_commit = coalesce($3, branch_commit),"
             "                   branch_pack = coalesce($4, branch_pack) WHERE id = $1",
             db_text(id), db_integer(edition), db_text(commit), db_text(pack));
}

void sessions_tell(Txn *txn, const char *id, EventKind kind, const char *text)
{
    static const char *const kinds[] = {"progress", "note", "warning"};
    if (text != NULL) {
        sessions_lock(txn, id); /* or a watcher's cursor could pass an event yet to be committed */
        db_query(txn,
                 "INSERT INTO event (session, kind, text) SELECT $1, $2, $3 "
                 "WHERE $2 = 'progress' OR NOT EXISTS (SELECT FROM event"
                 "                                     WHERE session = $1 AND text = $3)",
                 db_text(id), db_text(kinds[kind]), db_text(text));
    }
}

uint64_t sessions_last_event(Txn *txn, const char *id)
{
    Rows row = db_query(txn, "SELECT max(id) AS id FROM event WHERE session = $1", db_text(id));
    return rows_next(&row) ? (uint64_t)rows_integer(&row, "id") : 0;
}

static void read_events(Txn *txn, Arena *arena, const Pb__PollSession *request,
                        Pb__SessionNews *news)
{
    Rows row = db_query(txn,
                        "SELECT id, kind = 'warning' AS warning, text FROM event "
                        "WHERE session = $1 AND id > $2 ORDER BY id",
                        db_text(request->session), db_integer((int64_t)request->after_event));
    news->events = arena_array(arena, Pb__Event *, (size_t)PQntuples(row.result));
    while (rows_next(&row)) {
        Pb__Event *event = arena_value(arena, Pb__Event, PB__EVENT__INIT);
        event->number = (uint64_t)rows_integer(&row, "id");
        event->warning = rows_bool(&row, "warning");
        event->text = arena_text(arena, rows_text(&row, "text"));
        news->events[news->n_events++] = event;
    }
}

void sessions_news(Txn *txn, Arena *arena, const Pb__PollSession *request, Pb__SessionNews *news)
{
    Rows row = db_query(txn,
                        "SELECT branch_commit, branch_pack, awaits,"
                        "       status <> 'running' AND edition = published AND NOT EXISTS ("
                        "           SELECT FROM task WHERE session = $1 AND status = 'running'"
                        "       ) AS at_rest "
                        "FROM session WHERE id = $1",
                        db_text(request->session));
    if (!rows_next(&row)) {
        refuse_unknown(txn, request->session);
        return;
    }
    news->has_at_rest = true;
    news->at_rest = rows_bool(&row, "at_rest");
    const int awaited = rows_name(&row, "awaits", awaited_names, txn_error(txn));
    news->has_awaits_proposer = news->awaits_proposer = awaited == AWAITS_PROPOSER;
    news->has_awaits_patches = news->awaits_patches = awaited == AWAITS_PATCHES;
    if (rows_text(&row, "branch_commit") != NULL) {
        news->branch = arena_value(arena, Pb__Branch, PB__BRANCH__INIT);
        news->branch->commit = arena_text(arena, rows_text(&row, "branch_commit"));
        news->branch->pack = arena_text(arena, rows_text(&row, "branch_pack"));
    }
    read_events(txn, arena, request, news);
}

void starters_note(Txn *txn, const char *session, const char *user, const char *host)
{
    db_query(txn, "UPDATE session SET started_by = $2, client_host = $3 WHERE id = $1",
             db_text(session), db_text(user), db_text(host));
}

const char *starters_find_latest(Txn *txn, Arena *arena, const char *user,
                                 const Pb__FindSession *request)
{
    GPtrArray *commits = arena_list(arena);
    for (size_t i = 0; i < request->n_commits; i++) {
        g_ptr_array_add(commits, request->commits[i]);
    }
    Rows row = db_query(
        txn,
        "SELECT id, started_by, coalesce(started_by, $1) = $1 AS is_own "
        "FROM session JOIN revision ON session = id AND number = 0 "
        "WHERE kind = 'optimize' AND (commit = ANY ($5) OR"
        "    repository = $2 AND coalesce(client_host = $4, true)) "
        "ORDER BY is_own DESC, config_path IS NOT DISTINCT FROM $3 DESC,"
        "    repository = $2 AND coalesce(client_host = $4, true) DESC, created_at DESC LIMIT 1",
        db_text(user), db_text(request->repository), db_text(request->config_path),
        db_text(request->client_host), db_texts((const char *const *)commits->pdata));
    if (!rows_next(&row)) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "this project has no session yet; start one with `perfctl start`, or name one "
                  "from `perfctl list`");
        return NULL;
    }
    if (!rows_bool(&row, "is_own")) {
        error_set(txn_error(txn), ERROR_INPUT,
                  "you have no session of this project; name one from `perfctl list`, such as %s, "
                  "which %s started",
                  rows_text(&row, "id"), rows_text(&row, "started_by"));
        return NULL;
    }
    return arena_text(arena, rows_text(&row, "id"));
}

const char *starters_name(Txn *txn, Arena *arena, const char *session)
{
    Rows row = db_query(txn, "SELECT started_by FROM session WHERE id = $1", db_text(session));
    return rows_next(&row) ? arena_text(arena, rows_text(&row, "started_by")) : NULL;
}
