#include "stats/summary.h"

#include <glib.h>
#include <math.h>

static const double DEVIATIONS_PER_MAD = 1.4826;

static int compare_values(const void *a, const void *b)
{
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left > right) - (left < right);
}

static double *sorted_copy(const double *values, size_t count)
{
    double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare_values);
    return sorted;
}

double summary_at_rank(const double *values, size_t count, size_t rank)
{
    if (rank < 1 || rank > count) {
        return NAN;
    }
    g_autofree double *sorted = sorted_copy(values, count);
    return sorted[rank - 1];
}

double summary_median(const double *values, size_t count)
{
    if (count == 0) {
        return NAN;
    }
    g_autofree double *sorted = sorted_copy(values, count);
    return sorted[(count - 1) / 2] / 2 + sorted[count / 2] / 2;
}

static double spread_around(double center, const double *values, size_t count)
{
    g_autofree double *deviations = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        deviations[i] = fabs(values[i] - center);
    }
    return DEVIATIONS_PER_MAD * summary_median(deviations, count);
}

double summary_spread(const double *values, size_t count)
{
    return count < 2 ? NAN : spread_around(summary_median(values, count), values, count);
}

/* How many sums of two values, a value with itself too, are at most `limit`. */
static size_t count_sums(const double *sorted, size_t count, double limit)
{
    size_t sums = 0;
    size_t end = count;
    for (size_t i = 0; i < end; i++) {
        while (end > i && sorted[i] + sorted[end - 1] > limit) {
            end--;
        }
        sums += end - i;
    }
    return sums;
}

/* The sum with that rank, from 1, by bisection: there are too many to list. */
static double ranked_sum(const double *sorted, size_t count, size_t rank)
{
    double low = 2 * sorted[0];
    double high = 2 * sorted[count - 1];
    if (count_sums(sorted, count, low) >= rank) {
        return low;
    }
    if (low < 0 && high > 0) { /* so that ties give exactly 0 */
        *(count_sums(sorted, count, 0) >= rank ? &high : &low) = 0;
    }
    for (int step = 0; step < 100; step++) {
        const double middle = low / 2 + high / 2;
        *(count_sums(sorted, count, middle) >= rank ? &high : &low) = middle;
    }
    return high;
}

double summary_center(const double *values, size_t count)
{
    if (count == 0) {
        return NAN;
    }
    g_autofree double *sorted = sorted_copy(values, count);
    const size_t sums = count * (count + 1) / 2;
    return (ranked_sum(sorted, count, (sums + 1) / 2) + ranked_sum(sorted, count, sums / 2 + 1)) /
           4;
}

double summary_noise(const double *values, size_t count)
{
    if (count < 2) {
        return NAN;
    }
    g_autofree double *steps = g_new(double, count - 1);
    for (size_t i = 1; i < count; i++) {
        steps[i - 1] = log(values[i]) - log(values[i - 1]);
    }
    return spread_around(0, steps, count - 1) / G_SQRT2;
}
