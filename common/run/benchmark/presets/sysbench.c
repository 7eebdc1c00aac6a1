#include "run/benchmark/presets/report.h"

static void read_output(Report *report, const char *output)
{
    /* Some of its tests print no rate. For those that do, that comes later, and so counts. */
    FOR_EACH_MATCH (
        found, report,
        "^ *(?:total time|time elapsed): +([0-9.]+)s\\n *total number of events: +(\\d+)", output) {
        const double seconds = g_ascii_strtod(found[1], NULL);
        g_autofree char *rate = g_strdup_printf("%f", g_ascii_strtod(found[2], NULL) / seconds);
        g_autofree char *line = g_strdup_printf("%s events in %g s", found[2], seconds);
        report_add(report, (Figure){NULL, rate, NULL, line, .repeats = REPEATS_LAST});
    }
    FOR_EACH_MATCH (found, report,
                    "^ *(?|(?:transactions|Total operations): +\\d+ +\\( *" NUMBER " per sec|"
                    "events per second: +" NUMBER ").*",
                    output) {
        report_add(report, (Figure){NULL, found[1], NULL, found[0], .repeats = REPEATS_LAST});
    }
    FOR_EACH_MATCH (found, report, "^ +(?:avg|(\\d+)th percentile): +([0-9.]+)$", output) {
        g_autofree char *name = g_strconcat(*found[1] != '\0' ? "p" : "latency", found[1], NULL);
        report_add(report,
                   (Figure){name, found[2], "ms", found[0], REPEATS_LAST, .is_latency = true});
    }
}

const Preset sysbench_preset = {
    .name = "sysbench",
    .read = read_output,
    .failure = "^ *(?:ignored errors|reconnects): +[1-9]|^FATAL: ",
    .fixed_work = "sysbench(?=" THEN_OPTION "--events[= ][1-9])" THEN_OPTION "--time[= ]0\\b",
    .fixed_duration =
        "sysbench(?!" THEN_OPTION "(?:--events[= ][1-9]|memory\\s|mutex\\s))" THEN_OPTION "run\\b",
};
