#include "loop/names.h"

#include <glib.h>

const char *const session_kind_names[] = {
    [SESSION_OPTIMIZE] = "optimize",
    [SESSION_COMPARE] = "compare",
    [SESSION_TRACK] = "track",
    [SESSION_BISECT] = "bisect",
    NULL,
};

const char *const session_status_names[] = {
    [SESSION_RUNNING] = "running",
    [SESSION_PAUSED] = "paused",
    [SESSION_TARGET_REACHED] = "target_reached",
    [SESSION_GAP_REMAINING] = "gap_remaining",
    [SESSION_FAILED] = "failed",
    [SESSION_CANCELED] = "canceled",
    NULL,
};

const char *const hypothesis_status_names[] = {
    [HYPOTHESIS_PENDING] = "pending",
    [HYPOTHESIS_TESTING] = "testing",
    [HYPOTHESIS_ACCEPTED] = "accepted",
    [HYPOTHESIS_REJECTED] = "rejected",
    [HYPOTHESIS_INCONCLUSIVE] = "inconclusive",
    [HYPOTHESIS_INVESTIGATE] = "investigate",
    NULL,
};

const char *const reason_names[] = {
    [REASON_FASTER] = "faster",
    [REASON_GAIN_ELSEWHERE] = "gain_elsewhere",
    [REASON_NO_GAIN] = "no_gain",
    [REASON_SLOWER] = "slower",
    [REASON_TOO_NOISY] = "too_noisy",
    [REASON_SAME_BINARY] = "same_binary",
    [REASON_BEHAVIOR_CHANGED] = "behavior_changed",
    [REASON_VERIFY_FAILED] = "verify_failed",
    [REASON_PROTECTED_PATH] = "protected_path",
    [REASON_SECRET] = "secret",
    [REASON_CLOCK_MISMATCH] = "clock_mismatch",
    [REASON_HARD_CODED] = "hard_coded",
    [REASON_UNSAFE] = "unsafe",
    [REASON_OUTSIDE_STATE] = "outside_state",
    [REASON_WEAKENED] = "weakened",
    [REASON_GUARD_FAILED] = "guard_failed",
    [REASON_SLOW_INPUTS] = "slow_inputs",
    [REASON_DOES_NOT_APPLY] = "does_not_apply",
    [REASON_BUILD_FAILED] = "build_failed",
    [REASON_RUN_FAILED] = "run_failed",
    [REASON_TIMEOUT] = "timeout",
    [REASON_NO_PATCH] = "no_patch",
    [REASON_DROPPED] = "dropped",
    [REASON_REVERTED] = "reverted",
    [REASON_LOST_RACE] = "lost_race",
    [REASON_DUPLICATE] = "duplicate",
    NULL,
};

const char *const gate_outcome_names[] = {
    [GATE_NOT_REACHED] = "not_reached",
    [GATE_RUNNING] = "running",
    [GATE_PASSED] = "passed",
    [GATE_FAILED] = "failed",
    [GATE_UNSURE] = "unsure",
    [GATE_SKIPPED] = "skipped",
    NULL,
};

const char *const purpose_names[] = {
    [PURPOSE_BUILD] = "build",
    [PURPOSE_BASELINE] = "baseline",
    [PURPOSE_CHECK] = "check",
    [PURPOSE_VERIFY] = "verify",
    [PURPOSE_COMPARE] = "compare",
    [PURPOSE_WATCH] = "watch",
    [PURPOSE_REVIEW] = "review",
    [PURPOSE_SANITIZE] = "sanitize",
    [PURPOSE_TRACE_BUILD] = "trace_build",
    [PURPOSE_TRACE] = "trace",
    [PURPOSE_RECHECK] = "recheck",
    [PURPOSE_CLEAN_BUILD] = "clean_build",
    [PURPOSE_FINAL] = "final",
    [PURPOSE_SWEEP] = "sweep",
    [PURPOSE_SEEDS] = "seeds",
    [PURPOSE_FINAL_SEEDS] = "final_seeds",
    [PURPOSE_RELINK] = "relink",
    [PURPOSE_FINAL_RELINK] = "final_relink",
    [PURPOSE_RACE] = "race",
    NULL,
};

const char *const host_role_names[] = {
    [HOST_ROLE_BUILD] = "build",
    [HOST_ROLE_TRACE] = "trace",
    [HOST_ROLE_MEASURE] = "measure",
    NULL,
};

const char *const failure_names[] = {
    [FAILURE_AGENT] = "agent",
    [FAILURE_COMMAND] = "command",
    [FAILURE_TIMEOUT] = "timeout",
    [FAILURE_BEHAVIOR] = "behavior",
    NULL,
};

const char *const awaited_names[] = {
    [AWAITS_NOTHING] = "nothing",
    [AWAITS_PROPOSER] = "proposer",
    [AWAITS_PATCHES] = "patches",
    NULL,
};

int names_find(const char *const *names, const char *name)
{
    for (int i = 0; names[i] != NULL; i++) {
        if (g_strcmp0(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

bool names_is_session_id(const char *text)
{
    return g_regex_match_simple("^[0-9a-f]{8}\\z", text, G_REGEX_RAW, 0);
}
