#include "profile/formats/json/values.h"

#include "base/text/units.h"

#include <math.h>

enum {
    MOST_LEVELS = 1000,
    MOST_ITEMS = 50 * 1000 * 1000,
    LONGEST_NUMBER = 63,
};

static const char nothing[] = "";
static const Span missing = {nothing, nothing};

/* Past the string that opens at `at`; NULL if it does not end. */
static const char *skip_string(const char *at, const char *end)
{
    for (at++; at < end; at += *at == '\\' && at + 1 < end ? 2 : 1) {
        if (*at == '"') {
            return at + 1;
        }
    }
    return NULL;
}

/* Past a number, or a word such as null or NaN. */
static const char *skip_word(const char *at, const char *end)
{
    while (at < end && (g_ascii_isalnum(*at) || *at == '.' || *at == '-' || *at == '+')) {
        at++;
    }
    return at;
}

/* The check functions take what they accept, and leave `text` empty if it stops early. */
static bool check_value(Span *text, unsigned level, GError **error);

static bool check_mark(Span *text, const char *mark, GError **error)
{
    span_skip_spaces(text);
    return span_take(text, mark) ||
           error_set(error, ERROR_INPUT, "the JSON is damaged: '%s' is missing", mark);
}

static bool check_items(Span *text, unsigned level, GError **error)
{
    const bool is_object = *text->start++ == '{';
    if (level == MOST_LEVELS) {
        return error_set(error, ERROR_INPUT, "the JSON is nested deeper than the limit of %s",
                         units_count(MOST_LEVELS).text);
    }
    for (size_t count = 0; count <= MOST_ITEMS; count++) {
        span_skip_spaces(text);
        if (span_is_empty(*text) || *text->start == ']' || *text->start == '}') {
            return check_mark(text, is_object ? "}" : "]", error);
        }
        if (is_object && *text->start != '"') {
            return check_mark(text, "\"", error);
        }
        if (!check_value(text, level + 1, error) ||
            (is_object && !(check_mark(text, ":", error) && check_value(text, level + 1, error)))) {
            return false;
        }
        span_skip_spaces(text);
        if (!span_take(text, ",")) {
            return span_take(text, is_object ? "}" : "]") || check_mark(text, ",", error);
        }
    }
    return error_set(error, ERROR_INPUT, "a list is longer than the limit of %s items",
                     units_count(MOST_ITEMS).text);
}

static bool check_value(Span *text, unsigned level, GError **error)
{
    span_skip_spaces(text);
    const char *start = text->start;
    const char first = (char)(span_is_empty(*text) ? '\0' : *start);
    if (first == '{' || first == '[') {
        return check_items(text, level, error);
    }
    const char *end = first == '"' ? skip_string(start, text->end) : skip_word(start, text->end);
    text->start = end ?: text->end;
    return text->start > start ||
           error_set(error, ERROR_INPUT, "the JSON is damaged: a value is missing");
}

bool value_check(Span text, bool *is_cut, GError **error)
{
    Span rest = text;
    g_autoptr(GError) cause = NULL;
    const bool is_whole = check_value(&rest, 0, &cause);
    span_skip_spaces(&rest);
    *is_cut = !is_whole;
    if (span_is_empty(rest)) {
        return true;
    }
    if (is_whole) {
        error_set(&cause, ERROR_INPUT, "more follows the JSON. Give one profile at a time");
    }
    size_t line = 1;
    const char *line_start = text.start;
    for (const char *at = text.start; at < rest.start; at++) {
        line += *at == '\n';
        line_start = *at == '\n' ? at + 1 : line_start;
    }
    return error_set(error, ERROR_INPUT, "line %zu, column %td: %s", line,
                     rest.start - line_start + 1, cause->message);
}

/* NULL if it does not end. */
static const char *skip_value(const char *at, const char *end)
{
    if (*at != '"' && *at != '{' && *at != '[') {
        return skip_word(at, end);
    }
    for (int level = 0; at != NULL && at < end;) {
        level += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at = *at == '"' ? skip_string(at, end) : at + 1;
        if (level == 0) {
            return at;
        }
    }
    return NULL;
}

Span value_items(Span list)
{
    return span_take(&list, "[") ? list : missing;
}

Span value_members(Span object)
{
    return span_take(&object, "{") ? object : missing;
}

bool value_next(Span *items, Span *item)
{
    const char *at = items->start;
    while (at < items->end && (*at == ',' || *at == ':' || g_ascii_isspace(*at))) {
        at++;
    }
    const char *end = at < items->end ? skip_value(at, items->end) : at;
    *item = (Span){at, end ?: items->end};
    items->start = item->end;
    return end != NULL && end > at;
}

bool value_next_member(Span *members, Span *key, Span *value)
{
    return value_next(members, key) &&
           (value_next(members, value) || span_starts_with(*value, "["));
}

void value_pick(Span object, const ValuePick *picks)
{
    size_t lacking = 0;
    for (; picks[lacking].key != NULL; lacking++) {
        *picks[lacking].value = missing;
    }
    for (Span members = value_members(object), key, value;
         lacking > 0 && value_next_member(&members, &key, &value);) {
        for (const ValuePick *pick = picks; pick->key != NULL; pick++) {
            if (key.start[1] == *pick->key && span_is_empty(*pick->value) &&
                value_is(key, pick->key)) {
                *pick->value = value;
                lacking--;
            }
        }
    }
}

Span value_get(Span object, const char *key)
{
    Span value;
    VALUE_PICK(object, {key, &value});
    return value;
}

/* Without its quotes, if it has any. */
static Span content_of(Span value)
{
    return span_starts_with(value, "\"") ? (Span){value.start + 1, value.end - 1} : value;
}

bool value_is(Span value, const char *text)
{
    return span_starts_with(value, "\"") && span_equals(content_of(value), span_of(text));
}

double value_number(Span value)
{
    value = content_of(value);
    Span rest = value;
    uint64_t whole = 0;
    if (span_take_decimal(&rest, &whole) && span_is_empty(rest) && span_length(value) < 20) {
        return (double)whole;
    }
    if (span_is_empty(value) || span_length(value) > LONGEST_NUMBER) {
        return NAN;
    }
    char text[LONGEST_NUMBER + 1];
    *(char *)mempcpy(text, value.start, span_length(value)) = '\0';
    char *end = NULL;
    const double number = g_ascii_strtod(text, &end);
    return *end == '\0' && isfinite(number) ? number : NAN;
}

/* What follows \u. */
static gunichar take_code(Span *text)
{
    Span digits = {text->start, text->start + MIN(span_length(*text), 4)};
    uint64_t code = 0;
    span_take_hex(&digits, &code);
    text->start = digits.start;
    return (gunichar)code;
}

static gunichar take_escaped(Span *text)
{
    static const char letters[] = "bfnrt";
    if (!span_take(text, "u")) {
        const char *known = memchr(letters, *text->start++, sizeof letters - 1);
        return (unsigned char)(known != NULL ? "\b\f\n\r\t"[known - letters] : text->start[-1]);
    }
    const gunichar code = take_code(text);
    if (code >> 10 == 0xd800 >> 10 && span_take(text, "\\u")) {
        return 0x10000 + ((code & 0x3ff) << 10 | (take_code(text) & 0x3ff));
    }
    return code != 0 && g_unichar_validate(code) ? code : 0xfffd;
}

Span value_text(Span value, GString *buffer)
{
    Span text = span_starts_with(value, "\"") ? content_of(value) : missing;
    if (span_find(text, "\\") == NULL) {
        return text;
    }
    g_string_truncate(buffer, 0);
    while (!span_is_empty(text)) {
        const char next = *text.start++;
        if (next == '\\' && !span_is_empty(text)) {
            g_string_append_unichar(buffer, take_escaped(&text));
        } else {
            g_string_append_c(buffer, next);
        }
    }
    return (Span){buffer->str, buffer->str + buffer->len};
}

void value_list(Span list, GArray *all)
{
    g_array_set_size(all, 0);
    for (Span items = value_items(list), item; value_next(&items, &item);) {
        g_array_append_val(all, item);
    }
}

Span value_at(const GArray *list, double index)
{
    return value_index(index) < list->len ? g_array_index(list, Span, value_index(index)) : missing;
}
