/* A session's built-in tunings, for its reports. */
#include "base/text/text.h"
#include "report/session/cells.h"

#define KEEP_HEADING "To keep the tunings' gains without perfctl"
#define SKIPPED_HEADING "Tunings skipped"

static bool was_tried_in_vain(const json_t *hypothesis)
{
    static const char *const reasons[] = {"no_gain", "slower", "too_noisy", "same_binary", NULL};
    return row_has(hypothesis, "source", "tuning") &&
           g_strv_contains(reasons, json_get_text(hypothesis, "reason") ?: "");
}

bool tunings_cover(const json_t *session, const json_t *hypothesis)
{
    FOR_EACH_ROW (tuning, json_object_get(session, "tunings")) {
        if (json_get_figure(tuning, "hypothesis") == json_get_figure(hypothesis, "number")) {
            return row_has(tuning, "status", "skipped") || was_tried_in_vain(hypothesis);
        }
    }
    return false;
}

/* Lines such as "mimalloc, jemalloc: REASON", one for each reason. */
static GPtrArray *skipped_lines(const json_t *tunings)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_ROW (first, tunings) {
        const char *reason = json_get_text(first, "detail") ?: "";
        if (!row_has(first, "status", "skipped") || !g_hash_table_add(told, (char *)reason)) {
            continue;
        }
        g_autoptr(GString) names = g_string_new(json_get_text(first, "name"));
        FOR_EACH_ROW (other, tunings) {
            if (other_index > first_index && row_has(other, "detail", reason)) {
                g_string_append_printf(names, ", %s", json_get_text(other, "name"));
            }
        }
        g_ptr_array_add(lines, g_strdup_printf("%s: %s", names->str, reason));
    }
    return lines;
}

static char *label_of(const json_t *tuning)
{
    return g_strdup_printf("#%.0f %s", json_get_figure(tuning, "hypothesis"),
                           json_get_text(tuning, "title"));
}

static const char *advice_of(const json_t *tuning)
{
    return row_flag(tuning, "in_effect") ? row_text(tuning, "keep")
                                         : "Nothing: a later allocator took its place.";
}

static void write_advice(const json_t *tunings, GString *out)
{
    const char *heading = "\n" KEEP_HEADING "\n";
    FOR_EACH_ROW (tuning, tunings) {
        if (row_has(tuning, "status", "accepted")) {
            g_autofree char *label = label_of(tuning);
            g_string_append_printf(out, "%s  ", heading);
            columns_append_indented(out, label, 0);
            g_string_append(out, "     ");
            columns_append_indented(out, advice_of(tuning), 5);
            heading = "";
        }
    }
}

void tunings_write_text(const json_t *session, size_t width, GString *out)
{
    static const Column columns[] = {{">#", cell_integer, "number"},
                                     {"~Tuning", cell_text, "title"},
                                     {"Outcome", cell_outcome, NULL},
                                     {"Gain", cell_measured_gain, NULL},
                                     {0}};
    const json_t *tunings = json_object_get(session, "tunings");
    columns_write("\nTunings that showed no gain\n", columns,
                  json_object_get(session, "hypotheses"), was_tried_in_vain, width, out);
    g_autoptr(GPtrArray) skipped = skipped_lines(tunings);
    for (guint i = 0; i < skipped->len; i++) {
        g_string_append(out, i == 0 ? "\n" SKIPPED_HEADING "\n  " : "  ");
        columns_append_indented(out, skipped->pdata[i], 4);
    }
    write_advice(tunings, out);
}

/* What stands between backticks is a flag or a command, and stays as it is to be copied. */
static void append_with_code(GString *out, const char *text)
{
    g_autofree char *line = text_one_line(text);
    g_auto(GStrv) parts = g_strsplit(line, "`", -1);
    const guint count = g_strv_length(parts);
    for (guint i = 0; i < count; i++) {
        if (i % 2 == 1 && i + 1 < count && *parts[i] != '\0' &&
            (i + 2 == count || *parts[i + 1] != '\0')) {
            g_string_append_printf(out, "`%s`", parts[i]);
        } else {
            markdown_append_text(out, parts[i]);
        }
    }
}

static void write_markdown_advice(const json_t *tuning, GString *out)
{
    g_autofree char *label = label_of(tuning);
    markdown_append(out, "- **", label, "**\n");
    g_auto(GStrv) lines = g_strsplit(advice_of(tuning), "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        const bool is_numbered = g_ascii_isdigit(**line) && g_str_has_prefix(*line + 1, ". ");
        g_string_append_printf(out, "  %.*s", is_numbered ? 3 : 2, is_numbered ? *line : "- ");
        append_with_code(out, *line + (is_numbered ? 3 : 0));
        g_string_append_c(out, '\n');
    }
}

void tunings_write_markdown(const json_t *session, GString *out)
{
    const json_t *tunings = json_object_get(session, "tunings");
    const char *heading = "\n## " KEEP_HEADING "\n\n";
    FOR_EACH_ROW (tuning, tunings) {
        if (row_has(tuning, "status", "accepted")) {
            g_string_append(out, heading);
            write_markdown_advice(tuning, out);
            heading = "";
        }
    }
    g_autoptr(GPtrArray) skipped = skipped_lines(tunings);
    for (guint i = 0; i < skipped->len; i++) {
        g_string_append(out, i == 0 ? "\n## " SKIPPED_HEADING "\n\n- " : "- ");
        append_with_code(out, skipped->pdata[i]);
        g_string_append_c(out, '\n');
    }
}
