/* A profile's analysis as text for a terminal, as Markdown or as JSON. */
#pragma once

#include "base/json.h"
#include "profile/diff.h"
#include "profile/summary.h"

typedef enum {
    ANALYSIS_TEXT,
    ANALYSIS_MARKDOWN,
} AnalysisStyle;

/* Only `profile` is required. */
typedef struct {
    const Profile *profile;
    const GPtrArray *threads; /* a selection; NULL for every thread */
    SummaryOptions summary;   /* categories, samples and order */
    size_t top;               /* functions in each list; 0 for all */
    double transactions;      /* in the profiled run; 0 leaves out the time per transaction */
    AnalysisStyle style;
    size_t width; /* from terminal_width; 0 cuts nothing */
} Analysis;

/* Warnings, threads, categories, and the top functions of each role. Headings start at "##". */
void analysis_write(const Analysis *analysis, GString *out);

/* The threads' merged call graph, with cumulative times and the critical path marked.
 * For one thread, select it with threads_only. */
void analysis_write_graph(const Analysis *analysis, GString *out);

/* The functions that changed most since `base`. */
void analysis_write_diff(const Analysis *analysis, DiffSide base, GString *out);

/* The document that `perfctl analyze --json` prints. */
json_t *analysis_json(const Analysis *analysis);
