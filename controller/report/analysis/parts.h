/* Private to this folder: what their reports have in common. */
#pragma once

#include "base/text/units.h"
#include "report/analysis/analysis.h"
#include "report/table.h"

/* The selection, or else every thread. The caller unrefs it. */
GPtrArray *analysis_threads(const Analysis *analysis);

/* Those of the chosen threads; or, beside a trace, those of all samples. */
const HotLines *analysis_lines(Arena *arena, const Analysis *analysis);

/* How many of `count` items a list shows. */
size_t analysis_shown(const Analysis *analysis, size_t count);

/* The `limit` for graph_lines. */
size_t analysis_graph_limit(const Analysis *analysis);

/* "4 worker threads", "thread 412 (merger)", ... The caller frees it. */
char *analysis_group_title(const Analysis *analysis, const GPtrArray *group);

Formatted analysis_amount(ProfileUnit unit, double weight);
Formatted analysis_weight(const Analysis *analysis, double weight);
Formatted analysis_percent(double fraction);

/* Adds a cell with "file:line". */
void analysis_add_place(Table *table, const Function *function);

/* Each leaves a blank line before itself. Their text is shown as it is. */
void analysis_heading(const Analysis *analysis, GString *out, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void analysis_note(const Analysis *analysis, GString *out, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Likewise a heading, and the table under it. */
void analysis_table(const Analysis *analysis, const Table *table, GString *out, const char *format,
                    ...) G_GNUC_PRINTF(4, 5);
