#include "dispatch/steps/fixed_input.h"

#include "store/fleet/results.h"

static bool has_fresh_inputs(const Pb__Config *config)
{
    return config->benchmark->seeds == PB__BENCHMARK__SEEDS__FRESH_INPUTS;
}

static size_t count_fixed(const Pb__MeasureResult *baseline)
{
    size_t count = 0;
    for (size_t i = 0; i < baseline->n_observed; i++) {
        count += !baseline->observed[i]->follows_seed;
    }
    return count;
}

/* A comparison's first pairs are enough, and what has no targets changes no code. */
static bool starts_to_compare_code(const Turn *turn)
{
    return turn->step.purpose == PURPOSE_COMPARE && turn->session->kind == SESSION_OPTIMIZE &&
           turn->step.revision->work[PURPOSE_COMPARE].pairs->len == 0 &&
           session_trial_has_targets(turn->session);
}

void fixed_input_expect(const Turn *turn, Txn *txn, Pb__MeasureTask *measure)
{
    const char *id = turn->session->id;
    const Pb__TaskResult *result =
        results_find(txn, turn->arena, id, 0, PURPOSE_BASELINE, MAIN_WORKLOAD);
    if (result == NULL) {
        return;
    }
    const Pb__MeasureResult *baseline = result->measure;
    const size_t fixed = count_fixed(baseline);
    measure->n_expected = baseline->n_observed;
    measure->expected = baseline->observed;
    measure->has_seek_answers = measure->seek_answers = fixed > 0 && starts_to_compare_code(turn);
    if (!has_fresh_inputs(turn->setup->config)) {
        return;
    }
    if (turn->step.purpose == PURPOSE_CHECK && baseline->n_runs > 0) {
        measure->has_expected_seed = true;
        measure->expected_seed = baseline->runs[0]->seed;
    }
    if (fixed > 0 && fixed == baseline->n_observed) {
        sessions_tell(txn, id, EVENT_WARNING,
                      "The baseline's results were the same for every seed, so a patch could know "
                      "them. Have the input follow `{seed}`, and `behavior` show the outcome.");
    }
}

void fixed_input_note_agent(Txn *txn, Arena *arena, const char *session)
{
    const SessionSetup *setup = sessions_setup(txn, arena, session);
    if (setup != NULL && !has_fresh_inputs(setup->config)) {
        sessions_tell(txn, session, EVENT_NOTE,
                      "A coding agent's patches ran on one fixed input, so read them for special "
                      "cases; `{seed}` in `benchmark.run` gives each pair a fresh one.");
    }
}
