#include "tasks/profile/extras.h"

#include "capture/findings.h"
#include "capture/kind.h"
#include "tasks/profile/recorder.h"

#include <inttypes.h>
#include <string.h>

enum {
    MEASURED_SLOT = 1,
    /* Each start takes a while, so later starts of the program go unrecorded. */
    RECORDED_STARTS = 16,
    MOST_VIEWS = 8,
};

typedef struct {
    const Attempt *attempt;
    RunFolder *run;
    const char *agent; /* this program */
    const char *folder;
} ExtraRun;

/* A preloaded allocator is for the program alone. */
static bool write_script(const ExtraRun *extra_run, const CaptureKind *kind, const char *script,
                         GError **error)
{
    g_autofree char *agent = g_shell_quote(extra_run->agent);
    g_autofree char *folder = g_shell_quote(extra_run->folder);
    g_autofree char *binary = g_shell_quote(run_folder_place(extra_run->run)->binary);
    g_autofree char *text = g_strdup_printf(
        "#!/bin/sh\nfolder=%s\nbinary=%s\n"
        "count() { starts=$#; }\ncount \"$folder\"/*\n"
        "[ \"$starts\" -lt %d ] || exec \"$binary\" \"$@\"\n"
        "preload=$LD_PRELOAD\nunset LD_PRELOAD\n"
        "exec %s record --preload \"$preload\" --max-size %" PRIu64 " %s \"$folder/$$\" -- "
        "\"$binary\" \"$@\"\n",
        folder, binary, RECORDED_STARTS, agent, extra_run->attempt->config->trace->max_bytes,
        kind->name);
    return files_remove(extra_run->folder, error) &&
           files_make_folder(extra_run->folder, 0700, error) &&
           files_write(script, text, strlen(text), 0700, error);
}

static bool run_recorded(const ExtraRun *extra_run, const CaptureKind *kind,
                         Pb__ExtraProfile *extra, GError **error)
{
    const Attempt *attempt = extra_run->attempt;
    const char *script = arena_printf(attempt->arena, "%s/recorded", attempt->work->tmp);
    const uint64_t timeout_ns = attempt->task->trace->timeout_ns;
    g_auto(JobResult) result = {0};
    if (!attempt_prepare_run(attempt, extra_run->run, timeout_ns, error) ||
        !run_folder_suit_profilers(extra_run->run, error) ||
        !write_script(extra_run, kind, script, error) ||
        !attempt_run(attempt, trace_run_job(attempt, extra_run->run, script), &result, error)) {
        return false;
    }
    g_auto(GStrv) starts = files_list(extra_run->folder, NULL);
    extra->has_wall_ns = true;
    extra->wall_ns = result.usage.wall_ns / MAX(starts != NULL ? g_strv_length(starts) : 0, 1);
    const Job digest = {.argv = (const char *const[]){extra_run->agent, "digest", kind->name,
                                                      extra_run->folder, NULL},
                        .env = attempt->env,
                        .timeout_ns = timeout_ns};
    return (job_succeeded(&result) || attempt_blame("the recorded run", &result, error)) &&
           attempt_require(attempt, "reading the recording", digest, error);
}

static bool store_views(const ExtraRun *extra_run, const CaptureKind *kind, Pb__ExtraProfile *extra,
                        GError **error)
{
    const Attempt *attempt = extra_run->attempt;
    char **blobs = arena_array(attempt->arena, char *, MOST_VIEWS);
    size_t count = 0;
    for (; count < MOST_VIEWS && kind->views[count].title != NULL; count++) {
        g_autofree char *path = g_strdup_printf("%s.%zu", extra_run->folder, count);
        g_autoptr(Profile) profile = trace_load(path, error);
        blobs[count] = profile != NULL ? trace_store(attempt, profile, error) : NULL;
        if (blobs[count] == NULL) {
            return false;
        }
    }
    extra->views = blobs;
    extra->n_views = count;
    return true;
}

/* The recorder's own complaint, if it made one, or else the first line. */
static char *cause_of(Arena *arena, const GError *trouble)
{
    const char *own = g_strrstr(trouble->message, "\nerror: ");
    const char *cause = own != NULL ? own + strlen("\nerror: ") : trouble->message;
    return arena_printf(arena, "%.*s", (int)strcspn(cause, "\n"), cause);
}

static Pb__ExtraProfile *record_kind(const ExtraRun *extra_run, const char *name, GError **error)
{
    Arena *arena = extra_run->attempt->arena;
    attempt_progress(extra_run->attempt, "recording the %s profile", name);
    Pb__ExtraProfile *extra = arena_value(arena, Pb__ExtraProfile, PB__EXTRA_PROFILE__INIT);
    extra->kind = arena_text(arena, name);
    g_autoptr(GError) trouble = NULL;
    const CaptureKind *kind = capture_kind_find(name, &trouble);
    if (kind != NULL && kind->joins_sessions && run_recorded(extra_run, kind, extra, &trouble) &&
        store_views(extra_run, kind, extra, &trouble)) {
        return extra;
    }
    if (trouble != NULL && error_kind(trouble) == ERROR_CANCELED) {
        error_pass_on(error, &trouble);
        return NULL;
    }
    extra->failure = trouble != NULL ? cause_of(arena, trouble) : "this agent cannot record it";
    return extra;
}

static const GPtrArray *choose_kinds(const Attempt *attempt, const Profile *trace)
{
    const Pb__Trace *settings = attempt->config->trace;
    GPtrArray *names = arena_list(attempt->arena);
    for (size_t i = 0; i <= settings->n_also; i++) {
        const char *unasked = findings_workers_mostly_block(trace, NULL) ? offcpu_kind.name : NULL;
        const char *name = i < settings->n_also ? settings->also[i] : unasked;
        if (name != NULL && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) {
            g_ptr_array_add(names, (char *)name);
        }
    }
    return names;
}

bool extras_record(const Attempt *attempt, const Profile *trace, Pb__TraceResult *result,
                   GError **error)
{
    const Pb__Program *program = attempt->task->trace->measured;
    const GPtrArray *names = choose_kinds(attempt, trace);
    if (program == NULL || names->len == 0) {
        return true;
    }
    g_autofree char *agent = files_sibling_program("perf-agent", error);
    g_autoptr(RunFolder) run = agent != NULL
                                   ? run_folder_new(attempt->work, attempt->config, program,
                                                    attempt->env, MEASURED_SLOT, error)
                                   : NULL;
    if (run == NULL) {
        return false;
    }
    const ExtraRun extra_run = {attempt, run, agent,
                                arena_printf(attempt->arena, "%s/extra", attempt->work->tmp)};
    result->extras = arena_array(attempt->arena, Pb__ExtraProfile *, names->len);
    for (unsigned i = 0; i < names->len; i++) {
        Pb__ExtraProfile *extra = record_kind(&extra_run, names->pdata[i], error);
        if (extra == NULL) {
            return false;
        }
        result->extras[result->n_extras++] = extra;
    }
    return files_remove(extra_run.folder, error);
}
