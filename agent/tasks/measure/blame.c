#include "tasks/measure/blame.h"

/* If both programs vary alike, a difference is the candidate's once in nine times when the other
 * runs eight times as often. Three in a row come by chance about once in 700 trials. */
enum {
    DIFFERENCES_TO_BLAME = 3,
    CONTROL_RUNS_PER_TRY = 8,
    /* These miss a fault of one run in 25 about once in 3,500 trials. */
    MOST_CONTROL_RUNS = 200,
};

typedef struct {
    RunAgain run;
    void *context;
    unsigned candidate; /* the sides */
    unsigned control;
} Retrial;

/* False if the control fails, or the task cannot go on. A candidate that differs every time needs
 * no more than a run of the control for each of its own. */
static bool control_stays_steady(const Retrial *retrial, GError **error)
{
    unsigned differences = 0;
    unsigned control_runs = 0;
    unsigned per_try = 1;
    while (differences < DIFFERENCES_TO_BLAME && control_runs < MOST_CONTROL_RUNS) {
        for (unsigned i = 0; i < per_try; i++, control_runs++) {
            if (!retrial->run(retrial->context, retrial->control, error)) {
                return false;
            }
        }
        g_autoptr(GError) failure = NULL;
        if (retrial->run(retrial->context, retrial->candidate, &failure)) {
            differences = per_try == 1 ? 0 : differences;
            per_try = CONTROL_RUNS_PER_TRY;
        } else if (failure->domain == TASK_FAILURE) {
            differences++;
        } else {
            return error_pass_on(error, &failure);
        }
    }
    return true;
}

void blame_fairly(Attempt *attempt, RunAgain run, void *context, GError **error)
{
    const Pb__MeasureTask *task = attempt->task->measure;
    const bool is_alone = task->n_sides == 1;
    const Retrial retrial = {run, context, .candidate = is_alone ? 0 : 1,
                             .control = is_alone ? 1 : 0};
    const bool has_differed = g_error_matches(*error, TASK_FAILURE, PB__FAILURE__KIND__BEHAVIOR);
    const bool failed_on_new_input = (*error)->domain == TASK_FAILURE &&
                                     (attempt->seed != 0 || task->layouts != NULL) && !is_alone;
    if ((is_alone && task->control == NULL) || attempt->side != (int)retrial.candidate ||
        !(has_differed || failed_on_new_input)) {
        return;
    }
    attempt_log(attempt, "# that run went wrong; trying whether one without the change does too");
    g_autoptr(GError) own = NULL;
    if (has_differed ? control_stays_steady(&retrial, &own) : run(context, retrial.control, &own)) {
        attempt->side = (int)retrial.candidate;
        return;
    }
    g_clear_error(error);
    error_pass_on(error, &own);
}
