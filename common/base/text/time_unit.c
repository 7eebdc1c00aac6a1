#include "base/text/time_unit.h"

enum {
    LONGEST_UNIT = sizeof "milliseconds" - 1
};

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
