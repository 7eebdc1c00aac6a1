/* The rows of a comparison's table, and the notes under it. */
#pragma once

#include "base/text/units.h"
#include "report/comparison/comparison.h"

typedef struct {
    const char *key; /* in JSON */
    const char *title;
    double (*read)(const Comparison *comparison, const ComparedRun *run, int which); /* or NaN */
    int which;
    Formatted (*format)(double value);
} Measure;

/* Ends with a NULL key. */
extern const Measure comparison_measures[];

/* One measure of one side. All is NaN unless every run has it. */
typedef struct {
    double median, spread, least, most;
    Gain change; /* from the baseline; NaN for the baseline itself, and if a run has a zero */
} MeasureSummary;

MeasureSummary measure_summarize(const Measure *measure, const Comparison *comparison, size_t side);

/* Sentences on what a reader should know: missing counters, repeated rounds, the host. */
GStrv comparison_notes(const Comparison *comparison);
