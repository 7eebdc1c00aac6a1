/* pytest-benchmark: its tables, or its JSON. Of each test, its median. */
#include "run/benchmark/presets/report.h"

#include "base/text/text.h"

/* The unit, the headings, and the rows between two rules. */
static const char TABLE[] = "^Name \\(time in (\\w+)\\)(.*)\\n-+\\n((?:(?!-+$).+\\n)+)";

/* The words of a line, without the ratios and units in parentheses. */
static GStrv cells_of(const char *line)
{
    return text_find_all("(?<!\\S)[^\\s(]\\S*", span_of(line));
}

static void read_row(Report *report, const char *line, const char *unit, unsigned columns,
                     unsigned wanted)
{
    g_auto(GStrv) cells = cells_of(line);
    const unsigned count = g_strv_length(cells);
    /* When it compares with saved runs, each name is followed by its run's. */
    if (count <= columns || text_matches("^\\S+ \\(\\d{4}_", line)) {
        return;
    }
    g_autoptr(GString) number = g_string_new(cells[count - columns + wanted]);
    g_string_replace(number, ",", "", 0);
    g_autoptr(GString) name = g_string_new(cells[0]);
    for (unsigned i = 1; i < count - columns; i++) {
        g_string_append_printf(name, " %s", cells[i]);
    }
    report_add(report, (Figure){name->str, number->str, unit, .line = line});
}

static void read_table(Report *report, const char *unit, const char *headings, const char *rows)
{
    static const char *const choices[] = {"Median", "Mean", "Min"};
    g_auto(GStrv) columns = cells_of(headings);
    for (size_t choice = 0; choice < G_N_ELEMENTS(choices); choice++) {
        for (unsigned i = 0; columns[i] != NULL; i++) {
            if (g_str_equal(columns[i], choices[choice])) {
                FOR_EACH_MATCH (row, report, "^.+", rows) {
                    read_row(report, row[0], unit, g_strv_length(columns), i);
                }
                return;
            }
        }
    }
}

static void read_output(Report *report, const char *output)
{
    const json_t *documents = report_documents(report, output, "machine_info");
    FOR_EACH_ROW (document, documents) {
        FOR_EACH_ROW (row, json_object_get(document, "benchmarks")) {
            const json_t *stats = json_object_get(row, "stats");
            const double calls =
                json_get_figure(stats, "rounds") * json_get_figure(stats, "iterations");
            report_add_value(report,
                             (Figure){json_get_text(row, "name"), .unit = "s", .iterations = calls},
                             json_get_figure(stats, "median"));
        }
    }
    FOR_EACH_MATCH (table, report, TABLE, json_array_size(documents) == 0 ? output : "") {
        read_table(report, table[1], table[2], table[3]);
    }
}

static char *keyword(const char *name)
{
    return g_strndup(name, strcspn(name, " ()"));
}

static char *filter(const GPtrArray *names)
{
    return filter_join("-k ", names, keyword, " or ");
}

const Preset pytest_benchmark_preset = {
    .name = "pytest-benchmark",
    .is_suite = true,
    .read = read_output,
    .failure = "^(?:FAILED|ERROR) \\S+\\.py",
    .report_file = "--benchmark-json" OPTION_VALUE,
    .filter = filter,
    .filter_place = "\\bpytest(?:-3)?\\K(?= |$)",
    .old_filter = " -k +" ARGUMENT,
    .definition = FILE_WITH("\\bdef test\\w*\\([^)]*\\bbenchmark\\b"),
};
