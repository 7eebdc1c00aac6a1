#include "dispatch/steps/fixed_input.h"

#include "base/text/text.h"
#include "run/benchmark/metric.h"
#include "store/fleet/results.h"
#include "wire/workloads.h"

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

/* With any other metric than the clock, the output holds a figure that varies. */
static GStrv redirected_files(const Pb__Benchmark *workload, const Pb__Behavior *behavior)
{
    bool is_wanted = workload->workload != NULL && g_str_equal(workload->metric, METRIC_WALL) &&
                     (behavior->digest != NULL || behavior->n_files > 0);
    for (size_t i = 0; i < behavior->n_files; i++) {
        is_wanted = is_wanted && strstr(workload->run, behavior->files[i]) == NULL;
    }
    return text_find_all("(?<![2-9&>=-])> *(?:\\./)?(\\w[\\w./-]*) *(?:$|&&|;|2>)",
                         span_of(is_wanted ? workload->run : ""));
}

Pb__Config *fixed_input_config(const Turn *turn)
{
    Pb__Config *config = arena_array(turn->arena, Pb__Config, 1);
    *config = workloads_select(turn->setup->config, turn->step.workload);
    GPtrArray *files = arena_list(turn->arena);
    for (size_t i = 0; i < config->behavior->n_files; i++) {
        g_ptr_array_add(files, config->behavior->files[i]);
    }
    g_auto(GStrv) redirected = redirected_files(config->benchmark, config->behavior);
    for (char **file = redirected; *file != NULL; file++) {
        g_ptr_array_add(files, arena_text(turn->arena, *file));
    }
    config->behavior =
        arena_keep(turn->arena, g_memdup2(config->behavior, sizeof(Pb__Behavior)), g_free);
    config->behavior->files = (char **)files->pdata;
    config->behavior->n_files = files->len;
    return config;
}

/* With workloads, no one of them need give all that `behavior` names. */
static void warn_of_unchecked(const Turn *turn, Txn *txn)
{
    const char *id = turn->session->id;
    const Pb__Config *config = turn->setup->config;
    GHashTable *given = arena_table(turn->arena, g_str_hash, g_str_equal);
    FOR_EACH_WORKLOAD (workload, config) {
        const Pb__TaskResult *result = results_find(txn, turn->arena, id, 0, PURPOSE_BASELINE,
                                                    workload->workload ?: MAIN_WORKLOAD);
        const size_t count = result != NULL ? result->measure->n_observed : 0;
        bool gives_any = count == 0;
        for (size_t i = 0; i < count; i++) {
            if (*result->measure->observed[i]->hash != '\0') {
                g_hash_table_add(given, result->measure->observed[i]->name);
                gives_any = true;
            }
        }
        if (!gives_any) {
            sessions_tell(txn, id, EVENT_WARNING,
                          arena_printf(turn->arena,
                                       "The workload `%s` gives nothing that `behavior` names, so "
                                       "its results are not checked. Add its output there.",
                                       workload->workload));
        }
    }
    for (size_t i = 0; i < config->behavior->n_files; i++) {
        if (!g_hash_table_contains(given, config->behavior->files[i])) {
            sessions_tell(txn, id, EVENT_WARNING,
                          arena_printf(turn->arena, "No run writes %s, which `behavior.files` has.",
                                       config->behavior->files[i]));
        }
    }
}

void fixed_input_expect(const Turn *turn, Txn *txn, Pb__MeasureTask *measure)
{
    const char *id = turn->session->id;
    const Pb__TaskResult *result =
        results_find(txn, turn->arena, id, 0, PURPOSE_BASELINE, turn->step.workload);
    if (result == NULL) {
        return;
    }
    if (turn->setup->config->n_workloads > 0 && turn->step.purpose == PURPOSE_COMPARE) {
        warn_of_unchecked(turn, txn);
    }
    const Pb__MeasureResult *baseline = result->measure;
    const size_t fixed = count_fixed(baseline);
    measure->n_expected = baseline->n_observed;
    measure->expected = baseline->observed;
    measure->has_seek_answers = measure->seek_answers = fixed > 0 && starts_to_compare_code(turn);
    if (!has_fresh_inputs(turn->setup->config) || *turn->step.workload != '\0') {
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
