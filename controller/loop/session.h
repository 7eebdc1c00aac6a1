/* A session's stored state, as far as its next step depends on it. */
#pragma once

#include "base/arena.h"
#include "base/text/rate.h"
#include "loop/limits.h"
#include "loop/names.h"
#include "loop/openings.h"
#include "proto/task.pb-c.h"
#include "stats/clock_gate.h"
#include "stats/verdict.h"

typedef enum {
    WORK_NONE, /* never asked for, or interrupted before it gave anything */
    WORK_DONE, /* for a comparison: its tasks so far are done; it may need more */
    WORK_FAILED,
} WorkStatus;

typedef enum {
    SIDE_BASELINE, /* also a program measured alone */
    SIDE_CANDIDATE,
    SIDE_COUNT,
} Side;

/* The name of the workload that is the benchmark itself. Builds and tests belong to it too. */
#define MAIN_WORKLOAD ""

typedef struct Revision Revision;

/* One metric over all pairs of a comparison. */
typedef struct {
    const char *name, *unit;
    bool lower_is_better;
    bool is_rate;   /* it is the goal's, by which the pairs are judged */
    bool is_result; /* one of a suite's; or the benchmark's one figure, when that is not the goal */
    bool in_goal;
    GArray *values; /* of Pair */
} Readings;

/* How a comparison deals with luck of layout. All zero while it has no need to. */
typedef struct {
    bool are_fresh;   /* each pair has its own */
    double bar;       /* where there can be none: the least gain or loss that counts */
    const char *note; /* a sentence, for the verdict */
} Layouts;

/* What the tasks of one purpose and one workload on one revision have given. */
typedef struct {
    const Revision *revision;
    Purpose purpose;
    const char *workload;

    WorkStatus status;
    int64_t task;  /* the last one */
    bool busy;     /* a task is queued or running */
    bool warm;     /* the last task ran to its end, so the next needs no warm-up */
    bool recorded; /* a comparison's verdict is stored */
    bool clean;    /* a build was from scratch */
    double busy_ns;

    FailureKind failure;
    Side failed_side;
    const char *detail;

    const char *identity;  /* of a build */
    const char *code;      /* as in task.proto; NULL for a build that does not tell */
    const char *toolchain; /* NULL until it is built */
    const char *untraceable;
    const Pb__SanitizeResult *sanitized;
    const char *why_sequential;     /* of a comparison; NULL if its runs are interleaved */
    const char *known_answer;       /* where a comparison found the expected result, or NULL */
    const Pb__Footprint *footprint; /* of a watch */
    const Pb__Needs *needs;         /* of the baseline's build, `verify` or runs; or NULL */
    const Pb__ReviewResult *review;
    Layouts layouts;    /* on the main workload, for all of them */
    Pb__Layouts *batch; /* of a relink; or NULL */

    GArray *runs[SIDE_COUNT]; /* of ClockRun: the counted ones, in order */
    GArray *pairs;            /* of Pair: in a comparison, the rates of the runs at that index */
    GArray *seeds;            /* of uint32_t: the seed at that index, if inputs are fresh */
    GArray *readings;         /* of Readings: only for the trial's comparison and the final one */
} Work;

/* A commit: the baseline, or a candidate on top of what was then the best. */
struct Revision {
    int number; /* 0 for the baseline */
    int parent;
    const char *commit;
    bool changes_run_files; /* against its parent, in files that a run may read */
    unsigned changed_lines; /* likewise */
    const char *experiment; /* equal for candidates that have the same files */
    double tps;             /* the baseline's times the accepted gains; NaN until known */
    double wall_ns;         /* of one baseline run */
    bool surveyed;          /* its profile has been turned into leads */
    const char *movement;   /* how its profile differs from its parent's; NULL until examined */
    bool targets_fell;
    const char *earlier_trials; /* of the same change, in words; or NULL */
    double false_accept_share;  /* what those leave to this one */
    ClockRun first_run; /* of its program on the measure host, counted or not; only for the baseline
                           and the candidate */
    Work work[PURPOSE_COUNT]; /* on the main workload */
    /* Of Pb__Footprint: those of its build, its `verify`, and its pairs with another. */
    GPtrArray *footprints;
    GPtrArray *other_work; /* see session_work */
};

typedef struct Hypothesis Hypothesis;

/* One of the alternatives in a race. */
typedef struct {
    Hypothesis *hypothesis;
    const Revision *revision; /* NULL if none could be made */
    const unsigned *choice;   /* of a search, as in search.h; else NULL */
    const char *refusal;      /* a sentence, if it is out */
    Reason reason;            /* if so */
} Entrant;

/* One that can be made a candidate. Leads are among the session's openings. */
struct Hypothesis {
    const char *title;
    int number;
    int priority;              /* higher ones go first, whatever their expected gain */
    bool has_targets;          /* it changes functions, so it is ranked and judged by traces too */
    unsigned first_look_pairs; /* it gets more only while it shows promise; or 0 */
    HypothesisStatus status;
    double expected_gain; /* NaN if unknown */
    bool ranked;          /* against the best revision's profile */
    bool applies;         /* when it was ranked; if not, it may need another patch first */
    /* On top of the best revision: from a trial that was interrupted, or made ahead. Or NULL. */
    Revision *candidate;
    double gain;   /* as measured; NaN if it was not */
    bool insisted; /* test it even though the target is reached */
    bool retried;
    bool applied_ahead; /* on the best revision, with success or not */
    double growth; /* if inconclusive: the best's rate over the one on which it was last tried */
    const char *const *waivers; /* the gates that a person has waived for it, ended by NULL */

    int race;                 /* shared by proposals of which one is wanted; or 0 */
    bool awaits_rivals;       /* more of those are on their way */
    bool is_chosen;           /* a choice of its search has become its change */
    const Pb__Search *search; /* or NULL */
    GArray *entrants;         /* with a search: of Entrant, those on the best revision */
};

/* Where the goal's figure comes from. */
typedef enum {
    FIGURE_SPEED, /* a time or a rate, which shows on the clock */
    FIGURE_OTHER, /* printed too, but a latency or a size */
    FIGURE_MEMORY,
    FIGURE_CPU, /* for each printed operation, if a faster run does more of them */
} FigureKind;

/* One of `workloads`, or the benchmark. */
typedef struct {
    const char *name;
    bool metric_is_wall;
    bool is_suite;
    bool fresh_inputs;
    RunLength run_length;
    uint64_t transactions;   /* 0 if unknown */
    uint64_t run_timeout_ns; /* 0 if not given */
} Workload;

/* How much of a metric's limit the accepted patches have used. */
typedef struct {
    const char *workload, *name;
    GuardKind guard;
    double loss;    /* as in stats/guard.h */
    bool is_waived; /* a person has accepted a patch that broke its limit */
} Spent;

/* From the frozen config. */
typedef struct {
    Decision decision;
    uint64_t final_ns; /* 0 if not given */
    bool has_verify;
    bool checks_results; /* by a digest or files */
    bool has_build;
    bool has_sanitizers;
    bool has_tunings;
    const Pb__Search *knobs; /* or NULL */
    bool has_service;
    bool metric_is_wall;
    FigureKind figure;
    bool fresh_inputs; /* each pair has a seed of its own */
    RunLength run_length;
    uint64_t transactions;   /* 0 if unknown */
    uint64_t run_timeout_ns; /* 0 if not given */
    uint64_t build_timeout_ns;
    const Pb__Sandbox *sandbox;   /* NULL: the defaults */
    const Pb__Proposer *proposer; /* or NULL */
    Limit limits[GUARD_COUNT];
    const Workload *workloads; /* the benchmark first */
    size_t workload_count;
} Rules;

/* In a series, what is asked about the candidate. Its comparison ends with the ordinary verdict,
 * unless one of the first two is set. */
typedef struct {
    unsigned pairs;   /* or 0 */
    double threshold; /* a gain that it must be clearly above or below; or NaN */
    bool blamed;      /* it is compared with `best`, its predecessor, and both are traced */
    Revision *next;   /* the commit after it in the queue, or NULL */
} SeriesEntry;

typedef struct {
    Arena *arena; /* holds the session and all that it points to */
    const char *id;
    SessionKind kind;
    SessionStatus status;
    Rules rules;
    RateUnit unit;     /* how its rates read; plain TPS until the baseline has run */
    double target_tps; /* NaN while it depends on a baseline that is not measured yet */
    double target_gain;
    double budget_ns;      /* as last given; NaN without one */
    double budget_left_ns; /* infinite without a budget */
    double trials_ns;      /* how long the pairs of all trials took */
    unsigned failures;     /* trials before the candidate's that had pairs and were not accepted */
    bool busy;             /* a task that it needs is queued or running */
    bool builds_elsewhere; /* some agent can build without disturbing its measure host */
    bool traces_elsewhere;
    unsigned measure_hosts; /* its own, and the others of that kind */
    int64_t interventions;  /* counts users' changes and stored steps */
    bool tunings_planned;
    bool knobs_planned;
    /* Another seed or workload changes what is checked. Known once the candidate has a verdict. */
    bool has_other_results;
    bool unpublished; /* the result branch is behind */
    GError *damage;   /* a row that makes no sense, so that nothing may be decided; or NULL */

    Revision *baseline;
    Revision *best;      /* the baseline itself, at first */
    Revision *candidate; /* of the hypotheses being tested, or NULL */
    SeriesEntry entry;
    GArray *hypotheses; /* of Hypothesis, by number: those pending, testing or inconclusive */
    Openings openings;
    GArray *spent;              /* of Spent */
    const char *const *waivers; /* those of the accepted hypotheses, ended by NULL; or NULL */
} Session;

/* A running session with an unmeasured baseline. */
Session *session_new(const char *id);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* On one machine, anything else would only hold up or disturb the task at work. For such a session
 * the revisions and hypotheses need not be loaded. */
bool session_only_waits(const Session *session);

/* A revision with no work done, which the session owns. */
Revision *session_new_revision(const Session *session, int number);

/* A revision's work on any workload. It is blank until tasks are added. */
Work *session_work(const Session *session, const Revision *revision, Purpose purpose,
                   const char *workload);

/* The only way in which a comparison gets runs, so that its sides stay in step. */
void session_add_pair(const Work *work, ClockRun baseline, ClockRun candidate);

/* The hypotheses being tested: usually one, several on a joint retry. Of Hypothesis pointers. */
GPtrArray *session_under_test(const Session *session);

/* Whether any of those has targets. */
bool session_trial_has_targets(const Session *session);

/* "#2 Cache the size", or "#2 and #5 together". */
const char *session_trial_name(const Session *session);

/* A sentence on the sandbox that its builds and runs have. */
const char *session_confinement(const Session *session);

double session_target_tps(const Session *session);

/* "TPS", or "the goal" if it has another unit. */
const char *session_goal_name(const Session *session);
