/* Summaries of a sample that a few wild values do not move. Each is NaN for too few values. */
#pragma once

#include <stddef.h>

double summary_median(const double *values, size_t count);

/* The least value has rank 1. */
double summary_at_rank(const double *values, size_t count, size_t rank);

/* The median absolute deviation, scaled to equal the standard deviation of normal data. */
double summary_spread(const double *values, size_t count);

/* The Hodges-Lehmann center: the median of the means of all pairs of values. */
double summary_center(const double *values, size_t count);

/* The noise of a series of positive figures, such as one program's throughputs in the order
 * measured: how much one run varies, as a fraction. Slow drift, which pairing cancels, is left
 * out. */
double summary_noise(const double *values, size_t count);
