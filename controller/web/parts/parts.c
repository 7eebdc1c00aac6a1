#include "web/parts/parts.h"

#include "report/metrics.h"
#include "web/flames.h"
#include "web/parts/chart.h"

#include <string.h>

const char *parts_hypothesis_link(const Page *page, const json_t *hypothesis)
{
    const double number = json_get_figure(hypothesis, "number");
    return page_is_report(page) ? arena_printf(page->arena, "#hypothesis-%.0f", number)
                                : arena_printf(page->arena, "/sessions/%s/hypotheses/%.0f",
                                               row_text(hypothesis, "session"), number);
}

void parts_hypothesis_badge(Page *page, const json_t *hypothesis)
{
    const bool is_lead =
        row_has(hypothesis, "source", "profile") && row_has(hypothesis, "status", "pending");
    html_badge(page, row_text(hypothesis, "status"), is_lead ? "lead" : NULL);
}

static void write_task(Page *page, const json_t *task)
{
    const double id = json_get_figure(task, "id");
    const double busy_ns = json_get_figure(task, "busy_ns");
    html_add(page,
             "<details id=\"task-%.0f\" class=\"task\"><summary><span class=\"name\">%s</span>"
             "<span class=\"note wide\">%s</span><span class=\"note\">%s</span>",
             id, row_text(task, "label"), row_text(task, "agent"),
             isnan(busy_ns) ? "" : units_duration(busy_ns).text);
    html_badge(page, row_text(task, "status"), NULL);
    html_add(page,
             "</summary><pre class=\"log\" tabindex=\"0\" data-log=\"/tasks/%.0f/log\"></pre>"
             "<p class=\"note\"><a href=\"/tasks/%.0f/log\">The whole log</a>, or "
             "<code>perfctl task log %.0f</code></p></details>",
             id, id, id);
}

void parts_tasks(Page *page, const json_t *tasks, const char *title)
{
    if (page_is_report(page) || json_array_size(tasks) == 0) {
        return;
    }
    html_section(page, "tasks", "card", title, NULL);
    FOR_EACH_ROW (task, tasks) {
        write_task(page, task);
    }
}

void parts_self_times(Page *page, const char *name, const char *note, double before_ns,
                      double after_ns, double largest_ns)
{
    html_add(page, "<div><span class=\"name\">%s <small>%s</small></span><span class=\"figure\">%s",
             name, note, before_ns > 0 ? units_duration(before_ns).text : "none");
    if (!isnan(after_ns)) {
        html_add(page, " &rarr; <b>%s</b>", after_ns > 0 ? units_duration(after_ns).text : "gone");
    }
    html_add(page, "</span>");
    chart_meter(page, before_ns / largest_ns, isnan(after_ns) ? "after" : "before");
    if (!isnan(after_ns)) {
        chart_meter(page, after_ns / largest_ns, "after");
    }
    html_add(page, "</div>");
}

void parts_function_times(Page *page, const json_t *functions)
{
    Range range = {0, 0};
    FOR_EACH_ROW (function, functions) {
        range_include(&range, json_get_figure(function, "self_before_ns"));
        range_include(&range, json_get_figure(function, "self_after_ns"));
    }
    html_add(page, "<div class=\"bars\">");
    FOR_EACH_ROW (function, functions) {
        parts_self_times(page, row_text(function, "name"), "",
                         json_get_figure(function, "self_before_ns"),
                         json_get_figure(function, "self_after_ns"), range.high);
    }
    html_add(page, "</div>");
}

/* A frame of its own keeps the picture's ids and script apart from the page's. */
static void embed_flame(Page *page, const FlameView *view, const char *svg)
{
    const char *root = strstr(svg, "<svg");
    html_add(page,
             "<div class=\"flame\"><iframe title=\"Flame graph: %s\" "
             "height=\"%d\" sandbox=\"allow-scripts\" srcdoc=\"%s%s\"></iframe></div>",
             view->label, flames_height(root), "<!doctype html><body marginwidth=0 marginheight=0>",
             root);
}

void parts_flames(Page *page, const FlameView *views, size_t count, const char *note)
{
    const char *svg = count > 0 && page_is_report(page)
                          ? g_hash_table_lookup(page->pictures, views[0].address)
                          : NULL;
    if (count == 0 || (page_is_report(page) && svg == NULL)) {
        return;
    }
    html_section(page, "flame", "card", "Flame graph", note);
    if (svg != NULL) {
        embed_flame(page, &views[0], svg);
    } else {
        html_add(page, "<nav class=\"tabs\" aria-label=\"Flame graphs\">");
        for (size_t i = 0; i < count; i++) {
            html_add(page, "<a href=\"%s\" data-flame>%s</a>", views[i].address, views[i].label);
        }
        html_add(page, "</nav><div class=\"flame\"></div>");
    }
}

static bool is_traced(const json_t *document, double revision)
{
    FOR_EACH_ROW (traced, json_object_get(document, "traced_revisions")) {
        if (json_number_value(traced) == revision) {
            return true;
        }
    }
    return false;
}

void parts_revision_flames(Page *page, const json_t *document, double before, double after)
{
    const char *session = row_text(document, "session");
    const bool has_before = is_traced(document, before);
    const bool has_after = after != before && is_traced(document, after);
    FlameView views[3];
    size_t count = 0;
    if (has_before && has_after) {
        views[count++] = (FlameView){"Difference", flames_address(page, session, after, before)};
    }
    if (has_before) {
        views[count++] = (FlameView){after == before ? "Baseline" : "Before",
                                     flames_address(page, session, before, NAN)};
    }
    if (has_after) {
        views[count++] = (FlameView){"After", flames_address(page, session, after, NAN)};
    }
    parts_flames(page, views, count,
                 "Times as one traced run recorded them, with nothing added or scaled.");
}

void parts_rate_stat(Page *page, const char *label, const json_t *row, double rate,
                     const char *note)
{
    const RateUnit unit = row_unit(row);
    html_stat(page, label, units_number(rate_figure(&unit, rate)).text, rate_unit_name(&unit), note,
              "");
}

static bool is_of_workload(const json_t *metric)
{
    return json_get_text(metric, "workload") != NULL;
}

void parts_metrics(Page *page, const json_t *document, const char *note)
{
    const json_t *metrics = json_object_get(document, "metrics");
    if (json_array_size(metrics) == 0) {
        return;
    }
    g_autoptr(json_t) of_workloads = rows_filter(metrics, is_of_workload);
    const Column *columns = metric_columns + (json_array_size(of_workloads) == 0);
    GPtrArray *titles = arena_list(page->arena);
    for (const Column *column = columns; column->title != NULL; column++) {
        g_ptr_array_add(titles, (char *)column->title + (*column->title == '~'));
    }
    html_section(page, "metrics", "card", "Guarded metrics", note);
    html_begin_table(page, (const char *const *)titles->pdata);
    FOR_EACH_ROW (metric, metrics) {
        html_add(page, "<tr>");
        for (const Column *column = columns; column->title != NULL; column++) {
            g_autofree char *text = column->text(metric, column->key);
            html_add(page, "<td class=\"%s %s\">%s</td>", *column->title == '>' ? "figure" : "",
                     json_get_text(metric, "doubt") != NULL ? "bad" : "", text ?: "");
        }
        html_add(page, "</tr>");
    }
    html_end_table(page);
}

void parts_cost_stat(Page *page, const json_t *row)
{
    const double cost = json_get_figure(row, "cost_usd");
    const double each = json_get_figure(row, "cost_per_accepted_usd");
    if (!isnan(cost)) {
        html_stat(page, "Cost", arena_printf(page->arena, "$%.2f", cost), NULL,
                  isnan(each) ? NULL
                              : arena_printf(page->arena, "$%.2f for each accepted patch", each),
                  "");
    }
}
