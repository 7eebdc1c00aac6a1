/* Private to the chart*.c files. Lengths are in pixels. */
#pragma once

#include "report/logs/parts.h"

enum {
    CHART_WIDTH = 1200,
    CHART_MARGIN = 24,
    CHART_TOP = 76, /* below the title */
};

/* Of the charts' monospaced text. */
#define CHART_CHARACTER_WIDTH 7.25

/* `classes` lists the chart's CSS classes. The text is cut to `columns`. */
void log_chart_text(GString *out, double x, double y, const char *classes, const char *text,
                    size_t columns);

/* Draws below the title, and returns the height of the whole picture. */
double log_chart_draw_plots(const LogReport *report, const GArray *rows, GString *out);
