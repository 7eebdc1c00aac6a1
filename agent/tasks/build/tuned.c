#include "tasks/build/tuned.h"

#include "run/process/environment.h"
#include "wire/workloads.h"
#include "workspace/cache.h"

void tuned_clear(Tuned *tuned)
{
    g_clear_pointer(&tuned->builder, builder_free);
    tuning_set_clear(&tuned->set);
}

void tuned_list_inputs(const Pb__Config *config, const Pb__Training *training, GPtrArray *blobs)
{
    g_autoptr(GPtrArray) fixtures = workloads_fixtures(config);
    for (guint i = 0; training != NULL && i < fixtures->len; i++) {
        blobs_add(blobs, ((const Pb__Fixture *)fixtures->pdata[i])->blob);
    }
}

static bool load_set(const Attempt *attempt, const Pb__Source *source, TuningSet *set,
                     GError **error)
{
    const char *files = cache_source(attempt->work, source, error);
    g_autofree char *folder =
        files != NULL ? g_build_filename(files, attempt->config->folder, NULL) : NULL;
    return folder != NULL && tuning_set_load(folder, set, error);
}

/* A measurement build without flags to add stays untouched. */
static bool tune_recipe(const Attempt *attempt, const TuningSet *set, TunePhase phase,
                        Recipe *recipe, GError **error)
{
    if (phase == TUNE_MEASURED && tuning_set_builds_alike(set, &(TuningSet){0})) {
        return true;
    }
    recipe->env =
        arena_keep(attempt->arena, tune_environment(attempt->work, set, phase, recipe->env, error),
                   (GDestroyNotify)g_strfreev);
    return recipe->env != NULL;
}

/* Leaves a new profile in tune_training_folder. */
static bool train(const Attempt *attempt, const TunedOrder *order, const Tuned *tuned,
                  GError **error)
{
    Recipe recipe = order->recipe;
    if (!tune_recipe(attempt, &tuned->set, TUNE_TRAINING, &recipe, error)) {
        return false;
    }
    attempt_log(attempt, "# PGO: first a build that writes a profile");
    g_autoptr(Builder) builder = builder_new(attempt, recipe, error);
    Built built;
    if (builder == NULL || !builder_build(builder, order->source, tuned->parent, &built, error)) {
        return false;
    }
    const char *outputs = arena_text(attempt->arena, built.outputs);
    g_clear_pointer(&builder, builder_free);
    return training_run(attempt, order->source, outputs,
                        order->training != NULL ? order->training->timeout_ns : 0, error);
}

static bool open_with_profile(const Attempt *attempt, const TunedOrder *order, Recipe recipe,
                              Tuned *tuned, GError **error)
{
    recipe.trained_on = training_describe(attempt);
    recipe.profile = arena_keep(attempt->arena, tune_training_folder(attempt->work), g_free);
    tuned->builder = builder_new(attempt, recipe, error);
    if (tuned->builder == NULL) {
        return false;
    }
    if ((order->may_restore && builder_has_state(tuned->builder, order->source, order->source)) ||
        (tuned->parent != NULL &&
         builder_has_state(tuned->builder, order->source, tuned->parent))) {
        return true;
    }
    g_clear_pointer(&tuned->builder, builder_free);
    if (!train(attempt, order, tuned, error)) {
        return false;
    }
    tuned->parent = NULL; /* no build tool knows that its objects depend on the profile */
    tuned->builder = builder_new(attempt, recipe, error);
    return tuned->builder != NULL;
}

bool tuned_open(const Attempt *attempt, TunedOrder order, Tuned *tuned, GError **error)
{
    g_auto(TuningSet) before = {0};
    Recipe recipe = order.recipe;
    if (!load_set(attempt, order.source, &tuned->set, error) ||
        (order.parent != NULL && !load_set(attempt, order.parent, &before, error)) ||
        !tune_recipe(attempt, &tuned->set, order.phase, &recipe, error)) {
        return false;
    }
    tuned->parent = tuning_set_builds_alike(&tuned->set, &before) ? order.parent : NULL;
    g_auto(GStrv) variables = tuning_set_variables(&tuned->set, recipe.env);
    tuned->env = arena_keep(attempt->arena, environment_overlay(recipe.env, variables),
                            (GDestroyNotify)g_strfreev);
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        if (tuning_set_value(&tuned->set, tuning) != NULL && tuning_changes_build(tuning) &&
            (order.phase == TUNE_MEASURED || tuning->in_traces)) {
            attempt_log(attempt, "# tuning: %s", tuning->title);
        }
    }
    if (order.phase == TUNE_MEASURED && tuning_set_find(&tuned->set, TUNING_PROFILE) != NULL) {
        return open_with_profile(attempt, &order, recipe, tuned, error);
    }
    tuned->builder = builder_new(attempt, recipe, error);
    return tuned->builder != NULL;
}
