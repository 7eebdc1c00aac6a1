/* JMH: its closing table, or its JSON. A result is named Class.method/parameter/..., with the
 * parameters' values in the order of their names. */
#include "run/benchmark/presets/report.h"

#include "base/text/text.h"

/* Its decimal mark is the locale's, and it never groups digits. A name with a colon is a profiler's
 * figure or a percentile. */
static const char ROW[] = "^([^\\s:]+)((?: +\\S+)*?) +(?:thrpt|avgt|sample|ss) +(?:\\d+ +)?"
                          "(\\d+[.,]\\d+|≈ \\S+)(?: +\\S+ +\\S+)? +(\\S+/\\S+) *$";

/* The table drops or shortens packages, as it sees fit. */
static GString *short_name(Report *report, const char *benchmark)
{
    g_autofree char *name = text_find("((?:[^.]*\\.)?[^.]*)$", benchmark);
    return g_string_append(arena_string(report_arena(report)), name ?: benchmark);
}

static bool read_json(Report *report, const char *output)
{
    const json_t *rows = report_documents(report, output, "primaryMetric");
    FOR_EACH_ROW (row, rows) {
        GString *name = short_name(report, json_get_text(row, "benchmark") ?: "");
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach(json_object_get(row, "params"), key, value)
        {
            g_string_append_printf(name, "/%s", json_string_value(value) ?: "");
        }
        const json_t *metric = json_object_get(row, "primaryMetric");
        report_add_value(report, (Figure){name->str, .unit = json_get_text(metric, "scoreUnit")},
                         json_get_figure(metric, "score"));
    }
    return json_array_size(rows) > 0;
}

static void read_output(Report *report, const char *output)
{
    if (read_json(report, output)) {
        return;
    }
    FOR_EACH_MATCH (found, report, ROW, output) {
        GString *name = short_name(report, found[1]);
        g_auto(GStrv) values = text_find_all("(?<!\\S)(?!N/A)\\S+", span_of(found[2]));
        for (char **value = values; *value != NULL; value++) {
            g_string_append_printf(name, "/%s", *value);
        }
        report_add(report, (Figure){name->str, g_strdelimit(found[3], ",", '.'), found[4],
                                    .line = found[0]});
    }
}

static char *method_pattern(const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, (int)strcspn(name, "/ "));
    return g_strconcat(escaped, "$", NULL);
}

static char *filter(const GPtrArray *names)
{
    return filter_join("", names, method_pattern, "|");
}

const Preset jmh_preset = {
    .name = "jmh",
    .is_suite = true,
    .read = read_output,
    .failure = "^<failure>|^<forked VM failed",
    .report_file = "-rff" OPTION_VALUE "(?<=\\.json)",
    .filter = filter,
    .filter_place = "(?:\\.jar|\\{binary\\})['\"]?\\K(?= |$)",
    .definition = FILE_WITH("@Benchmark\\b"),
};
