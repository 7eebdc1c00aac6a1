#include "base/text/text.h"

#define NOT_TEXT(encoding)                                                                         \
    "is not UTF-8 text; if the input is " encoding ", convert it with `iconv -f " encoding         \
    " -t UTF-8`"

#define ESCAPE '\033'

size_t text_plain_length(Span text)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    const char *next = text.start;
    for (uint64_t word = 0; text.end - next >= (ptrdiff_t)sizeof word; next += sizeof word) {
        memcpy(&word, next, sizeof word);
        /* A byte below ' ' or above '~' sets its highest bit in one of these. */
        if (((word - ' ' * ones) | (word + ones) | word) & 0x80 * ones) {
            break;
        }
    }
    while (next < text.end && *next >= ' ' && *next <= '~') {
        next++;
    }
    return (size_t)(next - text.start);
}

char *text_printable(const char *text, gssize length)
{
    const char *end = text + (length < 0 ? strlen(text) : (size_t)length);
    if (text + text_plain_length((Span){text, end}) == end) {
        return g_strndup(text, (gsize)(end - text));
    }
    GString *printable = g_string_sized_new((gsize)(end - text));
    while (text < end) {
        const gunichar character = g_utf8_get_char_validated(text, end - text);
        const bool valid = character != (gunichar)-1 && character != (gunichar)-2;
        if (valid && (!g_unichar_iscntrl(character) || character == '\n' || character == '\t')) {
            g_string_append_unichar(printable, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(printable, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(printable, FALSE);
}

char *text_one_line(const char *text)
{
    char *line = text_printable(text, -1);
    for (char *gap = line; (gap = strpbrk(gap, "\n\t")) != NULL;) {
        *gap = ' ';
    }
    return line;
}

static size_t character_width(const char *text)
{
    const gunichar character = g_utf8_get_char(text);
    if (g_unichar_iszerowidth(character)) {
        return 0;
    }
    return g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *text)
{
    size_t width = text_plain_length(span_of(text));
    for (text += width; *text != '\0'; text = g_utf8_next_char(text)) {
        width += character_width(text);
    }
    return width;
}

char *text_shorten(const char *text, size_t width)
{
    if (text_width(text) <= width) {
        return g_strdup(text);
    }
    const char *end = text;
    for (size_t used = strlen("..."); used + character_width(end) <= width;
         end = g_utf8_next_char(end)) {
        used += character_width(end);
    }
    return g_strdup_printf("%.*s...", (int)(end - text), text);
}

const char *text_fault(Span bytes, const char **at)
{
    Span rest = bytes;
    while (!span_is_empty(rest)) {
        rest.start += text_plain_length(rest);
        if (!span_take(&rest, "\n") && !span_take(&rest, "\t")) {
            break;
        }
    }
    if (span_is_empty(rest) || g_utf8_validate_len(rest.start, span_length(rest), at)) {
        return NULL;
    }
    /* Only an example for the user, who knows where the file came from. */
    return memchr(bytes.start, '\0', span_length(bytes)) != NULL ? NOT_TEXT("UTF-16")
                                                                 : NOT_TEXT("WINDOWS-1252");
}

bool text_check(Span bytes, GError **error)
{
    const char *at = NULL;
    const char *fault = text_fault(bytes, &at);
    size_t line = 1;
    for (const char *next = bytes.start; fault != NULL && next < at; next++) {
        line += *next == '\n' || (*next == '\r' && next[1] != '\n');
    }
    return fault == NULL || error_set(error, ERROR_INPUT, "line %zu %s", line, fault);
}

char *text_decode(const char *data, size_t length, GError **error)
{
    Span bytes = length > 0 ? (Span){data, data + length} : span_of("");
    if (!text_check(bytes, error)) {
        return NULL;
    }
    span_take(&bytes, TEXT_BOM);
    char *text = span_copy(bytes);
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (in[0] != '\r' || in[1] != '\n') {
            *out++ = *in == '\r' ? '\n' : *in;
        }
    }
    *out = '\0';
    return text;
}

static bool same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Levenshtein distance, ignoring case; two swapped letters count as one slip. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strlen(b);
    g_autofree size_t *rows = g_new0(size_t, 3 * (length + 1));
    size_t *row = rows;
    size_t *above = row + length + 1;
    size_t *two_above = above + length + 1;
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (size_t i = 0; a[i] != '\0'; i++) {
        size_t *const oldest = two_above;
        two_above = above;
        above = row;
        row = oldest;
        row[0] = i + 1;
        for (size_t j = 0; j < length; j++) {
            row[j + 1] = MIN(above[j] + !same_letter(a[i], b[j]), MIN(row[j], above[j + 1]) + 1);
            if (i > 0 && j > 0 && same_letter(a[i], b[j - 1]) && same_letter(a[i - 1], b[j])) {
                row[j + 1] = MIN(row[j + 1], two_above[j - 1] + 1);
            }
        }
    }
    return row[length];
}

/* The one choice that starts with `word`, or NULL. */
static const char *only_completion(const char *word, const char *const *choices)
{
    const char *found = NULL;
    for (; *choices != NULL; choices++) {
        if (g_ascii_strncasecmp(*choices, word, strlen(word)) == 0) {
            if (found != NULL && !g_str_equal(found, *choices)) {
                return NULL;
            }
            found = *choices;
        }
    }
    return found;
}

const char *text_nearest(const char *word, const char *const *choices)
{
    const size_t length = strlen(word);
    const char *nearest = length >= 3 ? only_completion(word, choices) : NULL;
    /* A completion is as good as one slip. A word of which nothing is left is no misspelling. */
    size_t least = nearest != NULL ? 1 : MIN(MAX(2, length / 3) + 1, MAX(length, 1));
    for (; *choices != NULL; choices++) {
        const size_t distance = edit_distance(word, *choices);
        if (distance < least) {
            least = distance;
            nearest = *choices;
        }
    }
    return nearest;
}

bool text_matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

GStrv text_find_all(const char *pattern, Span text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_regex_match_full(regex, text.start ?: "", (gssize)span_length(text), 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_ptr_array_add(found, g_match_info_fetch(match, g_match_info_get_match_count(match) - 1));
    }
    return (GStrv)g_ptr_array_free(found, FALSE);
}

char *text_find(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

bool text_matches_glob(const char *glob, const char *text)
{
    if (g_utf8_validate(glob, -1, NULL) && g_utf8_validate(text, -1, NULL)) {
        return g_pattern_match_simple(glob, text);
    }
    g_autofree char *valid_glob = text_printable(glob, -1);
    g_autofree char *valid_text = text_printable(text, -1);
    return g_pattern_match_simple(valid_glob, valid_text);
}

char *text_wrap(const char *text, size_t indent, size_t width)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    GString *wrapped = g_string_new(NULL);
    size_t column = indent;
    for (char **word = words; *word != NULL; word++) {
        if (word != words && column + 1 + text_width(*word) > width) {
            g_string_append_printf(wrapped, "\n%*s", (int)indent, "");
            column = indent;
        } else if (word != words) {
            g_string_append_c(wrapped, ' ');
            column++;
        }
        g_string_append(wrapped, *word);
        column += text_width(*word);
    }
    return g_string_free(wrapped, FALSE);
}

char *globs_escape(const char *text)
{
    GString *escaped = g_string_new(NULL);
    for (; *text != '\0'; text++) {
        g_string_append(escaped, strchr("*?[]{}\\", *text) != NULL ? "\\" : "");
        g_string_append_c(escaped, *text);
    }
    return g_string_free(escaped, false);
}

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
