/* Any kind of capture of the measurement build. A script stands in for the program, and has
 * `perf-agent record` start it. `perf-agent digest` then adds the starts up. */
#include "tasks/profile/starts.h"

#include "base/command/command.h"
#include "tasks/profile/profiling.h"

#include <inttypes.h>
#include <string.h>

#define CAUSE(name) PB__KIND_PROFILE__CAUSE__##name

enum {
    /* Each start takes a while, so later starts of the program go unrecorded. */
    RECORDED_STARTS = 16,
};

typedef struct {
    const Attempt *attempt;
    Entry *entry;
    RunFolder *run;
    const char *agent; /* this program */
    const char *folder;
    bool is_whole_line;           /* the script stands in for the shell instead */
    Pb__KindProfile__Cause cause; /* that a failure would have now */
} Starts;

/* A preloaded allocator is for the program alone. */
static bool write_script(const Starts *starts, const char *script, GError **error)
{
    const CaptureRequest *request = &starts->entry->request;
    g_autofree char *agent = g_shell_quote(starts->agent);
    g_autofree char *folder = g_shell_quote(starts->folder);
    g_autofree char *binary = g_shell_quote(
        starts->is_whole_line
            ? "/bin/sh"
            : attempt_seen_path(starts->attempt, run_folder_place(starts->run)->binary));
    g_autofree char *text = g_strdup_printf(
        "#!/bin/sh\nfolder=%s\nbinary=%s\n"
        "count() { starts=$#; }\ncount \"$folder\"/*\n"
        "[ \"$starts\" -lt %d ] || exec \"$binary\" \"$@\"\n"
        "preload=$LD_PRELOAD\nunset LD_PRELOAD\n"
        "exec %s record --preload \"$preload\" --max-size %" PRIu64 " --frequency %u %s%s %s%s "
        "%s \"$folder\" -- \"$binary\" \"$@\"\n",
        folder, binary, RECORDED_STARTS, agent, request->max_bytes, request->frequency,
        request->call_graph != NULL ? "--call-graph " : "", request->call_graph ?: "",
        request->event != NULL ? "--event " : "", request->event ?: "", starts->entry->kind->name);
    return files_make_folder(starts->folder, 0700, error) &&
           files_write(script, text, strlen(text), 0700, error);
}

/* Fails with what one of the two commands has complained of. */
static bool check_complaint(Starts *starts, Pb__KindProfile__Cause cause, GError **error)
{
    g_autofree char *path = g_strdup_printf(STARTS_COMPLAINT, starts->folder);
    g_autofree char *complaint = NULL;
    if (!g_file_get_contents(path, &complaint, NULL, NULL)) {
        return true;
    }
    starts->cause = cause;
    return error_set(error, ERROR_FAILED, "%s", complaint);
}

static bool run_recorded(Starts *starts, GError **error)
{
    const Attempt *attempt = starts->attempt;
    const char *script = arena_printf(attempt->arena, "%s.sh", starts->folder);
    g_auto(JobResult) result = {0};
    starts->cause = CAUSE(RUN);
    if (!attempt_prepare_run(attempt, starts->run, attempt->task->trace->timeout_ns, error) ||
        !run_folder_suit_profilers(starts->run, attempt_sandbox(attempt), error) ||
        !write_script(starts, script, error) ||
        !attempt_run(
            attempt,
            (starts->is_whole_line ? whole_line_job : profiling_job)(attempt, starts->run, script),
            &result, error) ||
        !check_complaint(starts, CAUSE(PROFILER), error)) {
        return false;
    }
    if (!job_succeeded(&result)) {
        return attempt_blame("the recorded run", &result, error);
    }
    g_auto(GStrv) names = files_list(starts->folder, NULL);
    const unsigned count = names != NULL ? g_strv_length(names) : 0;
    starts->entry->message->has_wall_ns = true;
    starts->entry->message->wall_ns = result.usage.wall_ns / MAX(count, 1);
    return count > 0 || error_set(error, ERROR_FAILED, "the program was never started");
}

/* As a command, so that it has the task's environment, and can be canceled. */
static bool digest(Starts *starts, GError **error)
{
    const Attempt *attempt = starts->attempt;
    const Job job = {.argv = (const char *const[]){starts->agent, "digest",
                                                   starts->entry->kind->name, starts->folder, NULL},
                     .folder = "/",
                     .env = attempt->env,
                     .timeout_ns = attempt->task->trace->timeout_ns};
    g_auto(JobResult) result = {0};
    starts->cause = CAUSE(UNREADABLE);
    return attempt_run(attempt, job, &result, error) &&
           check_complaint(starts,
                           result.status == EXIT_GOAL_MISSED ? CAUSE(EMPTY) : CAUSE(UNREADABLE),
                           error) &&
           (job_succeeded(&result) || attempt_blame("reading the recording", &result, error));
}

static bool take_views(Starts *starts, const PlainRun *plain, GError **error)
{
    Entry *entry = starts->entry;
    const CaptureKind *kind = entry->kind;
    starts->cause = CAUSE(UNSUITED);
    if ((kind->plan != NULL && !kind->plan(plain, &entry->request, error)) ||
        !run_recorded(starts, error) || !digest(starts, error)) {
        return false;
    }
    for (unsigned i = 0; kind->views[i].title != NULL; i++) {
        g_autofree char *path = g_strdup_printf(STARTS_VIEW, starts->folder, i);
        Profile *view = profile_load(path, NULL, error);
        if (view != NULL && starts->is_whole_line) {
            starts->cause = CAUSE(UNSUITED);
            view = whole_line_sift(view, error);
        }
        if (view == NULL) {
            return false;
        }
        g_ptr_array_add(entry->views,
                        arena_keep(starts->attempt->arena, view, (GDestroyNotify)profile_free));
    }
    return true;
}

bool starts_record(const Profiling *profiling, Entry *entry, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    attempt_progress(attempt, "recording the %s profile", entry->kind->name);
    g_autofree char *agent = files_sibling_program("perf-agent", error);
    g_autoptr(Scratch) scratch = agent != NULL ? scratch_new(attempt->work->tmp, error) : NULL;
    g_autoptr(RunFolder) run = scratch != NULL ? run_folder_new(attempt->work, attempt->config,
                                                                attempt->task->trace->measured,
                                                                attempt->env, MEASURED_SLOT, error)
                                               : NULL;
    if (run == NULL) {
        return false;
    }
    Starts starts = {attempt,
                     entry,
                     run,
                     agent,
                     .folder = arena_printf(attempt->arena, "%s/starts", scratch),
                     .is_whole_line = profiling->samples_whole_line && entry->kind == &cpu_kind};
    g_autoptr(GError) trouble = NULL;
    if (take_views(&starts, &profiling->plain, &trouble)) {
        return true;
    }
    if (error_kind(trouble) == ERROR_CANCELED) {
        return error_pass_on(error, &trouble);
    }
    profiling_give_up(profiling, entry, trouble, starts.cause);
    return true;
}
