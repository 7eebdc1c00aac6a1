#include "base/text/colors.h"

#define ESCAPE '\033'

/* `at` follows an escape. Returns the end of its code: ESC [ ... letter, ESC ] ... BEL, or ESC ( B.
 */
static const char *skip_code(const char *at, const char *end)
{
    if (at < end && *at == ']') {
        while (at < end && *at != '\a' && *at != ESCAPE) {
            at++;
        }
        return at + (at < end && *at == '\a');
    }
    const char last_of_body = at < end && *at == '[' ? '?' : '/';
    at += last_of_body == '?';
    while (at < end && *at >= ' ' && *at <= last_of_body) {
        at++;
    }
    return at + (at < end);
}

Span colors_strip(Span text, GString *buffer)
{
    const char *code = memchr(text.start, ESCAPE, span_length(text));
    if (code == NULL) {
        return text;
    }
    char *out = g_string_set_size(buffer, span_length(text))->str;
    for (; code != NULL; code = memchr(text.start, ESCAPE, span_length(text))) {
        out = mempcpy(out, text.start, (size_t)(code - text.start));
        text.start = skip_code(code + 1, text.end);
    }
    return (Span){buffer->str, mempcpy(out, text.start, span_length(text))};
}

bool colors_are_in(Span text)
{
    return memchr(text.start, ESCAPE, span_length(text)) != NULL;
}
