#include "base/log.h"
#include "base/process.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "cli/options/capture_flags.h"
#include "cli/profiling/continuous.h"
#include "cli/profiling/profile_report.h"
#include "run/process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TITLE_WIDTH = 80,
};

/* What --keep was given: NULL without it, "" without a path. GLib passes a callback no context. */
static char *keep_path;

static gboolean take_keep(const char *option G_GNUC_UNUSED, const char *value,
                          void *context G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_free(keep_path);
    keep_path = g_strdup(value ?: "");
    return TRUE;
}

static char *describe_subject(const CaptureRequest *request)
{
    if (request->command == NULL) {
        g_autofree char *name = procfs_text(request->pid, request->pid, "comm");
        g_autofree char *shown = text_one_line(name ?: "?");
        return g_strdup_printf("process %d (%s)", request->pid, g_strdelimit(shown, "/", '_'));
    }
    g_autofree char *name = g_path_get_basename(request->command[0]);
    g_autofree char *shown = text_one_line(name);
    return text_shorten(shown, TITLE_WIDTH);
}

/* Data that will be kept is recorded beside its place, so that it need only be renamed. */
static Scratch *make_folder(GError **error)
{
    if (keep_path == NULL) {
        return scratch_new(g_get_tmp_dir(), error);
    }
    if (g_file_test(keep_path, G_FILE_TEST_EXISTS) && !g_file_test(keep_path, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_INPUT, "--keep would overwrite %s; name another file", keep_path);
        return NULL;
    }
    g_autofree char *folder = g_file_test(keep_path, G_FILE_TEST_IS_DIR)
                                  ? g_strdup(keep_path)
                                  : g_path_get_dirname(keep_path);
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    if (access(absolute, W_OK) != 0) {
        error_set(error, ERROR_INPUT, "--keep cannot write to %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    return scratch_new(absolute, error);
}

/* Returns where the raw data went, if anywhere. Nothing is overwritten. */
static const char *keep(const Capture *capture)
{
    if (keep_path == NULL || capture->raw == NULL || access(capture->raw, F_OK) != 0) {
        return NULL;
    }
    g_autofree char *name = g_path_get_basename(capture->raw);
    const bool is_folder = *keep_path == '\0' || g_file_test(keep_path, G_FILE_TEST_IS_DIR);
    g_autofree char *wanted =
        is_folder ? g_build_filename(keep_path, name, NULL) : g_strdup(keep_path);
    const char *path = arena_text(capture->arena, wanted);
    for (unsigned number = 2; g_file_test(path, G_FILE_TEST_EXISTS); number++) {
        path = arena_printf(capture->arena, "%s.%u", wanted, number);
    }
    if (rename(capture->raw, path) != 0) {
        log_warning("cannot keep %s: %s", path, g_strerror(errno));
        return NULL;
    }
    log_info("Kept %s", path);
    return path;
}

/* A profile of a run that failed may mislead. */
static bool check_ending(const Capture *capture, const char *title)
{
    if (!capture->has_status || capture->status == 0) {
        return true;
    }
    if (WIFEXITED(capture->status)) {
        log_error("%s exited with status %d", title, WEXITSTATUS(capture->status));
    } else {
        log_error("%s was killed by a signal: %s", title, g_strsignal(WTERMSIG(capture->status)));
    }
    return false;
}

static bool record_and_read(ProfileReport *report, Capture *capture, GError **error)
{
    const CaptureRequest *request = capture->request;
    if (request->command == NULL && request->duration_ns > 0) {
        log_info("Recording %s for %s; Ctrl-C ends that sooner.", report->title,
                 units_duration((double)request->duration_ns).text);
    } else if (request->command == NULL) {
        log_info("Recording %s until Ctrl-C.", report->title);
    }
    if (!capture_record(report->kind, capture, error)) {
        return false;
    }
    log_info("Recorded %s for %s (%s).", report->title,
             units_duration((double)capture->wall_ns).text, capture->method);
    return profile_report_read(report, capture, error);
}

static bool profile(Invocation *invocation, const CaptureRequest *request, ProfileReport *report,
                    GError **error)
{
    g_auto(Fd) stop = interruption_catch(error);
    g_autoptr(Scratch) folder = stop >= 0 ? make_folder(error) : NULL;
    if (folder == NULL) {
        return false;
    }
    g_auto(Capture) capture = capture_new(request, folder, stop);
    const bool is_read = record_and_read(report, &capture, error);
    const char *kept = keep(&capture);
    g_clear_pointer(&folder, scratch_free);
    for (unsigned i = 0; i < capture.notes->len; i++) {
        log_info("Note: %s", (const char *)capture.notes->pdata[i]);
    }
    const bool is_reported = is_read && profile_report_write(report, &capture, kept, error);
    fflush(stdout);
    invocation->status = check_ending(&capture, report->title) ? EXIT_DONE : EXIT_FAILED;
    return is_reported;
}

static bool check_mode(const ContinuousFlags *continuous, const ProfileReport *report,
                       GError **error)
{
    if (!continuous->is_on) {
        return (continuous->labels == NULL && continuous->interval == NULL &&
                continuous->coverage == NULL) ||
               error_set(error, ERROR_INPUT,
                         "--label, --interval and --coverage go with --continuous");
    }
    const bool wants_report = flame_flags_name_a_file(&report->flame) || keep_path != NULL ||
                              report->analysis.output != NULL || report->input.base_path != NULL ||
                              report->input.tids != NULL || report->input.roles != NULL;
    return !wants_report ||
           error_set(error, ERROR_INPUT,
                     "--continuous stores whole profiles and writes no file; choose, draw and "
                     "compare them with `perfctl flame` or `perfctl analyze`");
}

static bool profile_run(Invocation *invocation, GError **error)
{
    CaptureFlags flags = {0};
    ProfileReport report = {.input.arena = invocation->arena};
    ContinuousFlags continuous = {0};
    GOptionEntry options[] = {
        CAPTURE_FLAGS(&flags),
        {"keep", 0, G_OPTION_FLAG_OPTIONAL_ARG | G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK,
         take_keep, "Keep the raw data: here, or at this path", "[PATH]"},
        CONTINUOUS_FLAGS(&continuous),
        PROFILE_INPUT_OPTIONS(&report.input),
        ANALYZE_FLAGS(&report.analysis),
        FLAME_FLAGS(&report.flame),
        OPTION_JSON(&report.analysis.json),
        {0},
    };
    for (GOptionEntry *option = options; option->long_name != NULL; option++) {
        if (option->arg_data == &report.input.pid) {
            option->description = "Record this running process, which is left running";
        }
    }
    if (!command_parse(invocation, options, 0, G_MAXUINT, error)) {
        return false;
    }
    if (continuous.flushes) {
        return continuous_flush(report.analysis.json, error);
    }
    if (!capture_flags_check(&flags, &report.input, invocation->arguments, error) ||
        !check_mode(&continuous, &report, error)) {
        return false;
    }
    if (continuous.is_on) {
        return continuous_run(&continuous, &flags, report.analysis.json, error);
    }
    g_autofree char *title = describe_subject(&flags.request);
    report.title = title;
    report.kind = flags.kind;
    flags.request.spares_stdout = profile_report_takes_stdout(&report);
    return profile_report_check(&report, error) &&
           profile(invocation, &flags.request, &report, error);
}

const Command profile_command = {
    .name = "profile",
    .operands = "(--pid N | -- COMMAND...)",
    .summary = "Record and report where a program computes, waits or allocates",
    .examples =
        "  perfctl profile --flamegraph cpu.svg -- ./ledger apply-load\n"
        "  perfctl profile --pid 4120 --duration 30s\n"
        "  perfctl profile --kind offcpu -- ./ledger apply-load    # locks and other waits\n"
        "  perfctl profile --kind memory --flamegraph heap.svg -- ./ledger apply-load\n"
        "  perfctl profile --kind stacks --pid 4120 --duration 2s  # why it hangs\n"
        "  perfctl profile --kind trace --graph -- ./ledger apply-load\n"
        "  perfctl profile --kind counters --repeat 10 -- ./ledger apply-load\n"
        "  perfctl profile --continuous --pid 4120 --label service=api\n",
    .run = profile_run,
};
