#include "base/text/units.h"

#include "base/log.h"
#include "base/text/number.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

enum {
    LONGEST_UNIT = sizeof "milliseconds" - 1,
};

/* Keeps every result exact in an int64 and far from overflow. */
static const double LARGEST = 1e18;

enum {
    MOST_END_DECIMALS = 4, /* of an interval's end; anything smaller is a rounding error */
};

/* A number with whatever may group its digits, and the word after it. */
static const char TERM[] = "\\G\\s*\\+?(\\.?\\d(?:\\d|[.,_' ’](?=\\d))*\\.?(?:[eE][-+]?\\d+)?)"
                           "\\s*([^\\d\\s.,]*)\\s*";

/* What a unit multiplies by; NaN for a word that is none. */
typedef double (*UnitFactor)(const char *unit);

static double multiple_factor(const char *unit)
{
    g_autofree char *one = g_strconcat("1", unit, NULL);
    return strlen(unit) <= 1 ? number_read(one, DECIMAL_POINT).value : NAN;
}

static double percent_factor(const char *unit)
{
    return g_str_equal(unit, "%") ? 0.01 : NAN;
}

static double time_factor(const char *unit)
{
    return time_unit_ns(span_of(unit)) ?: NAN;
}

static double size_factor(const char *unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = *unit != '\0' ? strchr(prefixes, g_ascii_tolower(*unit)) : NULL;
    const bool is_binary = prefix != NULL && g_ascii_tolower(unit[1]) == 'i';
    unit += (prefix != NULL) + is_binary;
    if (*unit != '\0' && g_ascii_strcasecmp(unit, "b") != 0) {
        return NAN;
    }
    return pow(is_binary ? 1024 : 1000, prefix != NULL ? (double)(prefix - prefixes + 1) : 0);
}

/* With plain spaces. A byte that is not UTF-8 becomes part of no number and no unit. */
static char *typed_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GRegex) spaces = g_regex_new("\\h", 0, 0, NULL);
    return g_regex_replace_literal(spaces, valid, -1, 0, " ", 0, NULL);
}

static double read_term(const char *digits, const char *unit, UnitFactor factor)
{
    /* Underscores stand anywhere in YAML's and Python's numbers. */
    g_autoptr(GString) joined = g_string_new(digits);
    g_string_replace(joined, "_", "", 0);
    const Number number = number_read(joined->str, DECIMAL_UNKNOWN);
    /* Without a unit, 20,00 is more likely to lack a digit than to have decimals. */
    if (*unit == '\0' && number.mark == DECIMAL_COMMA && strchr(digits, '.') == NULL) {
        return NAN;
    }
    return number.value == 0 && *unit == '\0' ? 0 : number.value * factor(unit);
}

/* The sum of up to `most_terms` numbers with units; NaN if `typed` is anything else. */
static double parse_quantity(const char *typed, UnitFactor factor, int most_terms)
{
    g_autofree char *text = typed_text(typed);
    g_autoptr(GRegex) regex = g_regex_new(TERM, 0, 0, NULL);
    double sum = 0;
    int position = 0;
    for (int term = 0; term < most_terms; term++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match_full(regex, text, -1, position, 0, &match, NULL)) {
            break;
        }
        g_autofree char *digits = g_match_info_fetch(match, 1);
        g_autofree char *unit = g_match_info_fetch(match, 2);
        sum += read_term(digits, unit, factor);
        g_match_info_fetch_pos(match, 0, NULL, &position);
        if (text[position] == '\0') {
            return sum <= LARGEST ? sum : NAN;
        }
    }
    return NAN;
}

/* As in 20.000, which is twenty thousand in much of the world. */
static bool has_doubtful_point(const char *text)
{
    return g_regex_match_simple("^\\s*[1-9]\\d{0,2}\\.\\d{3}\\s*$", text, G_REGEX_RAW, 0);
}

bool units_parse_number(const char *text, double *value, GError **error)
{
    *value = parse_quantity(text, multiple_factor, 1);
    if (has_doubtful_point(text)) {
        log_warning("'%s' is read as %g; if you mean %.0f, leave out the dot", text, *value,
                    *value * 1000);
    }
    return !isnan(*value) ||
           error_set(error, ERROR_INPUT, "'%s' is not a number such as 20000, 20k or 1.5%s", text,
                     strchr(text, ',') != NULL ? "; a comma must group three digits" : "");
}

bool units_parse_count(const char *text, uint64_t *count, GError **error)
{
    if (has_doubtful_point(text)) {
        return error_set(error, ERROR_INPUT,
                         "'%s' is ambiguous; write a count without a dot, as in 20000", text);
    }
    const double value = parse_quantity(text, multiple_factor, 1);
    if (isnan(value) || fabs(value - round(value)) > 1e-6) {
        return error_set(error, ERROR_INPUT, "'%s' is not a whole number such as 50000 or 50k",
                         text);
    }
    *count = (uint64_t)round(value);
    return true;
}

bool units_parse_duration(const char *text, uint64_t *ns, GError **error)
{
    const double value = parse_quantity(text, time_factor, 4);
    if (isnan(value)) {
        return error_set(error, ERROR_INPUT,
                         "'%s' is not a duration with its unit, such as 10us, 1.5s or 2h", text);
    }
    *ns = (uint64_t)round(value);
    return true;
}

bool units_parse_percent(const char *text, double *fraction, GError **error)
{
    *fraction = parse_quantity(text, percent_factor, 1);
    return !isnan(*fraction) ||
           error_set(error, ERROR_INPUT, "'%s' is not a percentage such as 20%% or 0.5%%", text);
}

bool units_parse_dollars(const char *text, double *dollars, GError **error)
{
    return units_parse_number(text + (*text == '$'), dollars, NULL) ||
           error_set(error, ERROR_INPUT, "'%s' is no amount of dollars, such as 5 or 0.50", text);
}

bool units_parse_bytes(const char *text, uint64_t *bytes, GError **error)
{
    const double value = parse_quantity(text, size_factor, 1);
    if (isnan(value)) {
        return error_set(error, ERROR_INPUT, "'%s' is not a size such as 512MB or 2GiB", text);
    }
    *bytes = (uint64_t)round(value);
    return true;
}

G_GNUC_PRINTF(1, 2) static Formatted formatted(const char *format, ...)
{
    Formatted result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

Formatted units_count(uint64_t count)
{
    char digits[sizeof "18,446,744,073,709,551,615"];
    char *at = digits + sizeof digits;
    for (int place = 0; place == 0 || count > 0; place++, count /= 10) {
        if (place > 0 && place % 3 == 0) {
            *--at = ',';
        }
        *--at = (char)('0' + count % 10);
    }
    Formatted result = {0};
    memcpy(result.text, at, (size_t)(digits + sizeof digits - at));
    return result;
}

Formatted units_number(double value)
{
    const double size = fabs(value);
    if (!isfinite(value)) {
        return formatted("-");
    }
    if (size > LARGEST || size < 1e-4) {
        return formatted("%.3g", value);
    }
    if (size >= 99.95) {
        return formatted("%s%s", value < 0 ? "-" : "", units_count((uint64_t)round(size)).text);
    }
    return formatted("%#.3g", value);
}

/* `names` step up by thousands; the first of them takes no fraction if the value has none. */
static Formatted scaled(double value, const char *const *names)
{
    if (!isfinite(value)) {
        return formatted("-");
    }
    if (fabs(value) < 999.5 && value == round(value)) {
        return formatted("%.0f %s", value, *names);
    }
    for (; fabs(value) >= 999.5 && names[1] != NULL; names++) {
        value /= 1000;
    }
    return formatted("%s %s", units_number(value).text, *names);
}

Formatted units_duration(double ns)
{
    if (!(ns >= 120e9 && ns <= LARGEST)) {
        return scaled(ns, (const char *const[]){"ns", "us", "ms", "s", NULL});
    }
    const uint64_t seconds = (uint64_t)round(ns / 1e9);
    if (seconds < 3600) {
        return formatted("%" PRIu64 "m %02" PRIu64 "s", seconds / 60, seconds % 60);
    }
    return formatted("%" PRIu64 "h %02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
}

Formatted units_bytes(double bytes)
{
    return scaled(bytes, (const char *const[]){"B", "kB", "MB", "GB", "TB", NULL});
}

Formatted units_gain(double percent)
{
    if (!isfinite(percent)) {
        return formatted("-");
    }
    return formatted("%+.1f%%", fabs(percent) < 0.05 ? 0 : percent);
}

static Formatted interval_end(double percent)
{
    for (int decimals = 1; decimals <= MOST_END_DECIMALS; decimals++) {
        if (fabs(percent) >= 0.5 * pow(10, -decimals)) {
            return formatted("%+.*f%%", decimals, percent);
        }
    }
    return units_gain(0);
}

Formatted units_interval(double low_pct, double high_pct)
{
    return isfinite(low_pct) && isfinite(high_pct)
               ? formatted("%s to %s", interval_end(low_pct).text, interval_end(high_pct).text)
               : (Formatted){""};
}

uint64_t units_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

typedef struct {
    const char *name;
    double ns;
} Unit;

/* What may stand before "s". Micro is also the micro sign or a Greek mu. */
static const Unit PREFIXES[] = {{"m", 1e6},      {"u", 1e3},     {"\u00b5", 1e3},
                                {"\u03bc", 1e3}, {"n", 1},       {"", 1e9},
                                {"milli", 1e6},  {"micro", 1e3}, {"nano", 1}};
static const Unit LONGER[] = {{"m", 6e10},       {"min", 6e10},    {"mins", 6e10}, {"minute", 6e10},
                              {"minutes", 6e10}, {"h", 36e11},     {"hr", 36e11},  {"hrs", 36e11},
                              {"hour", 36e11},   {"hours", 36e11}, {"d", 864e11},  {"day", 864e11},
                              {"days", 864e11}};

static bool is_seconds(Span word)
{
    if (!span_take(&word, "second") && !span_take(&word, "sec")) {
        return span_equals(word, span_of("s"));
    }
    return span_is_empty(word) || span_equals(word, span_of("s"));
}

static double unit_of_lower_case(Span word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES); i++) {
        Span rest = word;
        if (span_take(&rest, PREFIXES[i].name) && is_seconds(rest)) {
            return PREFIXES[i].ns;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(LONGER); i++) {
        if (span_equals(word, span_of(LONGER[i].name))) {
            return LONGER[i].ns;
        }
    }
    return 0;
}

double time_unit_ns(Span word)
{
    if (span_equals(word, span_of("ms"))) {
        return 1e6;
    }
    /* "12 M" is a size, a count or months. */
    if (span_length(word) > LONGEST_UNIT || span_equals(word, span_of("M"))) {
        return 0;
    }
    char lower[LONGEST_UNIT + 1] = "";
    for (size_t i = 0; i < span_length(word); i++) {
        lower[i] = g_ascii_tolower(word.start[i]);
    }
    return unit_of_lower_case(span_of(lower));
}

Formatted units_reading(double value, const char *unit)
{
    const size_t length = strcspn(unit, "/");
    g_autofree char *counted = g_strndup(unit, length);
    Formatted text = units_number(value);
    if (g_str_equal(counted, "ns") && value >= 1000) {
        text = units_duration(value);
    } else if (g_str_equal(counted, "bytes")) {
        text = units_bytes(value);
    } else if (length > 0 && !g_str_equal(counted, "1")) {
        g_strlcat(text.text, " ", sizeof text.text);
        g_strlcat(text.text, counted, sizeof text.text);
    }
    g_strlcat(text.text, unit + length, sizeof text.text);
    return text;
}
