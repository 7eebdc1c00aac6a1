#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* Tables of units end with a NULL name. */
typedef struct {
    const char *name;
    double factor;
} Unit;

static const Unit MULTIPLES[] = {{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {0}};
static const Unit PERCENT[] = {{"%", 0.01}, {0}};
static const Unit TIMES[] = {{"ns", 1},
                             {"us", 1e3},
                             {"µs", 1e3},
                             {"μs", 1e3},
                             {"ms", 1e6},
                             {"s", 1e9},
                             {"sec", 1e9},
                             {"secs", 1e9},
                             {"second", 1e9},
                             {"seconds", 1e9},
                             {"m", 6e10},
                             {"min", 6e10},
                             {"mins", 6e10},
                             {"minute", 6e10},
                             {"minutes", 6e10},
                             {"h", 3.6e12},
                             {"hr", 3.6e12},
                             {"hour", 3.6e12},
                             {"hours", 3.6e12},
                             {"d", 8.64e13},
                             {"day", 8.64e13},
                             {"days", 8.64e13},
                             {0}};
static const Unit SIZES[] = {{"", 1},         {"B", 1},        {"k", 1e3},      {"K", 1e3},
                             {"kB", 1e3},     {"KB", 1e3},     {"M", 1e6},      {"MB", 1e6},
                             {"G", 1e9},      {"GB", 1e9},     {"TB", 1e12},    {"KiB", 0x1p10},
                             {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {0}};

/* Keeps every result exact in an int64 and far from overflow. */
static const double LARGEST = 1e18;

static const char NUMBER[] =
    "\\G\\s*\\+?((?:[1-9]\\d{0,2}(?:[,_ ]\\d{3})+|\\d+(?:_\\d+)*|(?=\\.\\d))"
    "(?:\\.\\d*)?(?:[eE][-+]?\\d+)?)\\s*([^\\d\\s]*)\\s*";

static double number_without_grouping(const char *text)
{
    g_auto(GStrv) groups = g_strsplit_set(text, ",_ ", -1);
    g_autofree char *digits = g_strjoinv("", groups);
    return g_ascii_strtod(digits, NULL);
}

static double unit_factor(const Unit *units, const char *name)
{
    for (; units->name != NULL; units++) {
        if (strcmp(units->name, name) == 0) {
            return units->factor;
        }
    }
    return NAN;
}

/* The sum of up to `most_terms` numbers with units; NaN if `text` is anything else. */
static double parse_quantity(const char *text, const Unit *units, int most_terms)
{
    g_autoptr(GRegex) regex = g_regex_new(NUMBER, G_REGEX_RAW, 0, NULL);
    double sum = 0;
    int position = 0;
    for (int term = 0; term < most_terms; term++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match_full(regex, text, -1, position, 0, &match, NULL)) {
            break;
        }
        g_autofree char *number = g_match_info_fetch(match, 1);
        g_autofree char *unit = g_match_info_fetch(match, 2);
        const double value = number_without_grouping(number);
        sum += value == 0 && *unit == '\0' ? 0 : value * unit_factor(units, unit);
        g_match_info_fetch_pos(match, 0, NULL, &position);
        if (text[position] == '\0') {
            return sum <= LARGEST ? sum : NAN;
        }
    }
    return NAN;
}

bool units_parse_number(const char *text, double *value, GError **error)
{
    *value = parse_quantity(text, MULTIPLES, 1);
    return !isnan(*value) ||
           error_set(error, ERROR_INPUT, "'%s' is not a number such as 20000, 20k or 1.5", text);
}

bool units_parse_count(const char *text, uint64_t *count, GError **error)
{
    if (g_regex_match_simple("^\\s*[1-9]\\d{0,2}\\.\\d{3}\\s*$", text, 0, 0)) {
        return error_set(error, ERROR_INPUT,
                         "'%s' is ambiguous; write a count without a dot, as in 20000", text);
    }
    const double value = parse_quantity(text, MULTIPLES, 1);
    if (isnan(value) || fabs(value - round(value)) > 1e-6) {
        return error_set(error, ERROR_INPUT, "'%s' is not a whole number such as 50000 or 50k",
                         text);
    }
    *count = (uint64_t)round(value);
    return true;
}

bool units_parse_duration(const char *text, uint64_t *ns, GError **error)
{
    const double value = parse_quantity(text, TIMES, 4);
    if (isnan(value)) {
        return error_set(error, ERROR_INPUT,
                         "'%s' is not a duration with its unit, such as 10us, 1.5s or 2h", text);
    }
    *ns = (uint64_t)round(value);
    return true;
}

bool units_parse_percent(const char *text, double *fraction, GError **error)
{
    *fraction = parse_quantity(text, PERCENT, 1);
    return !isnan(*fraction) ||
           error_set(error, ERROR_INPUT, "'%s' is not a percentage such as 20%% or 0.5%%", text);
}

bool units_parse_bytes(const char *text, uint64_t *bytes, GError **error)
{
    const double value = parse_quantity(text, SIZES, 1);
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
    const Formatted digits = formatted("%" PRIu64, count);
    const size_t length = strlen(digits.text);
    Formatted result = {0};
    char *out = result.text;
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            *out++ = ',';
        }
        *out++ = digits.text[i];
    }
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

uint64_t units_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
