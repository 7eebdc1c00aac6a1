/* Recorded noise, for replaying experiments: see tests/data/noise/README.md. */
#pragma once

#include "unit.h"

#include "base/files.h"
#include "stats/summary.h"

#include <math.h>

enum {
    SERIES_LENGTH = 1000
};

/* Throughputs, as shares of their median. */
typedef struct {
    double values[SERIES_LENGTH];
} Series;

/* `scale` multiplies the noise: 1 as recorded, 0.1 for a quiet host. */
static inline Series series_load(const char *name, double scale)
{
    g_autofree char *path = g_strconcat(TEST_DATA "/noise/", name, ".txt", NULL);
    g_autofree char *text = files_read_text(path, 1 << 20, NULL);
    assert_non_null(text);
    Series series;
    char *next = text;
    for (size_t i = 0; i < SERIES_LENGTH; i++) {
        series.values[i] = g_ascii_strtod(next, &next);
    }
    const double median = summary_median(series.values, SERIES_LENGTH);
    for (size_t i = 0; i < SERIES_LENGTH; i++) {
        series.values[i] = pow(series.values[i] / median, scale);
    }
    return series;
}

static inline double series_next(const Series *series, size_t *position)
{
    return series->values[(*position)++ % SERIES_LENGTH];
}
