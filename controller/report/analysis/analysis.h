/* A profile's analysis as text for a terminal, as Markdown or as JSON. */
#pragma once

#include "base/json.h"
#include "profile/analysis/diff.h"
#include "profile/analysis/graph.h"
#include "profile/analysis/summary.h"
#include "profile/threads.h"
#include "report/listing.h"

typedef enum {
    ANALYSIS_TEXT,
    ANALYSIS_MARKDOWN,
} AnalysisStyle;

/* Only `profile` is required. */
typedef struct {
    const Profile *profile;
    const GPtrArray *threads; /* a selection; NULL for every thread */
    SummaryOptions summary;   /* categories, samples and order */
    ThreadGrouping grouping;  /* each group gets its own list of functions, and its own graph */
    size_t top;               /* functions in each list; 0 for all */
    double transactions;      /* in the profiled run; 0 leaves out the time per transaction */
    SourceFiles *files;       /* for the code of hot lines */
    AnalysisStyle style;
    size_t width; /* from terminal_width; 0 cuts nothing */
} Analysis;

/* Threads, categories, each group's top functions, and the hottest lines. Markdown has the
 * profile's warnings too, and headings that start at "##"; beside terminal text, log them. */
void analysis_write(const Analysis *analysis, GString *out);

/* Each group's call graph, with cumulative times and the critical path marked. It is shortened
 * unless `top` is 0. For one thread, select it with threads_only. */
void analysis_write_graph(const Analysis *analysis, GString *out);

/* The functions that changed most since `base`. */
void analysis_write_diff(const Analysis *analysis, DiffSide base, GString *out);

/* A function's callers and callees, and its source with each line's share. */
void analysis_write_neighbors(const Analysis *analysis, const Neighbors *neighbors, GString *out);

/* What stands out in a profile, which need not be the analysis's own. */
typedef struct {
    const char *title;
    const Profile *profile;
    const GArray *findings; /* of Finding, as in kinds/findings.h */
} AnalysisFindings;

void analysis_write_findings(const Analysis *analysis, const AnalysisFindings *list, GString *out);

/* What is shown beside the overview. All zero is nothing. */
typedef struct {
    bool graph;
    DiffSide base;
    const Neighbors *neighbors;
    const json_t *extra; /* an object whose members are added to the JSON document */
} AnalysisViews;

/* The document that `perfctl analyze --json` prints. */
void analysis_write_json(const Analysis *analysis, const AnalysisViews *views, GString *out);

/* The counts of `perfctl profile --kind counters`, and their readings. Both arrays are as in
 * capture/counts.h. */

void counts_write(const GArray *counts, const GArray *readings, AnalysisStyle style, GString *out);

/* Adds "counters" and "readings" to an object. */
void counts_add_json(const GArray *counts, const GArray *readings, json_t *document);
