#include "report/svg.h"

#include "base/text/text.h"

#include <stdint.h>

#define ELLIPSIS "\xe2\x80\xa6"

static void append_character(GString *out, gunichar character)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    if (character < G_N_ELEMENTS(entities) && entities[character] != NULL) {
        g_string_append(out, entities[character]);
    } else if (character < 0x80) {
        g_string_append_c(out, (char)character);
    } else {
        const bool forbidden_in_xml = character == 0xfffe || character == 0xffff;
        g_string_append_unichar(out, forbidden_in_xml ? 0xfffd : character);
    }
}

static void append_ascii(GString *out, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        const size_t run = MIN(strcspn(text, "\"&<>"), (size_t)(end - text));
        g_string_append_len(out, text, (gssize)run);
        text += run;
        if (text < end) {
            append_character(out, (gunichar)*text++);
        }
    }
}

static void append_fitted(GString *out, const char *text, size_t columns)
{
    /* Most names are plain, and a picture has many thousands. */
    const size_t length = strlen(text);
    if (text_plain_length((Span){text, text + length}) == length) {
        append_ascii(out, text, length > columns ? MAX(columns, 1) - 1 : length);
        g_string_append(out, length > columns ? ELLIPSIS : "");
        return;
    }
    g_autofree char *printable = text_one_line(text);
    const bool cut = text_width(printable) > columns;
    size_t used = cut ? 1 : 0;
    for (const char *at = printable; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        used += g_unichar_iswide(character) ? 2 : 1;
        if (cut && used > columns) {
            break;
        }
        append_character(out, character);
    }
    g_string_append(out, cut ? ELLIPSIS : "");
}

void svg_append(GString *out, const char *before, const char *text, size_t columns,
                const char *after)
{
    g_string_append(out, before);
    append_fitted(out, text, columns);
    g_string_append(out, after);
}
