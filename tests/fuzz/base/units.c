#include "base/text/units.h"
#include "fuzz.h"

#include <math.h>

FUZZ_TARGET(data, size)
{
    g_autofree char *text = g_strndup(data, size);
    GError *error = NULL;
    double value = 0;
    uint64_t whole = 0;
    if (fuzz_check(units_parse_number(text, &value, &error), &error)) {
        g_assert(isfinite(value) && value >= 0);
        g_assert(*units_number(value).text != '\0');
    }
    if (fuzz_check(units_parse_percent(text, &value, &error), &error)) {
        g_assert(isfinite(value) && value >= 0);
    }
    if (fuzz_check(units_parse_count(text, &whole, &error), &error)) {
        g_assert(*units_count(whole).text != '\0');
    }
    if (fuzz_check(units_parse_duration(text, &whole, &error), &error)) {
        g_assert(*units_duration(whole).text != '\0');
    }
    if (fuzz_check(units_parse_bytes(text, &whole, &error), &error)) {
        g_assert(*units_bytes(whole).text != '\0');
    }
}
