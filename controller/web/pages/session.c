#include "report/session/session.h"
#include "store/documents.h"
#include "web/pages/pages.h"
#include "web/parts/parts.h"
#include "web/visit.h"

#include <math.h>

json_t *session_page_load(Visit *visit, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const char *id = load_session_id(visit, txn);
    json_t *session = load_shown(visit, txn, PB__SHOW__TOPIC__SESSION, id, NULL);
    json_object_update(session, pages_load(txn, visit->arena, PAGE_SESSION, id));
    json_object_set(session, "bisection",
                    row_has(session, "kind", "bisect")
                        ? pages_load(txn, visit->arena, PAGE_BISECTION, id)
                        : json_null());
    return txn_commit(txn, error) ? session : NULL;
}

static void write_head(Page *page, const json_t *session)
{
    html_begin_section(page, "head", "head", NULL, NULL);
    html_add(page, "<h1>%s ", row_text(session, "name"));
    parts_session_badge(page, session);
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
    html_end_section(page);
}

static const char *describe_run(const Page *page, const json_t *session, const char *key)
{
    const double wall_ns = json_get_figure(session, key);
    return isnan(wall_ns) ? NULL
                          : arena_printf(page->arena, "%s a run", units_duration(wall_ns).text);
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

static void write_improvement(Page *page, const json_t *session)
{
    const double low = json_get_figure(session, "improvement_low_pct");
    const double high = json_get_figure(session, "improvement_high_pct");
    html_stat(page, "Improvement", units_gain(json_get_figure(session, "improvement_pct")).text,
              NULL, page_interval(page, low, high), low > 0 ? "good" : (high < 0 ? "bad" : ""));
}

static void write_stats(Page *page, const json_t *session)
{
    const double baseline = json_get_figure(session, "baseline_tps");
    const double final = json_get_figure(session, "final_tps");
    const double tps = session_best_tps(session);
    html_begin_section(page, "stats", "", NULL, NULL);
    html_add(page, "<dl class=\"stats\">");
    html_stat(page, "Baseline", units_number(baseline).text, "TPS",
              describe_run(page, session, "baseline_wall_ns"), "");
    html_stat(page, isnan(final) ? "So far" : "Final", units_number(tps).text, "TPS",
              describe_run(page, session, "final_wall_ns"), "");
    html_stat(page, "Target", units_number(json_get_figure(session, "target_tps")).text, "TPS",
              describe_gap(page, session, tps), "");
    if (isnan(final)) {
        html_stat(page, "Improvement", units_gain(100 * (tps / baseline - 1)).text, NULL,
                  tps > baseline ? "Not yet confirmed" : NULL, "");
    } else {
        write_improvement(page, session);
    }
    html_add(page, "</dl>");
    html_end_section(page);
}

static void write_climb(Page *page, const json_t *session)
{
    const bool has_profile = json_array_size(json_object_get(session, "profile")) > 0;
    html_begin_section(page, "climb", has_profile ? "card major" : "card", "Throughput",
                       "TPS with each patch, and its interval, in the order tested.");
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
    html_end_section(page);
}

static void write_notes(Page *page, const json_t *session)
{
    const json_t *notes = json_object_get(session, "notes");
    if (json_array_size(notes) > 0) {
        html_begin_section(page, "notes", "card", "Notes", NULL);
        FOR_EACH_ROW (note, notes) {
            html_detail(page, json_string_value(note));
        }
        html_end_section(page);
    }
}

static void write_events(Page *page, const json_t *session)
{
    const json_t *events = json_object_get(session, "events");
    if (json_array_size(events) == 0) {
        return;
    }
    html_begin_section(page, "events", "card", "Timeline", NULL);
    html_add(page, "<ol class=\"events\" tabindex=\"0\">");
    FOR_EACH_ROW (event, events) {
        html_add(page, "<li>");
        html_time(page, json_get_text(event, "at"));
        html_add(page, "<span class=\"%s\">", row_has(event, "kind", "warning") ? "unsure" : "");
        html_prose(page, g_strchug(arena_text(page->arena, row_text(event, "text"))));
        html_add(page, "</span></li>");
    }
    html_add(page, "</ol>");
    html_end_section(page);
}

static void write_files(Page *page, const json_t *session)
{
    const char *id = row_text(session, "session");
    html_begin_section(page, "files", "card", "Files", NULL);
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
    html_end_section(page);
}

void session_page_write(Page *page, const json_t *session)
{
    page->title =
        arena_printf(page->arena, "%s %s", row_text(session, "name"), row_text(session, "session"));
    write_head(page, session);
    if (row_has(session, "kind", "optimize")) {
        write_stats(page, session);
        write_climb(page, session);
        session_tables_profile(page, session);
        session_tables_hypotheses(page, session);
        session_tables_tunings(page, session);
        session_tables_leads(page, session);
    } else {
        session_tables_bisection(page, session);
        session_tables_comparisons(page, session);
    }
    const json_t *final = NULL;
    FOR_EACH_ROW (comparison, json_object_get(session, "comparisons")) {
        const bool is_of_best = row_has(comparison, "commit", row_text(session, "best_commit"));
        final = is_of_best && row_has(comparison, "purpose", "final") ? comparison : final;
    }
    parts_pairs(page, json_object_get(session, "pairs"), "final", final,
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
