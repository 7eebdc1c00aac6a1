/* wrk and wrk2. They print percentiles only with --latency. */
#include "run/benchmark/presets/report.h"

static void read_output(Report *report, const char *output)
{
    FOR_EACH_MATCH (found, report, "^Requests/sec: +" NUMBER ".*", output) {
        report_add(report, (Figure){NULL, found[1], NULL, found[0], .repeats = REPEATS_LAST});
    }
    FOR_EACH_MATCH (found, report, "^ +(?:Latency|(50|99)(?:\\.0+)?%) +([0-9.]+)([a-z]+)", output) {
        g_autofree char *name = g_strconcat(*found[1] != '\0' ? "p" : "latency", found[1], NULL);
        report_add(report,
                   (Figure){name, found[2], found[3], found[0], REPEATS_LAST, .is_latency = true});
    }
}

const Preset wrk_preset = {
    .name = "wrk",
    .read = read_output,
    .failure = "^ *(?:Socket errors|Non-2xx or 3xx responses): .*\\b[1-9]\\d*(?:,|$)",
    .fixed_duration = "(?:^|[\\s/])wrk2?\\s",
};
