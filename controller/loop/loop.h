/* What a session does next. Deciding is pure: no socket, SQL, clock or child process. Carrying out
 * a step changes the stored state, and then the loop is asked again. So is it after a crash. */
#pragma once

#include "loop/session.h"
#include "stats/guard.h"

typedef enum {
    STEP_NONE, /* inside loop/: this stage is over, go on to the next */
    STEP_WAIT,
    STEP_PUBLISH,       /* bring the result branch up to date */
    STEP_ORDER,         /* queue a task: `revision`, `purpose`, `workload`, `plan` */
    STEP_HURRY,         /* the task that was ordered ahead for that work is needed */
    STEP_SET_BASELINE,  /* store `tps` and `wall_ns` */
    STEP_SURVEY,        /* turn `revision`'s profile into pictures and leads */
    STEP_SKIP_SURVEY,   /* `revision` has no profile */
    STEP_RANK,          /* estimate the gains of `hypotheses` from the best revision's profile */
    STEP_PLAN_TUNINGS,  /* make a hypothesis of each built-in tuning that is worth a try */
    STEP_PLAN_KNOBS,    /* make a hypothesis of the config's knobs */
    STEP_ENTER,         /* make an entrant of each of the `choices` of the search in `hypotheses` */
    STEP_CHOOSE,        /* make `entrant` that search's change: `detail` */
    STEP_CROWN,         /* start the trial of the first of `hypotheses`; the others have `losses` */
    STEP_DISMISS,       /* reject the one in `hypotheses` without a trial: `reason`, `detail` */
    STEP_APPLY,         /* make a candidate of the patches in `hypotheses` */
    STEP_RESUME_TRIAL,  /* go on with the candidate that `hypotheses` already have */
    STEP_SET_LAYOUTS,   /* store `layouts` for `revision` and `purpose` */
    STEP_RECORD,        /* store `verdict` for `revision`, `purpose` and `workload` */
    STEP_EXAMINE,       /* compare the candidate's profile with the best revision's */
    STEP_ACCEPT,        /* commit the candidate: `reason`, `detail`, `verdict`, `tps` */
    STEP_SETTLE,        /* end the trial otherwise: `outcome`, `reason`, `detail` */
    STEP_ABANDON_RETRY, /* end a joint retry, which says nothing of each patch alone: `detail` */
    STEP_SETTLE_COMMIT, /* in a series, the candidate is measured: perhaps a `detail` */
    STEP_SKIP_COMMIT,   /* or it cannot be: `reason`, `detail` */
    STEP_EXPLAIN,       /* or it is settled with the difference of its profile from the best's */
    STEP_AWAIT,         /* store what it waits for: `awaited`, `awaited_hypothesis` */
    STEP_FINISH,        /* end the session: `status`, `detail`, `failed_task` */
    STEP_KIND_COUNT,
} StepKind;

typedef struct {
    uint64_t timeout_ns;
    /* For measuring: */
    bool warm_up;
    unsigned min_rounds;
    unsigned max_rounds;
    uint64_t slice_ns;
    bool until_verdict;
    Decision decision;
    const GArray *seeds;  /* of uint32_t, one for each round; NULL for new ones */
    Pb__Layouts *layouts; /* or NULL */
    double luck_reach;    /* as in task.proto; or 0 */
    bool pooled;          /* any measure host of the session's kind may do it */
} Plan;

/* One metric before and after. */
typedef struct {
    const char *workload, *name, *unit;
    bool lower_is_better;
    double before, after; /* medians */
    Gain change;          /* of the value, whichever way is better */
    double loss;          /* as in stats/guard.h */
    GuardKind guard;
    Limit limit;
    GuardOutcome outcome;
    const char *doubt; /* a sentence, if it is unclear or over its limit */
} Metric;

typedef struct {
    const Revision *revision;
    Purpose purpose;    /* PURPOSE_COMPARE or PURPOSE_FINAL */
    const GArray *rows; /* of Metric; or NULL */
} Metrics;

/* How one gate stands in a trial. */
typedef struct {
    const char *gate;
    const char *title;
    GateOutcome outcome;
    const char *detail; /* or NULL */
    Purpose purpose;    /* with GATE_RUNNING: of the work that it waits for */
    bool holds;         /* the patch, until a person waives it */
    bool waived;
} GateRow;

/* Its strings and arrays belong to the session. */
typedef struct {
    StepKind kind;
    const char *announcement; /* for whoever watches */
    const char *note;         /* for the report too */
    const char *remark;       /* likewise, about the trial alone */
    const char *detail;
    const GArray *gates; /* of GateRow, to be stored for the trial with any step; or NULL */
    Metrics metrics;     /* likewise, for its revision */

    const Revision *revision;
    Plan plan;
    Purpose purpose;
    bool ahead; /* an order or a candidate that is not needed yet, and may never be */
    const char *workload;
    const char *subject; /* of an order, if that is not the trial */
    GArray *also;        /* of Step: further orders, for which the session waits too; or NULL */

    GPtrArray *hypotheses; /* of Hypothesis pointers */
    GPtrArray *choices;    /* as in search.h */
    const Entrant *entrant;
    GPtrArray *losses; /* a sentence for each */
    HypothesisStatus outcome;
    Reason reason;
    bool fixed_duration;
    bool is_retry;
    bool search_goes_on; /* as a new hypothesis, without the choice that is settled */
    Verdict verdict;
    Layouts layouts;
    double tps;
    double wall_ns;

    Awaited awaited;
    int awaited_hypothesis;

    SessionStatus status;
    int64_t failed_task; /* the cause, or 0 */
} Step;

/* Never STEP_NONE. */
Step loop_next(const Session *session);

/* Whether a winner that ends so leaves the others of its race no hope. */
bool race_is_decided_by(Reason reason);

/* What runs on the work's workload need of a sandbox; NULL while that is unknown. */
const Pb__Needs *work_needs(const Session *session, const Work *work);

/* Why a revision's trace build, which has ended, cannot be traced; NULL if it can. */
const char *work_trace_obstacle(const Session *session, const Revision *revision);

/* The GateRows of a hypothesis of which STEP_APPLY could make no candidate, and why. */
const GArray *loop_refused_gates(const Session *session, const char *detail);

/* "memory 1.2 MB -> 9.6 MB (+700%)", after the workload's name if it has one. */
const char *metric_describe(Arena *arena, const Metric *metric);

/* How many of a trial's metrics its verdict names. */
enum {
    METRICS_IN_VERDICT = 8
};
