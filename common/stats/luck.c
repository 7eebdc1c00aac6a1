#include "stats/luck.h"

#include "stats/summary.h"

#include <glib.h>
#include <math.h>

enum {
    FEWEST_PAIRS = 3
};

/* So large a difference needs no narrow interval, which a noisy host would be slow to give. */
static const double PLAINLY_LARGE = 0.25;

bool luck_is_in_sight(const Pair *pairs, size_t count, double reach)
{
    g_autofree double *ratios = g_new(double, count + 1);
    bool all_tie = true;
    for (size_t i = 0; i < count; i++) {
        ratios[i] = log(pairs[i].candidate / pairs[i].baseline);
        all_tie = all_tie && ratios[i] == 0;
    }
    return count >= FEWEST_PAIRS && !all_tie && fabs(summary_median(ratios, count)) < log1p(reach);
}

bool luck_is_ruled_out(const Gain *gain, double center)
{
    const double distance = fabs(log1p(gain->estimate) - log1p(center));
    const double proven = fmax(log1p(gain->low) - log1p(center), log1p(center) - log1p(gain->high));
    return distance >= log1p(PLAINLY_LARGE) ||
           (distance >= log1p(LUCK_REACH) && proven >= log1p(LUCK_BAR));
}
