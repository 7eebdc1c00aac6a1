#include "logs/log_lines.h"

#include "base/text/number.h"
#include "base/text/text.h"
#include "base/text/units.h"

#include <math.h>

enum {
    LONGEST_NUMBER = 18, /* digits that are used */
    LONGEST_EXPONENT = 30,
};

#define LONGEST_NS 1e18

static bool is_letter(char byte)
{
    return g_ascii_isalpha(byte) || (guchar)byte >= 0x80;
}

static bool may_start_unit(char byte)
{
    return byte == 'm' || strchr("unshMUNSH\xc2\xce", byte) != NULL;
}

/* Whether `word` has bytes that are no text, and then a unit or, at `end`, more digits. They might
 * be any prefix, space or mark, so the time might be any. */
static bool is_garbled(Span word, const char *end)
{
    Span rest = word;
    while (rest.start < rest.end && (guchar)*rest.start >= 0x80) {
        rest.start++;
    }
    return rest.start > word.start && text_fault((Span){word.start, rest.start}, NULL) != NULL &&
           (span_is_empty(rest) ? rest.end < end && g_ascii_isdigit(*rest.end)
                                : time_unit_ns(rest) > 0);
}

bool log_take_unit(Span *text, double *unit)
{
    Span word = *text;
    while (span_take(&word, " ") || span_take(&word, "\u00a0") || span_take(&word, "\u202f") ||
           span_take(&word, "\t")) {
    }
    for (word.end = word.start; word.end < text->end && is_letter(*word.end);) {
        word.end++;
    }
    /* In "12 s=5" and "12 h_count: 5" the word is the next field's name. */
    const bool is_name = word.end < text->end && word.start > text->start &&
                         (*word.end == '=' || *word.end == '_' || g_ascii_isdigit(*word.end));
    const double found =
        span_is_empty(word) || is_name || !may_start_unit(*word.start) ? 0 : time_unit_ns(word);
    if (found == 0 && !is_garbled(word, text->end)) {
        return false;
    }
    *unit = found ?: NAN;
    text->start = word.end;
    return true;
}

/* A number is `digits` times ten to the `exponent`. */
typedef struct {
    uint64_t digits;
    int count, exponent;
} Decimal;

static size_t take_digits(Span *text, Decimal *number, bool is_fraction)
{
    const char *start = text->start;
    for (; text->start < text->end && g_ascii_isdigit(*text->start); text->start++) {
        const bool is_used = number->count < LONGEST_NUMBER;
        number->digits =
            is_used ? number->digits * 10 + (uint64_t)(*text->start - '0') : number->digits;
        number->count += number->digits > 0;
        number->exponent += !is_used - is_fraction;
    }
    return (size_t)(text->start - start);
}

static void take_exponent(Span *text, Decimal *number)
{
    Span rest = *text;
    if (!span_take(&rest, "e") && !span_take(&rest, "E")) {
        return;
    }
    const bool is_negative = !span_take(&rest, "+") && span_take(&rest, "-");
    uint64_t exponent = 0;
    if (span_take_decimal(&rest, &exponent) && exponent <= LONGEST_EXPONENT) {
        number->exponent += is_negative ? -(int)exponent : (int)exponent;
        *text = rest;
    }
}

/* Nearly every time is written so, and this is exact and quick. */
static bool take_plain_number(Span *text, Decimal *number)
{
    *number = (Decimal){0};
    size_t length = take_digits(text, number, false);
    if (span_length(*text) > 1 && *text->start == '.' && g_ascii_isdigit(text->start[1])) {
        text->start++;
        length += take_digits(text, number, true);
    }
    if (length > 0) {
        take_exponent(text, number);
    }
    return length > 0;
}

/* Dividing last keeps 0.1 ms exactly 100,000 ns. */
static double in_unit(Decimal number, double unit)
{
    static const double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    const double scaled = (double)number.digits * unit;
    return number.exponent <= 0 && -number.exponent < (int)G_N_ELEMENTS(powers)
               ? scaled / powers[-number.exponent]
               : scaled * pow(10, number.exponent);
}

/* 1.234 to 999.999: where the comma is the decimal mark, those are thousands. */
static bool may_be_grouped(Decimal number)
{
    return number.exponent == -3 && number.count >= 4 && number.count <= 6;
}

static bool starts_with_unit(Span text)
{
    return log_take_unit(&text, &(double){0});
}

/* A plain space groups digits only if a unit follows them, as in "20 000 ms". */
static const char *number_end(Span text)
{
    const size_t length = span_length(text);
    const char *first = text.start + number_find_end(text.start, length, 0);
    first -= first[-1] == 'M' || first[-1] == 'G'; /* "7M" is a size */
    Span rest = {first, text.end};
    while (span_length(rest) > 3 && *rest.start == ' ' && g_ascii_isdigit(rest.start[1])) {
        rest.start += number_find_end(rest.start, span_length(rest), 1);
    }
    return starts_with_unit(rest) ? rest.start : first;
}

/* Whether a number may go on behind its plain start. Most are followed by their unit. */
static bool may_go_on_at(Span rest)
{
    return (span_length(rest) > 1 && g_ascii_isdigit(rest.start[1]) && !is_letter(*rest.start)) ||
           (!span_is_empty(rest) && g_ascii_tolower(*rest.start) == 'k') ||
           span_starts_with(rest, "\u00a0") || span_starts_with(rest, "\xe2\x80");
}

/* Reads 1,234.5, 12,5 ms, 20_000 and so on. In "12,5,x" the comma only parts two fields. */
static bool take_local_number(Span *text, LogSpelling *spelling, double *value)
{
    const Span digits = {text->start, number_end(*text)};
    const Span rest = {digits.end, text->end};
    const Number number =
        number_read_span(digits, spelling->decimal_commas > 0 ? DECIMAL_COMMA : DECIMAL_POINT);
    const bool has_decimal_comma = number.mark == DECIMAL_COMMA && span_find(digits, ",") != NULL;
    if (isnan(number.value) || (has_decimal_comma && !span_is_empty(rest) &&
                                !g_ascii_isspace(*rest.start) && !starts_with_unit(rest))) {
        return false;
    }
    spelling->taken_to_group += number.ambiguous && spelling->decimal_commas == 0;
    spelling->decimal_commas += has_decimal_comma;
    *value = number.value;
    *text = rest;
    return true;
}

/* The ":02:03.5" of "1:02:03.5", as Python and .NET print a length of time. */
static bool take_minutes_and_seconds(Span *text, double *ns)
{
    Span rest = *text;
    Decimal minutes = {0};
    Decimal seconds;
    if (!span_take(&rest, ":") || take_digits(&rest, &minutes, false) != 2 ||
        !span_take(&rest, ":") || !take_plain_number(&rest, &seconds)) {
        return false;
    }
    *ns = in_unit(minutes, 60 * NS_PER_SECOND) + in_unit(seconds, NS_PER_SECOND);
    *text = rest;
    return true;
}

static bool take_unit_in_parentheses(Span *text, double *unit)
{
    Span rest = *text;
    double found = 0;
    span_take(&rest, " ");
    if (!span_take(&rest, "(") || !log_take_unit(&rest, &found) || !span_take(&rest, ")")) {
        return false;
    }
    *unit = found;
    *text = rest;
    return true;
}

bool log_take_duration(Span *text, double usual_unit, LogSpelling *spelling, double *ns)
{
    Span whole = *text;
    Decimal number;
    if (!take_plain_number(text, &number)) {
        return false;
    }
    if (take_minutes_and_seconds(text, ns)) {
        *ns += in_unit(number, 3600 * NS_PER_SECOND);
        return *ns <= LONGEST_NS;
    }
    double local = 0;
    const bool is_local = may_go_on_at(*text) && take_local_number(&whole, spelling, &local);
    spelling->maybe_grouped += !is_local && may_be_grouped(number);
    *text = is_local ? whole : *text;
    double unit = usual_unit;
    bool may_go_on = log_take_unit(text, &unit) || take_unit_in_parentheses(text, &unit);
    *ns = is_local ? local * unit : in_unit(number, unit);
    for (Span rest = *text; may_go_on; rest = *text) {
        const double larger = unit;
        /* "2 s 300 ms" may be two figures, but "2s300ms" and "1m 30s" are one. */
        if (unit > NS_PER_SECOND) {
            span_take(&rest, " ");
        }
        may_go_on =
            take_plain_number(&rest, &number) && log_take_unit(&rest, &unit) && !(unit >= larger);
        *ns += may_go_on ? in_unit(number, unit) : 0;
        *text = may_go_on ? rest : *text;
    }
    spelling->has_garbled_time |= isnan(*ns);
    return *ns <= LONGEST_NS;
}

double log_unit_of_name(Span name, double otherwise)
{
    const char *start = name.end;
    while (start > name.start && g_ascii_islower(start[-1])) {
        start--;
    }
    start -= start > name.start && g_ascii_isupper(start[-1]);
    const bool may_be_unit = start < name.end && may_start_unit(*start);
    return (may_be_unit ? time_unit_ns((Span){start, name.end}) : 0) ?: otherwise;
}
