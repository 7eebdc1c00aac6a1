#include "dispatch/steps/tuned.h"

#include "base/text/units.h"

#include <string.h>

enum {
    /* Counting slows a program down, most of all one whose threads share the counters. */
    TRAINING_SLOWDOWN = 5,
};

#define LEAST_TRAIN_RUN_TIMEOUT_NS (600 * NS_PER_SECOND)

static const char *file_path(const Turn *turn)
{
    return arena_keep(turn->arena, g_build_filename(turn->setup->config->folder, TUNING_FILE, NULL),
                      g_free);
}

bool tuned_read(const Turn *turn, const Mirror *mirror, const char *tree, TuningSet *set,
                GError **error)
{
    const char *object = arena_printf(turn->arena, "%s:%s", tree, file_path(turn));
    g_auto(ProcessResult) file = {0};
    return git_try(mirror->git, ARGV("cat-file", "blob", object), NULL, &file, error) &&
           (file.status != 0 || tuning_set_parse(file.out, set, error));
}

static bool put(TuningSet *set, const char *setting, bool may_displace, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
    if (g_str_has_prefix(setting, TUNING_ENV_PREFIX) && parts[1] != NULL) {
        return tuning_set_put_variable(set, parts[0] + strlen(TUNING_ENV_PREFIX), parts[1], error);
    }
    const Tuning *tuning = tuning_find(parts[0]);
    if (tuning == NULL || parts[1] == NULL) {
        return error_set(error, ERROR_INPUT, "`%s` sets no tuning that this perfctl has.", setting);
    }
    if (!tuning_check_value(tuning, parts[1], error)) {
        return false;
    }
    return tuning_set_put(set, tuning, parts[1], may_displace) ||
           error_set(error, ERROR_INPUT, "It does not go with the allocator that is in use.");
}

const char *tuned_tree(const Turn *turn, const Mirror *mirror, const char *tree,
                       const char *const *settings, bool may_displace, GError **error)
{
    g_auto(TuningSet) set = {0};
    if (!tuned_read(turn, mirror, tree, &set, error)) {
        return NULL;
    }
    for (; *settings != NULL; settings++) {
        if (!put(&set, *settings, may_displace, error)) {
            return NULL;
        }
    }
    char *text = tuning_set_format(&set);
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    g_auto(TuningSet) checked = {0};
    if (!tuning_set_parse(content, &checked, error)) {
        return NULL;
    }
    return arena_keep(turn->arena,
                      mirror_tree_with_file(mirror, tree, file_path(turn), content, error), g_free);
}

/* A file that cannot be read fails the build, which says why. */
static bool has_pgo(const Turn *turn, const Revision *revision)
{
    const Mirror *mirror = turn_mirror(turn, NULL);
    g_auto(TuningSet) set = {0};
    return mirror != NULL && tuned_read(turn, mirror, revision->commit, &set, NULL) &&
           tuning_set_find(&set, TUNING_PROFILE) != NULL;
}

Pb__Training *tuned_training(const Turn *turn)
{
    const Purpose purpose = turn->step.purpose;
    const Pb__Config *config = turn->setup->config;
    const bool builds =
        purpose == PURPOSE_BUILD || purpose == PURPOSE_CLEAN_BUILD || purpose == PURPOSE_VERIFY;
    /* A host that relinks may have to build either side first. */
    const Revision *rival = purpose == PURPOSE_RELINK         ? turn->session->best
                            : purpose == PURPOSE_FINAL_RELINK ? turn->session->baseline
                                                              : NULL;
    const bool trains = ((builds || rival != NULL) && has_pgo(turn, turn->step.revision)) ||
                        (rival != NULL && has_pgo(turn, rival));
    if (!trains) {
        return NULL;
    }
    Pb__Training *training = arena_value(turn->arena, Pb__Training, PB__TRAINING__INIT);
    training->timeout_ns = MAX(TRAINING_SLOWDOWN * turn->step.plan.timeout_ns,
                               config->benchmark->train_run != NULL || config->n_workloads > 0
                                   ? LEAST_TRAIN_RUN_TIMEOUT_NS
                                   : 0);
    return training;
}

const char *tuned_training_caveat(const Turn *turn)
{
    const Purpose purpose = turn->step.purpose;
    const bool is_built = purpose == PURPOSE_BASELINE || purpose == PURPOSE_COMPARE;
    return is_built && turn->setup->config->benchmark->train_run == NULL &&
                   turn->setup->config->n_workloads == 0 && has_pgo(turn, turn->step.revision)
               ? "PGO trained on the benchmark itself, so other workloads may gain less. "
                 "`benchmark.train_run` gives it another."
               : NULL;
}
