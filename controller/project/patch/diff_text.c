#include "project/patch/diff_text.h"

#include "base/text/span.h"
#include "base/text/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEADER "(?:diff --git|\\+\\+\\+) [^\\r\\n]*?( *\\r*)\\n"

/* What each line has gained. A header shows it, since no diff tool writes either there. */
typedef struct {
    char *indent, *tail;
} Margins;

static GMatchInfo *search(const char *pattern, const GString *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match_full(regex, text->str, (gssize)text->len, 0, 0, &match, NULL)
               ? g_steal_pointer(&match)
               : NULL;
}

static GString *decode(GBytes *saved)
{
    gsize length = 0;
    const char *data = g_bytes_get_data(saved, &length);
    const bool is_bytewise = length > 0 &&
                             memchr(data, '\0', MIN(length, sizeof(guint32))) == NULL &&
                             memchr(data, '\n', length) != NULL && (guchar)data[0] < 0xfe;
    g_autofree char *decoded = is_bytewise ? NULL : text_decode(data, length, NULL);
    return decoded != NULL ? g_string_new(decoded) : g_string_new_len(data, (gssize)length);
}

static void remove_colors(GString *text)
{
    g_autoptr(GMatchInfo) colored = search("^\\e\\[[0-9;]*m(@@ -|diff --git )", text);
    if (colored != NULL && strlen(text->str) == text->len) {
        g_autoptr(GRegex) color = g_regex_new("\\e\\[[0-9;]*m", G_REGEX_RAW, 0, NULL);
        g_autofree char *plain = g_regex_replace_literal(color, text->str, -1, 0, "", 0, NULL);
        g_string_assign(text, plain);
    }
}

/* An indented diff beside a plain one is only quoted, as in the message of `git show`. */
static Margins find_margins(const GString *text)
{
    g_autoptr(GMatchInfo) header = search("^(?:" BYTE_ORDER_MARK ")?()" HEADER, text);
    header = header != NULL ? header : search("^([ \\t]+)" HEADER, text);
    if (header == NULL) {
        return (Margins){g_strdup(""), g_strdup("")};
    }
    return (Margins){g_match_info_fetch(header, 1), g_match_info_fetch(header, 2)};
}

static Span cut_margins(Span line, const Margins *margins)
{
    span_take(&line, BYTE_ORDER_MARK);
    span_take(&line, margins->indent);
    line.end -= span_ends_with(line, margins->tail) ? strlen(margins->tail) : 0;
    return line;
}

GBytes *diff_text_restore(GBytes *saved)
{
    g_autoptr(GString) text = decode(saved);
    remove_colors(text);
    const Margins margins = find_margins(text);
    GString *restored = g_string_sized_new(text->len);
    for (Span rest = {text->str, text->str + text->len}; !span_is_empty(rest);) {
        const Span line = cut_margins(span_take_line(&rest), &margins);
        g_string_append_len(restored, line.start, (gssize)span_length(line));
        g_string_append_c(restored, '\n');
    }
    g_free(margins.indent);
    g_free(margins.tail);
    return g_string_free_to_bytes(restored);
}
