#include "run/benchmark/presets/report.h"

static void read_output(Report *report, const char *output)
{
    FOR_EACH_MATCH (found, report, "^tps = " NUMBER " \\(.*", output) {
        report_add(report, (Figure){NULL, found[1], NULL, found[0], .repeats = REPEATS_LAST});
    }
    FOR_EACH_MATCH (found, report, "^latency average = " NUMBER " ms", output) {
        report_add(report,
                   (Figure){"latency", found[1], "ms", found[0], REPEATS_LAST, .is_latency = true});
    }
}

const Preset pgbench_preset = {
    .name = "pgbench",
    .read = read_output,
    .failure = "^number of failed transactions: [1-9]|client \\d+ .*aborted|Run was aborted|"
               "^number of transactions actually processed: (\\d+)/(?!\\1$)",
    .fixed_work = "pgbench" THEN_OPTION "(?:-[nrSNC]*t|--transactions)",
    .fixed_duration = "pgbench" THEN_OPTION "(?:-[nrSNC]*T|--time)",
};
