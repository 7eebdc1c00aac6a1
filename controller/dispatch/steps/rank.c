/* Finds what the pending patches aim at, and what the best revision's profile lets them gain. */
#include "dispatch/steps/turn.h"

#include "profile/analysis/diff.h"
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

/* Samples without debug information lack the inlined functions, which a trace may have. */
static double expected_gain(const Turn *turn, const Survey *survey, const Ownership *ownership,
                            const char *const *targets)
{
    double share = ownership_share_below(ownership, targets);
    if (share == 0 && survey->tabled != survey->leading) {
        g_autoptr(Arena) arena = arena_new();
        const bool counts_cpu = turn->session->rules.figure == FIGURE_CPU;
        share = ownership_share_below(ownership_new(arena, survey->tabled, counts_cpu), targets);
    }
    return share * LEADS_IMPROVEMENT_FRACTION;
}

/* As the comparison with a later profile will see it. */
static double self_time(const Survey *survey, const char *const *targets)
{
    const Profile *const profiles[] = {survey->traced, survey->samples};
    double time = NAN;
    for (size_t i = 0; i < G_N_ELEMENTS(profiles) && isnan(time); i++) {
        if (profiles[i] != NULL && profiles[i]->unit == PROFILE_UNIT_NS) {
            time = targets_self_time(profiles[i], targets);
        }
    }
    return time;
}

bool step_rank(const Turn *turn, GError **error)
{
    const Revision *best = turn->session->best;
    const Mirror *mirror = turn_mirror(turn, error);
    const GPtrArray *proposals = mirror != NULL ? read_proposals(turn, error) : NULL;
    if (proposals == NULL) {
        return false;
    }
    const bool is_profiled = best->work[PURPOSE_TRACE].status == WORK_DONE;
    const Survey *survey = is_profiled ? turn_survey(turn, best, error) : NULL;
    if (is_profiled && survey == NULL) {
        return false;
    }
    const Ownership *ownership = is_profiled ? turn_ownership(turn, survey) : NULL;
    double *gains = arena_array(turn->arena, double, proposals->len);
    double *self_times = arena_array(turn->arena, double, proposals->len);
    for (guint i = 0; i < proposals->len; i++) {
        Proposal *proposal = proposals->pdata[i];
        if (!proposal->applies && !try_out(turn, mirror, proposal, error)) {
            return false;
        }
        const bool is_aimed = is_profiled && proposal->targets[0] != NULL;
        gains[i] = is_aimed ? expected_gain(turn, survey, ownership, proposal->targets) : NAN;
        self_times[i] = is_aimed ? self_time(survey, proposal->targets) : NAN;
    }
    g_autoptr(Txn) txn = turn_write(turn);
    for (guint i = 0; i < proposals->len; i++) {
        hypotheses_set_rank(txn, turn->session->id, proposals->pdata[i], gains[i], self_times[i]);
    }
    return txn_commit(txn, error);
}
