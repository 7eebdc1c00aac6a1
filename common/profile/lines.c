#include "profile/lines.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/load.h"

#include <string.h>

static bool starts_with(const char *data, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(data, prefix, strlen(prefix)) == 0;
}

static bool needs_decoding(const char *data, size_t length)
{
    const bool utf16 =
        starts_with(data, length, "\xff\xfe") || starts_with(data, length, "\xfe\xff");
    return utf16 || (memchr(data, '\n', length) == NULL && memchr(data, '\r', length) != NULL);
}

Lines lines_of(const char *data, size_t length)
{
    static const char bom[] = "\xef\xbb\xbf";
    char *decoded = needs_decoding(data, length) ? text_decode(data, length, NULL) : NULL;
    if (decoded != NULL) {
        return (Lines){.rest = {decoded, decoded + strlen(decoded)}, .decoded = decoded};
    }
    return (Lines){
        .rest = {data + (starts_with(data, length, bom) ? strlen(bom) : 0), data + length}};
}

Lines lines_of_start(const char *data, size_t length)
{
    return lines_of(data, MIN(length, 2 * PROFILE_MAX_LINE));
}

void lines_clear(Lines *lines)
{
    g_clear_pointer(&lines->decoded, g_free);
}

bool lines_next(Lines *lines, Span *line)
{
    Span *rest = &lines->rest;
    while (rest->start < rest->end) {
        const char *newline = memchr(rest->start, '\n', span_length(*rest));
        lines->ended = newline != NULL;
        lines->number++;
        *line = (Span){rest->start, lines->ended ? newline : rest->end};
        rest->start = line->end + lines->ended;
        const Span text = span_trim(*line);
        if (span_length(text) > 0 && *text.start != '#') {
            line->end = text.end;
            return true;
        }
    }
    return false;
}

bool line_check(Span line, GError **error)
{
    if (span_length(line) > PROFILE_MAX_LINE) {
        return error_set(error, ERROR_INPUT, "it is longer than the limit of %s",
                         units_bytes(PROFILE_MAX_LINE).text);
    }
    return memchr(line.start, '\0', span_length(line)) == NULL ||
           error_set(error, ERROR_INPUT, "it holds a NUL byte, so the file is damaged or not text");
}

char *span_text(Span span, GString *buffer)
{
    g_string_truncate(buffer, 0);
    return g_string_append_len(buffer, span.start, (gssize)span_length(span))->str;
}
