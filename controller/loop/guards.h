/* What must not get worse while the goal gets better. Private to loop/. */
#pragma once

#include "loop/stages.h"

/* One comparison under scrutiny: a trial's, or the final one. */
typedef struct {
    const Session *session;
    const Revision *revision;
    Purpose purpose; /* PURPOSE_COMPARE or PURPOSE_FINAL */
    bool claims_gain;
    bool is_last;         /* judge the pairs that are there, and ask for no more than the fewest */
    bool sweeps;          /* try many more seeds than the pairs did */
    RunLength run_length; /* of the benchmark, where more is known than the config says */

    /* What is found: */
    GArray *metrics;    /* of Metric */
    Step need;          /* unless STEP_NONE, the findings are not complete */
    const Work *failed; /* if set, they never will be */
    unsigned seeds;     /* how many were tried */
} Audit;

Audit audit_new(const Session *session, const Revision *revision, Purpose purpose);

/* The doubts of its metrics, or of those that are shown to be over their limits; or NULL. */
const char *audit_doubts(const Audit *audit, bool only_shown);

/* The metrics of the benchmark and of every workload. */
void audit_guards(Audit *audit);

/* A Metric for a seed on which the revision is much slower, if there is one. */
void audit_seeds(Audit *audit);

/* The rule for guards, which take no more pairs than a verdict may. */
Decision audit_decision(const Audit *audit);

/* What the accepted patches have used of its limit. */
Spent metric_spent(const Session *session, const Metric *metric);

/* Adds and judges the metrics of one workload's pairs. Returns how many pairs they need in all. */
unsigned metrics_add(const Audit *audit, const Workload *workload, const Work *work);
