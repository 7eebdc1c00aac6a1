/* What a project's sessions have tried, and why it failed. */
#include "report/brief/parts.h"

#include "base/text/text.h"
#include "profile/names.h"
#include "report/session/cells.h"

enum {
    MOST_ATTEMPTS = 150,
    MOST_PATCHES = 3,
    PATCH_LINES = 80,
    DETAIL_LINES = 3,
    DETAIL_COLUMNS = 300,
};

static bool aims_at(const json_t *attempt, const char *function)
{
    FOR_EACH_ROW (target, json_object_get(attempt, "targets")) {
        const char *name = json_string_value(target);
        if (name_matches(function, name) || name_matches(name, function)) {
            return true;
        }
    }
    return false;
}

static void append_name(const json_t *attempt, GString *out)
{
    g_string_append_printf(out, "#%.0f", json_get_figure(attempt, "number"));
    if (!row_flag(attempt, "is_own")) {
        g_string_append_printf(out, " of session %s (%.10s)", json_get_text(attempt, "session"),
                               json_get_text(attempt, "created_at"));
    }
    markdown_append(out, ", ", json_get_text(attempt, "title"), "");
}

/* A compiler may speak the user's language, but it starts with "FILE:LINE:COLUMN: " in any. */
static bool is_diagnostic(const char *line)
{
    return strstr(line, "error") != NULL ||
           g_regex_match_simple("^\\S+:\\d+:\\d+: (?!warning|note)", line, G_REGEX_RAW, 0);
}

static void append_cause(const json_t *attempt, GString *out)
{
    g_auto(GStrv) lines = g_strsplit(json_get_text(attempt, "detail"), "\n", -1);
    g_autoptr(GString) cause = g_string_new(NULL);
    for (unsigned i = 0, taken = 0; lines[i] != NULL && taken < DETAIL_LINES; i++) {
        /* A build's output may be long, and begins with its commands. */
        if (i == 0 || !row_has(attempt, "reason", "build_failed") || is_diagnostic(lines[i])) {
            g_string_append_printf(cause, " %s", g_strstrip(lines[i]));
            taken++;
        }
    }
    g_autofree char *brief = text_shorten(cause->str, DETAIL_COLUMNS);
    markdown_append_text(out, brief);
}

static void write_attempt(const json_t *attempt, GString *out)
{
    g_autofree char *outcome = cell_outcome(attempt, NULL);
    g_autofree char *gain = cell_measured_gain(attempt, NULL);
    g_string_append(out, "- ");
    append_name(attempt, out);
    brief_append_targets(out, ", in ", attempt);
    g_string_append_printf(out, ": **%s**%s%s.", outcome, gain ? ", " : "", gain ? gain : "");
    const bool figure_says_all = gain != NULL && !row_has(attempt, "status", "investigate");
    if (!figure_says_all && json_get_text(attempt, "detail") != NULL) {
        append_cause(attempt, out);
    }
    g_string_append_c(out, '\n');
}

static void write_patches(const GPtrArray *attempts, GString *out)
{
    for (guint i = 0, shown = 0; i < attempts->len && shown < MOST_PATCHES; i++) {
        const json_t *attempt = attempts->pdata[i];
        if (json_get_text(attempt, "patch_base64") != NULL) {
            g_string_append(out, "\nThe patch of ");
            append_name(attempt, out);
            g_string_append(out, ":\n");
            brief_append_patch(out, attempt, PATCH_LINES);
            shown++;
        }
    }
}

void brief_write_attempts(const json_t *attempts, const char *function, GString *out)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    FOR_EACH_ROW (attempt, attempts) {
        if (function == NULL || aims_at(attempt, function)) {
            g_ptr_array_add(chosen, (json_t *)attempt);
        }
    }
    g_string_append(out, chosen->len == 0
                             ? "Nothing has been tried yet.\n"
                             : "What this session accepted is in the code already. Other sessions "
                               "may have worked on other code; what they accepted is on their "
                               "branches, `perfctl/SESSION`.\n\n");
    for (guint i = 0; i < MIN(chosen->len, MOST_ATTEMPTS); i++) {
        write_attempt(chosen->pdata[i], out);
    }
    if (chosen->len > MOST_ATTEMPTS) {
        g_string_append_printf(out, "- and %u more, in the SQL view `perfctl.hypotheses`\n",
                               chosen->len - MOST_ATTEMPTS);
    }
    write_patches(chosen, out);
}
