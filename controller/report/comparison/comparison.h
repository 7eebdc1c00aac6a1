/* Two or more commands or revisions, measured in rounds and judged against the first. All of this
 * works on plain arrays of runs, wherever they were made. */
#pragma once

#include "base/json.h"
#include "base/text/rate.h"
#include "run/benchmark/host_state.h"
#include "run/process/usage.h"
#include "stats/verdict.h"

typedef struct {
    double rate; /* of the goal, where higher is better */
    Usage usage;
    HostState host;
    const char *set_aside; /* why its round was repeated; NULL for a run that counts */
    const double *figures; /* one for each of the comparison's; NaN if the run lacks it */
} ComparedRun;

/* One of a suite's results, or a latency. */
typedef struct {
    const char *name, *unit;
    bool lower_is_better;
    bool is_result; /* the slowdown limit holds for it */
} ComparedFigure;

typedef struct {
    const char *name;
    const char *command;          /* or the revision */
    const ComparedRun *runs;      /* one for each of the comparison's `rounds`, in order */
    const ComparedRun *set_aside; /* one for each of its `rounds_set_aside` */
} ComparedSide;

typedef struct {
    const ComparedSide *sides; /* the baseline first */
    size_t side_count;
    size_t rounds;
    size_t rounds_set_aside;
    const char *why_sequential; /* a clause; NULL if the sides took turns */
    bool by_wall;               /* the goal is the time of a whole run */
    RateUnit unit;              /* of any other goal */
    Decision decision;          /* its `false_accept` is shared out among the candidates */
    double slowdown_limit;      /* for comparison_check_limit; NaN for none */
    uint64_t seed;
    const json_t *metrics;         /* the guarded ones, as a session has them; or NULL */
    const ComparedFigure *figures; /* in place of those, for commands */
    size_t figure_count;
    /* Of revisions that luck of layout could set apart: */
    const char *layout_note; /* a sentence on what was done about that; or NULL */
    double layout_bar;       /* if they could not be relinked, the least change that counts */
} Comparison;

/* Whether enough rounds were run: each candidate has a verdict, and is known to be on one side of
 * the slowdown limit, or there are `max_pairs` rounds. */
bool comparison_is_settled(const Comparison *comparison);

/* What judges one candidate: on all rounds, with its share of `false_accept`. */
Decision comparison_decision(const Comparison *comparison);

Verdict comparison_verdict(const Comparison *comparison, size_t side);

typedef enum {
    LIMIT_KEPT,
    LIMIT_UNCLEAR, /* a slowdown over the limit is neither shown nor ruled out */
    LIMIT_PASSED,  /* it is shown to be slower, and by an estimate over the limit */
} LimitCheck;

/* A slowdown is a rise in time, or in the metric if lower is better, and otherwise its fall.
 * `sentence` gets the finding, for the caller to free. */
LimitCheck comparison_check_limit(const Comparison *comparison, size_t side, char **sentence);

/* Whether each of the figures has an interval, and is known to be on one side of the limit. */
bool comparison_figures_are_settled(const Comparison *comparison, size_t side);

/* A new array of a side's `metrics` against the baseline. The error rate holds across them. */
json_t *comparison_metrics(const Comparison *comparison, size_t side);

/* The writers need at least one round. `width` is as for table_write_text. */
void comparison_write_text(const Comparison *comparison, size_t width, GString *out);
void comparison_write_markdown(const Comparison *comparison, GString *out);

/* Throughputs, a round a row. The first side is `baseline` and the last `candidate`. */
void comparison_write_csv(const Comparison *comparison, GString *out);

json_t *comparison_to_json(const Comparison *comparison);

/* A verdict as `perfctl verdict` and `perfctl compare` print it. */

/* With a NULL verdict, the same keys hold null. */
json_t *verdict_to_json(const Decision *decision, const Verdict *verdict);
