#include "web/parts/html.h"

#include <string.h>

void html_add(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page->out, markup);
}

void html_prose(Page *page, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "`", -1);
    for (size_t i = 0; parts[i] != NULL; i++) {
        const bool is_closed = parts[i + 1] != NULL;
        html_add(page, i % 2 == 0 ? "%s" : (is_closed ? "<code>%s</code>" : "`%s"), parts[i]);
    }
}

void html_detail(Page *page, const char *text)
{
    if (text == NULL || *text == '\0') {
        return;
    }
    const size_t length = strcspn(text, "\n");
    g_autofree char *first = g_strndup(text, length);
    html_add(page, "<p class=\"detail\">");
    html_prose(page, first);
    html_add(page, "</p>");
    if (text[length] != '\0') {
        html_add(page, "<pre class=\"log\" tabindex=\"0\">%s</pre>", text + length + 1);
    }
}

void html_time(Page *page, const char *time)
{
    g_autoptr(GDateTime) given = time != NULL ? g_date_time_new_from_iso8601(time, NULL) : NULL;
    g_autoptr(GDateTime) utc = given != NULL ? g_date_time_to_utc(given) : NULL;
    if (utc != NULL) {
        g_autofree char *exact = g_date_time_format(utc, "%FT%TZ");
        g_autofree char *shown = g_date_time_format(utc, "%F %H:%M UTC");
        html_add(page, "<time datetime=\"%s\">%s</time>", exact, shown);
    }
}

const char *status_tone(const char *status)
{
    static const struct {
        const char *name, *statuses[7];
    } tones[] = {
        {"good", {"target_reached", "accepted", "faster", "passed", "done", "idle"}},
        {"bad", {"failed", "rejected", "slower", "away"}},
        {"unsure", {"gap_remaining", "inconclusive", "investigate", "unsure", "draining"}},
        {"busy", {"running", "testing", "busy"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tones); i++) {
        if (g_strv_contains(tones[i].statuses, status)) {
            return tones[i].name;
        }
    }
    return "plain";
}

void html_badge(Page *page, const char *status, const char *label)
{
    html_add(page, "<span class=\"badge %s\">%s</span>", status_tone(status),
             label != NULL ? label : page_words(page, status));
}

void html_section(Page *page, const char *id, const char *class, const char *title,
                  const char *note)
{
    html_end_section(page);
    page->closing = "</section>\n";
    html_add(page, "<section id=\"%s%s\" class=\"%s\">", page->scope ?: "", id, class);
    if (title != NULL) {
        html_add(page, page->scope != NULL ? "<h3>%s</h3>" : "<h2>%s</h2>", title);
    }
    if (note != NULL) {
        html_add(page, "<p class=\"note\">");
        html_prose(page, note);
        html_add(page, "</p>");
    }
}

void html_end_section(Page *page)
{
    g_string_append(page->out, page->closing ?: "");
    page->closing = NULL;
}

void html_begin_table(Page *page, const char *const *titles)
{
    html_add(page, "<div class=\"scroll\"><table><thead><tr>");
    for (; *titles != NULL; titles++) {
        const size_t marks = strspn(*titles, "~>");
        html_add(page, "<th scope=\"col\" class=\"%s%s\">%s</th>",
                 memchr(*titles, '>', marks) != NULL ? "figure " : "",
                 memchr(*titles, '~', marks) != NULL ? "wide" : "", *titles + marks);
    }
    html_add(page, "</tr></thead><tbody>");
}

void html_end_table(Page *page)
{
    html_add(page, "</tbody></table></div>");
}

void html_stats_section(Page *page)
{
    html_section(page, "stats", "", NULL, NULL);
    html_add(page, "<dl class=\"stats\">");
    page->closing = "</dl></section>\n";
}

void html_stat(Page *page, const char *label, const char *value, const char *unit, const char *note,
               const char *tone)
{
    html_add(page,
             "<div><dt>%s</dt><dd class=\"value %s\">%s <small>%s</small></dd>"
             "<dd class=\"note\">%s</dd></div>",
             label, tone, value, unit != NULL && !g_str_equal(value, "-") ? unit : "", note ?: "");
}

void html_empty(Page *page, const char *title, const char *explanation, const char *command)
{
    html_add(page, "<div class=\"empty\"><strong>%s</strong><p>", title);
    html_prose(page, explanation);
    html_add(page, "</p>");
    if (command != NULL) {
        html_add(page, "<pre>%s</pre>", command);
    }
    html_add(page, "</div>");
}

const char *page_words(const Page *page, const char *name)
{
    return g_strdelimit(arena_text(page->arena, name ?: ""), "_", ' ');
}

const char *page_list(const Page *page, const json_t *row, const char *key)
{
    return arena_keep(page->arena, row_list(row, key, "#"), g_free) ?: "";
}

const char *page_escape_url(const Page *page, const char *text)
{
    return arena_keep(page->arena, g_uri_escape_string(text, NULL, FALSE), g_free);
}
