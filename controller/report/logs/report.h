/* A log's stages or queries as text for a terminal, as CSV, as JSON or as a chart. */
#pragma once

#include "logs/log_summary.h"

typedef struct {
    const LogSummary *summary; /* of stages if it has a timeline, and otherwise of queries */
    const char *title;

    /* An earlier log to compare with, or NULL. */
    const LogSummary *before;
    const char *before_title;

    size_t top;   /* stages or queries shown; 0 for all */
    size_t width; /* from terminal_width */
} LogReport;

void log_report_write_text(const LogReport *report, GString *out);
void log_report_write_json(const LogReport *report, GString *out);

/* Stages give a row for each block. Queries, and any comparison, give one for each name. */
void log_report_write_csv(const LogReport *report, GString *out);

/* SVG: a plot of each stage over the run, or bars. */
void log_report_write_chart(const LogReport *report, GString *out);
