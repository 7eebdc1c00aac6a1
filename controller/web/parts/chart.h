/* Charts as inline SVG. An x is a share of the width, from 0 to 1, so that a chart fits any screen
 * and its text keeps its size. A y is a value; one outside the range is drawn at the edge. */
#pragma once

#include "web/parts/html.h"

#include <math.h>

typedef struct {
    double low, high;
} Range;

#define RANGE_EMPTY ((Range){INFINITY, -INFINITY})

/* Ignores NaN and infinities. */
void range_include(Range *range, double value);

typedef enum {
    AXIS_NUMBER,
    AXIS_GAIN, /* in percent */
} AxisKind;

typedef struct {
    Page *page;
    Range range;
    int height;
} Chart;

/* Widens the range to round figures, and draws those. `label` is for screen readers. */
Chart chart_begin(Page *page, const char *label, Range range, AxisKind kind, int height);
void chart_end(const Chart *chart);

/* Everything below draws nothing for a NaN. */

/* A level across the whole width. `label` may be NULL. */
void chart_rule(const Chart *chart, double y, const char *class, const char *label);
void chart_line(const Chart *chart, double x0, double y0, double x1, double y1, const char *class);
void chart_box(const Chart *chart, double x0, double x1, Range y, const char *class);

/* Under the axis. With the class "wide", it is left out on a phone. */
void chart_x_label(const Chart *chart, double x, const char *text, const char *class);

/* Above a value. */
void chart_callout(const Chart *chart, double x, double y, const char *text, const char *class);

typedef struct {
    double x, y;
    Range interval;   /* all zero for none */
    double bar_width; /* set: a bar from zero instead of a dot */
    const char *class;
    const char *tip;  /* lines, of which the first is the heading */
    const char *link; /* may be NULL */
} Mark;

void chart_mark(const Chart *chart, const Mark *mark);

/* Pairs of a class and its meaning, ended by NULL. */
void chart_legend(Page *page, const char *const *entries);

/* A small picture for a table's cell: a bar that is `share` of the width long. */
void chart_meter(Page *page, double share, const char *class);

/* Likewise: an estimate in its interval, and a tick at zero, on the scale of `range`. */
void chart_forest(Page *page, Range range, double estimate, Range interval, const char *class);
