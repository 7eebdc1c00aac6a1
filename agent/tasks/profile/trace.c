/* The trace: probes and records the trace build, and adds what that shows to the samples. */
#include "base/spawn.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "blob/archive.h"
#include "capture/profilers/hooks.h"
#include "capture/profilers/uftrace.h"
#include "profile/sources.h"
#include "tasks/profile/inlining.h"
#include "tasks/profile/probe.h"
#include "tasks/profile/profiling.h"
#include "tasks/profile/recorder.h"
#include "workspace/cache.h"

#include <stdio.h>
#include <string.h>

#define COARSEST_FILTER_NS NS_PER_SECOND
#define NOTEWORTHY_SHARE 0.05

enum {
    FILTER_STEP = 10,
    NAMED_IN_NOTE = 5,
    NAME_WIDTH_IN_NOTE = 60,
};

#define add_note(profiling, ...)                                                                   \
    g_ptr_array_add((profiling)->notes, arena_printf((profiling)->attempt->arena, __VA_ARGS__))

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
static bool record_within_cap(const Profiling *profiling, RunFolder *run, GHashTable *unhooked,
                              Recording *recording, Pb__KindProfile *result, GError **error)
{
    const Attempt *attempt = profiling->attempt;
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
    result->has_min_time_ns = true;
    result->min_time_ns = plan.min_time_ns;
    if (plan.min_time_ns > asked_ns) {
        add_note(profiling,
                 "The trace passed its size cap of %s, so it was recorded "
                 "again with the time filter raised from %s to %s.",
                 units_bytes(plan.max_bytes).text, units_duration(asked_ns).text,
                 units_duration(plan.min_time_ns).text);
    }
    return true;
}

static void report_unhooked(const Profiling *profiling, GHashTable *wanted, GHashTable *removed,
                            Pb__KindProfile *result)
{
    Arena *arena = profiling->attempt->arena;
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
        add_note(profiling,
                 "Functions whose hooks would distort the trace were recorded "
                 "without them, and count as their callers: %s.",
                 some->str);
    } else if (g_hash_table_size(wanted) > 0) {
        add_note(profiling, "The hooks of tiny hot functions could not be removed "
                            "from this build, so the trace overstates their "
                            "callers.");
    }
}

/* The set of the trace's functions that the measurement build has too. */
static GHashTable *find_kept(const Attempt *attempt, const Profile *trace, GError **error)
{
    g_autofree char *outputs =
        cache_archive(attempt->work, attempt->task->trace->measured->outputs, error);
    if (outputs == NULL) {
        return NULL;
    }
    g_autoptr(GHashTable) traced = g_hash_table_new(g_str_hash, g_str_equal);
    for (FunctionId id = 0; id < trace->function_count; id++) {
        g_hash_table_add(traced, (char *)trace->functions[id].normalized);
    }
    GHashTable *kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) names = tree_list(outputs);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(outputs, names->pdata[i], NULL);
        g_ptr_array_unref(hooks_find_symbols(path, traced, kept));
    }
    return kept;
}

/* Gives them inlined functions, and the files and lines of the trace build, which is on the stage.
 */
static bool add_to_samples(const Profiling *profiling, const Profile *trace, const Entry *samples,
                           GError **error)
{
    const Attempt *attempt = profiling->attempt;
    const uint64_t period_ns = NS_PER_SECOND / samples->request.frequency;
    Profile *raw = samples->views->pdata[0];
    sources_locate(raw, NULL);
    double moved = 0;
    g_autoptr(GHashTable) kept = find_kept(attempt, trace, error);
    Profile *divided =
        kept != NULL ? inlining_undo(raw, period_ns, trace, kept, &moved, error) : NULL;
    samples->views->pdata[0] = arena_keep(attempt->arena, divided, (GDestroyNotify)profile_free);
    if (moved >= NOTEWORTHY_SHARE) {
        add_note(profiling, "The measurement build inlines some traced functions, so their "
                            "callers' samples were divided as the trace divides the time.");
    }
    return divided != NULL;
}

static bool analyze(const Profiling *profiling, const char *recorded, Entry *entry, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    attempt_progress(attempt, "analyzing the trace");
    g_autofree char *data = g_build_filename(attempt->work->recordings, UFTRACE_DATA, NULL);
    if (rename(recorded, data) != 0) {
        return error_set_errno(error, "cannot move %s", recorded);
    }
    Profile *trace =
        capture_read(entry->kind, attempt->work->recordings, entry->kind->views, error);
    if (trace == NULL) {
        return false;
    }
    g_ptr_array_add(entry->views, arena_keep(attempt->arena, trace, (GDestroyNotify)profile_free));
    const Entry *samples = profiling_find(profiling, &cpu_kind);
    if (samples != NULL && samples->message->has_cause &&
        !uftrace_has_kernel_events(attempt->work->recordings)) {
        add_note(profiling, "The kernel gave the trace no context switches, so a function "
                            "that waits looks busy, and may lead the list. Allow perf: set "
                            "kernel.perf_event_paranoid to 2, or give a container "
                            "--cap-add PERFMON.");
    }
    entry->message->recording =
        arena_keep(attempt->arena, blob_pack_folder(attempt->work->blobs, data, error), g_free);
    return entry->message->recording != NULL && (samples == NULL || samples->views->len == 0 ||
                                                 add_to_samples(profiling, trace, samples, error));
}

bool trace_record(const Profiling *profiling, Entry *entry, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    const Pb__ProfileTask *task = attempt->task->trace;
    const uint64_t plain_ns = profiling->plain.usage.wall_ns;
    Pb__KindProfile *result = entry->message;
    g_autoptr(GHashTable) unhooked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < task->n_unhooked; i++) {
        g_hash_table_add(unhooked, g_strdup(task->unhooked[i]));
    }
    g_autoptr(RunFolder) run = run_folder_new(attempt->work, attempt->config, task->traced,
                                              attempt->env, TRACED_SLOT, error);
    g_auto(Recording) recording = {0};
    if (run == NULL || !check_uftrace(attempt, error) ||
        !probe_hooks(attempt, run, plain_ns, unhooked, error) ||
        !record_within_cap(profiling, run, unhooked, &recording, result, error)) {
        return false;
    }
    report_unhooked(profiling, unhooked, recording.unhooked, result);
    if (!hooks_are_called(run_folder_place(run)->binary)) {
        add_note(profiling, "The trace build has no hooks, so uftrace patched it in "
                            "memory, which misses some functions.");
    }
    result->has_wall_ns = true;
    result->wall_ns = recording.wall_ns;
    result->has_slowdown = plain_ns > 0;
    result->slowdown = (double)recording.wall_ns / (double)MAX(plain_ns, 1);
    return analyze(profiling, recording.folder, entry, error);
}
