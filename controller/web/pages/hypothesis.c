#include "base/text/text.h"
#include "profile/names.h"
#include "project/patch/patch.h"
#include "store/documents.h"
#include "web/pages/pages.h"
#include "web/parts/chart.h"
#include "web/parts/parts.h"

#include <string.h>

enum {
    MOST_LINES = 3000 /* of a patch */
};

/* A hunk's counts tell its lines from headers: a removed "-- x" also starts with "---". */
typedef struct {
    Page *page;
    unsigned old_line, new_line;
    unsigned old_left, new_left;
    bool has_file;
    bool names_file; /* the last heading came from "diff --git", so "+++" needs none */
} Diff;

static void write_row(Diff *diff, const char *class, bool in_old, bool in_new, const char *line)
{
    Page *page = diff->page;
    html_add(page, "<tr class=\"%s\">", class);
    html_add(page, in_old ? "<td>%u</td>" : "<td></td>", diff->old_line);
    html_add(page, in_new ? "<td>%u</td>" : "<td></td>", diff->new_line);
    html_add(page, "<td>%s</td></tr>", line);
    diff->old_line += in_old;
    diff->new_line += in_new;
    diff->old_left -= in_old && diff->old_left > 0;
    diff->new_left -= in_new && diff->new_left > 0;
}

static void write_file(Diff *diff, const char *name)
{
    html_add(diff->page, "<tr class=\"file\"><th colspan=\"3\" scope=\"rowgroup\">%s</th></tr>",
             name + (g_str_has_prefix(name, "b/") ? 2 : 0));
    diff->has_file = true;
}

static unsigned fetch_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits != NULL && *digits != '\0' ? (unsigned)g_ascii_strtoull(digits, NULL, 10) : 1;
}

static bool begin_hunk(Diff *diff, const GRegex *header, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(header, line, 0, &match)) {
        return false;
    }
    diff->old_line = fetch_number(match, 1);
    diff->old_left = fetch_number(match, 2);
    diff->new_line = fetch_number(match, 3);
    diff->new_left = fetch_number(match, 4);
    diff->names_file = false;
    write_row(diff, "hunk", false, false, line);
    return true;
}

static void write_outside_hunk(Diff *diff, const char *line)
{
    if (g_str_has_prefix(line, "diff --git ")) {
        const char *name = g_strrstr(line, " b/");
        write_file(diff, name != NULL ? name + 1 : line + strlen("diff --git "));
        diff->names_file = true;
    } else if (g_str_has_prefix(line, "+++ ")) {
        if (!diff->names_file) {
            write_file(diff, line + strlen("+++ "));
        }
    } else if (!g_str_has_prefix(line, "--- ") && !g_str_has_prefix(line, "index ") &&
               *line != '\0' && diff->has_file) {
        write_row(diff, "message", false, false, line);
    }
}

/* A patch's files, with line numbers. What stands before the first of them is left out. */
static void write_patch(Page *page, const json_t *hypothesis)
{
    const char *patch = row_text(hypothesis, "diff");
    g_autoptr(GRegex) header =
        g_regex_new("^@@ -(\\d+)(?:,(\\d+))? \\+(\\d+)(?:,(\\d+))? @@", 0, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(patch, "\n", MOST_LINES + 1);
    /* Text that names no file is shown whole. */
    Diff diff = {
        .page = page,
        .has_file = !g_regex_match_simple("^(diff --git|\\+\\+\\+) ", patch, G_REGEX_MULTILINE, 0)};
    html_add(page, "<div class=\"diff scroll\" tabindex=\"0\"><table>");
    size_t i = 0;
    for (; lines[i] != NULL && i < MOST_LINES; i++) {
        const char *line = lines[i];
        if (diff.old_left == 0 && diff.has_file && g_str_equal(line, "-- ")) {
            diff.has_file = false; /* the signature of `git format-patch` */
        }
        const bool in_hunk = (diff.old_left > 0 || diff.new_left > 0) && strchr(" +-", *line);
        if (in_hunk) {
            write_row(&diff, *line == '+' ? "added" : (*line == '-' ? "removed" : ""), *line != '+',
                      *line != '-', line);
        } else if (!begin_hunk(&diff, header, line)) {
            write_outside_hunk(&diff, line);
        }
    }
    html_add(page, "</table></div>");
    if (lines[i] != NULL && *lines[i] != '\0') {
        html_add(page,
                 "<p class=\"note\">These are the first %s lines; <code>perfctl hypothesis "
                 "show %.0f --session %s</code> prints them all.</p>",
                 units_count(MOST_LINES).text, json_get_figure(hypothesis, "number"),
                 row_text(hypothesis, "session"));
    }
}

/* The patch and its message as text. Its exact bytes stay in patch_base64. */
static json_t *readable_patch(Arena *arena, const char *base64)
{
    if (base64 == NULL) {
        return json_pack("{sn sn}", "diff", "message");
    }
    gsize length = 0;
    guchar *data = g_base64_decode(base64, &length);
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, length);
    g_autofree char *printable = text_printable((const char *)data, (gssize)length);
    g_auto(GStrv) lines = g_strsplit(printable, "\\x0d\n", -1);
    g_autofree char *diff = g_strjoinv("\n", lines);
    return json_pack("{so so}", "diff", json_text(diff), "message",
                     json_text(patch_read_message(arena, bytes).body));
}

json_t *hypothesis_page_load(Visit *visit, GError **error)
{
    const char *number = visit->operands[1];
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const char *id = load_session_id(visit, txn);
    json_t *hypothesis = load_shown(visit, txn, PB__SHOW__TOPIC__HYPOTHESIS, id, number);
    json_object_update(hypothesis, pages_load(txn, visit->arena, PAGE_HYPOTHESIS, id, number));
    if (!txn_commit(txn, error)) {
        return NULL;
    }
    json_object_update_new(hypothesis,
                           readable_patch(visit->arena, json_get_text(hypothesis, "patch_base64")));
    return hypothesis;
}

static void write_fact(Page *page, const char *label, const char *value)
{
    if (*value != '\0') {
        html_add(page, "<li>%s <code>%s</code></li>", label, value);
    }
}

/* Of one that repairs another, or that was judged by an earlier session's result. */
static void write_relative(Page *page, const char *label, const char *session, double number)
{
    if (isnan(number)) {
        return;
    }
    if (page_is_report(page)) {
        html_add(page, "<li>%s #%.0f of <code>%s</code></li>", label, number, session);
    } else {
        html_add(
            page,
            "<li>%s <a href=\"/sessions/%s/hypotheses/%.0f\">#%.0f of <code>%s</code></a></li>",
            label, session, number, number, session);
    }
}

static void write_head(Page *page, const json_t *hypothesis)
{
    const char *session = row_text(hypothesis, "session");
    html_section(page, "head", "head", NULL, NULL);
    if (!page_is_report(page)) {
        html_add(page, "<a class=\"back\" href=\"/sessions/%s\">%s <code>%s</code></a><h1>%s ",
                 session, row_text(hypothesis, "project"), session, page->title);
        parts_hypothesis_badge(page, hypothesis);
        html_add(page, "</h1>");
    }
    html_add(page, "<ul class=\"facts\">");
    write_fact(page, "Source",
               json_get_text(hypothesis, "patch") ?: row_text(hypothesis, "source"));
    write_fact(page, "Reason", row_text(hypothesis, "reason"));
    write_fact(page, "Commit", arena_printf(page->arena, "%.12s", row_text(hypothesis, "commit")));
    write_fact(page, "Targets", page_list(page, hypothesis, "targets"));
    write_fact(page, "Where", row_text(hypothesis, "location"));
    write_fact(page, "Measured with", page_list(page, hypothesis, "together_with"));
    write_relative(page, "Repairs", session, json_get_figure(hypothesis, "repairs"));
    write_relative(page, "Already tried as", row_text(hypothesis, "remembered_session"),
                   json_get_figure(hypothesis, "remembered_number"));
    html_add(page, "</ul>");
    html_detail(page, json_get_text(hypothesis, "detail"));
}

static const char *from(const Page *page, double before, Formatted (*format)(double))
{
    return isnan(before) ? NULL : arena_printf(page->arena, "from %s", format(before).text);
}

static void write_stats(Page *page, const json_t *hypothesis)
{
    const double gain = json_get_figure(hypothesis, "gain_pct");
    if (isnan(gain)) {
        return;
    }
    const double low = json_get_figure(hypothesis, "gain_low_pct");
    const double high = json_get_figure(hypothesis, "gain_high_pct");
    const bool accepted = row_has(hypothesis, "status", "accepted");
    html_stats_section(page);
    html_stat(page, "Measured gain", units_gain(gain).text, NULL, units_interval(low, high).text,
              accepted ? "good" : (high < 0 ? "bad" : ""));
    html_stat(page, "Expected gain",
              units_gain(json_get_figure(hypothesis, "expected_gain_pct")).text, NULL, NULL, "");
    const RateUnit unit = row_unit(hypothesis);
    parts_rate_stat(
        page, rate_is_tps(&unit) ? "Throughput" : "Goal", hypothesis,
        json_get_figure(hypothesis, "tps_after"),
        from(page, rate_figure(&unit, json_get_figure(hypothesis, "tps_before")), units_number));
    html_stat(page, "Peak memory",
              units_bytes(json_get_figure(hypothesis, "memory_after_bytes")).text, NULL,
              from(page, json_get_figure(hypothesis, "memory_before_bytes"), units_bytes), "");
    parts_cost_stat(page, hypothesis);
}

static void write_gates(Page *page, const json_t *hypothesis)
{
    const json_t *gates = json_object_get(hypothesis, "gates");
    if (json_array_size(gates) == 0) {
        return;
    }
    html_section(page, "gates", "card", "Gates", NULL);
    html_add(page, "<ol class=\"gates\">");
    FOR_EACH_ROW (gate, gates) {
        const char *outcome = row_text(gate, "outcome");
        html_add(page,
                 "<li data-gate=\"%s\" data-outcome=\"%s\"><i class=\"%s\" role=\"img\" "
                 "aria-label=\"%s\"></i><b>%s</b><p class=\"note\">%s</p></li>",
                 row_text(gate, "gate"), outcome, status_tone(outcome), page_words(page, outcome),
                 row_text(gate, "title"), json_get_text(gate, "detail") ?: "Not reached.");
    }
    html_add(page, "</ol>");
}

/* A function gets one figure. That of the targets is the one that the commands show
 * too. A gate that saw no fall names the other functions itself. */
static void write_self_times(Page *page, const json_t *hypothesis)
{
    g_autoptr(json_t) rows = json_array();
    GPtrArray *targets = arena_list(page->arena);
    const double before = json_get_figure(hypothesis, "self_before_ns");
    if (!isnan(before)) {
        const char *others = page_list(page, hypothesis, "together_with");
        const bool is_joint = *others != '\0' && json_get_text(hypothesis, "movement") != NULL;
        json_array_append_new(
            rows, json_pack("{ss++ sf sO}", "name", page_list(page, hypothesis, "targets"),
                            is_joint ? ", with the targets of " : "", is_joint ? others : "",
                            "self_before_ns", before, "self_after_ns",
                            json_object_get(hypothesis, "self_after_ns")));
        FOR_EACH_ROW (target, json_object_get(hypothesis, "targets")) {
            g_ptr_array_add(targets, (char *)json_string_value(target));
        }
    }
    FOR_EACH_ROW (function, json_object_get(hypothesis, "functions")) {
        if (!json_is_false(json_object_get(hypothesis, "targets_fell")) &&
            !name_matches_any((const char *const *)targets->pdata, row_text(function, "name"))) {
            json_array_append(rows, (json_t *)function);
        }
    }
    if (json_array_size(rows) == 0) {
        return;
    }
    const char *otherwise = json_array_size(json_object_get(hypothesis, "functions")) > 0
                                ? "The functions that changed most."
                                : "Of its targets, before the patch. Only a patch that is shown to "
                                  "be faster is traced.";
    html_section(page, "self-time", "card", "Self time",
                 json_get_text(hypothesis, "movement") ?: otherwise);
    parts_function_times(page, rows);
}

static void write_pairs(Page *page, const json_t *hypothesis, const char *purpose,
                        const char *title)
{
    parts_pairs(page, row_unit(hypothesis), json_object_get(hypothesis, "measured_pairs"), purpose,
                rows_find(json_object_get(hypothesis, "comparisons"), "purpose", purpose), title);
}

static void write_diff(Page *page, const json_t *hypothesis)
{
    html_section(page, "diff", "card", "The change", NULL);
    if (json_get_text(hypothesis, "diff") != NULL) {
        html_add(page, "<p class=\"message\">%s</p>", row_text(hypothesis, "message"));
        write_patch(page, hypothesis);
    } else if (row_has(hypothesis, "source", "tuning")) {
        html_add(page,
                 "<p>A build tuning changes no source. To have it without perfctl:</p>"
                 "<pre class=\"log\" tabindex=\"0\">%s</pre>",
                 row_text(hypothesis, "keep"));
    } else if (row_has(hypothesis, "source", "knob")) {
        html_add(page, "<p>%s</p>",
                 row_has(hypothesis, "status", "pending")
                     ? "The change will be the best values that a search finds for these knobs."
                     : "The search of these knobs changed no source.");
    } else if (!row_has(hypothesis, "source", "profile")) {
        html_add(page, "<p>The proposer gave no patch.</p>");
    } else {
        html_empty(page, "No patch yet", "This is a lead from the profile. To read more of it:",
                   arena_printf(page->arena, "perfctl hypothesis brief %.0f --session %s",
                                json_get_figure(hypothesis, "number"),
                                row_text(hypothesis, "session")));
    }
}

/* Of a patch, they are shown as it found them. */
static void write_source_links(Page *page, const json_t *hypothesis)
{
    const json_t *targets = json_object_get(hypothesis, "targets");
    const double revision = json_get_figure(hypothesis, "parent_revision");
    if (page_is_report(page) || json_array_size(targets) == 0) {
        return;
    }
    html_section(page, "source", "card", "Source of its targets",
                 "With each line's share of the time.");
    html_add(page, "<nav class=\"tabs\" aria-label=\"Targets\">");
    FOR_EACH_ROW (target, targets) {
        html_add(page, "<a href=\"/sessions/%s/source?function=%s%s\">%s</a>",
                 row_text(hypothesis, "session"), page_escape_url(page, json_string_value(target)),
                 isnan(revision) ? "" : arena_printf(page->arena, "&revision=%.0f", revision),
                 json_string_value(target));
    }
    html_add(page, "</nav>");
}

void hypothesis_page_write(Page *page, const json_t *hypothesis)
{
    page->title = arena_printf(page->arena, "#%.0f %s", json_get_figure(hypothesis, "number"),
                               row_text(hypothesis, "title"));
    write_head(page, hypothesis);
    write_stats(page, hypothesis);
    write_gates(page, hypothesis);
    parts_metrics(page, hypothesis, "Against the best commit of its time.");
    write_pairs(page, hypothesis, "compare", "Every pair");
    write_pairs(page, hypothesis, "recheck", "Measured afresh");
    write_diff(page, hypothesis);
    write_source_links(page, hypothesis);
    write_self_times(page, hypothesis);
    parts_revision_flames(page, hypothesis, json_get_figure(hypothesis, "parent_revision"),
                          json_get_figure(hypothesis, "revision"));
    parts_tasks(page, json_object_get(hypothesis, "trial"), "Build and run logs");
}
