/* The trace task: samples the measurement build, probes and records the trace build, and turns
 * both into call trees. */
#include "base/spawn.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "blob/archive.h"
#include "capture/profilers/hooks.h"
#include "capture/profilers/uftrace.h"
#include "tasks/profile/extras.h"
#include "tasks/profile/probe.h"
#include "tasks/profile/recorder.h"
#include "tasks/profile/sampler.h"

#include <string.h>

#define COARSEST_FILTER_NS NS_PER_SECOND

enum {
    TRACED_SLOT = 0,
    FILTER_STEP = 10,
    NAMED_IN_NOTE = 5,
    NAME_WIDTH_IN_NOTE = 60,
    MAX_NOTES = 8,
};

static void list_inputs(const Pb__Task *task, GPtrArray *blobs)
{
    blobs_add_program(blobs, task->config, task->trace->traced);
    blobs_add_program(blobs, task->config, task->trace->measured);
}

static void add_note(Pb__TraceResult *result, char *note)
{
    if (note != NULL && result->n_notes < MAX_NOTES) {
        result->notes[result->n_notes++] = note;
    }
}

static bool check_uftrace(const Attempt *attempt, GError **error)
{
    const char *tool = spawn_tool("uftrace", attempt->env);
    g_auto(JobResult) result = {0};
    Job job = {.argv = (const char *const[]){tool, "--version", NULL}, .env = attempt->env};
    return runner_run(attempt->runner, &job, &result, error) &&
           (job_succeeded(&result) ||
            task_fail(error, COMMAND, "%s cannot be run; install uftrace, or set UFTRACE\n%s", tool,
                      result.tail));
}

/* Raises the time filter until the recording fits the size cap. */
static bool record_within_cap(const Attempt *attempt, RunFolder *run, GHashTable *unhooked,
                              Recording *recording, Pb__TraceResult *result, GError **error)
{
    uint64_t asked_ns = attempt->task->trace->min_time_ns;
    RecordingPlan plan = {.min_time_ns = asked_ns,
                          .unhooked = unhooked,
                          .max_bytes = attempt->config->trace->max_bytes};
    while (true) {
        attempt_progress(attempt, "tracing %.8s", attempt->task->trace->traced->source->commit);
        if (!recorder_record(attempt, run, plan, recording, error)) {
            return false;
        }
        if (recording->end == RECORDING_WHOLE) {
            break;
        }
        if (plan.min_time_ns >= COARSEST_FILTER_NS) {
            return task_fail(error, COMMAND,
                             "the trace exceeds %s even without calls under %s; shorten "
                             "benchmark.trace_run, or raise trace.max_size",
                             units_bytes(plan.max_bytes).text,
                             units_duration(plan.min_time_ns).text);
        }
        plan.min_time_ns = MAX(plan.min_time_ns * FILTER_STEP, NS_PER_US);
    }
    result->min_time_ns = plan.min_time_ns;
    if (plan.min_time_ns > asked_ns) {
        add_note(result,
                 arena_printf(attempt->arena,
                              "The trace passed its size cap of %s, so it was recorded "
                              "again with the time filter raised from %s to %s.",
                              units_bytes(plan.max_bytes).text, units_duration(asked_ns).text,
                              units_duration(plan.min_time_ns).text));
    }
    return true;
}

static void report_unhooked(Arena *arena, GHashTable *wanted, GHashTable *removed,
                            Pb__TraceResult *result)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(removed), (GCompareFunc)strcmp);
    g_autoptr(GString) some = g_string_new(NULL);
    result->unhooked = arena_array(arena, char *, g_hash_table_size(removed));
    for (GList *name = names; name != NULL; name = name->next) {
        if (result->n_unhooked < NAMED_IN_NOTE) {
            g_autofree char *printable = text_one_line(name->data);
            g_autofree char *shown = text_shorten(printable, NAME_WIDTH_IN_NOTE);
            g_string_append_printf(some, "%s%s", some->len > 0 ? ", " : "", shown);
        }
        result->unhooked[result->n_unhooked++] = arena_text(arena, name->data);
    }
    if (result->n_unhooked > NAMED_IN_NOTE) {
        g_string_append_printf(some, " and %zu more", result->n_unhooked - NAMED_IN_NOTE);
    }
    if (result->n_unhooked > 0) {
        add_note(result, arena_printf(arena,
                                      "Functions whose hooks would distort the trace were recorded "
                                      "without them, and count as their callers: %s.",
                                      some->str));
    } else if (g_hash_table_size(wanted) > 0) {
        add_note(result, arena_text(arena, "The hooks of tiny hot functions could not be removed "
                                           "from this build, so the trace overstates their "
                                           "callers."));
    }
}

static bool analyze(const Attempt *attempt, const char *folder, Sampling *sampling,
                    Pb__TraceResult *result, GError **error)
{
    attempt_progress(attempt, "analyzing the trace");
    g_autoptr(Profile) profile = trace_load(folder, error);
    result->profile = profile != NULL ? trace_store(attempt, profile, error) : NULL;
    if (result->profile == NULL ||
        !sampler_store(attempt, sampling, profile, &result->samples, error)) {
        return false;
    }
    add_note(result, sampling->note);
    if (sampling->note != NULL && !uftrace_has_kernel_events(folder)) {
        add_note(result, arena_text(attempt->arena,
                                    "The kernel gave the trace no context switches, so a function "
                                    "that waits looks busy, and may lead the list. Allow perf: set "
                                    "kernel.perf_event_paranoid to 2, or give a container "
                                    "--cap-add PERFMON."));
    }
    result->recording =
        arena_keep(attempt->arena, blob_pack_folder(attempt->work->blobs, folder, error), g_free);
    return result->recording != NULL && extras_record(attempt, profile, result, error);
}

static bool trace(const Attempt *attempt, Sampling *sampling, Pb__TraceResult *result,
                  GError **error)
{
    const Pb__TraceTask *task = attempt->task->trace;
    g_autoptr(GHashTable) unhooked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < task->n_unhooked; i++) {
        g_hash_table_add(unhooked, g_strdup(task->unhooked[i]));
    }
    g_autoptr(RunFolder) run = run_folder_new(attempt->work, attempt->config, task->traced,
                                              attempt->env, TRACED_SLOT, error);
    g_auto(Recording) recording = {0};
    if (run == NULL || !probe_hooks(attempt, run, sampling->wall_ns, unhooked, error) ||
        !record_within_cap(attempt, run, unhooked, &recording, result, error)) {
        return false;
    }
    report_unhooked(attempt->arena, unhooked, recording.unhooked, result);
    if (!hooks_are_called(run_folder_place(run)->binary)) {
        add_note(result, arena_text(attempt->arena,
                                    "The trace build has no hooks, so uftrace patched it in "
                                    "memory, which misses some functions."));
    }
    result->wall_ns = recording.wall_ns;
    result->has_slowdown = sampling->wall_ns > 0;
    result->slowdown = (double)recording.wall_ns / (double)MAX(sampling->wall_ns, 1);
    return analyze(attempt, recording.folder, sampling, result, error);
}

static bool run(Attempt *attempt, GError **error)
{
    const Pb__Program *measured = attempt->task->trace->measured;
    Pb__TraceResult *result = arena_value(attempt->arena, Pb__TraceResult, PB__TRACE_RESULT__INIT);
    result->notes = arena_array(attempt->arena, char *, MAX_NOTES);
    Sampling sampling = {0};
    if (!check_uftrace(attempt, error) ||
        (measured != NULL && !sampler_sample(attempt, &sampling, error)) ||
        !trace(attempt, &sampling, result, error)) {
        return false;
    }
    attempt->result->kind_case = PB__TASK_RESULT__KIND_TRACE;
    attempt->result->trace = result;
    return true;
}

static void list_outputs(const Pb__TaskResult *result, GPtrArray *blobs)
{
    const Pb__TraceResult *trace = result->trace;
    blobs_add(blobs, trace->profile);
    blobs_add(blobs, trace->recording);
    blobs_add(blobs, trace->samples);
    for (size_t i = 0; i < trace->n_extras; i++) {
        for (size_t j = 0; j < trace->extras[i]->n_views; j++) {
            blobs_add(blobs, trace->extras[i]->views[j]);
        }
    }
}

const TaskKind trace_task = {
    .kind = PB__TASK__KIND_TRACE,
    .name = "trace",
    .list_inputs = list_inputs,
    .list_outputs = list_outputs,
    .run = run,
};
