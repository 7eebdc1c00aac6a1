#include "logs/durations.h"

#include "stats/summary.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
    FIRST_EXACT = 4,
    MOST_EXACT = 16384,
    EXACT_BYTES = 8 * 1024 * 1024, /* past this in all, values go into histograms */
    FINE_BYTES = 24 * 1024 * 1024, /* past this, histograms widen their buckets and do not grow */
    LEAST_BUCKETS = 64,
    BUCKET_BITS = 6,
    MANTISSA_BITS = 52,
};

#define NS_PER_MS 1e6

/* A positive double's bits are ordered as its values are: the exponent, and then the fraction. */
static uint32_t fine_bucket(double ns)
{
    ns = CLAMP(ns, 0.5, 0x1p62);
    uint64_t bits = 0;
    memcpy(&bits, &ns, sizeof bits);
    return (uint32_t)(bits >> (MANTISSA_BITS - BUCKET_BITS));
}

static double bucket_start(const Durations *durations, uint32_t bucket)
{
    const uint64_t bits = (uint64_t)bucket << durations->coarseness
                                           << (MANTISSA_BITS - BUCKET_BITS);
    double ns = 0;
    memcpy(&ns, &bits, sizeof ns);
    return ns;
}

/* Makes the histogram reach a fine bucket. */
static void cover(Durations *durations, uint32_t fine, size_t *bytes_held)
{
    const uint32_t old_first = durations->first_bucket;
    const uint32_t old_count = durations->capacity;
    uint32_t low = fine >> durations->coarseness;
    uint32_t high = old_count > 0 ? MAX(low, old_first + old_count - 1) : low;
    low = old_count > 0 ? MIN(low, old_first) : low;
    uint32_t shift = 0;
    while (*bytes_held > FINE_BYTES &&
           (high >> shift) - (low >> shift) >= MAX(old_count, LEAST_BUCKETS)) {
        shift++;
    }
    durations->coarseness += shift;
    durations->first_bucket = low >> shift;
    durations->capacity = (high >> shift) - (low >> shift) + 1;
    g_autofree uint32_t *old = durations->buckets;
    durations->buckets = g_new0(uint32_t, durations->capacity);
    for (uint32_t i = 0; i < old_count; i++) {
        durations->buckets[((old_first + i) >> shift) - durations->first_bucket] += old[i];
    }
    *bytes_held += durations->capacity * sizeof *old - old_count * sizeof *old;
}

static void add_to_histogram(Durations *durations, double ns, size_t *bytes_held)
{
    const uint32_t fine = fine_bucket(ns);
    if ((fine >> durations->coarseness) - durations->first_bucket >= durations->capacity) {
        cover(durations, fine, bytes_held);
    }
    durations->buckets[(fine >> durations->coarseness) - durations->first_bucket]++;
}

/* The exact values fill their array. */
static void make_room(Durations *durations, size_t *bytes_held)
{
    const uint32_t count = durations->capacity;
    if (count < LEAST_BUCKETS / 2 || (count < MOST_EXACT && *bytes_held < EXACT_BYTES)) {
        durations->capacity = MAX(FIRST_EXACT, 2 * count);
        durations->exact = g_renew(double, durations->exact, durations->capacity);
        *bytes_held += (durations->capacity - count) * sizeof(double);
        return;
    }
    g_autofree double *values = g_steal_pointer(&durations->exact);
    durations->capacity = 0;
    *bytes_held -= count * sizeof(double);
    for (uint32_t i = 0; i < count; i++) {
        add_to_histogram(durations, values[i], bytes_held);
    }
}

void durations_add(Durations *durations, double ns, size_t *bytes_held)
{
    if (durations->buckets == NULL && durations->count == durations->capacity) {
        make_room(durations, bytes_held);
    }
    if (durations->buckets != NULL) {
        add_to_histogram(durations, ns, bytes_held);
    } else {
        durations->exact[durations->count] = ns;
    }
    durations->count++;
    durations->total += ns;
    durations->max = MAX(durations->max, ns);
    if (!durations->has_fractions) {
        durations->has_fractions = ns >= 0x1p62 || (uint64_t)ns % (uint64_t)NS_PER_MS != 0;
    }
}

double durations_mean(const Durations *durations)
{
    return durations->count > 0 ? durations->total / (double)durations->count : NAN;
}

/* A log of whole milliseconds gets one of those, if only one lies in the bucket. */
static double typical_of(const Durations *durations, uint32_t bucket)
{
    const double start = bucket_start(durations, bucket);
    const double end = bucket_start(durations, bucket + 1);
    const double whole = ceil(start / NS_PER_MS) * NS_PER_MS;
    if (start < 1) {
        return 0;
    }
    const bool is_whole = !durations->has_fractions && whole + NS_PER_MS >= end;
    return MIN(is_whole ? whole : (start + end) / 2, durations->max);
}

double durations_percentile(const Durations *durations, unsigned percent)
{
    if (durations->count == 0) {
        return NAN;
    }
    const uint64_t rank = MAX(1, (durations->count * percent + 99) / 100);
    if (durations->buckets == NULL) {
        return summary_at_rank(durations->exact, durations->count, rank);
    }
    uint32_t at = 0;
    for (uint64_t seen = durations->buckets[0]; seen < rank && at + 1 < durations->capacity;) {
        seen += durations->buckets[++at];
    }
    return typical_of(durations, durations->first_bucket + at);
}

double durations_error(const Durations *durations)
{
    return durations->buckets == NULL ? 0 : ldexp(1, (int)durations->coarseness - BUCKET_BITS - 1);
}

void durations_clear(Durations *durations)
{
    g_free(durations->exact);
    g_free(durations->buckets);
}
