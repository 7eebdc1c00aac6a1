#include "report/session/tunings.h"

#include "base/text/text.h"
#include "report/session/cells.h"

#include <string.h>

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
    const json_t *tunings = json_object_get(session, "tunings");
    FOR_EACH_ROW (tuning, tunings) {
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
    for (size_t i = 0; i < json_array_size(tunings); i++) {
        const json_t *first = json_array_get(tunings, i);
        const char *reason = json_get_text(first, "detail") ?: "";
        if (!row_has(first, "status", "skipped") || !g_hash_table_add(told, (char *)reason)) {
            continue;
        }
        g_autoptr(GString) names = g_string_new(json_get_text(first, "name"));
        for (size_t j = i + 1; j < json_array_size(tunings); j++) {
            const json_t *other = json_array_get(tunings, j);
            if (row_has(other, "detail", reason)) {
                g_string_append_printf(names, ", %s", json_get_text(other, "name"));
            }
        }
        g_ptr_array_add(lines, g_strdup_printf("%s: %s", names->str, reason));
    }
    return lines;
}

static bool is_in_effect(const json_t *tuning)
{
    return row_flag(tuning, "in_effect");
}

static char *label_of(const json_t *tuning)
{
    return g_strdup_printf("#%.0f %s", json_get_figure(tuning, "hypothesis"),
                           json_get_text(tuning, "title"));
}

static const char *advice_of(const json_t *tuning)
{
    return is_in_effect(tuning) ? json_get_text(tuning, "keep") ?: ""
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
    g_autoptr(Table) table =
        columns_table(columns, json_object_get(session, "hypotheses"), was_tried_in_vain, false);
    if (table != NULL) {
        g_string_append(out, "\nTunings that showed no gain\n");
        table_write_text(table, "  ", width, out);
    }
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
    g_string_append(out, "- **");
    markdown_append_text(out, label);
    g_string_append(out, "**\n");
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
    for (size_t i = 0; i < json_array_size(tunings); i++) {
        if (row_has(json_array_get(tunings, i), "status", "accepted")) {
            g_string_append(out, heading);
            write_markdown_advice(json_array_get(tunings, i), out);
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
