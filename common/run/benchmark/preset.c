#include "run/benchmark/preset.h"

#include "base/text/text.h"
#include "run/benchmark/presets/report.h"
#include "run/process/plain_text.h"

#include <string.h>

enum {
    /* Nothing is read until the run is over, unless it prints more than this to one stream. */
    WINDOW_BYTES = 8 * 1024 * 1024,
    /* A suite's JSON must be read in one piece, and may hold every sample. */
    SUITE_WINDOW_BYTES = 128 * 1024 * 1024,
};

extern const Preset pgbench_preset, wrk_preset, redis_benchmark_preset, sysbench_preset, go_preset,
    google_benchmark_preset, libtest_preset, criterion_preset, jmh_preset, pytest_benchmark_preset,
    hyperfine_preset;

static const Preset *const presets[] = {
    &pgbench_preset,          &wrk_preset,       &redis_benchmark_preset,
    &sysbench_preset,         &go_preset,        &google_benchmark_preset,
    &libtest_preset,          &criterion_preset, &jmh_preset,
    &pytest_benchmark_preset, &hyperfine_preset,
};

struct PresetReader {
    const Preset *preset;
    Report *report;
    bool is_unsound;
    GString *output[STREAM_COUNT]; /* from the first line that is not read yet */
    PlainState plain[STREAM_COUNT];
};

const Preset *preset_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_ascii_strcasecmp(name, presets[i]->name) == 0) {
            return presets[i];
        }
    }
    return NULL;
}

GPtrArray *preset_names(void)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(G_N_ELEMENTS(presets), NULL, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        g_ptr_array_add(names, (char *)presets[i]->name);
    }
    return names;
}

const Preset *preset_recognize(const char *output)
{
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        g_autoptr(Arena) arena = arena_new();
        GArray *readings = arena_vector(arena, sizeof(Reading));
        PresetReader *reader = preset_reader_new(arena, presets[i]);
        preset_reader_read(reader, STREAM_OUT, output, strlen(output));
        preset_reader_finish(reader, readings);
        if (readings_have_result(readings)) {
            return presets[i];
        }
    }
    return NULL;
}

static bool holds(const char *line, const char *pattern)
{
    return pattern != NULL && text_matches(pattern, line);
}

bool preset_tells_duration(const Preset *preset, const char *line, bool *is_fixed)
{
    *is_fixed = holds(line, preset->fixed_duration);
    return *is_fixed != holds(line, preset->fixed_work);
}

bool preset_check_command(const char *line, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (holds(line, presets[i]->unsound)) {
            return error_set(error, ERROR_INPUT, "%s", presets[i]->why_unsound);
        }
    }
    return true;
}

char *preset_narrow(const Preset *preset, const char *line, const GPtrArray *names)
{
    if (!holds(line, preset->filter_place)) {
        return NULL;
    }
    g_autoptr(GRegex) old = g_regex_new(preset->old_filter ?: "(*FAIL)", G_REGEX_RAW, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(old, line, -1, 0, "", 0, NULL);
    g_autoptr(GRegex) place = g_regex_new(preset->filter_place, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    int end = 0;
    if (!g_regex_match(place, bare, 0, &match) || !g_match_info_fetch_pos(match, 0, &start, &end)) {
        return NULL;
    }
    g_autofree char *filter = preset->filter(names);
    return g_strdup_printf("%.*s %s%s", start, bare, filter, bare + end);
}

PresetReader *preset_reader_new(Arena *arena, const Preset *preset)
{
    return arena_value(
        arena, PresetReader,
        {preset, report_new(arena), .output = {arena_string(arena), arena_string(arena)}});
}

/* Reads the first `length` bytes, and drops them. */
static void read_part(PresetReader *reader, GString *output, size_t length)
{
    for (char *nul = output->str; (nul = memchr(nul, '\0', output->str + length - nul)) != NULL;) {
        *nul = ' ';
    }
    output->str[length] = '\0';
    reader->preset->read(reader->report, output->str);
    reader->is_unsound |= holds(output->str, reader->preset->unsound);
    if (reader->preset->failure != NULL) {
        g_autofree char *pattern = g_strdup_printf("^.*?(?:%s).*", reader->preset->failure);
        FOR_EACH_MATCH (line, reader->report, pattern, output->str) {
            report_fail(reader->report, line[0]);
        }
    }
    g_string_erase(output, 0, (gssize)MIN(length + 1, output->len));
}

void preset_reader_read(PresetReader *reader, Stream stream, const char *data, size_t length)
{
    GString *output = reader->output[stream];
    plain_text_append(output, &reader->plain[stream], data, length);
    if (output->len > (reader->preset->is_suite ? SUITE_WINDOW_BYTES : WINDOW_BYTES)) {
        const char *end = memrchr(output->str + output->len / 2, '\n', output->len / 2);
        read_part(reader, output, end != NULL ? (size_t)(end - output->str) : output->len);
    }
}

const char *preset_reader_finish(PresetReader *reader, GArray *readings)
{
    read_part(reader, reader->output[STREAM_ERR], reader->output[STREAM_ERR]->len);
    read_part(reader, reader->output[STREAM_OUT], reader->output[STREAM_OUT]->len);
    const char *failure = report_finish(reader->report, readings);
    Arena *arena = report_arena(reader->report);
    if (reader->is_unsound) {
        return arena_printf(arena, "gave no true figure: %s", reader->preset->why_unsound);
    }
    return failure == NULL
               ? NULL
               : arena_printf(arena, "had %s that failed, so its speed does not count: %s",
                              reader->preset->is_suite ? "a result" : "requests", failure);
}
