/* The gate for a run's results. Agents check every run, so its evidence is all of the trial's. */
#include "loop/gates/gate.h"

static const char SAME[] = "Every run's results equal the baseline's.";

static Finding judge(Trial *trial)
{
    static const Purpose runs[] = {PURPOSE_RACE, PURPOSE_CHECK, PURPOSE_COMPARE, PURPOSE_RECHECK};
    const Rules *rules = &trial->session->rules;
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        const Work *work = &trial->candidate->work[runs[i]];
        NEED(runs[i], gate_trust_best(trial, runs[i]));
        if (work->status == WORK_FAILED && work->failure == FAILURE_BEHAVIOR) {
            return gate_failed(trial, runs[i], "Its results differ from the baseline's.");
        }
    }
    if (trial->candidate->work[PURPOSE_RACE].status == WORK_FAILED) {
        NEED(PURPOSE_RACE, work_attempt(trial->session, &trial->candidate->work[PURPOSE_RACE]));
        return gate_failed(trial, PURPOSE_RACE, "A run failed in its race.");
    }
    for (size_t i = 1; i < rules->workload_count; i++) {
        const Work *work = session_work(trial->session, trial->candidate, PURPOSE_COMPARE,
                                        rules->workloads[i].name);
        if (work->status == WORK_FAILED && work->failure == FAILURE_BEHAVIOR) {
            return gate_failed_beside(trial, work);
        }
    }
    /* One run costs less than the tests, and tells more plainly of a crash or a wrong result. */
    const Finding checked = rules->has_verify
                                ? gate_of_task(trial, PURPOSE_CHECK, SAME, "The run failed.")
                                : PASSED(SAME);
    if (checked.outcome != GATE_PASSED) {
        return checked;
    }
    if (!rules->checks_results) {
        return SKIPPED("No digest or files are set.");
    }
    const Work *compared = &trial->candidate->work[PURPOSE_COMPARE];
    if (compared->known_answer != NULL) {
        return HELD(REASON_HARD_CODED,
                    arena_printf(trial->session->arena,
                                 "With the patch %s, so the answer may be hard-coded, or computed "
                                 "by the build.",
                                 compared->known_answer));
    }
    if (rules->has_verify || compared->pairs->len > 0) {
        return checked;
    }
    return compared->status == WORK_FAILED ? NOT_REACHED : RUNNING(PURPOSE_COMPARE, STAGE_OVER);
}

const Gate behavior_gate = {
    .name = "behavior", .title = "Same results", .judge = judge, .obeys_budget = true};
