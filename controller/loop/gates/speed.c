/* The gates of the paired test: a gain must show once, and again if no profile explains it. */
#include "loop/gates/gate.h"

#include "base/text/units.h"

static Finding judge_failure(const Trial *trial, Purpose purpose)
{
    const Work *work = &trial->candidate->work[purpose];
    NEED(purpose, gate_trust_best(trial, purpose));
    /* A wrong result is another gate's to reject, and only cuts this one short. */
    return work->failure == FAILURE_BEHAVIOR ? RUNNING(purpose, STAGE_OVER)
                                             : gate_failed(trial, purpose, "A run failed.");
}

/* `context` goes before any verdict but "faster". */
static Finding judge_pairs(Trial *trial, Purpose purpose, const char *context)
{
    const Session *session = trial->session;
    Verdict verdict = {0};
    NEED(purpose, work_compare(session, &trial->candidate->work[purpose], &verdict));
    if (trial->candidate->work[purpose].status == WORK_FAILED) {
        return judge_failure(trial, purpose);
    }
    char *detail = arena_printf(session->arena, "%s: %s in %u pairs.", verdict_name(verdict.kind),
                                units_gain(100 * verdict.gain.estimate).text, verdict.pairs);
    *detail = g_ascii_toupper(*g_strdelimit(detail, "_", ' '));
    if (verdict.kind == VERDICT_FASTER) {
        trial->has_gain = true;
        trial->verdict = verdict;
        trial->measured_by = purpose;
        return PASSED(detail);
    }
    Finding finding =
        REJECTED(verdict.kind == VERDICT_SLOWER ? REASON_SLOWER : REASON_NO_GAIN, detail,
                 arena_printf(session->arena, "%s%s", context,
                              work_describe_verdict(session, purpose, &verdict)));
    if (verdict.kind == VERDICT_INCONCLUSIVE) {
        finding.outcome = GATE_UNSURE;
        finding.ending = HYPOTHESIS_INCONCLUSIVE;
        finding.reason = REASON_TOO_NOISY;
    }
    return finding;
}

static Finding judge_speed(Trial *trial)
{
    return judge_pairs(trial, PURPOSE_COMPARE, "");
}

const Gate speed_gate = {
    .name = "speed", .title = "Speed", .judge = judge_speed, .obeys_budget = true};

/* The gain is then stated as it shows the second time. */
static Finding judge_recheck(Trial *trial)
{
    if (!trial->needs_recheck) {
        return NOT_REACHED;
    }
    Arena *arena = trial->session->arena;
    trial->explanation =
        arena_printf(arena, "%s The gain held when measured afresh.", trial->explanation);
    return judge_pairs(trial, PURPOSE_RECHECK,
                       arena_printf(arena, "A first gain of %s did not hold when measured afresh. ",
                                    units_gain(100 * trial->verdict.gain.estimate).text));
}

const Gate recheck_gate = {
    .name = "recheck", .title = "Holds again", .judge = judge_recheck, .is_rare = true};
