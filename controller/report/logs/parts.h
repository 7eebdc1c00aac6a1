/* Private to this folder: what their reports have in common. */
#pragma once

#include "base/text/units.h"
#include "report/logs/report.h"

/* One stage or query in both logs. Where a log lacks it, its group is empty. */
typedef struct {
    const char *name;
    const LogGroup *now, *before;
    double change_pct; /* of log_measure; NaN unless both are known and `before` is above 0 */
} LogRow;

/* An array of LogRow, the largest total in either log first, cut to the report's `top`. */
GArray *log_rows(const LogReport *report);

static inline bool log_has_stages(const LogReport *report)
{
    return report->summary->timeline != NULL;
}

/* What bars show and comparisons go by: a stage's mean, or a query's total. NaN if absent. */
double log_measure(const LogReport *report, const LogGroup *group);

/* The largest of those in the first `count` rows, in either log. */
double log_longest(const LogReport *report, const GArray *rows, unsigned count);

/* NaN for a group that was never timed. */
double log_max(const LogGroup *group);
double log_p95(const LogGroup *group);

/* "block", "call" or "second", and how many of the timeline's positions that is. */
const char *log_slope_step(const Timeline *timeline, double *positions);

/* "+1.25 ms per block", in a step that suits the run's length. */
Formatted log_slope(const Timeline *timeline, double slope);
