#include "project/patch/diff.h"

#include "base/text/text.h"

#define HEADER "(?:diff --git|\\+\\+\\+) [^\\r\\n]*?( *\\r*)\\n"

GMatchInfo *diff_text_search(const char *pattern, GBytes *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    gsize length = 0;
    const char *data = g_bytes_get_data(text, &length);
    return length > 0 && g_regex_match_full(regex, data, (gssize)length, 0, 0, &match, NULL)
               ? g_steal_pointer(&match)
               : NULL;
}

/* Without colors, and with LF if it has only CR. */
static GBytes *make_plain(GBytes *saved)
{
    GString *text =
        g_string_new_len(g_bytes_get_data(saved, NULL), (gssize)g_bytes_get_size(saved));
    if (memchr(text->str, '\n', text->len) == NULL) {
        g_strdelimit(text->str, "\r", '\n');
    }
    g_autoptr(GMatchInfo) colored = diff_text_search("^\\e\\[[0-9;]*m(@@ -|diff --git )", saved);
    if (colored != NULL && strlen(text->str) == text->len) {
        g_autoptr(GRegex) color = g_regex_new("\\e\\[[0-9;]*m", G_REGEX_RAW, 0, NULL);
        g_autofree char *plain = g_regex_replace_literal(color, text->str, -1, 0, "", 0, NULL);
        g_string_assign(text, plain);
    }
    return g_string_free_to_bytes(text);
}

GBytes *diff_text_restore(GBytes *saved)
{
    g_autoptr(GBytes) text = make_plain(saved);
    /* A header shows what each line has gained, since no diff tool writes margins there. An
     * indented diff beside a plain one is only quoted, as in the message of `git show`. */
    g_autoptr(GMatchInfo) header = diff_text_search("^(?:" TEXT_BOM ")?()" HEADER, text);
    header = header ?: diff_text_search("^([ \\t]+)" HEADER, text);
    g_autofree char *indent = header != NULL ? g_match_info_fetch(header, 1) : g_strdup("");
    g_autofree char *tail = header != NULL ? g_match_info_fetch(header, 2) : g_strdup("");
    const char *data = g_bytes_get_data(text, NULL);
    GString *restored = g_string_new(NULL);
    for (Span rest = {data, data + g_bytes_get_size(text)}; !span_is_empty(rest);) {
        Span line = span_take_line(&rest);
        span_take(&line, TEXT_BOM);
        span_take(&line, indent);
        line.end -= span_ends_with(line, tail) ? strlen(tail) : 0;
        g_string_append_len(restored, line.start, (gssize)span_length(line));
        g_string_append_c(restored, '\n');
    }
    return g_string_free_to_bytes(restored);
}
