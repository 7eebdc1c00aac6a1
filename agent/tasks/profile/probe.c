#include "tasks/profile/probe.h"

#include "base/text/units.h"
#include "capture/profilers/hooks.h"
#include "profile/analysis/summary.h"
#include "profile/formats/load.h"
#include "profile/threads.h"
#include "tasks/profile/recorder.h"

#define SHORTEST_PROBE_NS NS_PER_SECOND
#define LONGEST_PROBE_NS (5 * NS_PER_SECOND)

/* A function is hot if its hooks take this much of the probe's active time. */
#define HOT_SHARE 0.002

enum {
    MAX_PROBES = 16,
    PROBE_BYTES = 16 << 20, /* half a million calls */
    HOOK_NS = 100,          /* roughly what tracing adds to a call */
    TINY_NS = 2000,         /* a call's mean, with its callees */
    HOT_CALLS = 1000,
    PILED_UP_DEPTH = 256,
    PILED_UP_REPEATS = 10,
};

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

/* Frames that are never closed show as an absurdly deep stack, on which they repeat. */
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

/* Returns whether another probe could find more. */
static bool learn(const Attempt *attempt, const RunFolder *run, const Recording *recording,
                  GHashTable *unhooked)
{
    ProfileOptions options = {.skip_sources = true};
    g_autoptr(Profile) profile =
        recording->folder != NULL ? profile_load(recording->folder, &options, NULL) : NULL;
    if (profile == NULL) {
        return false;
    }
    g_autoptr(GPtrArray) threads = threads_all(profile);
    unsigned known = g_hash_table_size(unhooked);
    if (may_jump(run_folder_place(run))) {
        add_skipped(attempt, profile, threads, unhooked);
    }
    bool saw_all = recording->end == RECORDING_WHOLE && g_hash_table_size(unhooked) == known;
    add_tiny(attempt, profile, threads, unhooked);
    return !saw_all && g_hash_table_size(unhooked) > known;
}

bool probe_hooks(const Attempt *attempt, RunFolder *run, uint64_t untraced_ns, GHashTable *unhooked,
                 GError **error)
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
