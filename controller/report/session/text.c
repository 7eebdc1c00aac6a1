/* Sessions, hypotheses, tasks and artifacts for a terminal. */
#include "base/text/text.h"
#include "report/history.h"
#include "report/metrics.h"
#include "report/session/cells.h"
#include "report/session/session.h"

#include <math.h>

enum {
    LEADS_SHOWN = 5,
};

static void write_list(const Column *columns, const json_t *rows, const char *if_empty,
                       size_t width, GString *out)
{
    if (!columns_write("", columns, rows, NULL, width, out)) {
        g_string_append_printf(out, "%s\n", if_empty);
    }
}

void session_write_status(const json_t *session, size_t width G_GNUC_UNUSED, GString *out)
{
    g_autofree char *name = text_one_line(json_get_text(session, "name"));
    g_string_append_printf(out, "Session %s: %s at %.12s\n\n", json_get_text(session, "session"),
                           name, json_get_text(session, "baseline_commit"));
    columns_write_fields(session_head, session, out);
}

static bool is_waiting(const json_t *hypothesis)
{
    return !row_has(hypothesis, "source", "profile") &&
           (row_has(hypothesis, "status", "pending") || row_has(hypothesis, "status", "testing"));
}

static void write_turned_down(const json_t *session, const char *status, const char *heading,
                              GString *out)
{
    FOR_EACH_ROW (hypothesis, json_object_get(session, "hypotheses")) {
        if (!row_has(hypothesis, "status", status) || row_has(hypothesis, "source", "profile") ||
            hypothesis_is_kept(hypothesis) || tunings_cover(session, hypothesis)) {
            continue;
        }
        if (heading != NULL) {
            g_string_append_printf(out, "\n%s\n", g_steal_pointer(&heading));
        }
        g_autofree char *title = text_one_line(json_get_text(hypothesis, "title"));
        g_autofree char *detail = cell_first_line(hypothesis, "detail");
        g_string_append_printf(out, "  #%.0f %s: %s\n     ", json_get_figure(hypothesis, "number"),
                               title, json_get_text(hypothesis, "reason"));
        columns_append_indented(out, detail != NULL ? detail : "", 0);
    }
}

static json_t *best_leads(const json_t *session)
{
    g_autoptr(GPtrArray) leads = session_open_leads(session);
    json_t *best = json_array();
    for (guint i = 0; i < MIN(leads->len, LEADS_SHOWN); i++) {
        json_array_append(best, leads->pdata[i]);
    }
    return best;
}

static char *lead_cell(const json_t *lead, const char *key G_GNUC_UNUSED)
{
    return g_strdup(lead_name(lead));
}

static void write_hypotheses(const json_t *session, size_t width, GString *out)
{
    static const Column accepted[] = {{">#", cell_integer, "number"},
                                      {"~Change", cell_text, "title"},
                                      {"Gain", cell_measured_gain, NULL},
                                      {"Self time", cell_self_times, NULL},
                                      {"Peak memory", cell_memory, NULL},
                                      {">Cost", cell_cost, NULL},
                                      {0}};
    static const Column waiting[] = {{">#", cell_integer, "number"},
                                     {"~Change", cell_text, "title"},
                                     {"Status", cell_text, "status"},
                                     {">Expected", cell_gain, "expected_gain_pct"},
                                     {0}};
    static const Column lead[] = {{">#", cell_integer, "number"},
                                  {"~Lead", lead_cell, NULL},
                                  {"~Hottest functions", cell_list, "targets"},
                                  {"~Where", cell_text, "location"},
                                  {"Expected gain", cell_expected_gain, NULL},
                                  {0}};
    const json_t *hypotheses = json_object_get(session, "hypotheses");
    columns_write("\nAccepted\n", accepted, hypotheses, hypothesis_is_accepted, width, out);
    write_turned_down(session, "investigate", "Held for you to look at", out);
    write_turned_down(session, "inconclusive", "Inconclusive", out);
    write_turned_down(session, "rejected", "Rejected", out);
    columns_write("\nNot judged yet\n", waiting, hypotheses, is_waiting, width, out);
    g_autoptr(json_t) leads = best_leads(session);
    columns_write("\nOpen leads\n", lead, leads, NULL, width, out);
}

void session_write_summary(const json_t *session, size_t width, GString *out)
{
    const json_t *profile = json_object_get(session, "profile");
    session_write_status(session, width, out);
    if (row_has(session, "kind", "bisect")) {
        g_string_append_c(out, '\n');
        history_write_bisection(json_object_get(session, "bisection"), width, out);
    }
    columns_write("\nGuarded metrics, against the baseline\n", metric_columns,
                  json_object_get(session, "metrics"), NULL, width, out);
    columns_write("\nProfile of the baseline\n", session_profile_columns, profile,
                  category_is_among_first, width, out);
    const json_t *first = json_array_get(profile, 0);
    if (fabs(json_get_figure(first, "sampled_pct") - json_get_figure(first, "active_pct")) > 0) {
        g_string_append(
            out,
            "  The trace counts brief calls as their callers' time. Leads follow the samples.\n");
    }
    write_hypotheses(session, width, out);
    tunings_write_text(session, width, out);
    FOR_EACH_ROW (note, json_object_get(session, "notes")) {
        g_string_append(out, note_index == 0 ? "\nNotes\n  - " : "  - ");
        columns_append_indented(out, json_string_value(note), 4);
    }
    json_t *artifacts = json_object_get(session, "artifacts");
    g_string_append(out, json_object_size(artifacts) > 0 ? "\nArtifacts\n" : "");
    for (void *at = json_object_iter(artifacts); at != NULL;
         at = json_object_iter_next(artifacts, at)) {
        g_string_append(out, "  ");
        columns_append_indented(out, json_string_value(json_object_iter_value(at)), 0);
    }
    session_write_next(session, out);
}

/* Left out where all sessions are the controller's own, as a local one's are. */
static char *starter_cell(const json_t *session, const char *key)
{
    return row_has(session, key, "owner") ? NULL : cell_text(session, key);
}

void session_write_list(const json_t *sessions, size_t width, GString *out)
{
    static const Column columns[] = {
        {"Session", cell_text, "session"},       {"~Project", cell_text, "name"},
        {"Started", cell_time, "created_at"},    {"By", starter_cell, "started_by"},
        {"Status", cell_text, "status"},         {">Baseline", cell_rate, "baseline_tps"},
        {">Final", cell_rate, "final_tps"},      {">Target", cell_rate, "target_tps"},
        {">Gain", cell_gain, "improvement_pct"}, {0}};
    write_list(columns, sessions, "No sessions yet. `perfctl start --target-gain 20%` begins one.",
               width, out);
}

void session_write_hypotheses(const json_t *hypotheses, size_t width, GString *out)
{
    static const Column columns[] = {{">#", cell_integer, "number"},
                                     {"~Hypothesis", cell_text, "title"},
                                     {"~Targets", cell_list, "targets"},
                                     {"Status", cell_outcome, NULL},
                                     {">Expected", cell_gain, "expected_gain_pct"},
                                     {">Measured", cell_gain, "gain_pct"},
                                     {">Cost", cell_cost, NULL},
                                     {0}};
    write_list(columns, hypotheses,
               "No hypotheses yet. `perfctl hypothesis add --help` tells how to add one.", width,
               out);
}

void session_write_hypothesis(const json_t *hypothesis, size_t width, GString *out)
{
    static const Column gates[] = {{"Gate", cell_text, "title"},
                                   {"Outcome", cell_text, "outcome"},
                                   {"~Detail", cell_first_line, "detail"},
                                   {0}};
    static const Column fields[] = {
        {"Hypothesis", cell_integer, "number"},
        {"Title", cell_text, "title"},
        {"Patch", cell_text, "patch"},
        {"Status", cell_outcome, NULL},
        {"Targets", cell_list, "targets"},
        {"Where", cell_text, "location"},
        {"Expected gain", cell_expected_gain, NULL},
        {"Measured gain", cell_measured_gain, NULL},
        {"Pairs of runs", cell_integer, "pairs"},
        {"Before", cell_rate, "tps_before"},
        {"After", cell_rate, "tps_after"},
        {"Self time", cell_self_times, NULL},
        {"Peak memory", cell_memory, NULL},
        {"Cost", cell_cost, NULL},
        {"Commit", cell_commit, "commit"},
        {"Tasks", cell_list, "tasks"},
        {"Detail", cell_text, "detail"},
        {0},
    };
    columns_write_fields(fields, hypothesis, out);
    columns_write("\nGuarded metrics\n", metric_columns, json_object_get(hypothesis, "metrics"),
                  NULL, width, out);
    columns_write("\nGates\n", gates, json_object_get(hypothesis, "gates"), NULL, width, out);
}

void session_write_tasks(const json_t *tasks, size_t width, GString *out)
{
    static const Column columns[] = {
        {">ID", cell_integer, "id"},         {"Kind", cell_text, "kind"},
        {"~Task", cell_text, "label"},       {"Status", cell_text, "status"},
        {"Agent", cell_text, "agent"},       {">Attempts", cell_integer, "attempts"},
        {">Time", cell_duration, "busy_ns"}, {0}};
    write_list(columns, tasks, "No tasks yet.", width, out);
    FOR_EACH_ROW (task, tasks) {
        if (json_get_text(task, "waiting_for") != NULL) {
            g_autofree char *what = text_one_line(json_get_text(task, "waiting_for"));
            g_string_append_printf(out, "Task %.0f waits for %s.\n", json_get_figure(task, "id"),
                                   what);
        }
    }
}

static char *place_cell(const json_t *artifact, const char *key)
{
    return json_get_text(artifact, key) != NULL
               ? cell_text(artifact, key)
               : g_strdup_printf("(perfctl artifact get %s --session %s)",
                                 json_get_text(artifact, "name"),
                                 json_get_text(artifact, "session"));
}

void session_write_artifacts(const json_t *artifacts, size_t width, GString *out)
{
    static const Column columns[] = {
        {"Name", cell_text, "name"}, {"Path", place_cell, "path"}, {0}};
    write_list(columns, artifacts, "No artifacts yet.", width, out);
}

static bool has_hypothesis(const json_t *session, const char *status, const char *source)
{
    FOR_EACH_ROW (hypothesis, json_object_get(session, "hypotheses")) {
        if (row_has(hypothesis, "status", status) && row_has(hypothesis, "source", source)) {
            return true;
        }
    }
    return false;
}

/* Merging a tuning changes nothing in the user's own build, and the summary says what does. */
static void write_merge(const json_t *session, GString *steps)
{
    const char *branch = json_get_text(session, "branch");
    if (branch != NULL && (has_hypothesis(session, "accepted", "patch") ||
                           has_hypothesis(session, "accepted", "proposer") ||
                           has_hypothesis(session, "accepted", "knob"))) {
        g_string_append_printf(steps, "  Read the changes:  git log -p %.12s..%s\n",
                               json_get_text(session, "baseline_commit"), branch);
        g_string_append_printf(steps, "  Keep them:         git merge %s\n", branch);
    }
    const bool has_tunings =
        rows_find(json_object_get(session, "tunings"), "status", "accepted") != NULL;
    if (steps->len > 0 || has_tunings) {
        g_string_append_printf(steps, "  Send upstream:     perfctl export %s --branch NAME%s\n",
                               json_get_text(session, "session"),
                               has_tunings ? " --with-tunings" : "");
    }
}

static void write_going_on(const json_t *session, GString *steps)
{
    const char *id = json_get_text(session, "session");
    if (row_has(session, "status", "running")) {
        g_string_append_printf(steps, "  Follow it:         perfctl watch %s\n", id);
    } else if (row_has(session, "status", "paused")) {
        g_string_append_printf(steps, "  Go on:             perfctl resume %s\n", id);
    } else if (row_has(session, "status", "target_reached") &&
               has_hypothesis(session, "pending", "patch")) {
        g_string_append_printf(steps, "  Test the rest:     perfctl resume %s\n", id);
    } else if (row_has(session, "status", "gap_remaining")) {
        if (has_hypothesis(session, "pending", "profile")) {
            g_string_append_printf(
                steps, "  Study a lead:      perfctl hypothesis brief --session %s\n", id);
        }
        g_string_append_printf(
            steps,
            "  Add a patch:       perfctl hypothesis add --patch FILE --session %s\n"
            "  Test it:           perfctl resume %s\n",
            id, id);
    }
}

void session_write_next(const json_t *session, GString *out)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    if (row_has(session, "kind", "optimize")) {
        write_merge(session, steps);
        write_going_on(session, steps);
    } else if (row_has(session, "search_outcome", "unfinished") &&
               !row_has(session, "status", "canceled") &&
               json_get_text(session, "closed_at") == NULL) {
        g_string_append_printf(steps, "  Go on:             perfctl resume %s\n",
                               json_get_text(session, "session"));
    }
    g_string_append_printf(out, "%s%s", steps->len > 0 ? "\nNext\n" : "", steps->str);
}
