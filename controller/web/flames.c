#include "web/flames.h"

#include "loop/profiles.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"
#include "profile/threads.h"
#include "project/config/config.h"
#include "report/flame/flame.h"
#include "report/period.h"
#include "store/continuous.h"
#include "store/fleet/results.h"
#include "store/session/profiles.h"
#include "store/session/sessions.h"

#include <math.h>
#include <string.h>

enum {
    WIDEST = 4000,
    SHALLOW_HEIGHT = 560, /* deeper stacks take the room that they need */
    MOST_SHALLOW_LEVELS = 12,
    MOST_MERGED = 360, /* intervals of each period; `perfctl flame` merges them all */
};

static const uint64_t NO_REVISION = UINT64_MAX;

const char *flames_address(const Page *page, const char *session, double revision, double base)
{
    return arena_printf(page->arena, "/sessions/%s/flame.svg?revision=%.0f%s", session, revision,
                        isnan(base) ? "" : arena_printf(page->arena, "&base=%.0f", base));
}

int flames_height(const char *svg)
{
    static const char attribute[] = " height=\"";
    return (int)g_ascii_strtoll(strstr(svg, attribute) + strlen(attribute), NULL, 10);
}

static Profile *load_profile(const Visit *visit, const char *blob, GError **error)
{
    g_autoptr(GBytes) bytes = blob_store_get_bytes(visit->blobs, blob, G_MAXINT32, error);
    return bytes != NULL ? profile_unpack(bytes, error) : NULL;
}

static bool is_shallow(const Profile *profile)
{
    for (guint i = 0; i < profile->threads->len; i++) {
        const CallTree *tree = ((const ProfileThread *)profile->threads->pdata[i])->tree;
        for (uint32_t node = 0; node < tree->count; node++) {
            if (tree->nodes[node].depth > MOST_SHALLOW_LEVELS) {
                return false;
            }
        }
    }
    return true;
}

/* All threads, at the query's width if it has one. `base` may be NULL. */
static bool draw(Visit *visit, const Profile *profile, const Profile *base, FlameOptions options,
                 GString *out, GError **error)
{
    uint64_t width = 0;
    if (!visit_number(visit, "width", FLAME_LEAST_WIDTH, WIDEST, &width, error)) {
        return false;
    }
    g_autoptr(GPtrArray) threads = threads_all(profile);
    g_autoptr(GPtrArray) base_threads = base != NULL ? threads_all(base) : NULL;
    options.base = base;
    options.base_threads = base_threads;
    options.width = (unsigned)width;
    options.height = is_shallow(profile) ? SHALLOW_HEIGHT : 0;
    options.min_width = (FlameWidth){FLAME_WIDTH_PIXELS, 0.5};
    g_autoptr(FlameGraph) graph = flame_graph_new(profile, threads, &options, error);
    if (graph != NULL) {
        flame_graph_write_svg(graph, out);
    }
    return graph != NULL;
}

static bool load_kind(const Visit *visit, const Pb__KindProfile *kind, const Profile **profile,
                      GError **error)
{
    return kind == NULL ||
           (*profile = arena_keep(visit->arena, load_profile(visit, kind->views[0], error),
                                  (GDestroyNotify)profile_free)) != NULL;
}

static bool load_profiles(const Visit *visit, const char *session, uint64_t revision,
                          Profiles *profiles, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const Pb__TaskResult *result =
        results_find(txn, visit->arena, session, (int)revision, PURPOSE_TRACE, MAIN_WORKLOAD);
    if (!txn_commit(txn, error)) {
        return false;
    }
    g_clear_pointer(&txn, txn_free);
    return load_kind(visit, profiles_find(result, &cpu_kind), &profiles->samples, error) &&
           load_kind(visit, profiles_find(result, &trace_kind), &profiles->trace, error) &&
           (profiles_leading(*profiles) != NULL ||
            error_set(error, ERROR_INPUT, "revision %d of session %s was not profiled",
                      (int)revision, session));
}

static const SessionSetup *load_setup(const Visit *visit, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const SessionSetup *setup = sessions_setup(txn, visit->arena, load_session_id(visit, txn));
    return txn_commit(txn, error) ? setup : NULL;
}

bool flames_serve_revision(Visit *visit, GString *out, GError **error)
{
    uint64_t revision = 0;
    uint64_t base_revision = NO_REVISION;
    if (!visit_number(visit, "revision", 0, INT32_MAX, &revision, error) ||
        !visit_number(visit, "base", 0, INT32_MAX, &base_revision, error)) {
        return false;
    }
    const SessionSetup *setup = load_setup(visit, error);
    const bool differs = base_revision != NO_REVISION;
    Profiles own = {0}, base = {0};
    if (setup == NULL || !load_profiles(visit, setup->id, revision, &own, error) ||
        (differs && !load_profiles(visit, setup->id, base_revision, &base, error))) {
        return false;
    }
    const ProfilePair pair =
        differs ? profiles_pair(base, own) : (ProfilePair){.after = profiles_leading(own)};
    if (pair.after == NULL) {
        return error_set(error, ERROR_INPUT, "one revision has only samples, and one only a trace");
    }
    g_autoptr(Categories) categories = config_categories(setup->config);
    const FlameOptions options = {
        .title = differs ? "What changed" : "All threads",
        .subtitle = setup->config->name,
        .categories = categories,
    };
    return draw(visit, pair.after, pair.before, options, out, error);
}

/* One interval of every so many is merged. */
static guint stride_of(const ContinuousMatch *match)
{
    return (match->blobs->len + MOST_MERGED - 1) / MOST_MERGED;
}

/* Of too many intervals, it takes one at random from each stretch, since a fixed one could always
 * be the same process's. They are scaled to the CPU time of all. */
static Profile *load_period(const Visit *visit, const char *name, ContinuousFilter filter,
                            ContinuousMatch *match, GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    *match = continuous_find(txn, visit->arena, &filter);
    const GPtrArray *all = match->blobs;
    if (!txn_commit(txn, error) ||
        (all->len == 0 && !error_set(error, ERROR_INPUT, "no samples were taken in %s", name))) {
        return NULL;
    }
    g_clear_pointer(&txn, txn_free);
    const guint stride = stride_of(match);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    GPtrArray *chosen = arena_list(visit->arena);
    for (guint i = 0; i < all->len; i += stride) {
        g_ptr_array_add(chosen, all->pdata[i + g_rand_int(random) % MIN(stride, all->len - i)]);
    }
    Profile *sum = period_add_up(visit->arena, visit->blobs, chosen, error);
    if (sum == NULL || stride == 1) {
        return sum;
    }
    double active = 0;
    for (guint i = 0; i < sum->threads->len; i++) {
        active += ((const ProfileThread *)sum->threads->pdata[i])->active;
    }
    profile_scale(sum, (double)match->cpu_ns / MAX(active, 1));
    return profile_finish(sum, error) ? sum : NULL;
}

bool flames_serve_period(Visit *visit, GString *out, GError **error)
{
    Period period;
    uint64_t diff = 0;
    if (!period_parse(visit, &period, error) || !visit_number(visit, "diff", 0, 1, &diff, error)) {
        return false;
    }
    const ContinuousFilter now = {period.labels, period.since_us, period.until_us};
    const ContinuousFilter before = {period.labels, MAX(2 * period.since_us - period.until_us, 0),
                                     MAX(period.since_us, 1)};
    ContinuousMatch own, earlier;
    const Profile *profile = load_period(visit, "this period", now, &own, error);
    Profile *base = profile != NULL && diff
                        ? load_period(visit, "the period before this one", before, &earlier, error)
                        : NULL;
    const char *note = NULL;
    if (profile == NULL || (diff && base == NULL) ||
        (diff && !period_match_length(visit->arena, base, earlier.covered_ns, own.covered_ns, &note,
                                      error))) {
        return false;
    }
    const guint stride = MAX(stride_of(&own), diff ? stride_of(&earlier) : 1);
    if (stride > 1) {
        note = arena_printf(visit->arena, "Shares are from one interval of every %u. %s", stride,
                            note ?: "");
    }
    const FlameOptions options = {
        .title = diff ? "What changed from the period before" : "All matching processes",
        .subtitle = note,
    };
    return draw(visit, profile, base, options, out, error);
}
