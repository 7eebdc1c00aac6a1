/* The states that users see in JSON and SQL, and their names there. */
#pragma once

#include <stdbool.h>

typedef enum {
    SESSION_OPTIMIZE,
    SESSION_COMPARE, /* only measures revision 1 against revision 0 */
    SESSION_TRACK,   /* this and the next are series; see series.c */
    SESSION_BISECT,
} SessionKind;

typedef enum {
    SESSION_RUNNING,
    SESSION_PAUSED,
    SESSION_TARGET_REACHED,
    SESSION_GAP_REMAINING,
    SESSION_FAILED,
    SESSION_CANCELED,
} SessionStatus;

typedef enum {
    HYPOTHESIS_PENDING,
    HYPOTHESIS_TESTING,
    HYPOTHESIS_ACCEPTED,
    HYPOTHESIS_REJECTED,
    HYPOTHESIS_INCONCLUSIVE,
    HYPOTHESIS_INVESTIGATE,
} HypothesisStatus;

typedef enum {
    REASON_FASTER,
    REASON_GAIN_ELSEWHERE,
    REASON_NO_GAIN,
    REASON_SLOWER,
    REASON_TOO_NOISY,
    REASON_SAME_BINARY,
    REASON_BEHAVIOR_CHANGED,
    REASON_VERIFY_FAILED,
    REASON_PROTECTED_PATH,
    REASON_SECRET,
    REASON_CLOCK_MISMATCH,
    REASON_HARD_CODED,
    REASON_UNSAFE,
    REASON_OUTSIDE_STATE,
    REASON_WEAKENED,
    REASON_GUARD_FAILED,
    REASON_SLOW_INPUTS,
    REASON_DOES_NOT_APPLY,
    REASON_BUILD_FAILED,
    REASON_RUN_FAILED,
    REASON_TIMEOUT,
    REASON_NO_PATCH,
    REASON_DROPPED,
    REASON_REVERTED,
    REASON_LOST_RACE,
    REASON_DUPLICATE,
} Reason;

typedef enum {
    GATE_NOT_REACHED,
    GATE_RUNNING,
    GATE_PASSED,
    GATE_FAILED,
    GATE_UNSURE,
    GATE_SKIPPED,
} GateOutcome;

/* Why a task is run on a revision. */
typedef enum {
    PURPOSE_BUILD,
    PURPOSE_BASELINE,
    PURPOSE_CHECK, /* one run, so that a crash or a wrong result is found before `verify` */
    PURPOSE_VERIFY,
    PURPOSE_COMPARE, /* against its parent */
    PURPOSE_WATCH,   /* one untimed run, for what it reaches outside its folder */
    PURPOSE_REVIEW,  /* against its parent, for what no run would show */
    PURPOSE_SANITIZE,
    PURPOSE_TRACE_BUILD,
    PURPOSE_TRACE,
    PURPOSE_RECHECK, /* against its parent again, when the trace does not explain a gain */
    PURPOSE_CLEAN_BUILD,
    PURPOSE_FINAL,        /* against the baseline */
    PURPOSE_SWEEP,        /* alone, on many seeds */
    PURPOSE_SEEDS,        /* against its parent, on the seeds where it seemed slow */
    PURPOSE_FINAL_SEEDS,  /* likewise against the baseline */
    PURPOSE_RELINK,       /* fresh layouts of it and its parent */
    PURPOSE_FINAL_RELINK, /* likewise of it and the baseline */
    PURPOSE_RACE,         /* against its parent, to pick among alternatives */
    PURPOSE_COUNT,
} Purpose;

typedef enum {
    HOST_ROLE_BUILD,
    HOST_ROLE_TRACE,
    HOST_ROLE_MEASURE,
    HOST_ROLE_COUNT,
} HostRole;

typedef enum {
    FAILURE_AGENT, /* our own trouble, which says nothing of the program */
    FAILURE_COMMAND,
    FAILURE_TIMEOUT,
    FAILURE_BEHAVIOR,
} FailureKind;

/* What a running session has nothing to do without. */
typedef enum {
    AWAITS_NOTHING,
    AWAITS_PROPOSER,
    AWAITS_PATCHES,
} Awaited;

/* Each is indexed by its enum, and ends with NULL. */
extern const char *const session_kind_names[];
extern const char *const session_status_names[];
extern const char *const hypothesis_status_names[];
extern const char *const reason_names[];
extern const char *const gate_outcome_names[];
extern const char *const purpose_names[];
extern const char *const host_role_names[];
extern const char *const failure_names[];
extern const char *const awaited_names[];

/* The index of `name` in one of the above, or -1. */
int names_find(const char *const *names, const char *name);

/* Eight hex digits, which also makes it safe as the name of a folder. */
bool names_is_session_id(const char *text);
