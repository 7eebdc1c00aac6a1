#include "run/benchmark/figures.h"

#include "base/files.h"
#include "base/text/number.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "run/benchmark/scanner.h"
#include "run/benchmark/seed.h"
#include "run/pattern.h"

#include <math.h>
#include <sys/stat.h>

enum {
    LARGEST_REPORT_FILE = 256 * 1024 * 1024,
    /* A file's time comes from a clock that may lag by a tick. */
    FILE_CLOCK_SLACK_US = 20000,
    /* Latencies are looked for in so much of each end of a stream, once the run is over. To search
     * all of it as it comes would slow a program that prints much. */
    END_BYTES = 256 * 1024,
};

static const char P99[] =
    "(?i)(?<![a-z0-9])(?:p99|99th percentile)(?:[ _]latency)?(?:[ _]\\(?[num]?s\\)?)?"
    "\"?[ :=]+([0-9][0-9.,]*)";

struct Figures {
    Arena *arena;
    const char *metric;
    const Preset *preset;
    const Preset *printer; /* the one that knows the line which the pattern matched first */
    GRegex *pattern;       /* NULL for METRIC_WALL and for a preset */
    GRegex *p99;
    const Better *better;
    uint64_t transactions;
    double rate_scale;
    GString *last_text; /* the pattern's number, as the run before printed it */
};

struct FigureReader {
    Arena *arena;
    Figures *figures;
    Scanner *scanner;
    GString *ends[STREAM_COUNT];
    PresetReader *preset; /* may be NULL */
};

static double spelled_scale(const char *pattern)
{
    g_autofree char *rest = text_find("[+*}]\\)(?:\\\\s| |[+*?])*([^()]*)$", pattern);
    g_autoptr(GString) plain = g_string_new(rest);
    g_string_replace(plain, "\\/", "/", 0);
    return unit_read(plain->str).scale ?: 1;
}

Figures *figures_new(Arena *arena, const char *metric, const Better *better, uint64_t transactions,
                     GError **error)
{
    Figures *figures = arena_value(arena, Figures,
                                   {arena, arena_text(arena, metric), preset_find(metric),
                                    .transactions = MAX(transactions, 1), .rate_scale = 1,
                                    .last_text = arena_string(arena)});
    const GDestroyNotify unref = (GDestroyNotify)g_regex_unref;
    figures->p99 = arena_keep(arena, pattern_for_metric(P99, NULL), unref);
    if (figures->preset != NULL || g_str_equal(metric, METRIC_WALL)) {
        return figures;
    }
    figures->better = better != NULL ? arena_value(arena, Better, {*better}) : NULL;
    figures->rate_scale = spelled_scale(metric);
    figures->pattern = arena_keep(arena, pattern_for_metric(metric, error), unref);
    return figures->pattern != NULL ? figures : NULL;
}

const Preset *figures_preset(const Figures *figures)
{
    return figures->preset;
}

bool figures_are_by_harness(const Figures *figures)
{
    const Preset *preset = figures->preset ?: figures->printer;
    return preset != NULL && preset->is_suite;
}

double figures_rate_scale(const Figures *figures)
{
    return figures->rate_scale;
}

FigureReader *figure_reader_new(Arena *arena, Figures *figures)
{
    return arena_value(
        arena, FigureReader,
        {arena,
         figures,
         scanner_new(arena, figures->pattern, NULL),
         {arena_string(arena), arena_string(arena)},
         figures->preset != NULL ? preset_reader_new(arena, figures->preset) : NULL});
}

void figure_reader_read(FigureReader *reader, Stream stream, const char *data, size_t length)
{
    scanner_read(reader->scanner, stream, data, length);
    GString *ends = g_string_append_len(reader->ends[stream], data, (gssize)length);
    if (ends->len > 4 * (size_t)END_BYTES) {
        g_string_erase(ends, END_BYTES, (gssize)(ends->len - 2 * (size_t)END_BYTES));
    }
    if (reader->preset != NULL) {
        preset_reader_read(reader->preset, stream, data, length);
    }
}

/* A suite may have a result of 0 that is no part of the goal. */
static char *value_problem(const Reading *reading, bool is_suite)
{
    if (isfinite(reading->value) && (reading->value > 0 || (is_suite && reading->value == 0))) {
        return NULL;
    }
    return g_strdup_printf("printed '%s' as %s, which is %s", reading->text,
                           is_suite ? reading->metric : "its metric",
                           isfinite(reading->value) ? "not above zero" : "not a number");
}

/* A comparison across a thousand would otherwise find a gain in the locale's marks. */
static char *locale_problem(Figures *figures, const char *figure)
{
    g_autofree char *last = g_strdup(figures->last_text->str);
    g_string_assign(figures->last_text, figure);
    if (!number_is_belied(figure, last) && !number_is_belied(last, figure)) {
        return NULL;
    }
    return g_strdup_printf(
        "printed '%s' as its metric, and the run before '%s', so its locale's marks are ambiguous; "
        "run it with LC_ALL=C",
        figure, last);
}

/* The match that counts, in its base unit. */
static bool finish_scan(Arena *arena, Scanner *scanner, Reading *reading, GError **error)
{
    if (!scanner_finish(scanner, reading, &(Digest){0}, error)) {
        return false;
    }
    arena_keep(arena, reading->text, g_free);
    arena_keep(arena, reading->line, g_free);
    reading->value *= reading->printed.scale ?: 1;
    reading->unit = arena_text(arena, reading->printed.base);
    reading->better = reading->printed.better;
    return true;
}

static void name_figure(Reading *reading)
{
    const bool is_rate = reading->better == BETTER_HIGHER;
    if (*reading->unit == '\0') {
        reading->unit = is_rate ? "1/s" : "1";
    }
    reading->metric = g_str_equal(reading->unit, "1/s") && is_rate ? METRIC_THROUGHPUT
                      : is_rate                                    ? "rate"
                      : unit_is_time(reading->unit)                ? "time"
                      : text_matches("^bytes\\b", reading->unit)   ? "size"
                                                                   : "cost";
}

static double timed_in_line(const FigureReader *reader, const char *line)
{
    Figures *figures = reader->figures;
    if (figures->last_text->len == 0) {
        figures->printer = preset_recognize(line);
    }
    if (!figures_are_by_harness(figures)) {
        return 0;
    }
    GArray *readings = arena_vector(reader->arena, sizeof(Reading));
    PresetReader *harness = preset_reader_new(reader->arena, figures->printer);
    preset_reader_read(harness, STREAM_OUT, line, strlen(line));
    preset_reader_finish(harness, readings);
    return readings->len > 0 ? g_array_index(readings, Reading, 0).timed_ns : 0;
}

static char *finish_pattern(FigureReader *reader, GArray *readings)
{
    Figures *figures = reader->figures;
    Reading reading = {0};
    g_autoptr(GError) cause = NULL;
    if (!finish_scan(reader->arena, reader->scanner, &reading, &cause)) {
        return scanner_blame(cause);
    }
    if (reading.matches == 0) {
        return g_strdup_printf("printed nothing that matches the metric '%s' (for a program "
                               "that prints no throughput, the metric `wall` times the run)",
                               figures->metric);
    }
    reading.is_result = true;
    reading.timed_ns = timed_in_line(reader, reading.line);
    reading.better = figures->better != NULL ? *figures->better : reading.better;
    name_figure(&reading);
    g_array_append_val(readings, reading);
    return value_problem(&reading, false) ?: locale_problem(figures, reading.text);
}

static char *command_of(const Job *job)
{
    return job->line != NULL ? g_strdup(job->line) : g_strjoinv(" ", (char **)job->argv);
}

/* A tool that is told to write its report to a file prints a coarser one, or none. */
static void read_report_file(FigureReader *reader, const Job *job, const Usage *usage)
{
    const char *pattern = reader->figures->preset->report_file;
    g_autofree char *command = command_of(job);
    g_autofree char *name = pattern != NULL ? text_find(pattern, command) : NULL;
    g_autofree char *path = name != NULL ? g_canonicalize_filename(name, job->folder) : NULL;
    struct stat file;
    if (path == NULL || lstat(path, &file) != 0 || !S_ISREG(file.st_mode) ||
        file.st_mtim.tv_sec * G_USEC_PER_SEC + file.st_mtim.tv_nsec / 1000 <
            usage->started_at_us - FILE_CLOCK_SLACK_US) {
        return;
    }
    g_autoptr(GBytes) report = files_read(path, LARGEST_REPORT_FILE, NULL);
    if (report != NULL) {
        preset_reader_read(reader->preset, STREAM_OUT, "\n", 1);
        preset_reader_read(reader->preset, STREAM_OUT, g_bytes_get_data(report, NULL),
                           g_bytes_get_size(report));
    }
}

/* So that a result has one name in all runs. */
static const char *without_seed(Arena *arena, const char *name, const Job *job)
{
    const char *seed = job->env != NULL ? g_environ_getenv((char **)job->env, SEED_VARIABLE) : NULL;
    GString *steady = g_string_append(arena_string(arena), name);
    if (seed != NULL && *seed != '\0') {
        g_string_replace(steady, seed, "{seed}", 0);
    }
    return steady->str;
}

static char *finish_preset(FigureReader *reader, const Job *job, const Usage *usage,
                           GArray *readings)
{
    const Preset *preset = reader->figures->preset;
    read_report_file(reader, job, usage);
    const char *failure = preset_reader_finish(reader->preset, readings);
    if (failure != NULL) {
        return g_strdup(failure);
    }
    if (!readings_have_result(readings)) {
        return g_strdup_printf("printed no %s as %s does%s%s",
                               preset->is_suite ? "results" : "throughput", preset->name,
                               preset->advice != NULL ? "; " : "", preset->advice ?: "");
    }
    FOR_EACH_READING (reading, readings) {
        char *problem = value_problem(reading, preset->is_suite || !reading->is_result);
        if (problem != NULL) {
            return problem;
        }
        reading->metric = without_seed(reader->arena, reading->metric, job);
    }
    return NULL;
}

static char *finish_metric(FigureReader *reader, const Job *job, const Usage *usage,
                           GArray *readings)
{
    if (reader->preset != NULL) {
        return finish_preset(reader, job, usage, readings);
    }
    if (reader->figures->pattern != NULL) {
        return finish_pattern(reader, readings);
    }
    const Reading rate = {METRIC_THROUGHPUT, "1/s",
                          (double)reader->figures->transactions * NS_PER_SECOND /
                              (double)MAX(usage->wall_ns, 1),
                          .is_result = true};
    g_array_append_val(readings, rate);
    return NULL;
}

static void add_latency(GArray *readings, const Reading *latency)
{
    if (!latency->is_result && g_strcmp0(latency->unit, "ns") == 0 && isfinite(latency->value) &&
        latency->value >= 0 && readings_find(readings, latency->metric, false) == NULL) {
        g_array_append_vals(readings, latency, 1);
    }
}

static void add_labeled_p99(const FigureReader *reader, GArray *readings)
{
    Scanner *scanner = scanner_new(reader->arena, reader->figures->p99, NULL);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        scanner_read(scanner, stream, reader->ends[stream]->str, reader->ends[stream]->len);
    }
    Reading p99 = {0};
    if (finish_scan(reader->arena, scanner, &p99, NULL)) {
        p99.metric = "p99";
        add_latency(readings, &p99);
    }
}

static void add_latencies_of(const FigureReader *reader, const Preset *tool, GArray *readings)
{
    PresetReader *report = preset_reader_new(reader->arena, tool);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        preset_reader_read(report, stream, reader->ends[stream]->str, reader->ends[stream]->len);
    }
    GArray *found = arena_vector(reader->arena, sizeof(Reading));
    preset_reader_finish(report, found);
    if (readings_have_result(found)) {
        FOR_EACH_READING (reading, found) {
            add_latency(readings, reading);
        }
    }
}

/* Those that the metric did not bring: under a plain label, or in any load generator's report. */
static void add_latencies(const FigureReader *reader, GArray *readings)
{
    add_labeled_p99(reader, readings);
    g_autoptr(GPtrArray) names = preset_names();
    for (guint i = 0; i < names->len; i++) {
        const Preset *tool = preset_find(names->pdata[i]);
        if (!tool->is_suite && tool != reader->figures->preset) {
            add_latencies_of(reader, tool, readings);
        }
    }
}

char *figure_reader_finish(FigureReader *reader, const Job *job, const Usage *usage,
                           GArray *readings)
{
    char *problem = finish_metric(reader, job, usage, readings);
    const Preset *preset = reader->figures->preset;
    if (problem == NULL && (preset == NULL || !preset->is_suite)) {
        add_latencies(reader, readings);
    }
    return problem;
}
