/* One candidate's way through the gates: build, behavior, speed, clock, outside state, profile. */
#include "loop/stages.h"

#include "base/text/units.h"

enum {
    FEWEST_EXTRA_PAIRS = 4
};

static Step settle(const Session *session, HypothesisStatus outcome, Reason reason,
                   const char *detail)
{
    const char *name = session_trial_name(session);
    if (session_under_test(session)->len > 1 && outcome != HYPOTHESIS_INVESTIGATE) {
        detail = arena_printf(session->arena, "Tried once more as %s (%s): %s", name,
                              reason_names[reason], detail);
        return (Step){.kind = STEP_ABANDON_RETRY, .detail = detail};
    }
    return (Step){.kind = STEP_SETTLE, .outcome = outcome, .reason = reason, .detail = detail};
}

static Step reject_if_failed(const Session *session, Purpose purpose)
{
    const Work *work = &session->candidate->work[purpose];
    if (work->status != WORK_FAILED) {
        return STAGE_OVER;
    }
    const bool is_paired = purpose == PURPOSE_COMPARE || purpose == PURPOSE_RECHECK;
    if (is_paired && work->failed_side == SIDE_BASELINE) {
        return work_fail_session(
            session, work,
            arena_printf(session->arena,
                         "The program went wrong without the patch while %s was measured, so "
                         "the benchmark is not reliable",
                         session_trial_name(session)));
    }
    return settle(session, HYPOTHESIS_REJECTED, work_failure_reason(work, purpose), work->detail);
}

static Step gate(const Session *session, Purpose purpose)
{
    FIRST(work_attempt(session, session->candidate, purpose));
    return reject_if_failed(session, purpose);
}

static Step same_binary_gate(const Session *session)
{
    const Revision *candidate = session->candidate;
    if (candidate->changes_run_files ||
        g_strcmp0(candidate->work[PURPOSE_BUILD].identity,
                  session->best->work[PURPOSE_BUILD].identity) != 0) {
        return STAGE_OVER;
    }
    return settle(session, HYPOTHESIS_REJECTED, REASON_SAME_BINARY,
                  "The build's outputs and the files that a run reads are unchanged, so there is "
                  "nothing to measure.");
}

/* Over if the verdict is "faster". `context` goes before any other verdict. */
static Step speed_gate(const Session *session, Purpose purpose, const char *context,
                       Verdict *verdict)
{
    FIRST(work_compare(session, session->candidate, purpose, verdict));
    FIRST(reject_if_failed(session, purpose));
    if (verdict->kind == VERDICT_FASTER) {
        return STAGE_OVER;
    }
    const char *detail = arena_printf(session->arena, "%s%s", context,
                                      work_describe_verdict(session, purpose, verdict));
    if (verdict->kind == VERDICT_INCONCLUSIVE) {
        return settle(session, HYPOTHESIS_INCONCLUSIVE, REASON_TOO_NOISY, detail);
    }
    return settle(session, HYPOTHESIS_REJECTED,
                  verdict->kind == VERDICT_SLOWER ? REASON_SLOWER : REASON_NO_GAIN, detail);
}

static ClockEvidence clock_evidence(const Session *session)
{
    const Work *work = &session->candidate->work[PURPOSE_COMPARE];
    const GArray *earlier = session->best == session->baseline
                                ? session->best->work[PURPOSE_BASELINE].runs[SIDE_BASELINE]
                                : session->best->work[PURPOSE_COMPARE].runs[SIDE_CANDIDATE];
    const size_t pairs = MIN(work->runs[SIDE_BASELINE]->len, work->runs[SIDE_CANDIDATE]->len);
    return (ClockEvidence){
        .baseline = &g_array_index(work->runs[SIDE_BASELINE], ClockRun, 0),
        .candidate = &g_array_index(work->runs[SIDE_CANDIDATE], ClockRun, 0),
        .pairs = pairs,
        .earlier = earlier->len > 0 ? &g_array_index(earlier, ClockRun, 0) : NULL,
        .earlier_count = earlier->len,
        .transactions = session->rules.transactions,
        .run_length = session->rules.run_length,
        .inputs_vary = session->rules.fresh_inputs,
        .final = pairs >= session->rules.decision.max_pairs,
    };
}

/* Over once the clock has decided. Leaves `finding` alone where the gate does not apply. */
static Step clock_gate(const Session *session, ClockFinding *finding)
{
    const Hypothesis *hypothesis = session_under_test(session)->pdata[0];
    if (session->rules.metric_is_wall || hypothesis->approved) {
        return STAGE_OVER;
    }
    const ClockEvidence evidence = clock_evidence(session);
    *finding = clock_gate_judge(&evidence);
    if (finding->outcome == CLOCK_UNDECIDED) {
        const size_t room = session->rules.decision.max_pairs - evidence.pairs;
        return work_more_pairs(session, session->candidate, PURPOSE_COMPARE,
                               MIN(room, MAX(FEWEST_EXTRA_PAIRS, evidence.pairs / 2)));
    }
    return STAGE_OVER;
}

/* Either may be NULL. */
static const char *join(const Session *session, const char *first, const char *second)
{
    return first != NULL && second != NULL ? arena_printf(session->arena, "%s %s", first, second)
                                           : first ?: second;
}

static const char *answer_objection(const Session *session)
{
    const char *found = session->candidate->work[PURPOSE_COMPARE].known_answer;
    return found == NULL ? NULL
                         : arena_printf(session->arena,
                                        "But with the patch %s, so the answer may be hard-coded, "
                                        "or computed by the build.",
                                        found);
}

/* One waiver covers every objection, so the person is told them all at once. */
static Step hold_if_doubted(const Session *session, const Verdict *verdict,
                            const ClockFinding *clock, const OutsideFinding *outside)
{
    const struct {
        Reason reason;
        const char *text;
    } objections[] = {
        {REASON_HARD_CODED, answer_objection(session)},
        {REASON_OUTSIDE_STATE, outside->objection},
        {REASON_CLOCK_MISMATCH, clock->outcome == CLOCK_MISMATCH ? clock->explanation : NULL},
    };
    Reason reason = REASON_FASTER;
    const char *all = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(objections); i++) {
        reason = all == NULL ? objections[i].reason : reason;
        all = join(session, all, objections[i].text);
    }
    const Hypothesis *hypothesis = session_under_test(session)->pdata[0];
    if (all == NULL || hypothesis->approved) {
        return STAGE_OVER;
    }
    return settle(session, HYPOTHESIS_INVESTIGATE, reason,
                  arena_printf(session->arena,
                               "%s %s If the gain is honest, run `perfctl hypothesis accept %d`.",
                               work_describe_verdict(session, PURPOSE_COMPARE, verdict), all,
                               hypothesis->number));
}

static Step accept(const Session *session, Reason reason, Purpose judged_by, const Verdict *verdict,
                   const char *explanation)
{
    const Hypothesis *hypothesis = session_under_test(session)->pdata[0];
    return (Step){
        .kind = STEP_ACCEPT,
        .reason = reason,
        .verdict = *verdict,
        .tps = session->best->tps * (1 + verdict->gain.estimate),
        .detail = arena_printf(
            session->arena, "%s %s%s", work_describe_verdict(session, judged_by, verdict),
            explanation, hypothesis->approved ? " A person waived the checks that held it." : ""),
    };
}

/* A gain that the profile does not explain must show a second time, and is stated as it does. */
static Step accept_if_repeated(const Session *session, const Verdict *initial, Reason reason,
                               const char *explanation)
{
    const char *context =
        arena_printf(session->arena, "A first gain of %s did not hold when measured afresh. ",
                     units_gain(100 * initial->gain.estimate).text);
    Verdict repeated = {0};
    FIRST(speed_gate(session, PURPOSE_RECHECK, context, &repeated));
    return accept(
        session, reason, PURPOSE_RECHECK, &repeated,
        arena_printf(session->arena, "%s The gain held when measured afresh.", explanation));
}

static Step profile_gate(const Session *session, const Verdict *verdict)
{
    const Revision *candidate = session->candidate;
    if (tunings_alone_on_trial(session)) {
        return accept(session, REASON_FASTER, PURPOSE_COMPARE, verdict,
                      "Judged on TPS and behavior, since a tuning has no target function.");
    }
    if (work_trace_problem(session, session->baseline) != NULL) {
        return accept(session, REASON_FASTER, PURPOSE_COMPARE, verdict,
                      "Judged on TPS and behavior, without a trace.");
    }
    FIRST(work_trace(session, candidate));
    if (work_trace_problem(session, candidate) || work_trace_problem(session, session->best)) {
        return accept_if_repeated(session, verdict, REASON_FASTER,
                                  "There were no two traces to compare.");
    }
    if (candidate->movement == NULL) {
        return (Step){.kind = STEP_EXAMINE, .verdict = *verdict};
    }
    if (!candidate->targets_fell) {
        return accept_if_repeated(session, verdict, REASON_GAIN_ELSEWHERE, candidate->movement);
    }
    return accept(session, REASON_FASTER, PURPOSE_COMPARE, verdict, candidate->movement);
}

/* Everything up to a gain that is shown, and the clock's view of it. */
static Step prove_gain(const Session *session, Verdict *verdict, ClockFinding *finding)
{
    FIRST(gate(session, PURPOSE_BUILD));
    FIRST(work_require_same_compilers(session, &session->candidate->work[PURPOSE_BUILD]));
    FIRST(same_binary_gate(session));
    if (session->rules.has_verify) {
        FIRST(gate(session, PURPOSE_CHECK));
        FIRST(gate(session, PURPOSE_VERIFY));
    }
    FIRST(speed_gate(session, PURPOSE_COMPARE, "", verdict));
    return clock_gate(session, finding);
}

/* What the report must say of a gain that the clock has not vouched for. */
static const char *clock_note(const Session *session, const ClockFinding *finding)
{
    if (finding->outcome == CLOCK_FIXED_DURATION) {
        return "The benchmark runs for a fixed duration, so gains are exempt from the check "
               "against the agent's own clock.";
    }
    return finding->in_doubt ? arena_printf(session->arena, "%s: %s", session_trial_name(session),
                                            finding->explanation)
                             : NULL;
}

/* Takes a gain that is shown through the gates that are left. */
static Step explain_gain(const Session *session, const Verdict *verdict, const ClockFinding *clock)
{
    OutsideFinding outside = {0};
    FIRST(outside_check(session, verdict, &outside));
    FIRST(hold_if_doubted(session, verdict, clock, &outside));
    Step step = profile_gate(session, verdict);
    step.fixed_duration = clock->outcome == CLOCK_FIXED_DURATION;
    if (step.kind != STEP_ACCEPT) {
        return step;
    }
    step.note = clock_note(session, clock);
    if (outside.remark != NULL) {
        step.detail = join(session, step.detail, outside.remark);
        step.note = join(
            session, step.note,
            arena_printf(session->arena, "%s: %s", session_trial_name(session), outside.remark));
    }
    return step;
}

Step trial_next(const Session *session)
{
    Verdict verdict = {0};
    ClockFinding finding = {.outcome = CLOCK_CONFIRMED};
    const Step step = prove_gain(session, &verdict, &finding);
    /* A proven gain is followed to its end, budget or not: dropping it would lose a result. */
    if (step.kind == STEP_ORDER && session->budget_left_ns <= 0) {
        return STAGE_OVER;
    }
    return step.kind == STEP_NONE ? explain_gain(session, &verdict, &finding) : step;
}
