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

static char *filter(const GPtrArray *names)
{
    GString *arguments = g_string_new("--exact");
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *quoted = g_shell_quote(names->pdata[i]);
        g_string_append_printf(arguments, " %s", quoted);
    }
    return g_string_free(arguments, FALSE);
}

const Preset libtest_preset = {
    .name = "libtest",
    .is_suite = true,
    .read = read_output,
    .advice = "a test binary runs its benchmarks only with `--bench`",
    .failure = "^test .* \\.\\.\\. FAILED|^test result: FAILED",
    .filter = filter,
    .filter_place = AFTER_BINARY,
    .definition = WITH_BLOCKS "#\\[bench\\]" BLOCK "|" PRINTING("ns/iter"),
};
