/* Fresh figures. A trial's own flatters, since it was accepted for looking good. */
#include "cli/exporting/export.h"

#include "cli/comparing/contest.h"
#include "client/follow.h"
#include "client/upload.h"
#include "project/export/tuning_commit.h"
#include "report/row.h"
#include "stats/summary.h"
#include "wire/message.h"

/* For a figure that is fit to quote, unless `decision.final_time` is given. */
#define USUAL_NARROWING_NS (120 * NS_PER_SECOND)

Pb__Config *export_config(const Export *export, const char *commit)
{
    const Pb__Config *own = export->file->config;
    Pb__Config *config = arena_keep(export->arena, g_memdup2(own, sizeof *own), g_free);
    config->build = arena_keep(export->arena, g_memdup2(own->build, sizeof *own->build), g_free);
    config->build->command = tuning_commit_build_command(export->replay, own, commit);
    return config;
}

static ConfigFile adapt_config(const Export *export, const char *commit, Rigor rigor)
{
    ConfigFile file = *export->file;
    file.config = export_config(export, commit);
    file.config->patches = NULL;
    file.config->proposer = NULL;
    Pb__Decision *decision = file.config->decision =
        arena_keep(export->arena, g_memdup2(file.config->decision, sizeof *decision), g_free);
    decision->has_final_ns = true;
    decision->final_ns = decision->final_ns ?: USUAL_NARROWING_NS;
    if (rigor == RIGOR_SPEED) {
        file.config->behavior = arena_value(export->arena, Pb__Behavior, PB__BEHAVIOR__INIT);
        file.config->n_workloads = 0;
        turn_guards_off(&file);
    }
    return file;
}

static json_t *median_rate(const json_t *runs, const char *side)
{
    g_autoptr(GArray) rates = g_array_new(FALSE, FALSE, sizeof(double));
    FOR_EACH_ROW (run, runs) {
        const double rate = json_get_figure(run, "tps");
        if (row_has(run, "side", side) && row_flag(run, "counted")) {
            g_array_append_val(rates, rate);
        }
    }
    return json_figure(summary_median((const double *)rates->data, rates->len));
}

/* It only adds a detail, so it may fail. */
static json_t *describe_host(Client *client)
{
    Pb__Query query = PB__QUERY__INIT;
    query.sql = arena_printf(client->arena,
                             "SELECT concat_ws(', ', cpu_model, os) FROM agents WHERE name IN ("
                             "SELECT agent FROM runs WHERE session = '%s')",
                             client->facts->session);
    const json_t *answer = client_ask_json(client, REQUEST(QUERY, query, &query), NULL);
    return json_text(
        json_string_value(json_array_get(json_array_get(json_object_get(answer, "rows"), 0), 0)));
}

static json_t *summarize(const Export *export, const json_t *session, const json_t *runs)
{
    static const char *const copied[][2] = {{"session", "session"},
                                            {"gain_pct", "improvement_pct"},
                                            {"gain_low_pct", "improvement_low_pct"},
                                            {"gain_high_pct", "improvement_high_pct"},
                                            {"pairs", "final_pairs"},
                                            {"unit", "unit"},
                                            {"unit_factor", "unit_factor"},
                                            {"better", "better"},
                                            {"metrics", "metrics"}};
    const SessionStatus status = follow_status(session);
    json_t *measured =
        json_pack("{sb so so so so}", "is_faster", status == SESSION_TARGET_REACHED, "failure",
                  json_text(status == SESSION_FAILED ? row_text(session, "detail") : NULL),
                  "tps_before", median_rate(runs, "baseline"), "tps_after",
                  median_rate(runs, "candidate"), "host", describe_host(export->client));
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        json_object_set(measured, copied[i][0], json_object_get(session, copied[i][1]));
    }
    return arena_keep(export->arena, measured, (GDestroyNotify)json_decref);
}

json_t *export_measure(const Export *export, const char *before, const char *after, Rigor rigor,
                       GError **error)
{
    Client *client = export->client;
    const ConfigFile file = adapt_config(export, after, rigor);
    const json_t *session = upload_session(client, &file, before, after, NULL, error)
                                ? follow_session(client, &(Follow){.mode = FOLLOW_RUN}, error)
                                : NULL;
    if (session == NULL) {
        return NULL;
    }
    if (follow_status(session) == SESSION_PAUSED || follow_status(session) == SESSION_CANCELED) {
        error_set(error, ERROR_CANCELED, "interrupted");
        return NULL;
    }
    const json_t *runs = client_show(client, PB__SHOW__TOPIC__RUNS, 0, error);
    return runs != NULL ? summarize(export, session, runs) : NULL;
}
