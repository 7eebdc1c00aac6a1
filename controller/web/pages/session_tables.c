#include "web/pages/pages.h"

#include "report/session/session.h"
#include "web/parts/chart.h"
#include "web/parts/parts.h"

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

void session_tables_profile(Page *page, const json_t *session)
{
    const json_t *after = json_object_get(session, "final_by_baseline_category");
    const GArray *categories = find_categories(page, json_object_get(session, "profile"), after);
    if (categories->len == 0) {
        return;
    }
    html_begin_section(page, "profile", "card minor", "Where the time goes",
                       "Self time by category, in one traced run.");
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
    html_end_section(page);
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
             units_gain(gain).text, page_interval(page, interval.low, interval.high));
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
        page_list(page, json_object_get(hypothesis, "targets")));
    parts_hypothesis_badge(page, hypothesis);
    html_add(page, "<p class=\"note\">%s</p></td><td class=\"figure wide note\">%s</td>",
             g_str_equal(reason, "faster") ? "" : page_words(page, reason),
             units_gain(json_get_figure(hypothesis, "expected_gain_pct")).text);
    write_gain_cells(page, hypothesis, scale, status_tone(row_text(hypothesis, "status")));
    html_add(page, "<td class=\"figure wide\">%s</td></tr>",
             units_number(json_get_figure(hypothesis, "tps_after")).text);
}

void session_tables_hypotheses(Page *page, const json_t *session)
{
    g_autoptr(json_t) patches = json_array();
    FOR_EACH_ROW (hypothesis, json_object_get(session, "hypotheses")) {
        if (!row_has(hypothesis, "source", "profile")) {
            json_array_append(patches, (json_t *)hypothesis);
        }
    }
    html_begin_section(page, "hypotheses", "card", "Hypotheses", NULL);
    if (json_array_size(patches) == 0) {
        html_empty(page, "No patches yet", "Change the code, and offer the change for testing.",
                   arena_printf(page->arena, "perfctl hypothesis add --session %s --patch FILE",
                                row_text(session, "session")));
    } else {
        const Range scale = gain_scale(patches);
        html_begin_table(page,
                         (const char *const[]){">#", "Change", "Status", "~>Expected", ">Measured",
                                               "~Interval", "~>TPS after", NULL});
        FOR_EACH_ROW (hypothesis, patches) {
            write_hypothesis(page, hypothesis, scale);
        }
        html_end_table(page);
    }
    html_end_section(page);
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

void session_tables_tunings(Page *page, const json_t *session)
{
    const json_t *tunings = json_object_get(session, "tunings");
    const bool lists_skipped =
        !page_is_report(page) && rows_find(tunings, "status", "skipped") != NULL;
    if (!lists_skipped && rows_find(tunings, "status", "accepted") == NULL) {
        return;
    }
    html_begin_section(page, "tunings", "card", "Build tunings", NULL);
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
    html_end_section(page);
}

void session_tables_leads(Page *page, const json_t *session)
{
    g_autoptr(GPtrArray) leads = session_open_leads(session);
    if (leads->len == 0) {
        return;
    }
    html_begin_section(page, "leads", "card", "Open leads",
                       "Hot spots of the latest profile that wait for a patch.");
    html_begin_table(page, (const char *const[]){">#", "Category and hottest functions", "~Where",
                                                 ">Expected", NULL});
    for (guint i = 0; i < MIN(leads->len, LEADS_SHOWN); i++) {
        const json_t *lead = leads->pdata[i];
        html_add(page,
                 "<tr><td class=\"figure note\">%.0f</td><td class=\"name\">%s<p class=\"note "
                 "clip\"><code>%s</code></p></td><td class=\"wide note\"><code>%s</code></td>"
                 "<td class=\"figure\">%s</td></tr>",
                 json_get_figure(lead, "number"), lead_name(lead),
                 page_list(page, json_object_get(lead, "targets")), row_text(lead, "location"),
                 units_gain(json_get_figure(lead, "expected_gain_pct")).text);
    }
    html_end_table(page);
    html_end_section(page);
}

void session_tables_bisection(Page *page, const json_t *session)
{
    const json_t *found = json_object_get(session, "bisection");
    if (json_get_text(found, "verdict") == NULL) {
        return;
    }
    html_begin_section(page, "bisection", "card", "The commit it led to", NULL);
    html_add(page, "<p><code>%.12s</code> <b>%s</b> ", row_text(found, "commit"),
             row_text(found, "subject"));
    html_badge(page, row_text(found, "verdict"), NULL);
    html_add(page, "</p><p class=\"note\">%s (%s) against <code>%.12s</code>.</p>",
             units_gain(json_get_figure(found, "gain_pct")).text,
             page_interval(page, gain_interval(found).low, gain_interval(found).high),
             row_text(found, "parent_commit"));
    parts_function_times(page, json_object_get(found, "functions"));
    html_end_section(page);
}

void session_tables_comparisons(Page *page, const json_t *session)
{
    const json_t *comparisons = json_object_get(session, "comparisons");
    if (json_array_size(comparisons) == 0) {
        return;
    }
    const Range scale = gain_scale(comparisons);
    html_begin_section(page, "comparisons", "card", "Comparisons", NULL);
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
    html_end_section(page);
}
