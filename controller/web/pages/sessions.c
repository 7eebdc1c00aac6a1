#include "loop/names.h"
#include "report/session/session.h"
#include "store/documents.h"
#include "web/pages/pages.h"
#include "web/parts/chart.h"

#include <inttypes.h>

enum {
    USUAL_LIMIT = 25,
    LARGEST_LIMIT = 1000,
};

static const char *const KINDS[] = {"optimize", "compare", "track", "bisect", NULL};

static bool check_choice(Visit *visit, const char *name, const char *const *choices, GError **error)
{
    const char *value = visit_text(visit, name);
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return value == NULL || g_strv_contains(choices, value) ||
           visit_refuse(visit, name, arena_printf(visit->arena, "one of %s", list), error);
}

json_t *sessions_page_load(Visit *visit, GError **error)
{
    uint64_t limit = USUAL_LIMIT;
    if (!visit_number(visit, "limit", 1, LARGEST_LIMIT, &limit, error) ||
        !check_choice(visit, "kind", KINDS, error) ||
        !check_choice(visit, "status", session_status_names, error)) {
        return NULL;
    }
    const char *project = visit_text(visit, "project");
    const char *kind = visit_text(visit, "kind");
    const char *status = visit_text(visit, "status");
    const char *after = visit_text(visit, "after");
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    json_t *document = pages_load(txn, visit->arena, PAGE_SESSIONS, project, kind, status, after,
                                  arena_printf(visit->arena, "%" PRIu64, limit));
    json_object_set_new(document, "filter",
                        json_pack("{ss? ss? ss? ss?}", "project", project, "kind", kind, "status",
                                  status, "after", after));
    return txn_commit(txn, error) ? document : NULL;
}

static void write_select(Page *page, const json_t *filter, const char *name, const char *any,
                         const char *const *choices)
{
    html_add(page, "<select id=\"%s\" name=\"%s\" aria-label=\"%s\"><option value=\"\">%s</option>",
             name, name, name, any);
    for (; *choices != NULL; choices++) {
        html_add(page, "<option value=\"%s\"%s>%s</option>", *choices,
                 row_has(filter, name, *choices) ? " selected" : "",
                 g_str_equal(name, "status") ? page_words(page, *choices) : *choices);
    }
    html_add(page, "</select>");
}

static void write_filters(Page *page, const json_t *document)
{
    const json_t *filter = json_object_get(document, "filter");
    GPtrArray *projects = arena_list(page->arena);
    FOR_EACH_ROW (project, json_object_get(document, "projects")) {
        g_ptr_array_add(projects, (char *)json_string_value(project));
    }
    html_add(page, "<form class=\"filters\" action=\"/\">");
    write_select(page, filter, "project", "All projects", (const char *const *)projects->pdata);
    write_select(page, filter, "kind", "Any kind", KINDS);
    write_select(page, filter, "status", "Any status", session_status_names);
    html_add(page, "<button>Filter</button></form>");
}

static void write_progress(Page *page, const json_t *session)
{
    const double baseline = json_get_figure(session, "baseline_tps");
    const double tps = session_best_tps(session);
    const double target = json_get_figure(session, "target_tps");
    html_add(page, "<td class=\"wide progress\">");
    if (!isnan(tps) && !isnan(target)) {
        const RateUnit unit = row_unit(session);
        html_add(page, "%s <small>%s %s</small>", units_number(rate_figure(&unit, tps)).text,
                 unit.lower_is_better ? "for a target of" : "of", rate_text(&unit, target).text);
        chart_meter(page, tps >= target ? 1 : (tps - baseline) / (target - baseline),
                    row_has(session, "status", "target_reached") ? "track good" : "track after");
    }
    html_add(page, "</td>");
}

static void write_gain(Page *page, const json_t *session)
{
    const double gain = json_get_figure(session, "improvement_pct");
    const double so_far =
        100 *
        (json_get_figure(session, "estimated_tps") / json_get_figure(session, "baseline_tps") - 1);
    if (row_has(session, "kind", "track") || row_has(session, "kind", "bisect")) {
        html_add(page, "<td></td>");
        return;
    }
    if (isnan(gain) && so_far > 0) {
        html_add(page, "<td class=\"figure\"><b>%s</b><p class=\"note\">so far</p></td>",
                 units_gain(so_far).text);
        return;
    }
    const double low = json_get_figure(session, "improvement_low_pct");
    const double high = json_get_figure(session, "improvement_high_pct");
    html_add(page, "<td class=\"figure\"><b class=\"%s\">%s</b><p class=\"note wide\">%s</p></td>",
             low > 0 ? "good" : (high < 0 ? "bad" : ""), units_gain(gain).text,
             units_interval(low, high).text);
}

static void write_row(Page *page, const json_t *session)
{
    const char *id = row_text(session, "session");
    html_add(page,
             "<tr><td class=\"name\"><a href=\"/sessions/%s\" data-row>%s</a>"
             "<p class=\"note\"><code>%s</code> %s</p></td><td>",
             id, row_text(session, "name"), id, row_text(session, "kind"));
    html_badge(page, session_shown_status(session), NULL);
    html_add(page, "</td>");
    write_gain(page, session);
    write_progress(page, session);
    html_add(page, "<td class=\"figure wide\">");
    if (row_has(session, "kind", "optimize")) {
        html_add(page, "%.0f <small>of %.0f</small>", json_get_figure(session, "patches_accepted"),
                 json_get_figure(session, "patches"));
    }
    html_add(page, "</td><td class=\"figure wide note\">");
    html_time(page, json_get_text(session, "created_at"));
    html_add(page, "</td></tr>");
}

static void write_paging(Page *page, const json_t *document)
{
    const json_t *filter = json_object_get(document, "filter");
    const char *address = arena_printf(page->arena, "/?project=%s&kind=%s&status=%s",
                                       page_escape_url(page, row_text(filter, "project")),
                                       row_text(filter, "kind"), row_text(filter, "status"));
    html_add(page, "<nav class=\"tabs paging\" aria-label=\"Pages\">");
    if (json_get_text(filter, "after") != NULL) {
        html_add(page, "<a href=\"%s\">Newest</a>", address);
    }
    if (json_get_text(document, "next") != NULL) {
        html_add(page, "<a href=\"%s&amp;after=%s\" rel=\"next\">Older</a>", address,
                 row_text(document, "next"));
    }
    html_add(page, "</nav>");
}

void sessions_page_write(Page *page, const json_t *document)
{
    const json_t *sessions = json_object_get(document, "sessions");
    const bool has_any = json_array_size(json_object_get(document, "projects")) > 0;
    page->title = "Sessions";
    html_section(page, "head", "head split", NULL, NULL);
    html_add(page, "<h1>Sessions</h1>");
    if (has_any) {
        write_filters(page, document);
    }

    html_section(page, "sessions", "card", NULL, NULL);
    if (!has_any) {
        html_empty(page, "No sessions yet",
                   "In a repository with a `perfctl.yaml`, start one. It appears here by itself.",
                   "perfctl start --target-gain 20%");
    } else if (json_array_size(sessions) == 0) {
        html_empty(page, "No session fits", "Widen the filter above.", NULL);
    } else {
        html_begin_table(page,
                         (const char *const[]){"Project", "Status", ">Gain", "~Toward the target",
                                               "~>Patches accepted", "~>Started", NULL});
        FOR_EACH_ROW (session, sessions) {
            write_row(page, session);
        }
        html_end_table(page);
    }
    write_paging(page, document);
}
