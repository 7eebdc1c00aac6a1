/* Every call, by uftrace: through a program's hooks, or by patching a plain one in memory. */
#include "base/profiler.h"
#include "capture/kind.h"
#include "capture/profilers/hooks.h"
#include "capture/profilers/uftrace.h"
#include "capture/subject.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORDINGS "recordings"
#define STATUS_KEY "exit_status:"

enum {
    LONGEST_INFO = 64 << 20,
};

static const char *traceable_program(const Capture *capture, GError **error)
{
    if (capture->request->command == NULL) {
        error_set(error, ERROR_INPUT,
                  "uftrace cannot attach to a running process, since it must be loaded when the "
                  "program starts. Give the command after --, or use --kind cpu with --pid");
        return NULL;
    }
    const char *program = subject_program(capture, error);
    const char *obstacle = program != NULL ? hooks_obstacle(program) : NULL;
    if (obstacle != NULL) {
        error_set(error, ERROR_INPUT, "%s %s. Use --kind cpu instead", program, obstacle);
        return NULL;
    }
    return program;
}

/* uftrace exits with 1 however the program failed, but notes the real status. */
static void read_status(Capture *capture)
{
    g_autoptr(GBytes) info =
        files_read(capture_path(capture, UFTRACE_DATA "/info"), LONGEST_INFO, NULL);
    const char *line = info != NULL ? memmem(g_bytes_get_data(info, NULL), g_bytes_get_size(info),
                                             "\n" STATUS_KEY, strlen("\n" STATUS_KEY))
                                    : NULL;
    if (line != NULL) {
        capture->status = (int)strtol(line + strlen("\n" STATUS_KEY), NULL, 10);
    }
}

static bool collect(Capture *capture, const char *folder, GError **error)
{
    subject_close(capture);
    uftrace_sweep(folder);
    capture->raw = capture_path(capture, UFTRACE_DATA);
    g_autofree char *recording = uftrace_merge(folder, NULL);
    if (recording == NULL) {
        return error_set(error, ERROR_FAILED,
                         "uftrace recorded nothing; see what it said above, or use --kind cpu");
    }
    if (rename(recording, capture->raw) != 0) {
        return error_set_errno(error, "cannot move %s", recording);
    }
    read_status(capture);
    return true;
}

static bool record(Capture *capture, GError **error)
{
    const char *program = traceable_program(capture, error);
    g_autofree char *tool = program != NULL ? profiler_find("uftrace", "uftrace", error) : NULL;
    if (tool == NULL) {
        return false;
    }
    g_autoptr(GHashTable) none = g_hash_table_new(g_str_hash, g_str_equal);
    const UftraceSetup setup = {
        .tool = tool,
        .binary = program,
        .libraries = (char *const[]){NULL},
        .folder = capture_path(capture, RECORDINGS),
        .min_time_ns = capture->request->min_time_ns,
        .traces_libraries = hooks_may_be_skipped(program),
        .unhooked = none,
    };
    if (setup.traces_libraries) {
        capture_note(capture, "The program uses longjmp, so its library calls are traced too.");
    }
    capture->method = hooks_are_called(program) ? "uftrace, through the program's hooks"
                                                : "uftrace, patching the program in memory";
    const Launch launch = {.wrapper = capture_path(capture, "traced")};
    return uftrace_prepare(&setup, launch.wrapper, none, error) &&
           subject_open(capture, &launch, error) && subject_follow(capture, error) &&
           collect(capture, setup.folder, error);
}

static Profile *read_trace(Capture *capture, const ProfileOptions *options, GError **error)
{
    return profile_load(capture_path(capture, UFTRACE_DATA), options, error);
}

const CaptureKind trace_kind = {
    .name = "trace",
    .heeds = HEEDS_MIN_TIME,
    .needs_hooks = true,
    .views = (const CaptureView[]){{.title = "Traced calls"}, {0}},
    .record = record,
    .read = read_trace,
};
