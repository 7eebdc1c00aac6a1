#include "capture/counts.h"
#include "fuzz.h"

#include <math.h>

FUZZ_TARGET(data, size)
{
    g_autofree char *text = g_strndup(data, size);
    g_autoptr(Arena) arena = arena_new();
    const GArray *counts = counts_parse(arena, text ?: "", NULL);
    const GArray *readings = counts != NULL ? counts_interpret(arena, counts) : NULL;
    for (unsigned i = 0; readings != NULL && i < readings->len; i++) {
        g_assert(isfinite(g_array_index(readings, CountReading, i).value));
    }
}
