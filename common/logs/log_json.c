#include "logs/log_lines.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Takes what is left of a string after its opening quote. One that is cut short ends with the text.
 */
static Span take_string(Span *text)
{
    const char *start = text->start;
    for (const char *at = start; (at = memchr(at, '"', (size_t)(text->end - at))) != NULL; at++) {
        const char *escapes = at;
        while (escapes > start && escapes[-1] == '\\') {
            escapes--;
        }
        if ((at - escapes) % 2 == 0) {
            text->start = at + 1;
            return (Span){start, at};
        }
    }
    text->start = text->end;
    return (Span){start, text->end};
}

static Span take_number(Span *text)
{
    const char *start = text->start;
    while (!span_is_empty(*text) && *text->start != ',' && *text->start != '}') {
        text->start++;
    }
    return span_trim((Span){start, text->start});
}

bool log_json_next(Span *text, JsonMember *member)
{
    while (!span_is_empty(*text)) {
        if (*text->start++ != '"') {
            continue;
        }
        member->key = take_string(text);
        span_skip_spaces(text);
        if (!span_take(text, ":")) {
            continue;
        }
        span_skip_spaces(text);
        if (span_take(text, "\"")) {
            member->value = take_string(text);
            return true;
        }
        if (!span_is_empty(*text) && g_ascii_isdigit(*text->start)) {
            member->value = take_number(text);
            return true;
        }
    }
    return false;
}

bool log_json_find(Span text, const char *const *keys, Span *value)
{
    for (JsonMember member; log_json_next(&text, &member);) {
        for (const char *const *key = keys; *key != NULL; key++) {
            if (**key == *member.key.start && span_equals(member.key, span_of(*key))) {
                *value = member.value;
                return true;
            }
        }
    }
    return false;
}

bool log_json_find_message(Span line, Span *value)
{
    static const char *const keys[] = {"msg", "message", "log", "MESSAGE", "textPayload", NULL};
    return log_json_find(line, keys, value);
}

static bool take_unit(Span *text, gunichar *unit)
{
    Span digits = {text->start, text->start + MIN(span_length(*text), 4)};
    uint64_t value = 0;
    const bool found = span_take_hex(&digits, &value) && digits.start == text->start + 4;
    text->start = digits.start;
    *unit = (gunichar)value;
    return found;
}

/* What follows "\u". */
static gunichar take_character(Span *text)
{
    gunichar high = 0;
    gunichar low = 0;
    if (!take_unit(text, &high) || (high & 0xf800) != 0xd800) {
        return high != 0 ? high : ' ';
    }
    return span_take(text, "\\u") && take_unit(text, &low) && (low & 0xfc00) == 0xdc00
               ? 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff)
               : REPLACEMENT_CHARACTER;
}

Span log_json_unescape(Span text, GString *buffer)
{
    static const char controls[128] = {
        ['n'] = '\n', ['t'] = '\t', ['r'] = '\r', ['b'] = '\b', ['f'] = '\f'};
    const char *escape = memchr(text.start, '\\', span_length(text));
    if (escape == NULL) {
        return text;
    }
    char *out = g_string_set_size(buffer, span_length(text))->str;
    for (; escape != NULL && escape + 1 < text.end;
         escape = memchr(text.start, '\\', span_length(text))) {
        out = mempcpy(out, text.start, (size_t)(escape - text.start));
        const char letter = escape[1];
        text.start = escape + 2;
        if (letter == 'u') {
            out += g_unichar_to_utf8(take_character(&text), out);
        } else {
            *out++ = (char)((guchar)letter < sizeof controls && controls[(guchar)letter] != 0
                                ? controls[(guchar)letter]
                                : letter);
        }
    }
    return (Span){buffer->str, mempcpy(out, text.start, span_length(text))};
}
