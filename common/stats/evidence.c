#include "stats/evidence.h"

#include "stats/summary.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* A bettor stakes `stake` of its capital on a difference of at least `full_size` times the typical
 * one, and less in proportion on a smaller one. A wild value thus weighs as an ordinary one. */
typedef struct {
    double share; /* of the starting capital */
    double stake;
    double full_size;
} Bettor;

/* Any such table is valid; this one finds gains soonest in normal and in heavy-tailed noise. */
static const Bettor BETTORS[EVIDENCE_BETTORS] = {
    {0.38, 0.97, 0.40}, /* settles clear gains, and outlives one bad pair */
    {0.38, 0.78, 1.05}, /* gains about as large as the noise */
    {0.15, 0.52, 1.20}, /* half of that */
    {0.06, 0.22, 1.20}, /* in hundreds of pairs */
    {0.03, 0.06, 1.20}, /* in thousands */
};

/* Keeps capital finite. Giving some up never makes the test less valid. */
static const double CAPITAL_LIMIT = 1e100;

Evidence evidence_start(void)
{
    Evidence evidence = {0};
    for (int i = 0; i < EVIDENCE_BETTORS; i++) {
        evidence.capital[i] = BETTORS[i].share;
    }
    return evidence;
}

/* Takes in a size, and returns the median of the recent ones. */
static double typical_size(Evidence *evidence, double size)
{
    double *sorted = evidence->sorted;
    double *slot = &evidence->recent[evidence->count % EVIDENCE_MEMORY];
    size_t others = evidence->count++;
    if (others >= EVIDENCE_MEMORY) {
        others = EVIDENCE_MEMORY - 1;
        size_t oldest = 0;
        while (oldest < others && sorted[oldest] != *slot) {
            oldest++;
        }
        memmove(sorted + oldest, sorted + oldest + 1, (others - oldest) * sizeof *sorted);
    }
    *slot = size;
    size_t place = others;
    for (; place > 0 && sorted[place - 1] > size; place--) {
        sorted[place] = sorted[place - 1];
    }
    sorted[place] = size;
    return (sorted[others / 2] + sorted[(others + 1) / 2]) / 2;
}

void evidence_add(Evidence *evidence, double difference)
{
    if (difference == 0) {
        return;
    }
    const double size = fabs(difference) / typical_size(evidence, fabs(difference));
    for (int i = 0; i < EVIDENCE_BETTORS; i++) {
        const double stake = BETTORS[i].stake * fmin(size / BETTORS[i].full_size, 1);
        evidence->capital[i] =
            fmin(evidence->capital[i] * (1 + copysign(stake, difference)), CAPITAL_LIMIT);
    }
}

double evidence_strength(const Evidence *evidence)
{
    double strength = 0;
    for (int i = 0; i < EVIDENCE_BETTORS; i++) {
        strength += evidence->capital[i];
    }
    return strength;
}

double evidence_beyond(const double *values, size_t count, double shift, double direction)
{
    Evidence evidence = evidence_start();
    for (size_t i = 0; i < count; i++) {
        evidence_add(&evidence, direction * (values[i] - shift));
    }
    return evidence_strength(&evidence);
}

/* With signs that a coin chose, the sum is about normal, and its variance is the sum of squares. */
bool evidence_leans_at_end(const double *values, size_t count)
{
    static const double ONE_PERCENT = 2.33; /* in standard deviations */
    g_autofree double *sizes = g_new(double, count + 1);
    for (size_t i = 0; i < count; i++) {
        sizes[i] = fabs(values[i]);
    }
    const double wild = 2 * summary_median(sizes, count);
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double tamed = CLAMP(values[i], -wild, wild);
        sum += tamed;
        squares += tamed * tamed;
    }
    return sum > ONE_PERCENT * sqrt(squares);
}
