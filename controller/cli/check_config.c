#include "base/json.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text/number.h"
#include "base/text/terminal.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "cli/commands.h"
#include "cli/setup/tryout.h"
#include "client/upload.h"
#include "project/config/config.h"
#include "project/git/checkout.h"
#include "project/snapshot.h"
#include "report/table.h"
#include "report/wording.h"
#include "run/benchmark/benchmark.h"
#include "wire/masking.h"
#include "wire/message.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Builds and runs a project once on this host, exactly as a session's agent would. */

static bool pack_task(const ConfigFile *file, const char *folder, GError **error)
{
    Arena *arena = file->arena;
    g_autoptr(BlobStore) blobs = blob_store_open(arena_printf(arena, "%s/blobs", folder), error);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    Pb__Source source = PB__SOURCE__INIT;
    source.commit = blobs != NULL
                        ? arena_keep(arena, checkout_resolve(file->top, "HEAD", error), g_free)
                        : NULL;
    if (source.commit == NULL || !snapshot_note_uncommitted(file, notes, error) ||
        (source.tree = snapshot_pack_files(file, source.commit, folder, blobs, notes, error)) ==
            NULL ||
        !snapshot_pack_fixtures(file, blobs, notes, error)) {
        return false;
    }
    log_warnings(notes);
    Pb__BuildTask build = PB__BUILD_TASK__INIT;
    build.source = &source;
    build.variant = PB__BUILD_TASK__VARIANT__MEASURE;
    Pb__Task task = PB__TASK__INIT;
    task.session = "";
    task.config = file->config;
    task.kind_case = PB__TASK__KIND_BUILD;
    task.build = &build;
    return message_save(&task.base, arena_printf(arena, "%s/task", folder), error);
}

static void show_progress(void *context G_GNUC_UNUSED, Stream stream, const char *data,
                          size_t length)
{
    if (stream == STREAM_OUT) {
        g_autofree char *line = g_strndup(data, length);
        log_info("%s", g_strchomp(line));
    }
}

static Pb__TaskResult *run_agent(const Tryout *tryout, GError **error)
{
    Arena *arena = tryout->arena;
    g_autofree char *agent = files_sibling_program("perf-agent", error);
    const Job job = {.argv = ARGV(agent, "rehearse", tryout->folder), .read_output = show_progress};
    g_auto(JobResult) ended = {0};
    if (agent == NULL || !tryout_run(tryout, job, &ended, error)) {
        return NULL;
    }
    g_autoptr(GBytes) packed =
        files_read(arena_printf(arena, "%s/result", tryout->folder), WIRE_MAX_MESSAGE, NULL);
    Pb__TaskResult *result =
        job_succeeded(&ended) ? message_of_bytes(&pb__task_result__descriptor, packed) : NULL;
    if (result == NULL) {
        error_set(error, ERROR_FAILED, "perf-agent %s\n%s", ended.ending, ended.tail);
    }
    return arena_keep(arena, result, message_free);
}

static char *printable(ProtobufCBinaryData text)
{
    return text_printable(text.len > 0 ? (const char *)text.data : "", (gssize)text.len);
}

static void read_result(const Pb__Config *config, const Pb__MeasureResult *result,
                        Measurement *measurement)
{
    const Pb__Run *run = result->runs[0];
    const Pb__Readout *readout = result->readout;
    measurement->usage = (Usage){.wall_ns = run->wall_ns,
                                 .user_ns = run->user_ns,
                                 .system_ns = run->system_ns,
                                 .peak_memory_bytes = run->peak_memory_bytes};
    measurement->reading = (Reading){.value = run->readings[0]->value,
                                     .text = g_strdup(readout->metric_text),
                                     .line = g_strdup(readout->metric_line),
                                     .ambiguous = readout->ambiguous,
                                     .matches = readout->metric_matches};
    measurement->unit = rate_unit_of(readout->unit, readout->unit_factor,
                                     readout->lower_is_better ? "lower" : "higher");
    Arena *arena = measurement->arena = arena_new();
    measurement->figures = arena_vector(arena, sizeof(Reading));
    for (size_t i = 1; i < run->n_readings; i++) {
        const Pb__Reading *read = run->readings[i];
        const Reading figure = {arena_text(arena, read->metric),
                                arena_text(arena, read->unit),
                                read->value,
                                read->lower_is_better ? BETTER_LOWER : BETTER_HIGHER,
                                read->is_result,
                                .in_goal = read->in_goal};
        g_array_append_val(measurement->figures, figure);
    }
    if (config->behavior->digest != NULL) {
        measurement->digest = (Digest){.matches = readout->digest_matches,
                                       .hash = g_strdup(result->observed[0]->hash),
                                       .excerpt = printable(result->observed[0]->excerpt)};
    }
}

/* Uses the commit HEAD. Sets the measurement's reading, digest and usage. */
static bool rehearsal_run(const ConfigFile *file, Measurement *measurement, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Tryout *tryout = tryout_open(arena, error);
    const Pb__TaskResult *result =
        tryout != NULL && pack_task(file, tryout->folder, error) ? run_agent(tryout, error) : NULL;
    if (result == NULL) {
        return false;
    }
    if (result->failure != NULL) {
        g_autofree char *detail = printable(result->failure->detail);
        return error_set(error, ERROR_FAILED, "%s", detail);
    }
    if (result->measure->runs[0]->has_seed) {
        log_info("That run had the seed %u.", result->measure->runs[0]->seed);
    }
    read_result(file->config, result->measure, measurement);
    return true;
}

/* Reads the metric and the digest from a run's saved output. It gives no usage.
 * The file is replayed as a benchmark, so it is read exactly as a run's output would be. */
static bool readout_of_file(const Pb__Config *config, const char *path, Measurement *measurement,
                            GError **error)
{
    if (access(path, R_OK) != 0 || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return error_set(error, ERROR_INPUT, "--output: %s is not a file that can be read", path);
    }
    const BenchmarkSpec spec = benchmark_spec_of(config->benchmark, config->behavior->digest);
    g_autoptr(Runner) runner = runner_new();
    g_autoptr(Benchmark) benchmark = benchmark_new(runner, &spec, error);
    if (benchmark == NULL ||
        !benchmark_run(benchmark, &(Job){.argv = ARGV("cat", "--", path)}, 0, measurement, error)) {
        return false;
    }
    if (measurement->outcome != RUN_MEASURED) {
        return error_set(error, ERROR_INPUT, "the run saved in %s %s", path, measurement->failure);
    }
    return spec.digest == NULL || measurement->digest.matches > 0 ||
           error_set(error, ERROR_INPUT,
                     "the run saved in %s printed nothing that matches the digest '%s'", path,
                     spec.digest);
}

static json_t *readout_usage_json(const Measurement *measurement)
{
    const Usage *usage = &measurement->usage;
    return json_pack("{sf sI sI sI}", "tps", measurement->reading.value, "wall_ns",
                     (json_int_t)usage->wall_ns, "cpu_ns",
                     (json_int_t)usage->user_ns + (json_int_t)usage->system_ns, "peak_memory_bytes",
                     (json_int_t)usage->peak_memory_bytes);
}

static void keep_first_lines(GString *text)
{
    const unsigned shown_lines = 5;
    unsigned lines = 0;
    for (size_t i = 0; i < text->len; i++) {
        if (text->str[i] == '\n' && ++lines == shown_lines) {
            g_string_append(g_string_truncate(text, i + 1), "...");
            return;
        }
    }
}

/* Time and memory. */
static void readout_print_usage(const Pb__Config *config, const Measurement *measurement)
{
    const Usage *usage = &measurement->usage;
    terminal_printf("\nOne run took %s and gave %s. The %s used %s of CPU time and %s of memory.",
                    units_duration(usage->wall_ns).text,
                    rate_text(&measurement->unit, measurement->reading.value).text,
                    config->benchmark->service != NULL ? "server" : "program",
                    units_duration(usage->user_ns + usage->system_ns).text,
                    units_bytes(usage->peak_memory_bytes).text);
}

/* Those that a goal could name, beside the benchmark's one figure and what any run has. */
static json_t *readings_json(const Measurement *measurement)
{
    json_t *rows = json_array();
    FOR_EACH_READING (figure, measurement->figures) {
        const bool is_own = figure->in_goal && g_str_equal(figure->metric, METRIC_THROUGHPUT);
        if (!is_own &&
            (figure->is_result || figure->in_goal || goal_kind(figure->metric) == GOAL_LATENCY)) {
            json_array_append_new(
                rows, json_pack("{so so so ss sb}", "name", json_text(figure->metric), "value",
                                json_figure(figure->value), "unit", json_text(figure->unit),
                                "better", figure->better == BETTER_LOWER ? "lower" : "higher",
                                "in_goal", figure->in_goal));
        }
    }
    return rows;
}

static void print_readings(const Measurement *measurement)
{
    g_autoptr(json_t) rows = readings_json(measurement);
    g_autoptr(Table) table = table_of("~Figure", ">Value", "Better", "In the goal");
    FOR_EACH_ROW (row, rows) {
        const double value = json_get_figure(row, "value");
        const Unit unit = unit_fitting(json_get_text(row, "unit"), value);
        table_add(table, json_get_text(row, "name"));
        table_addf(table, "%s %s", units_number(value / (unit.scale ?: 1)).text,
                   *unit.name != '\0' ? unit.name : json_get_text(row, "unit"));
        table_add(table, json_get_text(row, "better"));
        table_add(table, json_is_true(json_object_get(row, "in_goal")) ? "yes" : "");
    }
    if (json_array_size(rows) > 0) {
        g_autoptr(GString) out = g_string_new("\n");
        table_write_text(table, "", terminal_width(stdout), out);
        terminal_print(out->str);
    }
}

static double printed_value(const Reading *reading)
{
    const double number = number_read(reading->text, DECIMAL_UNKNOWN).value;
    return isfinite(number) ? number : g_ascii_strtod(reading->text, NULL);
}

static json_t *readout_json(const Measurement *measurement)
{
    const Reading *reading = &measurement->reading;
    const Digest *digest = &measurement->digest;
    json_t *metric =
        reading->text == NULL
            ? json_null()
            : json_pack("{so so so sb sI}", "value", json_figure(printed_value(reading)), "text",
                        json_text(reading->text), "line", json_text(reading->line), "ambiguous",
                        reading->ambiguous, "matches", (json_int_t)reading->matches);
    json_t *matched = digest->hash == NULL
                          ? json_null()
                          : json_pack("{sI ss so}", "matches", (json_int_t)digest->matches, "hash",
                                      digest->hash, "excerpt", json_text(digest->excerpt));
    return json_pack("{so so so}", "metric", metric, "digest", matched, "readings",
                     readings_json(measurement));
}

/* The metric and the digest. */
static void readout_print(const Pb__Config *config, const Measurement *measurement)
{
    const Reading *reading = &measurement->reading;
    const Digest *digest = &measurement->digest;
    if (g_str_equal(config->benchmark->metric, METRIC_WALL)) {
        terminal_print("\nThe metric is wall time, which is not read from the output.\n");
    } else if (reading->text != NULL) {
        terminal_printf("\nThe metric reads as %.12g, from the %s:\n  %s\n", printed_value(reading),
                        reading->matches > 1 ? "last of several matches" : "only match",
                        reading->line);
    }
    if (reading->ambiguous) {
        terminal_printf(
            "Other locales read %s another way. If that is meant, print it with no grouping, "
            "and with a decimal point.\n",
            reading->text);
    }
    if (digest->hash != NULL) {
        g_autoptr(GString) excerpt = g_string_new(g_strchomp(digest->excerpt));
        keep_first_lines(excerpt);
        g_string_replace(excerpt, "\n", "\n  ", 0);
        terminal_printf("The digest has %s:\n  %s\n",
                        wording_count(digest->matches, "match", "matches").text, excerpt->str);
    }
    print_readings(measurement);
}

/* A key's last word gives its unit, which a person reads in the value instead. */
static void add_number(Table *table, const char *name, double value)
{
    const char *unit = strrchr(name, '_') ?: name;
    const int stem = (int)(unit - name);
    if (g_str_equal(unit, "_ns") || g_str_equal(unit, "_bytes")) {
        table_addf(table, "%.*s", stem, name);
        table_add(table, (unit[1] == 'n' ? units_duration : units_bytes)(value).text);
    } else if (g_str_equal(unit, "_pct")) {
        table_addf(table, "%.*s", stem, name);
        table_addf(table, "%g%%", value);
    } else if (g_str_equal(unit, "_usd")) {
        table_addf(table, "%.*s", stem, name);
        table_addf(table, "$%.2f", value);
    } else {
        table_add(table, name);
        table_add(table, units_count((uint64_t)value).text);
    }
}

static void add_rows(Table *table, const char *name, json_t *value)
{
    if (json_is_object(value)) {
        const char *key = NULL;
        json_t *member = NULL;
        json_object_foreach(value, key, member)
        {
            g_autofree char *path = g_strconcat(name, *name != '\0' ? "." : "", key, NULL);
            add_rows(table, path, member);
        }
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            add_rows(table, i == 0 ? name : "", json_array_get(value, i));
        }
    } else if (json_is_number(value)) {
        add_number(table, name, json_number_value(value));
    } else if (json_is_string(value) || json_is_true(value)) {
        table_add(table, name);
        table_add(table, json_is_true(value) ? "yes" : json_string_value(value));
    }
}

static void print_settings(const ConfigFile *file, json_t *settings)
{
    g_autoptr(Table) table = table_new(ARGV("Setting", "Understood as"));
    add_rows(table, "", settings);
    g_autofree char *path = text_one_line(file->path);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%s is valid.\n\n", path);
    table_write_text(table, "", terminal_width(stdout), out);
    terminal_print(out->str);
}

/* `measurement` may be NULL, and is of a saved output unless `has_run`. */
static void print_json(const ConfigFile *file, json_t *settings, const Measurement *measurement,
                       bool has_run)
{
    g_autoptr(json_t) document =
        json_pack("{so so}", "file", json_text(file->path), "repository", json_text(file->top));
    json_object_update(document, settings);
    json_object_set_new(document, "output", measurement ? readout_json(measurement) : json_null());
    json_object_set_new(document, "run", has_run ? readout_usage_json(measurement) : json_null());
    json_object_set_new(document, "warnings", json_texts(file->warnings));
    json_print(document);
}

/* `output` is the path of a run's saved output, or NULL. */
static bool check(const ConfigFile *file, const char *output, bool run, bool as_json,
                  GError **error)
{
    if (file->top == NULL) {
        g_ptr_array_add(file->warnings, file->why_no_top);
    }
    g_autoptr(Secrets) secrets = secrets_new();
    config_add_secrets(file->config, secrets);
    secrets_enforce(secrets);
    log_warnings(file->warnings);
    g_auto(Measurement) measurement = {0};
    if ((output != NULL && !readout_of_file(file->config, output, &measurement, error)) ||
        (run && !rehearsal_run(file, &measurement, error))) {
        return false;
    }
    g_autoptr(json_t) settings =
        config_to_json(arena_keep(file->arena, config_mask(file->config, secrets), message_free));
    if (as_json) {
        print_json(file, settings, run || output != NULL ? &measurement : NULL, run);
        return true;
    }
    print_settings(file, settings);
    if (run) {
        readout_print_usage(file->config, &measurement);
    }
    if (run || output != NULL) {
        readout_print(file->config, &measurement);
    }
    return true;
}

static bool check_config_run(Invocation *invocation, GError **error)
{
    const char *path = NULL;
    const char *output = NULL;
    gboolean run = FALSE;
    const GOptionEntry options[] = {
        OPTION_TEXT("config", &path, "Check this file, not the nearest perfctl.yaml", "FILE"),
        OPTION_FLAG("run", &run, "Build the commit and run it once, and show what is read"),
        OPTION_TEXT("output", &output, "Show what is read from a run's saved output", "FILE"),
        OPTION_JSON(&invocation->json),
        {0},
    };
    if (!command_parse(invocation, options, 0, 1, error)) {
        return false;
    }
    if (path != NULL && invocation->arguments[0] != NULL) {
        return error_set(error, ERROR_INPUT, "name the file once, with or without --config");
    }
    if (run && output != NULL) {
        return error_set(error, ERROR_INPUT, "give --run or --output, not both");
    }
    Arena *arena = invocation->arena;
    path = path ?: invocation->arguments[0];
    const ConfigFile *file =
        run ? upload_check_project(arena, path, error)
            : arena_keep(arena, config_load(path, error), (GDestroyNotify)config_file_free);
    return file != NULL && check(file, output, run, invocation->json, error);
}

const Command check_config_command = {
    .name = "check-config",
    .operands = "[FILE]",
    .summary = "Check perfctl.yaml, and show how it is understood",
    .examples = "  perfctl check-config\n"
                "  perfctl check-config --run\n"
                "  build/ledger apply-load > run.txt; perfctl check-config --output run.txt\n",
    .run = check_config_run,
};
