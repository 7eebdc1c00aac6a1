#include "tasks/probe.h"

#include "base/units.h"
#include "profile/load.h"
#include "profile/summary.h"
#include "profile/threads.h"
#include "tasks/recorder.h"

#define SHORTEST_PROBE_NS NS_PER_SECOND
#define LONGEST_PROBE_NS (5 * NS_PER_SECOND)

/* A function is hot if its hooks take this much of the probe's active time. */
#define HOT_SHARE 0.002

enum {
    MAX_PROBES = 12,
    PROBE_BYTES = 16 << 20, /* half a million calls */
    HOOK_NS = 100,          /* roughly what tracing adds to a call */
    TINY_NS = 2000,         /* a call's mean, with its callees */
    HOT_CALLS = 1000,
};

static bool is_tiny_and_hot(const FunctionSummary *function, double active_ns)
{
    double calls = (double)function->calls;
    return function->calls >= HOT_CALLS && calls * HOOK_NS >= active_ns * HOT_SHARE &&
           function->total - function->idle - function->preempted < calls * TINY_NS;
}

/* Returns how many are new. A probe that cannot be read finds none. */
static unsigned add_tiny_functions(const Attempt *attempt, const char *recording,
                                   GHashTable *unhooked)
{
    g_autoptr(Profile) profile =
        profile_load(recording, &(ProfileOptions){.skip_sources = true}, NULL);
    if (profile == NULL) {
        return 0;
    }
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autoptr(Summary) summary = summary_new(profile, threads, NULL);
    unsigned added = 0;
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionSummary *function = summary->functions->pdata[i];
        if (is_tiny_and_hot(function, summary->active) &&
            g_hash_table_add(unhooked, g_strdup(function->function->normalized))) {
            attempt_log(attempt, "# tiny and hot: %s, %s calls of %s", function->name,
                        units_count(function->calls).text,
                        units_duration(function->total / (double)function->calls).text);
            added++;
        }
    }
    return added;
}

bool probe_tiny_functions(const Attempt *attempt, RunFolder *run, uint64_t untraced_ns,
                          GHashTable *unhooked, GError **error)
{
    attempt_progress(attempt, "probing for tiny hot functions");
    RecordingPlan plan = {
        .unhooked = unhooked,
        .max_bytes = PROBE_BYTES,
        .max_ns = CLAMP(2 * untraced_ns, SHORTEST_PROBE_NS, LONGEST_PROBE_NS),
    };
    for (unsigned i = 0; i < MAX_PROBES; i++) {
        g_auto(Recording) recording = {0};
        if (!recorder_record(attempt, run, plan, &recording, error)) {
            return false;
        }
        if (recording.folder == NULL ||
            add_tiny_functions(attempt, recording.folder, unhooked) == 0 ||
            recording.end == RECORDING_WHOLE) {
            break;
        }
    }
    return true;
}
