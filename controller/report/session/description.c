/* `perfctl report --markdown`: the description of a pull request for the result branch. */
#include "report/session/session.h"

#include "base/text/units.h"
#include "report/session/cells.h"

#include <math.h>
#include <string.h>

static bool is_left_out(const json_t *hypothesis)
{
    return !hypothesis_is_accepted(hypothesis) && !row_has(hypothesis, "source", "profile");
}

/* Only fresh pairs whose interval is above zero may say "faster". */
static void write_headline(const json_t *session, GString *out)
{
    const double gain = json_get_figure(session, "improvement_pct");
    const double low = json_get_figure(session, "improvement_low_pct");
    g_string_append(out, "## ");
    markdown_append_text(out, json_get_text(session, "name"));
    if (low > 0) {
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
            g_string_append_printf(out, "- **%s:** ", field->title);
            g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
            markdown_append_text(out, line);
            g_string_append_c(out, '\n');
        }
    }
}

static void write_folded(const char *summary, const Table *table, GString *out)
{
    if (table != NULL) {
        g_string_append_printf(out, "\n<details><summary>%s</summary>\n\n", summary);
        table_write_markdown(table, out);
        g_string_append(out, "\n</details>\n");
    }
}

static void write_hypotheses(const json_t *hypotheses, GString *out)
{
    static const Column accepted_columns[] = {{">#", cell_integer, "number"},
                                              {"Change", cell_text, "title"},
                                              {">Gain", cell_measured_gain, NULL},
                                              {"Targets", cell_list, "targets"},
                                              {">Self time", cell_self_times, NULL},
                                              {"Commit", cell_commit, "commit"},
                                              {0}};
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
    g_autoptr(Table) others = columns_table(other_columns, hypotheses, is_left_out, false);
    write_folded("Not included", others, out);
}

static void write_tunings(const json_t *tunings, GString *out)
{
    FOR_EACH_ROW (tuning, tunings) {
        if (row_flag(tuning, "in_effect")) {
            g_string_append(out, "\n### To keep: ");
            markdown_append_text(out, json_get_text(tuning, "title"));
            g_string_append(out, "\n\n    ");
            columns_append_indented(out, json_get_text(tuning, "keep") ?: "", 4);
        }
    }
}

/* GitHub would notify "@name", and link or close "#12", unless a space of no width follows the
 * sign. Code, which is indented, is safe as it is. */
static void disarm_references(GString *out)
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
    write_tunings(json_object_get(session, "tunings"), out);
    g_autoptr(Table) before =
        columns_table(session_profile_columns, json_object_get(session, "profile"),
                      category_is_among_first, false);
    g_autoptr(Table) after =
        columns_table(session_profile_columns, json_object_get(session, "final_profile"),
                      category_is_among_first, false);
    write_folded("Profile of the baseline", before, out);
    write_folded("Profile with the changes", after, out);
    const json_t *notes = json_object_get(session, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        g_string_append(out, i == 0 ? "\n### Notes\n\n- " : "- ");
        markdown_append_text(out, json_string_value(json_array_get(notes, i)));
        g_string_append_c(out, '\n');
    }
    g_string_append_printf(out, "\nMeasured by perfctl in session `%s`, from commit `%.12s`.\n",
                           json_get_text(session, "session"),
                           json_get_text(session, "baseline_commit"));
    disarm_references(out);
}
