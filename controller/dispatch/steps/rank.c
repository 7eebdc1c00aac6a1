/* Finds what the pending patches aim at, and what the best revision's profile lets them gain. */
#include "dispatch/steps/turn.h"

#include "profile/analysis/diff.h"
#include "profile/names.h"
#include "project/patch/apply.h"
#include "project/patch/changes.h"

#include <math.h>

/* Sets `applies`, and the targets if the patch names none. */
static bool try_out(const Turn *turn, const Mirror *mirror, Proposal *proposal, GError **error)
{
    const char *best = turn->session->best->commit;
    g_autoptr(GError) cause = NULL;
    const char *tree = turn_patched_tree(turn, mirror, best, proposal, &cause);
    if (tree == NULL) {
        return error_kind(cause) == ERROR_INPUT || error_pass_on(error, &cause);
    }
    if (proposal->targets[0] == NULL) {
        proposal->targets = arena_keep(turn->arena, changes_functions(mirror, best, tree, error),
                                       (GDestroyNotify)g_strfreev);
    }
    return proposal->targets != NULL &&
           apply_has_base(mirror, best, proposal->commit, &proposal->applies, error);
}

static const GPtrArray *read_proposals(const Turn *turn, GError **error)
{
    g_autoptr(Txn) txn = turn_read(turn);
    const GPtrArray *proposals = turn_proposals(turn, txn, turn->step.hypotheses);
    return txn_commit(txn, error) ? proposals : NULL;
}

/* NaN if the trace does not show them. */
static double self_time(const GArray *functions, const char *const *targets)
{
    double self = NAN;
    for (guint i = 0; i < functions->len; i++) {
        const FunctionChange *function = &g_array_index(functions, FunctionChange, i);
        if (name_matches_any(targets, function->name)) {
            self = (isnan(self) ? 0 : self) + function->before.self;
        }
    }
    return self;
}

/* As the comparison with a later trace will see them. */
static GArray *traced_functions(const Survey *survey)
{
    const DiffSide side = {.profile = survey->traced};
    return diff_functions(side, side);
}

bool step_rank(const Turn *turn, GError **error)
{
    const Revision *best = turn->session->best;
    const Mirror *mirror = turn_mirror(turn, error);
    const GPtrArray *proposals = mirror != NULL ? read_proposals(turn, error) : NULL;
    if (proposals == NULL) {
        return false;
    }
    const bool traced = best->work[PURPOSE_TRACE].status == WORK_DONE;
    const Survey *survey = traced ? turn_survey(turn, best, error) : NULL;
    if (traced && survey == NULL) {
        return false;
    }
    g_autoptr(GArray) functions = traced ? traced_functions(survey) : NULL;
    double *gains = arena_array(turn->arena, double, proposals->len);
    double *self_times = arena_array(turn->arena, double, proposals->len);
    for (guint i = 0; i < proposals->len; i++) {
        Proposal *proposal = proposals->pdata[i];
        if (!proposal->applies && !try_out(turn, mirror, proposal, error)) {
            return false;
        }
        const bool is_aimed = traced && proposal->targets[0] != NULL;
        gains[i] = is_aimed ? leads_expected_gain(survey->summary, proposal->targets) : NAN;
        self_times[i] = traced ? self_time(functions, proposal->targets) : NAN;
    }
    g_autoptr(Txn) txn = turn_write(turn);
    for (guint i = 0; i < proposals->len; i++) {
        hypotheses_set_rank(txn, turn->session->id, proposals->pdata[i], gains[i], self_times[i]);
    }
    return txn_commit(txn, error);
}
