#include "run/benchmark/preset.h"
#include "fuzz.h"

/* Each preset gets the same output, in two pieces. */
FUZZ_TARGET(data, size)
{
    g_autoptr(GPtrArray) names = preset_names();
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(Arena) arena = arena_new();
        PresetReader *reader = preset_reader_new(arena, preset_find(names->pdata[i]));
        preset_reader_read(reader, STREAM_OUT, data, size / 2);
        preset_reader_read(reader, STREAM_OUT, data + size / 2, size - size / 2);
        GArray *readings = arena_vector(arena, sizeof(Reading));
        const char *failure = preset_reader_finish(reader, readings);
        FOR_EACH_READING (reading, readings) {
            g_assert(g_utf8_validate(reading->line, -1, NULL));
            g_assert(g_utf8_validate(reading->metric, -1, NULL));
        }
        g_assert(failure == NULL || strchr(failure, '\x1b') == NULL);
    }
}
