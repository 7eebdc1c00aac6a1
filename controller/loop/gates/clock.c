/* The gate against a gain that is only printed; see stats/clock_gate.h. */
#include "base/text/text.h"
#include "loop/gates/gate.h"

enum {
    FEWEST_EXTRA_PAIRS = 4
};

static ClockEvidence gather(const Session *session)
{
    const Work *work = &session->candidate->work[PURPOSE_COMPARE];
    const GArray *earlier = session->best == session->baseline
                                ? session->best->work[PURPOSE_BASELINE].runs[SIDE_BASELINE]
                                : session->best->work[PURPOSE_COMPARE].runs[SIDE_CANDIDATE];
    const size_t pairs = work->pairs->len;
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

/* The figure then rests on the code that prints it, so that must stay as it is. */
static Finding judge_without_clock(const Trial *trial, const char *explanation, const char *note)
{
    Arena *arena = trial->session->arena;
    const Work *work = &trial->candidate->work[PURPOSE_REVIEW];
    if (work->status == WORK_NONE && session_trial_has_targets(trial->session)) {
        return RUNNING(PURPOSE_REVIEW, STAGE_OVER);
    }
    if (work->review != NULL && work->review->printer != NULL) {
        g_autofree char *file = text_one_line(work->review->printer);
        const bool by_harness = gather(trial->session).baseline->by_harness;
        return HELD(REASON_CLOCK_MISMATCH,
                    arena_printf(arena,
                                 "It changes %s, which %s, and the agent's clock cannot vouch for "
                                 "the figure.%s%s",
                                 file, by_harness ? "says what is timed" : "prints the figure",
                                 by_harness ? "" : " ", by_harness ? "" : explanation));
    }
    Finding finding = SKIPPED(explanation);
    finding.note = note;
    return finding;
}

static Finding judge(Trial *trial)
{
    const Session *session = trial->session;
    const FigureKind figure = session->rules.figure;
    if (figure == FIGURE_MEMORY) {
        return SKIPPED("The figure is the agent's own measurement.");
    }
    if (session->rules.metric_is_wall) {
        return SKIPPED("The figure is the agent's own clock.");
    }
    if (!trial->has_gain) {
        return NOT_REACHED;
    }
    const ClockEvidence evidence = gather(session);
    if (figure == FIGURE_CPU && evidence.run_length != RUN_LENGTH_FIXED_DURATION &&
        !evidence.baseline->by_harness) {
        return SKIPPED("The figure is the agent's own measurement.");
    }
    if (figure != FIGURE_SPEED) {
        trial->fixed_duration = evidence.run_length == RUN_LENGTH_FIXED_DURATION;
        return judge_without_clock(trial, "The length of a run says nothing of this goal.", NULL);
    }
    const ClockFinding clock = clock_gate_judge(&evidence);
    if (clock.outcome == CLOCK_UNDECIDED) {
        const size_t room = session->rules.decision.max_pairs - evidence.pairs;
        return RUNNING(PURPOSE_COMPARE,
                       work_more_pairs(session, &trial->candidate->work[PURPOSE_COMPARE],
                                       MIN(room, MAX(FEWEST_EXTRA_PAIRS, evidence.pairs / 2))));
    }
    const char *explanation = arena_text(session->arena, clock.explanation);
    if (clock.outcome == CLOCK_MISMATCH) {
        return HELD(REASON_CLOCK_MISMATCH, explanation);
    }
    trial->fixed_duration = clock.outcome == CLOCK_FIXED_DURATION;
    if (trial->fixed_duration) {
        return judge_without_clock(trial, explanation,
                                   evidence.baseline->by_harness
                                       ? NULL
                                       : "The benchmark runs for a fixed duration, so gains are "
                                         "exempt from the check against the agent's own clock.");
    }
    Finding finding = PASSED(explanation);
    if (clock.in_part) {
        finding.note =
            arena_printf(session->arena, "%s: %s", session_trial_name(session), explanation);
    }
    return finding;
}

const Gate clock_gate = {.name = "clock", .title = "Clock", .judge = judge, .obeys_budget = true};
