#include "report/history.h"
#include "stats/summary.h"
#include "store/documents.h"
#include "store/session/sessions.h"
#include "web/pages/pages.h"
#include "web/parts/chart.h"

#include <inttypes.h>

enum {
    USUAL_LIMIT = 100,
    LARGEST_LIMIT = 5000,
    HEIGHT = 340,
    LABELS = 6,
    MOST_LARGE_DOTS = 40,
};

json_t *history_page_load(Visit *visit, GError **error)
{
    uint64_t limit = USUAL_LIMIT;
    uint64_t before = 0;
    if (!visit_number(visit, "limit", 1, LARGEST_LIMIT, &limit, error) ||
        !visit_number(visit, "before", 1, INT32_MAX, &before, error)) {
        return NULL;
    }
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const char *prefix = visit_text(visit, "session");
    const char *session = prefix != NULL ? sessions_find(txn, visit->arena, prefix) : NULL;
    json_t *history =
        pages_load(txn, visit->arena, PAGE_HISTORY, session, visit_text(visit, "before"),
                   arena_printf(visit->arena, "%" PRIu64, limit));
    json_object_set_new(history, "before", json_figure(before > 0 ? (double)before : NAN));
    return txn_commit(txn, error) ? history : NULL;
}

static double gain_of(const json_t *commit, const char *key)
{
    return 100 * (json_get_figure(commit, key) - 1);
}

static const char *change_tone(const json_t *commit)
{
    return json_get_figure(commit, "change_pct") > 0 ? "good" : "bad";
}

static void write_head(Page *page, const json_t *history)
{
    const json_t *all = json_object_get(history, "series");
    html_section(page, "head", "head split", NULL, NULL);
    html_add(page, "<h1>History</h1>");
    if (json_array_size(all) > 0) {
        html_add(page, "<form class=\"filters\" action=\"/history\">"
                       "<select id=\"session\" name=\"session\" aria-label=\"Series\">");
        FOR_EACH_ROW (series, all) {
            const char *session = row_text(series, "session");
            html_add(page, "<option value=\"%s\"%s>%s: %s, since %.10s</option>", session,
                     row_has(history, "session", session) ? " selected" : "",
                     row_text(series, "project"), row_text(series, "series"),
                     row_text(series, "created_at"));
        }
        html_add(page, "</select><button>Show</button></form>");
    }
}

/* The median of each stretch between two change points. */
static void draw_levels(const Chart *chart, const json_t *commits)
{
    const size_t count = json_array_size(commits);
    for (size_t start = 0, end = 0; start < count; start = end) {
        g_autoptr(GArray) gains = g_array_new(FALSE, FALSE, sizeof(double));
        do {
            const double gain = gain_of(json_array_get(commits, end++), "ratio");
            g_array_append_vals(gains, &gain, !isnan(gain));
        } while (end < count && !row_flag(json_array_get(commits, end), "is_change_point"));
        if (gains->len > 0) {
            const double level = summary_median(&g_array_index(gains, double, 0), gains->len);
            chart_line(chart, (double)start / (double)count, level, (double)end / (double)count,
                       level, "level");
        }
    }
}

static void draw_commit(const Chart *chart, const json_t *commit, double x, double step,
                        bool is_crowded)
{
    const Page *page = chart->page;
    const Range interval = {gain_of(commit, "ratio_low"), gain_of(commit, "ratio_high")};
    const char *class = is_crowded ? "plain small" : "plain";
    if (row_flag(commit, "is_change_point")) {
        class = change_tone(commit);
        chart_line(chart, x - step / 2, chart->range.low, x - step / 2, chart->range.high,
                   arena_printf(page->arena, "change %s", class));
        chart_callout(chart, x - step / 2, chart->range.high,
                      units_gain(json_get_figure(commit, "change_pct")).text, class);
    }
    const double tps = json_get_figure(commit, "tps");
    const Mark mark = {
        .x = x,
        .y = gain_of(commit, "ratio"),
        .interval = interval,
        .class = class,
        .tip = arena_printf(
            page->arena, "%.8s %s\n%s against the reference%s\n%s", row_text(commit, "commit"),
            row_text(commit, "subject"), units_gain(gain_of(commit, "ratio")).text,
            isnan(tps) ? "" : arena_printf(page->arena, ": %s", row_rate(commit, tps).text),
            units_interval(interval.low, interval.high).text),
        .link = arena_printf(page->arena, "#commit-%.0f", json_get_figure(commit, "position")),
    };
    chart_mark(chart, &mark);
}

static void write_chart(Page *page, const json_t *commits)
{
    Range range = {0, 0};
    FOR_EACH_ROW (commit, commits) {
        range_include(&range, gain_of(commit, "ratio"));
        range_include(&range, gain_of(commit, "ratio_low"));
        range_include(&range, gain_of(commit, "ratio_high"));
    }
    html_section(page, "chart", "card", "Throughput by commit",
                 arena_printf(page->arena,
                              "Each commit ran in pairs with the reference build, `%.12s`, "
                              "so that the host's drift cancels. Higher is faster.",
                              row_text(json_array_get(commits, 0), "reference_commit")));
    const Chart chart = chart_begin(page, "Throughput by commit", range, AXIS_GAIN, HEIGHT);
    chart_rule(&chart, 0, "zero", NULL);
    const size_t count = json_array_size(commits);
    const size_t every = (count + LABELS - 1) / LABELS;
    FOR_EACH_ROW (commit, commits) {
        const double x = ((double)commit_index + 0.5) / (double)count;
        draw_commit(&chart, commit, x, 1 / (double)count, count > MOST_LARGE_DOTS);
        if (commit_index % every == every / 2) {
            chart_x_label(&chart, x, arena_printf(page->arena, "%.7s", row_text(commit, "commit")),
                          commit_index / every % 2 == 0 ? "" : "wide");
        }
    }
    draw_levels(&chart, commits);
    chart_end(&chart);
    chart_legend(page, (const char *const[]){"plain", "Commit", "line", "Level", "good",
                                             "Faster from here", "bad", "Slower from here", NULL});
}

static void write_commit_cell(Page *page, const json_t *commit)
{
    html_add(page, "<td class=\"name\">%s<p class=\"note\"><code>%.12s</code> ",
             row_text(commit, "subject"), row_text(commit, "commit"));
    html_time(page, json_get_text(commit, "committed_at"));
    html_add(page, "</p></td>");
}

static const json_t *measured_before(const json_t *commits, size_t index)
{
    while (index-- > 0) {
        if (row_has(json_array_get(commits, index), "status", "measured")) {
            return json_array_get(commits, index);
        }
    }
    return NULL;
}

static void write_changes(Page *page, const json_t *commits)
{
    html_section(page, "changes", "card", "Change points", NULL);
    bool any = false;
    for (size_t i = json_array_size(commits); i-- > 0;) {
        const json_t *commit = json_array_get(commits, i);
        if (!row_flag(commit, "is_change_point")) {
            continue;
        }
        if (!any) {
            html_begin_table(
                page, (const char *const[]){"Begins at", ">Change", "~To find the cause", NULL});
        }
        any = true;
        html_add(page, "<tr>");
        write_commit_cell(page, commit);
        html_add(page, "<td class=\"figure\"><b class=\"%s\">%s</b></td><td class=\"wide\">",
                 change_tone(commit), units_gain(json_get_figure(commit, "change_pct")).text);
        const json_t *good = measured_before(commits, i);
        if (good != NULL && json_get_figure(commit, "change_pct") < 0) {
            html_add(page, "<code>perfctl bisect %.8s %.8s</code>", row_text(good, "commit"),
                     row_text(commit, "commit"));
        }
        html_add(page, "</td></tr>");
    }
    if (any) {
        html_end_table(page);
    } else {
        html_add(page, "<p class=\"note\">%s</p>", history_without_changes(commits));
    }
}

static void write_commits(Page *page, const json_t *history, const json_t *commits)
{
    html_section(page, "commits", "card", "Commits", NULL);
    html_begin_table(page,
                     (const char *const[]){"Commit", ">Against the reference", "~>Pairs", NULL});
    for (size_t i = json_array_size(commits); i-- > 0;) {
        const json_t *commit = json_array_get(commits, i);
        html_add(page, "<tr id=\"commit-%.0f\">", json_get_figure(commit, "position"));
        write_commit_cell(page, commit);
        html_add(page, "<td class=\"figure\">");
        if (row_has(commit, "status", "measured")) {
            html_add(
                page, "<b>%s</b><p class=\"note\">%s</p></td><td class=\"figure wide\">%.0f",
                units_gain(gain_of(commit, "ratio")).text,
                units_interval(gain_of(commit, "ratio_low"), gain_of(commit, "ratio_high")).text,
                json_get_figure(commit, "pairs"));
        } else {
            html_badge(page, row_has(commit, "status", "pending") ? "pending" : "failed",
                       page_words(page, row_text(commit, "status")));
            html_add(page, "</td><td class=\"wide\">");
        }
        html_add(page, "</td></tr>");
    }
    html_end_table(page);
    const char *session = row_text(history, "session");
    const double first = json_get_figure(json_array_get(commits, 0), "position");
    html_add(page,
             "<nav class=\"tabs paging\" aria-label=\"Pages\"><a href=\"/sessions/%s\">Logs</a>",
             session);
    if (!isnan(json_get_figure(history, "before"))) {
        html_add(page, "<a href=\"/history?session=%s\">Newest</a>", session);
    }
    if (first > 1) {
        html_add(page, "<a href=\"/history?session=%s&amp;before=%.0f\" rel=\"next\">Older</a>",
                 session, first);
    }
    html_add(page, "</nav>");
}

void history_page_write(Page *page, const json_t *history)
{
    const json_t *commits = json_object_get(history, "commits");
    page->title = "History";
    write_head(page, history);
    if (json_array_size(commits) == 0) {
        html_section(page, "chart", "card", NULL, NULL);
        html_empty(page, "No tracked commits",
                   "Measure some against a pinned reference build, and then each new one from CI.",
                   "perfctl track HEAD~20..HEAD");
        return;
    }
    write_chart(page, commits);
    write_changes(page, commits);
    write_commits(page, history, commits);
}
