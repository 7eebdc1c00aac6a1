#include "base/text/number.h"

#include <math.h>

enum {
    LONGEST_NUMBER = 400 /* any double, without an exponent */
};

/* What stands between groups of digits in some locale, besides a point, a comma or a space:
 * also a curly apostrophe and the no-break, narrow and thin spaces. */
static const char *const SEPARATORS[] = {"_", "'", "\u2019", "\u00a0", "\u202f", "\u2009", NULL};
static const char *const JOINTS[] = {".", ",", "e", "E", "e+", "E+", "e-", "E-", ".e", NULL};
static const char MULTIPLES[] = "kKMG";

/* The length of the one of `joints` that `text` starts with, followed by a digit; or 0. */
static size_t joint_ahead(const char *const *joints, const char *text, size_t length)
{
    for (; *joints != NULL; joints++) {
        const size_t size = strlen(*joints);
        if (size < length && memcmp(text, *joints, size) == 0 && g_ascii_isdigit(text[size])) {
            return size;
        }
    }
    return 0;
}

static size_t joint_behind(const char *const *joints, const char *text, size_t position)
{
    for (; *joints != NULL; joints++) {
        const size_t size = strlen(*joints);
        if (size < position && memcmp(text + position - size, *joints, size) == 0 &&
            g_ascii_isdigit(text[position - size - 1])) {
            return size;
        }
    }
    return 0;
}

size_t number_find_start(const char *text, size_t position)
{
    for (size_t step = 1; position > 0 && step > 0; position -= step) {
        step = g_ascii_isdigit(text[position - 1]) ? 1
                                                   : joint_behind(JOINTS, text, position) +
                                                         joint_behind(SEPARATORS, text, position);
    }
    return position;
}

size_t number_find_end(const char *text, size_t length, size_t position)
{
    for (size_t step = 1; position < length && step > 0; position += step) {
        const char *next = text + position;
        step = g_ascii_isdigit(*next) ? 1
                                      : joint_ahead(JOINTS, next, length - position) +
                                            joint_ahead(SEPARATORS, next, length - position);
    }
    const bool multiple = position < length && text[position] != '\0' &&
                          strchr(MULTIPLES, text[position]) != NULL &&
                          (position + 1 == length || !g_ascii_isalnum(text[position + 1]));
    return position + multiple;
}

/* Copies the digits and marks at `text`, with '_' for each other separator. Returns the rest. */
static const char *take_mantissa(const char *text, GString *mantissa)
{
    for (;;) {
        const size_t separator = *text == ' ' && g_ascii_isdigit(text[1])
                                     ? 1
                                     : joint_ahead(SEPARATORS, text, strlen(text));
        if (separator > 0) {
            g_string_append_c(mantissa, '_');
            text += separator;
        } else if (g_ascii_isdigit(*text) || *text == '.' || *text == ',') {
            g_string_append_c(mantissa, *text++);
        } else {
            return text;
        }
    }
}

/* Works out which mark is the decimal one, where the mantissa alone shows it. */
static Number classify(const char *mantissa)
{
    const char *point = strrchr(mantissa, '.');
    const char *comma = strrchr(mantissa, ',');
    if (point == NULL && comma == NULL) {
        return (Number){.mark = DECIMAL_UNKNOWN};
    }
    const char *last = point == NULL || (comma != NULL && comma > point) ? comma : point;
    const bool repeated = strchr(mantissa, *last) != last;
    const size_t before = strspn(mantissa, "0123456789");
    if (!repeated && mantissa + before == last && before >= 1 && before <= 3 && *mantissa != '0' &&
        strlen(last + 1) == 3) {
        return (Number){.ambiguous = true};
    }
    return (Number){.mark = (*last == '.') != repeated ? DECIMAL_POINT : DECIMAL_COMMA};
}

/* Rewrites the mantissa as strtod wants it. Groups have three digits, or two as in 1,23,456. */
static bool normalize(GString *mantissa, char decimal)
{
    size_t kept = 0;
    size_t group = 0;
    bool grouped = false;
    bool in_fraction = false;
    for (const char *next = mantissa->str; *next != '\0'; next++) {
        if (g_ascii_isdigit(*next)) {
            mantissa->str[kept++] = *next;
            group++;
            continue;
        }
        const bool ends_a_group =
            *next == decimal ? !grouped || group == 3 : group >= (grouped ? 2 : 1) && group <= 3;
        if (in_fraction || !ends_a_group) {
            return false;
        }
        in_fraction = *next == decimal;
        if (in_fraction) {
            mantissa->str[kept++] = '.';
        }
        grouped = true;
        group = 0;
    }
    g_string_truncate(mantissa, kept);
    return in_fraction || !grouped || group == 3;
}

/* The factor of what follows a number: nothing, a multiple or closing punctuation; else NaN. */
static double suffix_factor(const char *suffix)
{
    static const double factors[] = {1e3, 1e3, 1e6, 1e9};
    suffix += strspn(suffix, " ");
    const char *multiple = *suffix != '\0' ? strchr(MULTIPLES, *suffix) : NULL;
    suffix += multiple != NULL;
    if (suffix[strspn(suffix, "., \t\n")] != '\0') {
        return NAN;
    }
    return multiple != NULL ? factors[multiple - MULTIPLES] : 1;
}

Number number_read(const char *text, DecimalMark assumed)
{
    text += strspn(text, " \t\n");
    const double sign = *text == '-' ? -1 : 1;
    g_autoptr(GString) digits = g_string_new(NULL);
    const char *rest = take_mantissa(text + (*text == '-' || *text == '+'), digits);
    while (digits->len > 0 && !g_ascii_isdigit(digits->str[digits->len - 1])) {
        g_string_truncate(digits, digits->len - 1); /* the end of a sentence or a clause */
    }
    Number number = classify(digits->str);
    const bool has_exponent = *rest == 'e' || *rest == 'E';
    if (number.ambiguous && has_exponent) {
        number = (Number){.mark = strchr(digits->str, ',') != NULL ? DECIMAL_COMMA : DECIMAL_POINT};
    }
    const DecimalMark mark = number.ambiguous ? assumed : number.mark;
    if (digits->len == 0 || !normalize(digits, mark == DECIMAL_COMMA ? ',' : '.')) {
        return (Number){.value = NAN};
    }
    g_string_append_printf(digits, "%s%s", has_exponent ? "" : " ", rest);
    char *suffix = NULL;
    const double value = g_ascii_strtod(digits->str, &suffix);
    number.value = sign * value * suffix_factor(suffix);
    return number;
}

Number number_read_span(Span text, DecimalMark assumed)
{
    const size_t length = span_length(text);
    if (length == 0 || length > LONGEST_NUMBER || text.end[-1] == ',' ||
        memchr(text.start, '\0', length) != NULL) {
        return (Number){.value = NAN};
    }
    char copy[LONGEST_NUMBER + 1];
    *(char *)mempcpy(copy, text.start, length) = '\0';
    /* Large files are full of plain decimals, which need none of the above. */
    const char *point = strchr(copy, '.');
    if (point != NULL && strspn(copy, "0123456789.") == length && strlen(point + 1) != 3 &&
        length > 1 && strchr(point + 1, '.') == NULL) {
        return (Number){.value = g_ascii_strtod(copy, NULL), .mark = DECIMAL_POINT};
    }
    return number_read(copy, assumed);
}

bool number_is_belied(const char *text, const char *neighbor)
{
    const Number other_way = number_read(text, DECIMAL_COMMA);
    const Number witness = number_read(neighbor, DECIMAL_UNKNOWN);
    /* Whoever prints three decimals after a point prints no whole numbers. */
    const bool disagrees =
        strchr(text, '.') != NULL ? witness.mark != DECIMAL_POINT : witness.mark == DECIMAL_COMMA;
    return other_way.ambiguous && !witness.ambiguous && disagrees &&
           fabs(log10(other_way.value / witness.value)) < 1;
}
