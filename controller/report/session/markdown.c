/* A session in Markdown: the description of a pull request for the result branch, and the record
 * on that branch, docs/perf-hypotheses-uftrace.md. */
#include "base/text/text.h"
#include "base/text/units.h"
#include "report/metrics.h"
#include "report/session/cells.h"
#include "report/session/session.h"

#include <math.h>
#include <string.h>

static void write_item(const char *label, const char *text, GString *out)
{
    markdown_append(out, "- **", label, ":** ");
    markdown_append(out, "", text, "\n");
}

static void write_notes(const json_t *session, const char *heading, GString *out)
{
    FOR_EACH_ROW (note, json_object_get(session, "notes")) {
        g_string_append(out, note_index == 0 ? heading : "");
        markdown_append(out, "- ", json_string_value(note), "\n");
    }
}

static bool is_left_out(const json_t *hypothesis)
{
    return !hypothesis_is_kept(hypothesis) && !row_has(hypothesis, "source", "profile");
}

/* Only fresh pairs whose interval is above zero may say "faster". */
static void write_headline(const json_t *session, GString *out)
{
    const double gain = json_get_figure(session, "improvement_pct");
    const double low = json_get_figure(session, "improvement_low_pct");
    markdown_append(out, "## ", json_get_text(session, "name"), "");
    const RateUnit unit = row_unit(session);
    if (low > 0 && !rate_is_tps(&unit)) {
        g_string_append_printf(out, ": %s (%s)\n\n", units_gain(gain).text,
                               rate_change(&unit, json_get_figure(session, "baseline_tps"),
                                           json_get_figure(session, "final_tps"))
                                   .text);
    } else if (low > 0) {
        g_string_append_printf(out, ": %s throughput\n\n", units_gain(gain).text);
    } else if (gain > 0 && isnan(low)) {
        g_string_append_printf(out, ": %s throughput, without an interval\n\n",
                               units_gain(gain).text);
    } else {
        g_string_append(out, isnan(gain) ? ": no final result\n\n" : ": no proven gain\n\n");
    }
}

static void write_result(const json_t *session, GString *out)
{
    for (const Column *field = session_head; field->title != NULL; field++) {
        g_autofree char *text = field->text(session, field->key);
        if (text != NULL && !g_str_equal(field->title, "Now")) {
            g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
            write_item(field->title, line, out);
        }
    }
}

static void write_folded(const char *summary, const Column *columns, const json_t *rows,
                         RowFilter filter, GString *out)
{
    g_autoptr(Table) table = columns_table(columns, rows, filter, false);
    if (table != NULL) {
        g_string_append_printf(out, "\n<details><summary>%s</summary>\n\n", summary);
        table_write_markdown(table, out);
        g_string_append(out, "\n</details>\n");
    }
}

static void write_hypotheses(const json_t *hypotheses, GString *out)
{
    static const Column accepted_columns[] = {
        {">#", cell_integer, "number"},        {"Change", cell_text, "title"},
        {">Gain", cell_measured_gain, NULL},   {"Targets", cell_list, "targets"},
        {">Self time", cell_self_times, NULL}, {">Cost", cell_cost, NULL},
        {"Commit", cell_commit, "commit"},     {0}};
    static const Column other_columns[] = {{">#", cell_integer, "number"},
                                           {"Change", cell_text, "title"},
                                           {"Outcome", cell_outcome, NULL},
                                           {">Measured", cell_measured_gain, NULL},
                                           {0}};
    g_autoptr(Table) accepted =
        columns_table(accepted_columns, hypotheses, hypothesis_is_accepted, false);
    if (accepted != NULL) {
        g_string_append(out,
                        "\n### Changes\n\nEach gain is over the changes accepted before it.\n\n");
        table_write_markdown(accepted, out);
    }
    write_folded("Not included", other_columns, hypotheses, is_left_out, out);
}

static void write_tunings(const json_t *tunings, GString *out)
{
    FOR_EACH_ROW (tuning, tunings) {
        if (row_flag(tuning, "in_effect")) {
            markdown_append(out, "\n### To keep: ", json_get_text(tuning, "title"), "\n\n    ");
            columns_append_indented(out, json_get_text(tuning, "keep") ?: "", 4);
        }
    }
}

void markdown_disarm_references(GString *out)
{
    g_autoptr(GRegex) sign = g_regex_new("^    .*(*SKIP)(*FAIL)|(?<![[:alnum:]])@(?=\\w)|#(?=\\d)",
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *text = g_regex_replace(sign, out->str, -1, 0, "\\0&ZeroWidthSpace;", 0, NULL);
    g_string_assign(out, text);
}

void session_write_description(const json_t *session, size_t width G_GNUC_UNUSED, GString *out)
{
    write_headline(session, out);
    write_result(session, out);
    write_hypotheses(json_object_get(session, "hypotheses"), out);
    metrics_write_markdown("\n### Guarded metrics\n\n", json_object_get(session, "metrics"), out);
    write_tunings(json_object_get(session, "tunings"), out);
    write_folded("Profile of the baseline", session_profile_columns,
                 json_object_get(session, "profile"), category_is_among_first, out);
    write_folded("Profile with the changes", session_profile_columns,
                 json_object_get(session, "final_profile"), category_is_among_first, out);
    write_notes(session, "\n### Notes\n\n", out);
    g_string_append_printf(out, "\nMeasured by perfctl in session `%s`, from commit `%.12s`.\n",
                           json_get_text(session, "session"),
                           json_get_text(session, "baseline_commit"));
    markdown_disarm_references(out);
}

/* Those of the session's head whose titles are listed. */
static void write_head(const json_t *session, const char *const *titles, GString *out)
{
    for (const Column *field = session_head; field->title != NULL; field++) {
        g_autofree char *text = field->text(session, field->key);
        if (text != NULL && g_strv_contains(titles, field->title)) {
            g_autoptr(GString) line = g_string_new(text);
            g_string_replace(line, "\n", ". ", 1);
            write_item(field->title, line->str, out);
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
            write_item(label, detail, out);
        }
    }
}

void session_write_record(const json_t *session, GString *out)
{
    const RateUnit unit = row_unit(session);
    const bool is_tps = rate_is_tps(&unit);
    const Column hypothesis_columns[] = {
        {">#", cell_integer, "number"},
        {"Hypothesis", cell_text, "title"},
        {"Target function(s)", cell_list, "targets"},
        {">Self-time before", cell_duration, "self_before_ns"},
        {"Status", cell_outcome, NULL},
        {">Expected gain", cell_expected_gain, NULL},
        {">Measured gain", cell_measured_gain, NULL},
        {is_tps ? ">TPS after" : ">After", is_tps ? cell_number : cell_rate, "tps_after"},
        {0},
    };
    markdown_append(out, "# Performance hypotheses: ", json_get_text(session, "name"), "\n\n");
    write_head(session, (const char *const[]){"Goal", "Baseline", "Target", NULL}, out);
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
    metrics_write_markdown("\n## Guarded metrics\n\n", json_object_get(session, "metrics"), out);
    write_notes(session, "\n## Notes\n\n", out);
}

bool session_is_record(const char *text)
{
    return text_matches(
        "(?s)\\A# Performance hypotheses: .*?\\n- \\*\\*Session:\\*\\* [0-9a-f]{8}, "
        "from commit [0-9a-f]{12}\\s",
        text);
}
