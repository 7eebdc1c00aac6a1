#include "client/series.h"

#include "client/follow.h"
#include "client/upload.h"
#include "project/git/checkout.h"
#include "report/row.h"
#include "wire/decision.h"

static json_t *show(const Series *series, const char *session, GError **error)
{
    Pb__ShowSeries request = PB__SHOW_SERIES__INIT;
    request.series = (Pb__Series *)&series->identity;
    request.project = series->file->config->name;
    request.session = (char *)session;
    return client_ask_json(series->client, REQUEST(SHOW_SERIES, show_series, &request), error);
}

/* Another project may have the same name. A shallow clone cannot tell, and goes by the name. */
static bool is_ours(const Series *series, const json_t *found)
{
    const char *top = series->file->top;
    return g_strcmp0(top, json_get_text(found, "repository")) == 0 ||
           checkout_has_commit(top, json_get_text(found, "reference_commit")) ||
           ancestry_is_shallow(top);
}

bool series_find(Series *series, Arena *arena, Pb__Series__Kind kind, const char *name,
                 GError **error)
{
    pb__series__init(&series->identity);
    series->identity.kind = kind;
    series->identity.name = (char *)(name ?: "default");
    series->status = SESSION_CANCELED;
    series->client = client_open(arena, error);
    const json_t *found = series->client != NULL ? show(series, NULL, error) : NULL;
    FOR_EACH_ROW (row, found) {
        if (is_ours(series, row)) {
            series->status = follow_status(row);
            series->is_unfinished = row_flag(row, "is_unfinished");
            return client_find_session(series->client, json_get_text(row, "session"), error);
        }
    }
    return found != NULL;
}

bool series_begin_at(Series *series, const char *reference, unsigned fewest_pairs, GError **error)
{
    Pb__Config *config = series->file->config;
    Decision decision = decision_from_message(config->decision);
    decision.rule = RULE_PAIRED;
    decision.min_pairs = MIN(MAX(decision.min_pairs, fewest_pairs), decision.max_pairs);
    comparing_adapt_config(config, &decision);
    config->benchmark->has_goal_only = config->benchmark->goal_only = true;
    return upload_session(series->client, series->file, reference, NULL, &series->identity, error);
}

bool series_queue(const Series *series, const char *commit, Pb__AddCommit rule, GError **error)
{
    const ConfigFile *file = series->file;
    const CommitFacts *facts = ancestry_facts(file->arena, file->top, commit, error);
    rule.snapshot = facts != NULL ? upload_snapshot(series->client, file, commit, error) : NULL;
    if (rule.snapshot == NULL) {
        return false;
    }
    rule.session = series->client->facts->session;
    rule.subject = (char *)facts->subject;
    rule.committed_at = facts->committed_at;
    rule.has_depth = facts->depth > 0;
    rule.depth = facts->depth;
    return client_ask(series->client, REQUEST(ADD_COMMIT, add_commit, &rule), error) != NULL;
}

json_t *series_document(const Series *series, GError **error)
{
    return show(series, series->client->facts->session, error);
}

void comparing_adapt_config(Pb__Config *config, const Decision *decision)
{
    /* Two revisions may well compute different things. */
    *config->behavior = (Pb__Behavior)PB__BEHAVIOR__INIT;
    config->patches = NULL;
    config->proposer = NULL;
    *config->decision = decision_to_message(decision);
}

json_t *comparing_run(Client *client, GError **error)
{
    json_t *session = follow_session(client, &(Follow){.mode = FOLLOW_RUN}, error);
    if (session == NULL) {
        return NULL;
    }
    const SessionStatus status = follow_status(session);
    if (status == SESSION_FAILED) {
        error_set(error, ERROR_FAILED, "%s", json_get_text(session, "detail"));
        return NULL;
    }
    if (status == SESSION_PAUSED || status == SESSION_CANCELED) {
        error_set(error, ERROR_CANCELED, "interrupted");
        return NULL;
    }
    return session;
}
