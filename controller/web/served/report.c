#include "base/log.h"
#include "web/flames.h"
#include "web/pages/pages.h"
#include "web/parts/layout.h"
#include "web/parts/parts.h"
#include "web/served/served.h"

#include <math.h>

enum {
    MOST_PICTURES = 12 /* so that the file stays small enough to attach */
};

/* A picture that cannot be drawn, because it was never traced or its trace is gone, is left out. */
static bool add_picture(const Visit *visit, const Page *page, double revision, double base)
{
    Visit drawing = *visit;
    g_autoptr(Arena) arena = arena_new();
    drawing.arena = arena;
    drawing.query = arena_list(arena);
    g_ptr_array_add(drawing.query, "revision");
    g_ptr_array_add(drawing.query, arena_printf(arena, "%.0f", revision));
    g_ptr_array_add(drawing.query, "base");
    g_ptr_array_add(drawing.query, isnan(base) ? "" : arena_printf(arena, "%.0f", base));
    g_autoptr(GString) svg = g_string_new(NULL);
    g_autoptr(GError) problem = NULL;
    if (!flames_serve_revision(&drawing, svg, &problem)) {
        log_debug("leaving a flame graph out of a report: %s", problem->message);
        return false;
    }
    g_hash_table_insert(page->pictures,
                        (char *)flames_address(page, visit->operands[0], revision, base),
                        arena_text(page->arena, svg->str));
    return true;
}

static bool write_hypothesis(const Visit *of_session, Page *page, const json_t *row, GError **error)
{
    const char *number = arena_printf(page->arena, "%.0f", json_get_figure(row, "number"));
    Visit visit = *of_session;
    visit.operands = (const char *const[]){of_session->operands[0], number};
    const json_t *hypothesis = hypothesis_page_load(&visit, error);
    if (hypothesis == NULL) {
        return false;
    }
    const bool accepted = row_has(hypothesis, "status", "accepted");
    if (accepted && g_hash_table_size(page->pictures) < MOST_PICTURES) {
        add_picture(&visit, page, json_get_figure(hypothesis, "revision"),
                    json_get_figure(hypothesis, "parent_revision"));
    }
    html_add(page, "<details class=\"hypothesis\" id=\"hypothesis-%s\"%s><summary><h2>#%s %s</h2>",
             number, accepted ? " open" : "", number, row_text(hypothesis, "title"));
    parts_hypothesis_badge(page, hypothesis);
    html_add(page, "</summary><div class=\"sections\">");
    Page part = *page;
    part.scope = arena_printf(page->arena, "hypothesis-%s-", number);
    hypothesis_page_write(&part, hypothesis);
    html_end_section(&part);
    html_add(page, "</div></details>\n");
    return true;
}

bool serve_report(Visit *asked, GString *out, GError **error)
{
    const json_t *session = session_page_load(asked, error);
    if (session == NULL) {
        return false;
    }
    Visit visit = *asked;
    visit.operands = (const char *const[]){row_text(session, "session")};
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GHashTable) pictures = g_hash_table_new(g_str_hash, g_str_equal);
    Page page = {.out = body, .arena = visit.arena, .pictures = pictures};

    const double before = json_get_figure(session, "before_revision");
    const double after = json_get_figure(session, "after_revision");
    if (after == before || !add_picture(&visit, &page, after, before)) {
        add_picture(&visit, &page, before, NAN);
    }
    session_page_write(&page, session);
    html_end_section(&page);
    g_hash_table_remove_all(pictures);
    FOR_EACH_ROW (row, json_object_get(session, "hypotheses")) {
        if (!row_has(row, "source", "profile") && !write_hypothesis(&visit, &page, row, error)) {
            return false;
        }
    }
    layout_write_report(&page, out);
    return true;
}
