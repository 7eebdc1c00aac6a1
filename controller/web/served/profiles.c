#include "profile/merge.h"
#include "store/continuous.h"
#include "web/flames.h"
#include "web/served/served.h"
#include "web/visit.h"

enum {
    MOST_MERGED = 360 /* for each period; `perfctl flame` merges them all */
};

static const GPtrArray *find_blobs(const Visit *visit, const ContinuousFilter *filter,
                                   GError **error)
{
    g_autoptr(Txn) txn = pool_begin(visit->pool);
    const ContinuousMatch match = continuous_find(txn, visit->arena, filter);
    return txn_commit(txn, error) ? match.blobs : NULL;
}

static bool add_blob(const Visit *visit, Profile *sum, const char *blob, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Profile *part =
        flames_load_profile(&(Visit){.arena = arena, .blobs = visit->blobs}, blob, error);
    return part != NULL && profile_add(sum, part, error) && profile_check_size(sum, error);
}

/* Takes one at random of every `stride`. A fixed one could always be the same process's. */
static const Profile *merge(const Visit *visit, const GPtrArray *blobs, guint stride,
                            GError **error)
{
    Profile *sum =
        arena_keep(visit->arena, profile_new(PROFILE_UNIT_NS), (GDestroyNotify)profile_free);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint i = 0; i < blobs->len; i += stride) {
        const guint chosen = i + g_rand_int(random) % MIN(stride, blobs->len - i);
        if (!add_blob(visit, sum, blobs->pdata[chosen], error)) {
            return NULL;
        }
    }
    return profile_finish(sum, error) ? sum : NULL;
}

bool serve_profiles(Visit *visit, GString *out, GError **error)
{
    Period period;
    uint64_t diff = 0;
    if (!period_parse(visit, &period, error) || !visit_number(visit, "diff", 0, 1, &diff, error)) {
        return false;
    }
    const ContinuousFilter now = {period.labels, period.since_us, period.until_us};
    const ContinuousFilter before = {period.labels, 2 * period.since_us - period.until_us,
                                     MAX(period.since_us, 1)};
    const GPtrArray *blobs = find_blobs(visit, &now, error);
    const GPtrArray *earlier = blobs != NULL && diff ? find_blobs(visit, &before, error) : blobs;
    if (earlier == NULL) {
        return false;
    }
    if (blobs->len == 0 || earlier->len == 0) {
        return error_set(error, ERROR_INPUT, "no samples were taken in %s",
                         blobs->len == 0 ? "this period" : "the period before this one");
    }
    const guint stride = (MAX(blobs->len, earlier->len) + MOST_MERGED - 1) / MOST_MERGED;
    const Profile *profile = merge(visit, blobs, stride, error);
    const Profile *base = profile != NULL && diff ? merge(visit, earlier, stride, error) : NULL;
    if (profile == NULL || (diff && base == NULL)) {
        return false;
    }
    const FlameOptions options = {
        .title = diff ? "What changed from the period before" : "All matching processes",
        .subtitle =
            stride > 1 ? arena_printf(visit->arena, "in one interval of every %u", stride) : NULL,
    };
    return flames_draw(visit, profile, base, options, out, error);
}
