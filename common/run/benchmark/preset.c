#include "run/benchmark/preset.h"

#include "base/text/text.h"
#include "run/process/plain_text.h"

#include <math.h>
#include <string.h>

#define NUMBER "([-+]?(?:[0-9][0-9.]*|inf|nan))"
/* The rest of a command, up to an option. */
#define THEN_OPTION "\\s(?:[^;&|]*\\s)?"

enum {
    LONGEST_LINE = 64 * 1024,
};

/* Patterns see one line at a time, but for the last two, which see the command. */
struct Preset {
    const char *name;
    const char *rate;
    bool has_parts; /* each rate is of an equal part of the run; otherwise the last one counts */
    /* Without a rate: the first of these over the second. */
    const char *count, *seconds;
    const char *failure;
    const char *fixed_work;
    const char *fixed_duration; /* tried second */
};

static const Preset presets[] = {
    {
        .name = "pgbench",
        .rate = "^tps = " NUMBER " \\(",
        .failure = "^number of failed transactions: [1-9]|client \\d+ .*aborted|Run was aborted|"
                   "^number of transactions actually processed: (\\d+)/(?!\\1$)",
        .fixed_work = "pgbench" THEN_OPTION "(?:-[nrSNC]*t|--transactions)",
        .fixed_duration = "pgbench" THEN_OPTION "(?:-[nrSNC]*T|--time)",
    },
    {
        .name = "wrk",
        .rate = "^Requests/sec: +" NUMBER,
        .failure = "^ *(?:Socket errors|Non-2xx or 3xx responses): .*\\b[1-9]\\d*(?:,|$)",
        .fixed_duration = "(?:^|[\\s/])wrk2?\\s",
    },
    {
        .name = "redis-benchmark",
        .rate = "(?:^|: )" NUMBER " requests per second|^\".*?\",\"" NUMBER "\"",
        .has_parts = true,
        .failure =
            "^Error(?::| from server| writing)|^Could not connect to|All clients disconnected",
        .fixed_work = "(?:redis|valkey)-benchmark\\s",
    },
    {
        .name = "sysbench",
        .rate = "^ *(?:transactions|Total operations): +\\d+ +\\( *" NUMBER " per sec|"
                "^ *events per second: +" NUMBER,
        .count = "^ *total number of events: +(\\d+)",
        .seconds = "^ *(?:total time|time elapsed): +([0-9.]+)s",
        .failure = "^ *(?:ignored errors|reconnects): +[1-9]|^FATAL: ",
        .fixed_work = "sysbench(?=" THEN_OPTION "--events[= ][1-9])" THEN_OPTION "--time[= ]0\\b",
        .fixed_duration = "sysbench(?!" THEN_OPTION
                          "(?:--events[= ][1-9]|memory\\s|mutex\\s))" THEN_OPTION "run\\b",
    },
};

struct PresetReader {
    Arena *arena;
    const Preset *preset;
    GString *output[STREAM_COUNT]; /* from the first line that is not read yet */
    PlainState plain[STREAM_COUNT];
    GRegex *rate, *count, *seconds, *failure;
    Reading last;
    double seconds_per_request; /* summed over the parts */
    double last_count, last_seconds;
    const char *failure_line;
};

const Preset *preset_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_ascii_strcasecmp(name, presets[i].name) == 0) {
            return &presets[i];
        }
    }
    return NULL;
}

const char *preset_name(const Preset *preset)
{
    return preset->name;
}

GPtrArray *preset_names(void)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(G_N_ELEMENTS(presets), NULL, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        g_ptr_array_add(names, (char *)presets[i].name);
    }
    return names;
}

static bool holds(const char *line, const char *pattern)
{
    return pattern != NULL && g_regex_match_simple(pattern, line, G_REGEX_RAW, 0);
}

bool preset_tells_duration(const Preset *preset, const char *line, bool *is_fixed)
{
    *is_fixed = holds(line, preset->fixed_duration);
    return *is_fixed != holds(line, preset->fixed_work);
}

static GRegex *compile(Arena *arena, const char *pattern)
{
    return arena_keep(arena, g_regex_new(pattern ?: "(*FAIL)", G_REGEX_RAW, 0, NULL),
                      (GDestroyNotify)g_regex_unref);
}

PresetReader *preset_reader_new(Arena *arena, const Preset *preset)
{
    PresetReader *reader = arena_value(
        arena, PresetReader,
        {arena, preset, .output = {arena_string(arena), arena_string(arena)},
         .rate = compile(arena, preset->rate), .count = compile(arena, preset->count),
         .seconds = compile(arena, preset->seconds), .failure = compile(arena, preset->failure)});
    arena_keep(arena, &reader->last, (GDestroyNotify)reading_clear);
    return reader;
}

/* The text of the last group that took part in a match, or NULL. */
static char *find_number(const GRegex *regex, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, line, 0, &match)
               ? g_match_info_fetch(match, g_match_info_get_match_count(match) - 1)
               : NULL;
}

static void read_line(PresetReader *reader, const char *line)
{
    g_autofree char *rate = find_number(reader->rate, line);
    g_autofree char *count = find_number(reader->count, line);
    g_autofree char *seconds = find_number(reader->seconds, line);
    reader->last_count = count != NULL ? g_ascii_strtod(count, NULL) : reader->last_count;
    reader->last_seconds = seconds != NULL ? g_ascii_strtod(seconds, NULL) : reader->last_seconds;
    if (reader->failure_line == NULL && g_regex_match(reader->failure, line, 0, NULL)) {
        reader->failure_line = arena_keep(reader->arena, g_strstrip(text_one_line(line)), g_free);
    }
    if (rate != NULL) {
        Reading *last = &reader->last;
        reading_clear(last);
        last->value = g_ascii_strtod(rate, NULL);
        last->text = g_steal_pointer(&rate);
        last->line = g_strstrip(text_one_line(line));
        last->matches++;
        reader->seconds_per_request +=
            isfinite(last->value) && last->value > 0 ? 1 / last->value : NAN;
    }
}

/* Reads the whole lines, or with `all` everything. */
static void read_lines(PresetReader *reader, GString *output, bool all)
{
    size_t done = 0;
    for (char *end = NULL; (end = memchr(output->str + done, '\n', output->len - done)) != NULL;) {
        *end = '\0';
        read_line(reader, output->str + done);
        done = (size_t)(end + 1 - output->str);
    }
    if (all || output->len - done > LONGEST_LINE) {
        read_line(reader, output->str + done);
        done = output->len;
    }
    g_string_erase(output, 0, (gssize)done);
}

void preset_reader_read(PresetReader *reader, Stream stream, const char *data, size_t length)
{
    GString *output = reader->output[stream];
    plain_text_append(output, &reader->plain[stream], data, length);
    /* As a rule, nothing is matched until the run is over. */
    if (output->len > LONGEST_LINE) {
        read_lines(reader, output, false);
    }
}

/* Takes `line`, which says where the value comes from. */
static void derive(Reading *reading, double value, char *line)
{
    reading_clear(reading);
    *reading = (Reading){.value = value, .text = g_strdup_printf("%.2f", value), .matches = 1};
    reading->line = line;
}

const char *preset_reader_finish(PresetReader *reader, Reading *reading)
{
    read_lines(reader, reader->output[STREAM_ERR], true);
    read_lines(reader, reader->output[STREAM_OUT], true);
    *reading = reader->last;
    reader->last = (Reading){0};
    if (reader->preset->has_parts && reading->matches > 1) {
        derive(reading, (double)reading->matches / reader->seconds_per_request,
               g_strdup_printf("all the requests of %" G_GUINT64_FORMAT " tests, over their time",
                               reading->matches));
    } else if (reading->matches == 0 && reader->last_seconds > 0) {
        derive(reading, reader->last_count / reader->last_seconds,
               g_strdup_printf("%.0f events in %g s", reader->last_count, reader->last_seconds));
    }
    return reader->failure_line;
}
