/* The gates that one commit or one task decides. */
#include "loop/gates/gate.h"

Finding gate_failed(const Trial *trial, Purpose purpose, const char *detail)
{
    const Work *work = &trial->candidate->work[purpose];
    return REJECTED(work_failure_reason(work),
                    work->failure == FAILURE_TIMEOUT ? "It timed out." : detail, work->detail);
}

Step gate_trust_best(const Trial *trial, Purpose purpose)
{
    return work_trust_best(trial->session, &trial->candidate->work[purpose],
                           session_trial_name(trial->session));
}

Finding gate_of_task(const Trial *trial, Purpose purpose, const char *if_done,
                     const char *if_failed)
{
    NEED(purpose, work_attempt(trial->session, &trial->candidate->work[purpose]));
    return trial->candidate->work[purpose].status == WORK_FAILED
               ? gate_failed(trial, purpose, if_failed)
               : PASSED(if_done);
}

/* It takes git to tell, so STEP_APPLY has decided this one. */
static Finding judge_apply(Trial *trial)
{
    return trial->refusal != NULL ? REJECTED(REASON_DOES_NOT_APPLY, trial->refusal, NULL)
                                  : PASSED("It fits, and touches no protected path.");
}

const Gate apply_gate = {.name = "apply", .title = "Applies", .judge = judge_apply};

static Finding judge_build(Trial *trial)
{
    const Finding built =
        gate_of_task(trial, PURPOSE_BUILD, "The build succeeded.", "The build failed.");
    if (built.outcome != GATE_PASSED) {
        return built;
    }
    const Work *build = &trial->candidate->work[PURPOSE_BUILD];
    NEED(PURPOSE_BUILD, work_require_same_compilers(trial->session, build));
    if (trial->candidate->changes_run_files ||
        g_strcmp0(build->identity, trial->session->best->work[PURPOSE_BUILD].identity) != 0) {
        return built;
    }
    return REJECTED(REASON_SAME_BINARY, "The build is the same as before.",
                    "The build's outputs and the files that a run reads are unchanged, so there "
                    "is nothing to measure.");
}

const Gate build_gate = {
    .name = "build", .title = "Builds", .judge = judge_build, .obeys_budget = true};

static Finding judge_tests(Trial *trial)
{
    return trial->session->rules.has_verify
               ? gate_of_task(trial, PURPOSE_VERIFY, "The verify command passed.",
                              "The verify command failed.")
               : SKIPPED("No verify command is set.");
}

const Gate tests_gate = {
    .name = "tests", .title = "Tests", .judge = judge_tests, .obeys_budget = true};
