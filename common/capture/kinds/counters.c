/* The CPU's and the kernel's counters over several runs, by `perf stat`. The raw data is for
 * counts_parse. */
#include "capture/kind.h"
#include "capture/subject.h"
#include "perf/perf.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define USUAL_COUNTERS                                                                             \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"                  \
    "cache-references,cache-misses,branches,branch-misses"

enum {
    DEFAULT_RUNS = 5,
    LONGEST_OUTPUT = 16 << 20,
};

static bool check_scope(const Capture *capture, GError **error)
{
    if (!perf_check(capture->pid, PERF_SCOPE_USER, error)) {
        return error_prefix(error, "`perfctl compare` gives times without perf, but ");
    }
    return !capture->request->per_core || perf_check(capture->pid, PERF_SCOPE_MACHINE, error) ||
           error_prefix(error, "leave out --per-core to count the program alone; ");
}

/* These happen in the kernel, so a plain user's perf reads a false 0. */
static void append_counts(const Capture *capture, const char *text, GString *all)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        const bool is_switches = strstr(*line, ",context-switches:u,") || strstr(*line, ",cs:u,");
        if (is_switches && capture->request->command != NULL) {
            g_string_append_printf(all, "%ld,,context-switches\n",
                                   capture->usage.ru_nvcsw + capture->usage.ru_nivcsw);
        } else if (is_switches || strstr(*line, "migrations:u,") != NULL) {
            g_string_append_printf(all, "<not counted>,,%s:u,0,0\n",
                                   is_switches ? "context-switches" : "cpu-migrations");
        } else {
            g_string_append_printf(all, "%s\n", *line);
        }
    }
    g_string_append_printf(all, "%" PRIu64 ",ns,elapsed\n", capture->wall_ns);
}

/* Returns what perf wrote. */
static char *count_once(Capture *capture, GError **error)
{
    const CaptureRequest *request = capture->request;
    if (!subject_open(capture, NULL, error) || !check_scope(capture, error)) {
        return NULL;
    }
    const char *path = capture_path(capture, "run.csv");
    g_autoptr(Perf) perf = perf_stat(capture->pid, request->per_core,
                                     request->counters ?: USUAL_COUNTERS, path, error);
    if (perf == NULL || !subject_follow(capture, error) || !perf_stop(perf, error)) {
        return NULL;
    }
    subject_close(capture);
    return files_read_text(path, LONGEST_OUTPUT, error);
}

static bool was_whole(const Capture *capture)
{
    return capture->end == CAPTURE_TIME_UP ||
           (capture->end == CAPTURE_SUBJECT_ENDED && capture->has_status && capture->status == 0);
}

static bool count_runs(Capture *capture, unsigned runs, GString *all, GError **error)
{
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    unsigned counted = 0;
    uint64_t wall_ns = 0;
    do {
        if (input_start >= 0) {
            lseek(STDIN_FILENO, input_start, SEEK_SET);
        }
        g_autofree char *text = count_once(capture, error);
        if (text == NULL) {
            return false;
        }
        /* A run that was cut short would spoil the mean, unless it is all that there is. */
        if (was_whole(capture) || counted == 0) {
            append_counts(capture, text, all);
            counted++;
        }
        wall_ns += capture->wall_ns;
    } while (counted < runs && was_whole(capture));
    capture->wall_ns = wall_ns;
    capture->method =
        arena_printf(capture->arena, "perf stat: %u %s%s", counted,
                     capture->request->command != NULL ? "run" : "period", counted == 1 ? "" : "s");
    return true;
}

static bool record(Capture *capture, GError **error)
{
    const CaptureRequest *request = capture->request;
    const unsigned runs = request->repeat ?: DEFAULT_RUNS;
    /* A process cannot be run again, so its time is divided. */
    CaptureRequest each = *request;
    each.duration_ns /= request->command == NULL ? runs : 1;
    capture->request = &each;
    g_autoptr(GString) all = g_string_new(NULL);
    const bool counted = count_runs(capture, runs, all, error);
    capture->request = request;
    if (request->per_core) {
        capture_note(capture, "Counts by core cover all that ran there, not only this program.");
    }
    capture->raw = capture_path(capture, "counters.csv");
    return counted && files_write(capture->raw, all->str, all->len, 0644, error);
}

const CaptureKind counters_kind = {
    .name = "counters",
    .heeds = HEEDS_COUNTER_OPTIONS,
    .record = record,
};
