#include "capture/profilers/perf.h"

#include "base/files.h"
#include "base/spawn.h"
#include "base/text/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Enough to tell a share within two points, and few enough to unwind in a moment. */
    WANTED_SAMPLES = 2500,
    LEAST_HERTZ = 11,
    MOST_HERTZ = 1999,
    /* Each start of perf takes a while, so later starts of the program go unsampled. */
    SAMPLED_STARTS = 16,
    LONGEST_HEADING = 256,
};

uint64_t perf_period_ns(uint64_t expected_cpu_ns)
{
    uint64_t rate = WANTED_SAMPLES * NS_PER_SECOND / MAX(expected_cpu_ns, 1);
    /* An odd rate is unlikely to keep step with a timer of the program's. */
    return NS_PER_SECOND / (CLAMP(rate, LEAST_HERTZ, MOST_HERTZ) | 1U);
}

bool perf_prepare(const PerfSetup *setup, const char *script, GError **error)
{
    g_autofree char *tool = g_shell_quote(setup->tool);
    g_autofree char *binary = g_shell_quote(setup->binary);
    g_autofree char *folder = g_shell_quote(setup->folder);
    g_autofree char *text = g_strdup_printf(
        "#!/bin/sh\nfolder=%s\nbinary=%s\n"
        "count() { starts=$#; }\ncount \"$folder\"/*\n"
        "[ \"$starts\" -lt %d ] || exec \"$binary\" \"$@\"\n"
        "exec %s record --no-buildid --no-buildid-cache --no-bpf-event -o \"$folder/$$\""
        " -e cpu-clock -c %" PRIu64 " --call-graph dwarf --user-callchains -- \"$binary\" \"$@\"\n",
        folder, binary, SAMPLED_STARTS, tool, setup->period_ns);
    return files_remove(setup->folder, error) && files_make_folder(setup->folder, 0700, error) &&
           files_write(script, text, strlen(text), 0700, error);
}

char *perf_script_line(const PerfSetup *setup, const char *output)
{
    g_autofree char *tool = g_shell_quote(setup->tool);
    g_autofree char *folder = g_shell_quote(setup->folder);
    g_autofree char *text = g_shell_quote(output);
    return g_strdup_printf("for file in %s/*; do " SPAWN_TOOL_SETTINGS
                           " %s script -i \"$file\" --ns --no-inline --no-demangle "
                           "-F comm,pid,tid,time,period,event,ip,sym,dso || exit; done >%s",
                           folder, tool, text);
}

bool perf_sampled_kernel(const char *output)
{
    /* Where the kernel is off limits, perf falls back to "cpu-clock:u". */
    char heading[LONGEST_HEADING];
    FILE *text = fopen(output, "re");
    if (text == NULL) {
        return false;
    }
    bool sampled = fgets(heading, sizeof heading, text) != NULL && !strstr(heading, "cpu-clock:u");
    fclose(text);
    return sampled;
}
