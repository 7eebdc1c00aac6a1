#include "fuzz.h"
#include "tuning/set.h"

#include <string.h>

FUZZ_TARGET(data, size)
{
    GError *error = NULL;
    g_autoptr(GBytes) content = g_bytes_new(data, size);
    g_auto(TuningSet) set = {0};
    if (fuzz_check(tuning_set_parse(content, &set, &error), &error)) {
        char *text = tuning_set_format(&set);
        g_autoptr(GBytes) written = g_bytes_new_take(text, strlen(text));
        g_auto(TuningSet) again = {0};
        g_assert(tuning_set_parse(written, &again, NULL));
        for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
            g_assert_cmpstr(tuning_set_value(&again, tuning), ==, tuning_set_value(&set, tuning));
        }
    }
}
