/* What several pages show. */
#pragma once

#include "web/parts/html.h"

/* Where a hypothesis's page is: in the dashboard, or further down in a report. */
const char *parts_hypothesis_link(const Page *page, const json_t *hypothesis);

void parts_hypothesis_badge(Page *page, const json_t *hypothesis);

/* One of a row's rates among a page's figures. */
void parts_rate_stat(Page *page, const char *label, const json_t *row, double rate,
                     const char *note);

/* A session's goal from its baseline toward its target, a point for each measured patch. */
void parts_climb(Page *page, const json_t *session);

/* The pairs of one purpose as two charts: each one's gain, and the two throughputs behind it.
 * `comparison` is NULL while there is no verdict. Nothing if there are no pairs. */
void parts_pairs(Page *page, RateUnit unit, const json_t *pairs, const char *purpose,
                 const json_t *comparison, const char *title);

/* The guarded metrics of a hypothesis or a session. Nothing if it has none. */
void parts_metrics(Page *page, const json_t *document, const char *note);

/* Tasks, each of which opens to its log. A report leaves them out. */
void parts_tasks(Page *page, const json_t *tasks, const char *title);

/* One of a list of <div class="bars">: self time before and after, against the largest of them.
 * `after_ns` is NaN if there is none. */
void parts_self_times(Page *page, const char *name, const char *note, double before_ns,
                      double after_ns, double largest_ns);

/* A whole such list, of rows with name, self_before_ns and self_after_ns. */
void parts_function_times(Page *page, const json_t *functions);

typedef struct {
    const char *label;
    const char *address;
} FlameView;

/* Flame graphs to switch between. A report holds only the first. */
void parts_flames(Page *page, const FlameView *views, size_t count, const char *note);

/* The flame graphs of two revisions and of their difference, as far as they were traced. */
void parts_revision_flames(Page *page, const json_t *document, double before, double after);

/* What the proposer's runs cost a session or a hypothesis; nothing if that is unknown. */
void parts_cost_stat(Page *page, const json_t *row);
