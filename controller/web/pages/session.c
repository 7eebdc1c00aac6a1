#include "report/session/session.h"
#include "report/history.h"
#include "store/documents.h"
#include "web/pages/pages.h"
#include "web/parts/chart.h"
#include "web/parts/parts.h"

#include <math.h>

enum {
    CATEGORIES_SHOWN = 7,
    LEADS_SHOWN = 8,
};

static double self_of(const json_t *categories, const char *name)
{
    const json_t *category = rows_find(categories, "name", name);
    return category != NULL ? json_get_figure(category, "self") : 0;
}

typedef struct {
    const char *name;
    double before, after, percent;
} Category;

static int by_size(const void *a, const void *b)
{
    const Category *first = a;
    const Category *second = b;
    const double difference =
        fmax(second->before, second->after) - fmax(first->before, first->after);
    return (difference > 0) - (difference < 0);
}

/* Those of either profile, since a patch may bring a new one. */
static const GArray *find_categories(const Page *page, const json_t *before, const json_t *after)
{
    GArray *categories = arena_vector(page->arena, sizeof(Category));
    FOR_EACH_ROW (row, before) {
        const char *name = row_text(row, "name");
        const Category category = {name, json_get_figure(row, "self"),
                                   json_array_size(after) > 0 ? self_of(after, name) : NAN,
                                   json_get_figure(row, "active_pct")};
        g_array_append_val(categories, category);
    }
    FOR_EACH_ROW (row, after) {
        const Category category = {row_text(row, "name"), 0, json_get_figure(row, "self"), NAN};
        if (rows_find(before, "name", category.name) == NULL) {
            g_array_append_val(categories, category);
        }
    }
    g_array_sort(categories, by_size);
    return categories;
}

static void write_profile(Page *page, const json_t *session)
{
    const json_t *after = json_object_get(session, "final_by_baseline_category");
    const GArray *categories = find_categories(page, json_object_get(session, "profile"), after);
    if (categories->len == 0) {
        return;
    }
    html_section(page, "profile", "card minor", "Where the time goes",
                 "Self time by category, in one profiled run.");
    html_add(page, "<div class=\"bars\">");
    const Category *largest = &g_array_index(categories, Category, 0);
    for (guint i = 0; i < MIN(categories->len, CATEGORIES_SHOWN); i++) {
        const Category *category = &largest[i];
        if (fmax(category->before, category->after) == 0) {
            break;
        }
        parts_self_times(
            page, category->name,
            isnan(category->after) ? arena_printf(page->arena, "%.1f%%", category->percent) : "",
            category->before, category->after, fmax(largest->before, largest->after));
    }
    html_add(page, "</div>");
    if (json_array_size(after) > 0) {
        chart_legend(page, (const char *const[]){"before", "Baseline", "after",
                                                 "With the accepted patches", NULL});
    }
    if (!page_is_report(page)) {
        html_add(page,
                 "<p><a href=\"/sessions/%s/source\">The hottest lines, in their source</a></p>",
                 row_text(session, "session"));
    }
}

static Range gain_interval(const json_t *row)
{
    return (Range){json_get_figure(row, "gain_low_pct"), json_get_figure(row, "gain_high_pct")};
}

static Range gain_scale(const json_t *rows)
{
    Range scale = {0, 0};
    FOR_EACH_ROW (row, rows) {
        range_include(&scale, json_get_figure(row, "gain_pct"));
        range_include(&scale, gain_interval(row).low);
        range_include(&scale, gain_interval(row).high);
    }
    return scale;
}

static void write_gain_cells(Page *page, const json_t *row, Range scale, const char *tone)
{
    const double gain = json_get_figure(row, "gain_pct");
    const Range interval = gain_interval(row);
    html_add(page,
             "<td class=\"figure\"><b>%s</b><p class=\"note wide\">%s</p></td><td class=\"wide\">",
             units_gain(gain).text, units_interval(interval.low, interval.high).text);
    chart_forest(page, scale, gain, interval, tone);
    html_add(page, "</td>");
}

static void write_hypothesis(Page *page, const json_t *hypothesis, Range scale)
{
    const char *reason = row_text(hypothesis, "reason");
    html_add(
        page,
        "<tr><td class=\"figure note\">%.0f</td><td class=\"name\">"
        "<a href=\"%s\" data-row>%s</a><p class=\"note clip wide\">%s <code>%s</code></p></td><td>",
        json_get_figure(hypothesis, "number"), parts_hypothesis_link(page, hypothesis),
        row_text(hypothesis, "title"), row_text(hypothesis, "source"),
        page_list(page, hypothesis, "targets"));
    parts_hypothesis_badge(page, hypothesis);
    if (!isnan(json_get_figure(hypothesis, "kept_as"))) {
        reason =
            arena_printf(page->arena, "%s%skept as #%.0f", reason, *reason != '\0' ? ", but " : "",
                         json_get_figure(hypothesis, "kept_as"));
    }
    html_add(page, "<p class=\"note\">%s</p></td><td class=\"figure wide note\">%s</td>",
             g_str_equal(reason, "faster") ? "" : page_words(page, reason),
             units_gain(json_get_figure(hypothesis, "expected_gain_pct")).text);
    write_gain_cells(page, hypothesis, scale, status_tone(row_text(hypothesis, "status")));
    html_add(page, "<td class=\"figure wide\">%s</td></tr>",
             row_rate(hypothesis, json_get_figure(hypothesis, "tps_after")).text);
}

static bool is_patch(const json_t *hypothesis)
{
    return !row_has(hypothesis, "source", "profile");
}

static void write_hypotheses(Page *page, const json_t *session)
{
    g_autoptr(json_t) patches = rows_filter(json_object_get(session, "hypotheses"), is_patch);
    html_section(page, "hypotheses", "card", "Hypotheses", NULL);
    if (json_array_size(patches) == 0) {
        html_empty(page, "No patches yet", "Change the code, and offer the change for testing.",
                   arena_printf(page->arena, "perfctl hypothesis add --session %s --patch FILE",
                                row_text(session, "session")));
    } else {
        const Range scale = gain_scale(patches);
        html_begin_table(page, (const char *const[]){">#", "Change", "Status", "~>Expected",
                                                     ">Measured", "~Interval", "~>After", NULL});
        FOR_EACH_ROW (hypothesis, patches) {
            write_hypothesis(page, hypothesis, scale);
        }
        html_end_table(page);
    }
}

static void write_skipped(Page *page, const json_t *tunings)
{
    html_add(page, "<details id=\"skipped\"><summary>Those that were skipped, and why</summary>");
    FOR_EACH_ROW (tuning, tunings) {
        if (row_has(tuning, "status", "skipped")) {
            html_add(page, "<p class=\"note\"><b>%s:</b> ", row_text(tuning, "title"));
            html_prose(page, row_text(tuning, "detail"));
            html_add(page, "</p>");
        }
    }
    html_add(page, "</details>");
}

static void write_tunings(Page *page, const json_t *session)
{
    const json_t *tunings = json_object_get(session, "tunings");
    const bool lists_skipped =
        !page_is_report(page) && rows_find(tunings, "status", "skipped") != NULL;
    if (!lists_skipped && rows_find(tunings, "status", "accepted") == NULL) {
        return;
    }
    html_section(page, "tunings", "card", "Build tunings", NULL);
    FOR_EACH_ROW (tuning, tunings) {
        if (row_flag(tuning, "in_effect")) {
            html_add(page,
                     "<p><b>%s</b> is in effect. To keep its gain without perfctl:</p>"
                     "<pre class=\"log\" tabindex=\"0\">%s</pre>",
                     row_text(tuning, "title"), row_text(tuning, "keep"));
        }
    }
    if (lists_skipped) {
        write_skipped(page, tunings);
    }
}

static void write_leads(Page *page, const json_t *session)
{
    g_autoptr(GPtrArray) leads = session_open_leads(session);
    if (leads->len == 0) {
        return;
    }
    html_section(page, "leads", "card", "Open leads",
                 "Hot spots of the latest profile that wait for a patch.");
    html_begin_table(page, (const char *const[]){">#", "Lead and hottest functions", "~Where",
                                                 ">Expected", NULL});
    for (guint i = 0; i < MIN(leads->len, LEADS_SHOWN); i++) {
        const json_t *lead = leads->pdata[i];
        html_add(page, "<tr><td class=\"figure note\">%.0f</td><td class=\"name\">",
                 json_get_figure(lead, "number"));
        if (page_is_report(page)) {
            html_add(page, "%s", lead_name(lead));
        } else {
            html_add(page, "<a href=\"%s\" data-row>%s</a>", parts_hypothesis_link(page, lead),
                     lead_name(lead));
        }
        html_add(page,
                 "<p class=\"note clip\"><code>%s</code></p></td><td class=\"wide "
                 "note\"><code>%s</code></td>"
                 "<td class=\"figure\">%s</td></tr>",
                 page_list(page, lead, "targets"), row_text(lead, "location"),
                 units_gain(json_get_figure(lead, "expected_gain_pct")).text);
    }
    html_end_table(page);
}

/* A bar for time on the CPU and one for time off it, where each has a part in the growth. */
static void write_growth(Page *page, const json_t *functions)
{
    const char *const keys[][2] = {{"self_before_ns", "self_after_ns"},
                                   {"off_cpu_before_ns", "off_cpu_after_ns"}};
    double largest = 0;
    FOR_EACH_ROW (function, functions) {
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
            largest = fmax(largest, fmax(json_get_figure(function, keys[i][0]),
                                         json_get_figure(function, keys[i][1])));
        }
    }
    html_add(page, "<div class=\"bars\">");
    FOR_EACH_ROW (function, functions) {
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
            const double before = json_get_figure(function, keys[i][0]);
            const double after = json_get_figure(function, keys[i][1]);
            if (after - before >= json_get_figure(function, "growth_ns") / 10) {
                parts_self_times(page, row_text(function, "name"), i > 0 ? "off the CPU" : "",
                                 before, after, largest);
            }
        }
    }
    html_add(page, "</div>");
}

static void write_bisection(Page *page, const json_t *session)
{
    const json_t *found = json_object_get(session, "bisection");
    if (!json_is_object(found)) {
        return;
    }
    g_autoptr(GString) finding = g_string_new(NULL);
    history_write_finding(found, finding);
    html_section(page, "bisection", "card", "What the search found", NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(finding->str), "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        html_add(page, "<p>%s</p>", *line);
    }
    write_growth(page, json_object_get(found, "functions"));
}

static void write_comparisons(Page *page, const json_t *session)
{
    const json_t *comparisons = json_object_get(session, "comparisons");
    if (json_array_size(comparisons) == 0) {
        return;
    }
    const Range scale = gain_scale(comparisons);
    html_section(page, "comparisons", "card", "Comparisons", NULL);
    html_begin_table(page, (const char *const[]){"Commit", "~Against", "Verdict", ">Gain",
                                                 "~Interval", "~>Pairs", NULL});
    FOR_EACH_ROW (comparison, comparisons) {
        const char *verdict = row_text(comparison, "verdict");
        html_add(page,
                 "<tr><td><code>%.12s</code></td><td class=\"wide\"><code>%.12s</code></td><td>",
                 row_text(comparison, "commit"), row_text(comparison, "baseline_commit"));
        html_badge(page, verdict, NULL);
        html_add(page, "</td>");
        write_gain_cells(page, comparison, scale, status_tone(verdict));
        html_add(page, "<td class=\"figure wide\">%.0f</td></tr>",
                 json_get_figure(comparison, "pairs"));
    }
    html_end_table(page);
}

json_t *session_page_load(Visit *visit, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const char *id = load_session_id(visit, txn);
    json_t *session = load_shown(visit, txn, PB__SHOW__TOPIC__SESSION, id, NULL);
    json_object_update(session, pages_load(txn, visit->arena, PAGE_SESSION, id));
    return txn_commit(txn, error) ? session : NULL;
}

static void write_head(Page *page, const json_t *session)
{
    html_section(page, "head", "head", NULL, NULL);
    html_add(page, "<h1>%s ", row_text(session, "name"));
    html_badge(page, session_shown_status(session), NULL);
    html_add(page,
             "</h1><ul class=\"facts\"><li>Session <code>%s</code></li>"
             "<li>From <code>%.12s</code></li>",
             row_text(session, "session"), row_text(session, "baseline_commit"));
    if (json_get_text(session, "branch") != NULL) {
        html_add(page, "<li>Branch <code>%s</code></li>", row_text(session, "branch"));
    } else if (row_has(session, "kind", "track") && !page_is_report(page)) {
        html_add(page, "<li><a href=\"/history?session=%s\">Its history</a></li>",
                 row_text(session, "session"));
    } else if (!row_has(session, "kind", "optimize")) {
        html_add(page, "<li><code>perfctl %s</code></li>", row_text(session, "kind"));
    }
    html_add(page, "<li>Started ");
    html_time(page, json_get_text(session, "created_at"));
    html_add(page, "</li><li>%s at work</li></ul>",
             units_duration(json_get_figure(session, "spent_ns")).text);
    if (json_get_text(session, "activity") != NULL) {
        html_add(page, "<p class=\"activity\">%s</p>", row_text(session, "activity"));
    }
    html_detail(page, json_get_text(session, "detail"));
}

static const char *describe_gap(const Page *page, const json_t *session, double tps)
{
    const double target = json_get_figure(session, "target_tps");
    if (row_has(session, "status", "target_reached")) {
        return "Reached";
    }
    return target > tps
               ? arena_printf(page->arena, "%s to go", units_gain(100 * (target / tps - 1)).text)
               : NULL;
}

static void write_stats(Page *page, const json_t *session)
{
    const double baseline = json_get_figure(session, "baseline_tps");
    const double final = json_get_figure(session, "final_tps");
    const double tps = session_best_tps(session);
    g_autofree char *baseline_note = session_explain_tps(session, false);
    g_autofree char *final_note = session_explain_tps(session, true);
    html_stats_section(page);
    parts_rate_stat(page, "Baseline", session, baseline, baseline_note);
    parts_rate_stat(page, isnan(final) ? "So far" : "Final", session, tps,
                    final_note
                        ?: tps > 0 && tps != baseline ? "Scaled from the baseline"
                                                      : NULL);
    parts_rate_stat(page, "Target", session, json_get_figure(session, "target_tps"),
                    describe_gap(page, session, tps));
    if (isnan(final)) {
        html_stat(page, "Improvement", units_gain(100 * (tps / baseline - 1)).text, NULL,
                  tps > baseline ? "Not yet confirmed" : NULL, "");
    } else {
        const double low = json_get_figure(session, "improvement_low_pct");
        const double high = json_get_figure(session, "improvement_high_pct");
        html_stat(page, "Improvement", units_gain(json_get_figure(session, "improvement_pct")).text,
                  NULL, units_interval(low, high).text, low > 0 ? "good" : (high < 0 ? "bad" : ""));
    }
    parts_cost_stat(page, session);
}

static void write_climb(Page *page, const json_t *session)
{
    const bool has_profile = json_array_size(json_object_get(session, "profile")) > 0;
    const RateUnit unit = row_unit(session);
    const char *goal = json_get_text(session, "goal");
    html_section(
        page, "climb", has_profile ? "card major" : "card",
        goal != NULL         ? arena_printf(page->arena, "Goal: %s", goal)
        : rate_is_tps(&unit) ? "Throughput"
                             : "Goal",
        arena_printf(page->arena, "%s with each patch, and its interval, in the order tested.%s",
                     *unit.name != '\0'   ? arena_printf(page->arena, "The figure in %s", unit.name)
                     : rate_is_tps(&unit) ? "TPS"
                                          : "The figure",
                     unit.lower_is_better ? " Lower is better." : ""));
    if (!isnan(json_get_figure(session, "baseline_tps"))) {
        parts_climb(page, session);
    } else if (row_has(session, "status", "running")) {
        html_empty(page, "No baseline yet", "The program is being built and measured.", NULL);
    } else {
        html_empty(
            page, "No baseline", "The session stopped before it had one.",
            row_has(session, "status", "canceled")
                ? NULL
                : arena_printf(page->arena, "perfctl resume %s", row_text(session, "session")));
    }
}

static void write_notes(Page *page, const json_t *session)
{
    const json_t *notes = json_object_get(session, "notes");
    if (json_array_size(notes) > 0) {
        html_section(page, "notes", "card", "Notes", NULL);
        FOR_EACH_ROW (note, notes) {
            html_detail(page, json_string_value(note));
        }
    }
}

static void write_events(Page *page, const json_t *session)
{
    const json_t *events = json_object_get(session, "events");
    if (json_array_size(events) == 0) {
        return;
    }
    html_section(page, "events", "card", "Timeline", NULL);
    html_add(page, "<ol class=\"events\" tabindex=\"0\">");
    FOR_EACH_ROW (event, events) {
        html_add(page, "<li>");
        html_time(page, json_get_text(event, "at"));
        html_add(page, "<span class=\"%s\">", row_has(event, "kind", "warning") ? "unsure" : "");
        html_prose(page, g_strchug(arena_text(page->arena, row_text(event, "text"))));
        html_add(page, "</span></li>");
    }
    html_add(page, "</ol>");
}

static void write_files(Page *page, const json_t *session)
{
    const char *id = row_text(session, "session");
    html_section(page, "files", "card", "Files", NULL);
    html_add(page,
             "<nav class=\"tabs\" aria-label=\"Files\"><a href=\"/sessions/%s/report.html\" "
             "download=\"perfctl-%s.html\">Report, as one page</a><a href=\"/api/sessions/%s\">"
             "JSON</a>",
             id, id, id);
    FOR_EACH_ROW (file, json_object_get(session, "files")) {
        html_add(page, "<a href=\"/sessions/%s/artifacts/%s\">%s</a>", id,
                 page_escape_url(page, json_string_value(file)), json_string_value(file));
    }
    html_add(page, "</nav>");
}

void session_page_write(Page *page, const json_t *session)
{
    page->title =
        arena_printf(page->arena, "%s %s", row_text(session, "name"), row_text(session, "session"));
    write_head(page, session);
    if (row_has(session, "kind", "optimize")) {
        write_stats(page, session);
        write_climb(page, session);
        write_profile(page, session);
        write_hypotheses(page, session);
        write_tunings(page, session);
        write_leads(page, session);
    } else {
        write_bisection(page, session);
        write_comparisons(page, session);
    }
    parts_metrics(page, session, "The result against the baseline.");
    const json_t *final = NULL;
    FOR_EACH_ROW (comparison, json_object_get(session, "comparisons")) {
        const bool is_of_best = row_has(comparison, "commit", row_text(session, "best_commit"));
        final = is_of_best && row_has(comparison, "purpose", "final") ? comparison : final;
    }
    parts_pairs(page, row_unit(session), json_object_get(session, "pairs"), "final", final,
                "The result against the baseline");
    parts_revision_flames(page, session, json_get_figure(session, "before_revision"),
                          json_get_figure(session, "after_revision"));
    write_notes(page, session);
    if (!page_is_report(page)) {
        write_events(page, session);
        parts_tasks(page, json_object_get(session, "tasks"),
                    row_has(session, "kind", "optimize") ? "Logs of the baseline and the result"
                                                         : "Logs");
        write_files(page, session);
    }
}
