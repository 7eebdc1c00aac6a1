#include "stats/guard.h"

#include "stats/evidence.h"
#include "stats/summary.h"

#include <glib.h>
#include <math.h>

enum {
    /* From here on, an estimate that is far from the limit passes without proof. */
    FIRST_LOOK = 16,
    PAIRS_BETWEEN_LOOKS = 4,
    LAST_LOOK = 60,
};

/* Evidence that is enough where the estimate is far from the limit too. */
static const double LIKELY = 10;

/* From this share of its limit on, an estimate does not pass unless it is proven. */
static const double NEAR = 0.8;

const char *const guard_outcome_names[] = {
    [GUARD_OFF] = "off",
    [GUARD_OPEN] = "open",
    [GUARD_WITHIN] = "within",
    [GUARD_NOISY] = "too_noisy",
    [GUARD_UNCLEAR] = "unclear",
    [GUARD_OVER] = "over",
    NULL,
};

/* How far from the truth the estimate of a fixed number of pairs may lie. The factor is close to
 * the normal quantile: 2.33 at 1%. */
static double margin_of(const Decision *decision, const double *losses, size_t count)
{
    const double errors = sqrt(2 * log(fmax(0.15 / decision->false_accept, 2)));
    return count < 2 ? 0 : errors * summary_spread(losses, count) / sqrt((double)count);
}

/* Earlier looks count, or a suite would have to wait until all its results are lucky at once. */
static bool has_looked_far_below(const double *losses, size_t count, double room)
{
    for (size_t look = FIRST_LOOK; look <= MIN(count, LAST_LOOK); look += PAIRS_BETWEEN_LOOKS) {
        if (summary_center(losses, look) <= room / 2) {
            return true;
        }
    }
    return false;
}

GuardOutcome guard_judge(const Decision *decision, const double *losses, size_t count, double room)
{
    const bool is_last = count >= decision->max_pairs;
    if (!is_last && count < verdict_fewest_pairs(decision)) {
        return GUARD_OPEN;
    }
    const double shown = 1 / decision->false_accept;
    const double estimate = summary_center(losses, count);
    const double margin = margin_of(decision, losses, count);
    const bool is_far_below = estimate <= room / 2;
    const bool is_worse = !is_far_below && estimate > margin;
    if (estimate > room && evidence_beyond(losses, count, room, 1) >= shown) {
        return GUARD_OVER;
    }
    if (estimate < room &&
        evidence_beyond(losses, count, room, -1) >= (is_far_below ? fmin(LIKELY, shown) : shown)) {
        return GUARD_WITHIN;
    }
    if (!is_last) {
        return !is_worse && has_looked_far_below(losses, count, room) ? GUARD_WITHIN : GUARD_OPEN;
    }
    if (estimate + margin < room) {
        return GUARD_WITHIN;
    }
    if (!is_worse && estimate < NEAR * room) {
        return GUARD_NOISY;
    }
    return estimate - margin > room ? GUARD_OVER : GUARD_UNCLEAR;
}
