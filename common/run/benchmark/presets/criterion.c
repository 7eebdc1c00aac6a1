/* Criterion.rs. Of each benchmark, the middle one of its three times. */
#include "run/benchmark/presets/report.h"

extern const Preset libtest_preset;

static void read_output(Report *report, const char *output)
{
    /* A long name has a line of its own. */
    FOR_EACH_MATCH (found, report,
                    "^(\\S.*?)(?: *|\\n +)time: +\\[\\S+ \\S*s " NUMBER " (\\S*s) \\S+ \\S*s\\]",
                    output) {
        report_add(report, (Figure){found[1], found[2], found[3], .line = found[0]});
    }
    libtest_preset.read(report, output); /* --output-format bencher */
}

static char *filter(const GPtrArray *names)
{
    return filter_join("", names, filter_exact, "|");
}

const Preset criterion_preset = {
    .name = "criterion",
    .is_suite = true,
    .read = read_output,
    .advice = "its binary measures only with `--bench`",
    .failure = "^thread '.*panicked at",
    .filter = filter,
    .filter_place = AFTER_BINARY,
    .definition = FILE_WITH("\\bcriterion(?:::|_group|_main)"),
};
