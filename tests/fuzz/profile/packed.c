#include "profile/formats/packed.h"
#include "fuzz.h"
#include "profile/analysis/diff.h"
#include "profile/analysis/graph.h"
#include "profile/analysis/summary.h"
#include "profile/threads.h"

/* A controller analyzes whatever its agents send, so the analysis is exercised too. */
FUZZ_TARGET(data, size)
{
    GError *error = NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(Profile) profile = profile_unpack(bytes, &error);
    if (!fuzz_check(profile != NULL, &error)) {
        return;
    }
    g_autoptr(GBytes) packed = profile_pack(profile);
    g_autoptr(Profile) again = profile_unpack(packed, NULL);
    g_assert(again != NULL);

    g_autoptr(GPtrArray) workers = threads_workers(profile);
    summary_free(summary_new(profile, workers, &(SummaryOptions){.samples = again}));
    g_array_unref(graph_lines(profile, workers, 3));
    diff_targets((DiffSide){profile, workers}, (DiffSide){again, NULL},
                 (const char *[]){profile->functions[0].name, NULL});
}
