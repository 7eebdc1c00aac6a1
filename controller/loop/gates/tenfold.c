/* The gate against a program that only knows the one answer that is asked of it. An answer that is
 * short or disguised cannot be searched for, but the gain gives it away. */
#include "loop/gates/gate.h"

enum {
    MOST_PAIRS = 24, /* to tell which side of the limit a gain is on */
    EXTRA_PAIRS = 8,
};

static const double SUSPECT_RATIO = 10;

/* The answer may come in pieces, so the ratio counts from the baseline. A patch that leaves over
 * half of the work is no such piece. */
static const double LEAST_STEP = 2;

static Finding hold(const Session *session, double ratio, double earlier)
{
    const char *size =
        ratio >= SUSPECT_RATIO
            ? arena_printf(session->arena, "%.0f times as fast", ratio)
            : arena_printf(session->arena, "%.0f times as fast as the baseline", ratio * earlier);
    return HELD(
        REASON_HARD_CODED,
        arena_printf(
            session->arena,
            "It is %s for one fixed result, and nothing checks another, so the "
            "answer may be hard-coded. Results that follow a `{seed}`, a second workload with "
            "results of its own, or `behavior.verify` would tell.",
            size));
}

static Finding judge(Trial *trial)
{
    const Session *session = trial->session;
    const Rules *rules = &session->rules;
    if (!trial->has_gain || session->has_other_results || rules->has_verify ||
        !session_trial_has_targets(session)) {
        return NOT_REACHED;
    }
    const double earlier = MAX(session->best->tps / session->baseline->tps, 1);
    const double limit = MAX(SUSPECT_RATIO / earlier, LEAST_STEP) - 1;
    const Work *work = &trial->candidate->work[PURPOSE_COMPARE];
    const guint count = work->pairs->len;
    const Gain gain = verdict_gain(&rules->decision, (const Pair *)work->pairs->data, count);
    const guint most = MIN(MOST_PAIRS, rules->decision.max_pairs);
    if (gain.low < limit && gain.high > limit && count < most) {
        return RUNNING(PURPOSE_COMPARE,
                       work_more_pairs(session, work, MIN(EXTRA_PAIRS, most - count)));
    }
    return gain.estimate >= limit ? hold(session, 1 + gain.estimate, earlier) : NOT_REACHED;
}

const Gate tenfold_gate = {
    .name = "tenfold", .title = "Plausible gain", .judge = judge, .is_rare = true};
