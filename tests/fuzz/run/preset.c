#include "run/benchmark/preset.h"
#include "fuzz.h"

/* Each load generator's reader gets the same output, in two pieces. */
FUZZ_TARGET(data, size)
{
    static const char *const names[] = {"pgbench", "wrk", "redis-benchmark", "sysbench"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Arena) arena = arena_new();
        PresetReader *reader = preset_reader_new(arena, preset_find(names[i]));
        preset_reader_read(reader, STREAM_OUT, data, size / 2);
        preset_reader_read(reader, STREAM_OUT, data + size / 2, size - size / 2);
        Reading reading = {0};
        const char *failure = preset_reader_finish(reader, &reading);
        g_assert(reading.matches == 0 || g_utf8_validate(reading.line, -1, NULL));
        g_assert(failure == NULL || strchr(failure, '\x1b') == NULL);
        reading_clear(&reading);
    }
}
