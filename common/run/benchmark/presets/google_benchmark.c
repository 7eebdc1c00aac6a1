/* Google Benchmark, on the console, as JSON or as CSV. Of each benchmark, its real time. */
#include "run/benchmark/presets/report.h"

#include "base/text/text.h"

static const char ROW[] = "^(\\S.*?) +" NUMBER " ([num]?s) +[0-9.e+-]+ [num]?s +(\\d+)(?: .*)?$";
static const char CSV_ROW[] = "^\"(.+)\",(\\d+)," NUMBER ",[^,]+,([num]?s),.*";

/* With repetitions, their median counts as one more of them, as it may be all that is shown. */
static char *result_name(const char *name)
{
    return text_matches("_(?:mean|stddev|cv|BigO|RMS)$", name)
               ? NULL
               : text_find("^(.*?)(?:_median)?$", name);
}

static bool read_json(Report *report, const char *output)
{
    const json_t *documents = report_documents(report, output, "context");
    FOR_EACH_ROW (document, documents) {
        FOR_EACH_ROW (row, json_object_get(document, "benchmarks")) {
            const char *aggregate = json_get_text(row, "aggregate_name") ?: "median";
            g_autofree char *name = result_name(json_get_text(row, "name") ?: "");
            if (json_is_true(json_object_get(row, "error_occurred"))) {
                report_fail(report, json_get_text(row, "error_message") ?: "error_occurred");
            } else if (name != NULL && g_str_equal(aggregate, "median") &&
                       !json_is_true(json_object_get(row, "skipped"))) {
                report_add_value(report,
                                 (Figure){name, .unit = json_get_text(row, "time_unit") ?: "ns",
                                          .iterations = json_get_figure(row, "iterations")},
                                 json_get_figure(row, "real_time"));
            }
        }
    }
    return json_array_size(documents) > 0;
}

static void add_row(Report *report, Figure figure, const char *iterations)
{
    g_autofree char *name = result_name(figure.name);
    figure.name = name;
    figure.iterations = g_ascii_strtod(iterations, NULL);
    if (name != NULL) {
        report_add(report, figure);
    }
}

static void read_output(Report *report, const char *output)
{
    if (read_json(report, output)) {
        return;
    }
    FOR_EACH_MATCH (found, report, ROW, output) {
        add_row(report, (Figure){found[1], found[2], found[3], .line = found[0]}, found[4]);
    }
    FOR_EACH_MATCH (found, report, CSV_ROW, output) {
        add_row(report, (Figure){found[1], found[3], found[4], .line = found[0]}, found[2]);
    }
}

static char *filter(const GPtrArray *names)
{
    return filter_join("--benchmark_filter=", names, filter_exact, "|");
}

const Preset google_benchmark_preset = {
    .name = "google-benchmark",
    .is_suite = true,
    .read = read_output,
    .failure = "ERROR OCCURRED: |^\".*,true,\".*\"$",
    .filter = filter,
    .filter_place = AFTER_BINARY,
    .old_filter = " --benchmark_filter=" ARGUMENT,
    .definition = WITH_BLOCKS "\\bbenchmark::State *&" BLOCK "|\\bBENCHMARK\\w*\\([^;{]*",
};
