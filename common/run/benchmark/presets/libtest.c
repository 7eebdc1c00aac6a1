/* Rust's #[bench], and all that print as it does. */
#include "run/benchmark/presets/report.h"

static void read_output(Report *report, const char *output)
{
    FOR_EACH_MATCH (found, report,
                    "^test (.+?) +\\.\\.\\. (?:.*\\n(?!test ))*?bench: +([0-9,.]+) (\\w+/iter).*",
                    output) {
        g_autoptr(GString) number = g_string_new(found[2]);
        g_string_replace(number, ",", "", 0);
        report_add(report, (Figure){found[1], number->str, found[3], .line = found[0]});
    }
}

const Preset libtest_preset = {
    .name = "libtest",
    .is_suite = true,
    .read = read_output,
    .advice = "a test binary runs its benchmarks only with `--bench`",
    .failure = "^test .* \\.\\.\\. FAILED|^test result: FAILED",
};
