/* hyperfine: of each command, the median in its JSON, or else the rounded mean that it prints. */
#include "run/benchmark/presets/report.h"

static void read_output(Report *report, const char *output)
{
    bool has_json = false;
    FOR_EACH_ROW (document, report_documents(report, output, "results")) {
        FOR_EACH_ROW (row, json_object_get(document, "results")) {
            const char *command = json_get_text(row, "command");
            const json_t *time = json_object_get(row, "median") ?: json_object_get(row, "mean");
            if (command == NULL || !json_is_number(time)) {
                continue;
            }
            has_json = true;
            report_add_value(report, (Figure){command, .unit = "s"}, json_number_value(time));
            FOR_EACH_ROW (code, json_object_get(row, "exit_codes")) {
                if (!json_is_number(code) || json_number_value(code) != 0) {
                    report_fail(report, command);
                }
            }
        }
    }
    FOR_EACH_MATCH (found, report,
                    "^Benchmark #?\\d+: (.+)\\n +Time \\(.*?\\): +" NUMBER " (\\S*s) ",
                    has_json ? "" : output) {
        report_add(report, (Figure){found[1], found[2], found[3], .line = found[0]});
    }
}

const Preset hyperfine_preset = {
    .name = "hyperfine",
    .is_suite = true,
    .names_commands = true,
    .read = read_output,
    .advice = "pass it `--export-json results.json`",
    .failure = "Ignoring non-zero exit code",
    .report_file = "--export-json" OPTION_VALUE,
};
