/* The gates of a trial. Each is a pure function of the session's rows, in a file of this folder,
 * and is asked anew before every step. Private to loop/. */
#pragma once

#include "loop/stages.h"

/* Every gate, in the order in which a candidate meets them. */
#define GATES(X)                                                                                   \
    X(apply)                                                                                       \
    X(build)                                                                                       \
    X(behavior)                                                                                    \
    X(tests)                                                                                       \
    X(speed)                                                                                       \
    X(outside)                                                                                     \
    X(clock)                                                                                       \
    X(weakened)                                                                                    \
    X(tenfold)                                                                                     \
    X(sanitizers)                                                                                  \
    X(guards)                                                                                      \
    X(inputs)                                                                                      \
    X(profile)                                                                                     \
    X(recheck)

/* What gates learn, and tell the later ones. */
typedef struct {
    const Session *session;
    const Revision *candidate;
    const char *refusal; /* why no candidate could be made; `candidate` is then a blank */
    bool is_clear;       /* no gate so far waits, fails or holds */
    Reason ended_by;     /* of the gate that has ended the trial; REASON_FASTER if none has */

    bool has_gain;
    Verdict verdict;     /* if so: the one to state */
    Purpose measured_by; /* whose verdict that is */
    bool fixed_duration;
    bool needs_recheck;
    Reason reason;           /* to accept it with */
    const char *explanation; /* of the gain */
    GArray *metrics;         /* of Metric; NULL until the pairs have a verdict */
    const char *figures;     /* those as a sentence, or NULL */
} Trial;

typedef struct {
    GateOutcome outcome;
    const char *detail; /* a sentence or two, for the gate's row */

    /* With GATE_RUNNING: */
    Step need; /* STEP_NONE if a later gate orders what this one waits for */
    Purpose purpose;

    /* Unless HYPOTHESIS_PENDING, the trial cannot end better than this. HYPOTHESIS_INVESTIGATE is a
     * hold, which a person may waive; the later gates are still asked, so that one verdict can tell
     * all doubts. */
    HypothesisStatus ending;
    Reason reason;
    const char *evidence; /* for the verdict, in place of `detail`; or NULL */

    bool outranks; /* a hold that stands even though an earlier gate has ended the trial */
    const char *circumstance; /* for the verdict, if the patch is accepted or held */

    /* If the patch is accepted: */
    const char *remark; /* for its verdict and the report */
    const char *note;   /* for the report alone */
} Finding;

typedef struct {
    const char *name; /* in SQL and JSON */
    const char *title;
    Finding (*judge)(Trial *trial);
    bool obeys_budget; /* the others follow a shown gain to its end, so as not to lose a result */
    bool is_rare;      /* it has a row only where it is reached */
} Gate;

#define DECLARE_GATE(name) extern const Gate name##_gate;
GATES(DECLARE_GATE)

#define NOT_REACHED ((Finding){.outcome = GATE_NOT_REACHED})
#define PASSED(text) ((Finding){.outcome = GATE_PASSED, .detail = (text)})
#define SKIPPED(text) ((Finding){.outcome = GATE_SKIPPED, .detail = (text)})
#define RUNNING(awaited, step)                                                                     \
    ((Finding){.outcome = GATE_RUNNING, .purpose = (awaited), .need = (step)})
#define HELD(why, text)                                                                            \
    ((Finding){.outcome = GATE_UNSURE,                                                             \
               .detail = (text),                                                                   \
               .ending = HYPOTHESIS_INVESTIGATE,                                                   \
               .reason = (why)})
#define REJECTED(why, text, proof)                                                                 \
    ((Finding){.outcome = GATE_FAILED,                                                             \
               .detail = (text),                                                                   \
               .ending = HYPOTHESIS_REJECTED,                                                      \
               .reason = (why),                                                                    \
               .evidence = (proof)})

/* Returns from the enclosing gate unless `expression`, a step for `purpose`, is STEP_NONE. */
#define NEED(purpose, expression)                                                                  \
    do {                                                                                           \
        const Step needed = (expression);                                                          \
        if (needed.kind != STEP_NONE) {                                                            \
            return RUNNING(purpose, needed);                                                       \
        }                                                                                          \
    } while (0)

/* Rejects the candidate for its failed work. */
Finding gate_failed(const Trial *trial, Purpose purpose, const char *detail);

/* Likewise for work on another workload or further seeds, unless the best commit is at fault. */
Finding gate_failed_beside(const Trial *trial, const Work *work);

/* Ends the session if that work failed in a run of the best commit, not of the candidate. */
Step gate_trust_best(const Trial *trial, Purpose purpose);

/* Orders one task on the candidate, and passes or fails with it. */
Finding gate_of_task(const Trial *trial, Purpose purpose, const char *if_done,
                     const char *if_failed);

/* Why the candidate's first run puts its gain in doubt, or NULL. */
const char *first_run_objection(const Session *session);
