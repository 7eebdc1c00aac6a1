#include "cli/setup/readout.h"

#include "base/process.h"
#include "base/text/terminal.h"
#include "base/text/units.h"
#include "report/wording.h"

#include <unistd.h>

/* The file is replayed as a benchmark, so it is read exactly as a run's output would be. */
bool readout_of_file(const Pb__Config *config, const char *path, Measurement *measurement,
                     GError **error)
{
    if (access(path, R_OK) != 0 || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return error_set(error, ERROR_INPUT, "--output: %s is not a file that can be read", path);
    }
    const BenchmarkSpec spec = {config->benchmark->metric, config->behavior->digest, 1};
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

json_t *readout_usage_json(const Measurement *measurement)
{
    const Usage *usage = &measurement->usage;
    return json_pack("{sf sI sI sI}", "tps", measurement->reading.value, "wall_ns",
                     (json_int_t)usage->wall_ns, "cpu_ns",
                     (json_int_t)usage->user_ns + (json_int_t)usage->system_ns, "peak_memory_bytes",
                     (json_int_t)usage->peak_memory_bytes);
}

static void keep_first_lines(GString *text)
{
    enum {
        SHOWN_LINES = 5
    };
    unsigned lines = 0;
    for (size_t i = 0; i < text->len; i++) {
        if (text->str[i] == '\n' && ++lines == SHOWN_LINES) {
            g_string_append(g_string_truncate(text, i + 1), "...");
            return;
        }
    }
}

void readout_print_usage(const Pb__Config *config, const Measurement *measurement)
{
    const Usage *usage = &measurement->usage;
    terminal_printf(
        "\nOne run took %s and gave %s TPS. The %s used %s of CPU time and %s of memory.",
        units_duration(usage->wall_ns).text, units_number(measurement->reading.value).text,
        config->benchmark->service != NULL ? "server" : "program",
        units_duration(usage->user_ns + usage->system_ns).text,
        units_bytes(usage->peak_memory_bytes).text);
}

json_t *readout_json(const Measurement *measurement)
{
    const Reading *reading = &measurement->reading;
    const Digest *digest = &measurement->digest;
    json_t *metric =
        reading->text == NULL
            ? json_null()
            : json_pack("{sf so so sb sI}", "value", reading->value, "text",
                        json_text(reading->text), "line", json_text(reading->line), "ambiguous",
                        reading->ambiguous, "matches", (json_int_t)reading->matches);
    json_t *matched = digest->hash == NULL
                          ? json_null()
                          : json_pack("{sI ss so}", "matches", (json_int_t)digest->matches, "hash",
                                      digest->hash, "excerpt", json_text(digest->excerpt));
    return json_pack("{so so}", "metric", metric, "digest", matched);
}

void readout_print(const Measurement *measurement)
{
    const Reading *reading = &measurement->reading;
    const Digest *digest = &measurement->digest;
    if (reading->text == NULL) {
        terminal_print("\nThe metric is wall time, which is not read from the output.\n");
    } else {
        terminal_printf("\nThe metric reads as %.12g, from the %s:\n  %s\n", reading->value,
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
}
