/* The profile task: records each kind that it names, and stores their call trees. */
#include "base/text/text.h"
#include "capture/findings.h"
#include "capture/runtimes/runtime.h"
#include "profile/analysis/ownership.h"
#include "profile/elf_file.h"
#include "profile/formats/packed.h"
#include "run/server/service.h"
#include "tasks/profile/profiling.h"

#include <string.h>

enum {
    FAILURE_WIDTH = 600,
    LEAST_SAMPLES_ALONE = 50, /* fewer say nothing without a trace */
};

Entry *profiling_find(const Profiling *profiling, const CaptureKind *kind)
{
    for (unsigned i = 0; i < profiling->entries->len; i++) {
        Entry *entry = profiling->entries->pdata[i];
        if (entry->kind == kind) {
            return entry;
        }
    }
    return NULL;
}

Job profiling_job(const Attempt *attempt, const RunFolder *run, const char *program)
{
    Job job = attempt_workload(attempt, run, attempt->config->benchmark->trace_run, program);
    job.timeout_ns = attempt->task->trace->timeout_ns;
    if (job.service != NULL) {
        /* Under a profiler, a server takes longer to start and to stop. */
        Service *patient = arena_array(attempt->arena, Service, 1);
        *patient = *job.service;
        patient->timeout_ns = MAX(patient->timeout_ns, job.timeout_ns);
        job.service = patient;
    }
    return job;
}

void profiling_give_up(const Profiling *profiling, Entry *entry, const GError *trouble,
                       Pb__KindProfile__Cause cause)
{
    /* A command's output is in the log. */
    g_autofree char *message = g_strndup(
        trouble->message, strcspn(trouble->message, trouble->domain == TASK_FAILURE ? "\n" : ""));
    g_autofree char *line = text_one_line(message);
    entry->message->failure =
        arena_keep(profiling->attempt->arena, text_shorten(line, FAILURE_WIDTH), g_free);
    entry->message->has_cause = true;
    entry->message->cause = cause;
    g_ptr_array_set_size(entry->views, 0);
}

static bool want(const Profiling *profiling, const char *name, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    const Pb__ProfileTask *task = attempt->task->trace;
    const CaptureKind *kind = capture_kind_find(name, NULL);
    if (kind == NULL || kind->views == NULL ||
        (kind->needs_hooks ? task->traced : task->measured) == NULL) {
        return error_set(error, ERROR_FAILED, "this task cannot give a %s profile", name);
    }
    if (profiling_find(profiling, kind) == NULL) {
        Entry *entry = arena_array(attempt->arena, Entry, 1);
        entry->kind = kind;
        entry->request.max_bytes = attempt->config->trace->max_bytes;
        entry->message = arena_value(attempt->arena, Pb__KindProfile, PB__KIND_PROFILE__INIT);
        entry->message->kind = (char *)kind->name;
        entry->views = arena_list(attempt->arena);
        g_ptr_array_add(profiling->entries, entry);
    }
    return true;
}

static bool run_plainly(Profiling *profiling, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    const Pb__Program *program = attempt->task->trace->measured;
    attempt_progress(attempt, "timing %.8s", program->source->commit);
    g_autoptr(RunFolder) run =
        run_folder_new(attempt->work, attempt->config, program, attempt->env, MEASURED_SLOT, error);
    if (run == NULL ||
        !attempt_prepare_run(attempt, run, attempt->task->trace->timeout_ns, error)) {
        return false;
    }
    const char *binary = run_folder_place(run)->binary;
    g_auto(JobResult) result = {0};
    if (!attempt_run(attempt, profiling_job(attempt, run, binary), &result, error)) {
        return false;
    }
    g_autoptr(ElfFile) file = elf_file_open(binary);
    profiling->samples_whole_line = whole_line_is_needed(attempt, file != NULL);
    profiling->plain =
        (PlainRun){result.usage, result.daemonized,
                   profiling->samples_whole_line || elf_file_find_section(file, ".symtab", NULL) ||
                       runtime_of_module(binary) != NULL};
    return job_succeeded(&result) || attempt_blame("benchmark.trace_run", &result, error);
}

/* Whether a session could go by the samples alone. */
static bool check_samples(const Profiling *profiling, GError **error)
{
    const Entry *samples = profiling_find(profiling, &cpu_kind);
    if (samples != NULL && samples->views->len > 0 &&
        profile_sample_count(samples->views->pdata[0]) >= LEAST_SAMPLES_ALONE) {
        return true;
    }
    return task_fail(error, COMMAND, "there are no samples to go by: %s",
                     samples != NULL && samples->message->failure != NULL
                         ? samples->message->failure
                         : "the run is too short, or uses next to no CPU time");
}

static bool record_trace(const Profiling *profiling, Entry *entry, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    if (trace_record(profiling, entry, &trouble)) {
        return profiling->attempt->task->trace->measured == NULL ||
               !findings_workers_mostly_block(entry->views->pdata[0], NULL) ||
               want(profiling, offcpu_kind.name, error);
    }
    const bool is_the_programs =
        trouble->domain == TASK_FAILURE || error_kind(trouble) == ERROR_INPUT;
    if (!is_the_programs || !check_samples(profiling, NULL)) {
        return error_pass_on(error, &trouble);
    }
    profiling_give_up(profiling, entry, trouble, PB__KIND_PROFILE__CAUSE__RUN);
    return true;
}

static bool record(const Profiling *profiling, Entry *entry, GError **error)
{
    if (entry->kind != &cpu_kind) {
        return (entry->kind->needs_hooks ? record_trace : starts_record)(profiling, entry, error);
    }
    const bool is_worthwhile =
        !profiling->samples_whole_line || whole_line_is_worthwhile(&profiling->plain);
    return (!is_worthwhile || sampling_record(profiling, entry, error)) &&
           (profiling_find(profiling, &trace_kind) != NULL || check_samples(profiling, error));
}

static const char *from_top(const char *file)
{
    const char *top = strstr(file, WORK_TREE_SUFFIX "/");
    return top != NULL ? top + strlen(WORK_TREE_SUFFIX "/") : file;
}

/* Gives source files their paths from the repository's top. */
static void strip_tree(Profile *profile)
{
    for (FunctionId id = 0; id < profile->function_count; id++) {
        Function *function = &profile->functions[id];
        function->file = function->file ? profile_text(profile, from_top(function->file)) : NULL;
    }
    for (LineId id = 0; id < profile->lines->len; id++) {
        CodeLine *line = &g_array_index(profile->lines, CodeLine, id);
        line->file = profile_text(profile, from_top(line->file));
    }
}

static bool store_views(const Attempt *attempt, const Entry *entry, GError **error)
{
    Pb__KindProfile *message = entry->message;
    message->views = arena_array(attempt->arena, char *, entry->views->len);
    for (unsigned i = 0; i < entry->views->len; i++) {
        strip_tree(entry->views->pdata[i]);
        g_autoptr(GBytes) packed = profile_pack(entry->views->pdata[i]);
        char *blob = blob_store_put_bytes(attempt->work->blobs, g_bytes_get_data(packed, NULL),
                                          g_bytes_get_size(packed), error);
        if (blob == NULL) {
            return false;
        }
        message->views[message->n_views++] = arena_keep(attempt->arena, blob, g_free);
    }
    return true;
}

static bool store_result(const Profiling *profiling, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    Pb__ProfileResult *result =
        arena_value(attempt->arena, Pb__ProfileResult, PB__PROFILE_RESULT__INIT);
    result->notes = (char **)profiling->notes->pdata;
    result->n_notes = profiling->notes->len;
    result->profiles = arena_array(attempt->arena, Pb__KindProfile *, profiling->entries->len);
    for (unsigned i = 0; i < profiling->entries->len; i++) {
        const Entry *entry = profiling->entries->pdata[i];
        if (!store_views(attempt, entry, error)) {
            return false;
        }
        result->profiles[result->n_profiles++] = entry->message;
    }
    attempt->result->kind_case = PB__TASK_RESULT__KIND_TRACE;
    attempt->result->trace = result;
    return true;
}

static bool run(Attempt *attempt, GError **error)
{
    const Pb__ProfileTask *task = attempt->task->trace;
    Profiling profiling = {attempt, .entries = arena_list(attempt->arena),
                           .notes = arena_list(attempt->arena)};
    for (size_t i = 0; i < task->n_kinds; i++) {
        if (!want(&profiling, task->kinds[i], error)) {
            return false;
        }
    }
    if (!narrowing_apply(attempt, profiling.notes, error)) {
        return false;
    }
    if (task->measured != NULL && !run_plainly(&profiling, error)) {
        return false;
    }
    for (unsigned i = 0; i < profiling.entries->len; i++) {
        if (!record(&profiling, profiling.entries->pdata[i], error)) {
            return false;
        }
    }
    return store_result(&profiling, error);
}

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_program(blobs, task->config, task->trace->traced);
    blobs_add_program(blobs, task->config, task->trace->measured);
}

static void list_outputs(const Pb__TaskResult *result, GPtrArray *blobs)
{
    for (size_t i = 0; i < result->trace->n_profiles; i++) {
        const Pb__KindProfile *profile = result->trace->profiles[i];
        blobs_add(blobs, profile->recording);
        for (size_t j = 0; j < profile->n_views; j++) {
            blobs_add(blobs, profile->views[j]);
        }
    }
}

const TaskKind profile_task = {
    .kind = PB__TASK__KIND_TRACE,
    .name = "trace",
    .list_inputs = list_inputs,
    .list_outputs = list_outputs,
    .run = run,
};
