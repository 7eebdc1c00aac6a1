/* The trace: probes and records the trace build. */
#include "base/process.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "blob/archive.h"
#include "capture/profilers/hooks.h"
#include "capture/profilers/uftrace.h"
#include "profile/analysis/summary.h"
#include "profile/threads.h"
#include "tasks/profile/profiling.h"

#include <stdio.h>
#include <string.h>

#define SHORTEST_PROBE_NS NS_PER_SECOND
#define LONGEST_PROBE_NS (5 * NS_PER_SECOND)

/* A function is hot if its hooks take this much of the probe's active time. */
#define HOT_SHARE 0.002

#define COARSEST_FILTER_NS NS_PER_SECOND

#define add_note(profiling, ...)                                                                   \
    g_ptr_array_add((profiling)->notes, arena_printf((profiling)->attempt->arena, __VA_ARGS__))

enum {
    MAX_PROBES = 16,
    PROBE_BYTES = 16 << 20, /* half a million calls */
    HOOK_NS = 100,          /* roughly what tracing adds to a call */
    TINY_NS = 2000,         /* a call's mean, with its callees */
    HOT_CALLS = 1000,
    PILED_UP_DEPTH = 256,
    PILED_UP_REPEATS = 10,

    MAX_WHOLE_RECORDINGS = 4,
    FILTER_STEP = 10,
    NAMED_IN_NOTE = 5,
    NAME_WIDTH_IN_NOTE = 60,
};

/* Finds the functions whose hooks would falsify a trace:
 *   - tiny hot ones, whose hooks cost so much more than their work that a trace would blame them
 *     and their callers for time that the real build never spends;
 *   - those that a jump or a switch of stacks leaves, which stay on uftrace's stack. */

static bool is_tiny_and_hot(const FunctionSummary *function, double active_ns)
{
    double calls = (double)function->calls;
    return function->calls >= HOT_CALLS && calls * HOOK_NS >= active_ns * HOT_SHARE &&
           function->total - function->idle - function->preempted < calls * TINY_NS;
}

static void add_tiny(const Attempt *attempt, const Profile *profile, const GPtrArray *threads,
                     GHashTable *unhooked)
{
    g_autoptr(Summary) summary = summary_new(profile, threads, NULL);
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        if (is_tiny_and_hot(function, summary->active) &&
            g_hash_table_add(unhooked, g_strdup(function->function->normalized))) {
            attempt_log(attempt, "# tiny and hot: %s, %s calls of %s", function->name,
                        units_count(function->calls).text,
                        units_duration(function->total / (double)function->calls).text);
        }
    }
}

static bool may_jump(const RunPlace *place)
{
    for (char **library = place->libraries; *library != NULL; library++) {
        if (hooks_may_be_skipped(*library)) {
            return true;
        }
    }
    return hooks_may_be_skipped(place->binary);
}

/* Reading a trace finds no jump where all calls may be through pointers. Many jumps still show as
 * an absurdly deep stack, on which the frames that they left repeat. */
static void add_skipped(const Attempt *attempt, const Profile *profile, const GPtrArray *threads,
                        GHashTable *unhooked)
{
    g_autoptr(CallTree) tree = threads_merge(profile, threads, NAMING_NORMALIZED);
    NodeId deepest = NODE_ROOT;
    for (NodeId id = 0; id < tree->count; id++) {
        deepest = tree->nodes[id].depth > tree->nodes[deepest].depth ? id : deepest;
    }
    if (tree->nodes[deepest].depth < PILED_UP_DEPTH) {
        return;
    }
    g_autofree unsigned *repeats = g_new0(unsigned, profile->function_count);
    for (NodeId id = deepest; id != NODE_ROOT; id = tree->nodes[id].parent) {
        FunctionId function = tree->nodes[id].function;
        const char *name = profile->functions[function].normalized;
        if (++repeats[function] == PILED_UP_REPEATS && g_hash_table_add(unhooked, g_strdup(name))) {
            attempt_log(attempt, "# left by longjmp: %s", name);
        }
    }
}

/* A profile names programs as its commands saw them. */
static FolderMove to_host(const Attempt *attempt)
{
    return (FolderMove){WORK_SEEN_AS, attempt->work->folder};
}

/* NULL if it cannot be read. Adds the functions that were left by a jump to `unhooked`. */
static Profile *read_for_jumps(const Attempt *attempt, const Recording *recording,
                               GHashTable *unhooked)
{
    const ProfileOptions options = {
        .skip_sources = true, .jumped_out_of = unhooked, .moved = to_host(attempt)};
    return recording->folder != NULL ? profile_load(recording->folder, &options, NULL) : NULL;
}

/* Returns whether another probe could find more. */
static bool learn(const Attempt *attempt, const RunFolder *run, const Recording *recording,
                  GHashTable *unhooked)
{
    const unsigned known = g_hash_table_size(unhooked);
    g_autoptr(Profile) profile = read_for_jumps(attempt, recording, unhooked);
    if (profile == NULL) {
        return false;
    }
    g_autoptr(GPtrArray) threads = threads_all(profile);
    if (may_jump(run_folder_place(run))) {
        add_skipped(attempt, profile, threads, unhooked);
    }
    bool saw_all = recording->end == RECORDING_WHOLE && g_hash_table_size(unhooked) == known;
    add_tiny(attempt, profile, threads, unhooked);
    return !saw_all && g_hash_table_size(unhooked) > known;
}

/* Records a few short unfiltered traces, each without the hooks found so far and so reaching
 * further into the run, and adds to `unhooked`. `untraced_ns` is 0 if unknown. */
static bool probe_hooks(const Attempt *attempt, RunFolder *run, uint64_t untraced_ns,
                        GHashTable *unhooked, GError **error)
{
    attempt_progress(attempt, "probing for tiny hot functions");
    RecordingPlan plan = {
        .unhooked = unhooked,
        .max_bytes = PROBE_BYTES,
        .max_ns = CLAMP(2 * untraced_ns, SHORTEST_PROBE_NS, LONGEST_PROBE_NS),
        .may_fail = true,
    };
    for (unsigned i = 0; i < MAX_PROBES; i++) {
        g_auto(Recording) recording = {0};
        if (!recorder_record(attempt, run, plan, &recording, error)) {
            return false;
        }
        if (!learn(attempt, run, &recording, unhooked)) {
            break;
        }
    }
    return true;
}

static bool check_uftrace(const Attempt *attempt, GError **error)
{
    const char *tool = spawn_tool("uftrace", attempt->env);
    g_auto(JobResult) result = {0};
    const Job job = {.argv = ARGV(tool, "--version"), .folder = "/", .env = attempt->env};
    return attempt_run(attempt, job, &result, error) &&
           (job_succeeded(&result) ||
            task_fail(error, COMMAND, "%s cannot be run; install uftrace, or set UFTRACE\n%s", tool,
                      result.tail));
}

static bool shows_new_jumps(const Attempt *attempt, const Recording *recording,
                            GHashTable *unhooked)
{
    const unsigned known = g_hash_table_size(unhooked);
    g_autoptr(Profile) profile = read_for_jumps(attempt, recording, unhooked);
    return profile != NULL && g_hash_table_size(unhooked) > known;
}

/* Raises the time filter until the recording fits the size cap. Also records again after a jump
 * that came too late for the probes. */
static bool record_within_cap(const Profiling *profiling, RunFolder *run, GHashTable *unhooked,
                              Recording *recording, Pb__KindProfile *result, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    uint64_t asked_ns = attempt->task->trace->min_time_ns;
    RecordingPlan plan = {.min_time_ns = asked_ns,
                          .unhooked = unhooked,
                          .max_bytes = attempt->config->trace->max_bytes};
    for (unsigned whole = 0;;) {
        attempt_progress(attempt, "tracing %.8s", attempt->task->trace->traced->source->commit);
        if (!recorder_record(attempt, run, plan, recording, error)) {
            return false;
        }
        if (recording->end == RECORDING_WHOLE) {
            if (++whole < MAX_WHOLE_RECORDINGS && shows_new_jumps(attempt, recording, unhooked)) {
                continue;
            }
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

static bool analyze(const Profiling *profiling, const char *recorded, Entry *entry, GError **error)
{
    const Attempt *attempt = profiling->attempt;
    attempt_progress(attempt, "analyzing the trace");
    g_autofree char *data = g_build_filename(attempt->work->recordings, UFTRACE_DATA, NULL);
    if (rename(recorded, data) != 0) {
        return error_set_errno(error, "cannot move %s", recorded);
    }
    g_autofree char *info = g_build_filename(data, "info", NULL); /* has the command line */
    if (!secrets_mask_file(info, error)) {
        return false;
    }
    Profile *trace = profile_load(data, &(ProfileOptions){.moved = to_host(attempt)}, error);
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
    return entry->message->recording != NULL;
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
