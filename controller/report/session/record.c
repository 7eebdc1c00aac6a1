/* docs/perf-hypotheses-uftrace.md, the record on the result branch. */
#include "report/session/session.h"

#include "report/session/cells.h"
#include "report/session/tunings.h"

static void write_item(GString *out, const char *label, const char *text)
{
    if (text != NULL) {
        g_string_append_printf(out, "- %s", label != NULL ? "**" : "");
        markdown_append_text(out, label != NULL ? label : "");
        g_string_append(out, label != NULL ? ":** " : "");
        markdown_append_text(out, text);
        g_string_append_c(out, '\n');
    }
}

/* Those of the session's head whose titles are listed. */
static void write_head(const json_t *session, const char *const *titles, GString *out)
{
    for (const Column *field = session_head; field->title != NULL; field++) {
        g_autofree char *text = field->text(session, field->key);
        if (text != NULL && g_strv_contains(titles, field->title)) {
            g_autoptr(GString) line = g_string_new(text);
            g_string_replace(line, "\n", ". ", 1);
            write_item(out, field->title, line->str);
        }
    }
}

static void write_table(const char *heading, const Column *columns, const json_t *rows,
                        GString *out)
{
    g_autoptr(Table) table = columns_table(columns, rows, NULL, true);
    if (table != NULL) {
        g_string_append_printf(out, "\n## %s\n\n", heading);
        table_write_markdown(table, out);
    }
}

static void write_findings(const json_t *hypotheses, GString *out)
{
    const char *heading = "\n## Findings\n\n";
    FOR_EACH_ROW (hypothesis, hypotheses) {
        const bool is_lead = row_has(hypothesis, "source", "profile");
        g_autofree char *detail = (is_lead ? cell_text : cell_first_line)(hypothesis, "detail");
        g_autofree char *label = g_strdup_printf("#%.0f", json_get_figure(hypothesis, "number"));
        if (detail != NULL) {
            g_string_append(out, heading);
            heading = "";
            write_item(out, label, detail);
        }
    }
}

void session_write_record(const json_t *session, GString *out)
{
    static const Column hypothesis_columns[] = {
        {">#", cell_integer, "number"},
        {"Hypothesis", cell_text, "title"},
        {"Target function(s)", cell_list, "targets"},
        {">Self-time before", cell_duration, "self_before_ns"},
        {"Status", cell_outcome, NULL},
        {">Expected gain", cell_expected_gain, NULL},
        {">Measured gain", cell_measured_gain, NULL},
        {">TPS after", cell_number, "tps_after"},
        {0},
    };
    g_string_append(out, "# Performance hypotheses: ");
    markdown_append_text(out, json_get_text(session, "name"));
    g_string_append(out, "\n\n");
    write_head(session, (const char *const[]){"Baseline", "Target", NULL}, out);
    g_string_append_printf(out, "- **Date:** %.10s\n- **Session:** %s, from commit %.12s\n",
                           json_get_text(session, "created_at"), json_get_text(session, "session"),
                           json_get_text(session, "baseline_commit"));

    const json_t *hypotheses = json_object_get(session, "hypotheses");
    write_table("Profile of the baseline", session_profile_columns,
                json_object_get(session, "profile"), out);
    write_table("Hypotheses", hypothesis_columns, hypotheses, out);
    write_findings(hypotheses, out);
    tunings_write_markdown(session, out);
    write_table("Profile with the accepted changes", session_profile_columns,
                json_object_get(session, "final_profile"), out);

    g_string_append(out, "\n## Summary\n\n");
    write_head(session,
               (const char *const[]){"Baseline", "So far", "Final", "Target", "Improvement",
                                     "Peak memory", "Status", NULL},
               out);
    const json_t *notes = json_object_get(session, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        g_string_append(out, i == 0 ? "\n## Notes\n\n" : "");
        write_item(out, NULL, json_string_value(json_array_get(notes, i)));
    }
}
