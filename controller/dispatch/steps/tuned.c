#include "dispatch/steps/tuned.h"

#include "base/text/units.h"
#include "project/tunings.h"

enum {
    /* Counting slows a program down, most of all one whose threads share the counters. */
    TRAINING_SLOWDOWN = 5,
};

#define LEAST_TRAIN_RUN_TIMEOUT_NS (600 * NS_PER_SECOND)

const char *tuned_tree(const Turn *turn, const Mirror *mirror, const char *tree,
                       const Proposal *proposal, bool may_displace, GError **error)
{
    const char *folder = turn->setup->config->folder;
    const Tuning *tuning = proposal->tuning;
    TuningSet set;
    if (!mirror_read_tunings(mirror, tree, folder, &set, error)) {
        return NULL;
    }
    const uint64_t before = set.members;
    tuning_set_add(&set, tuning);
    if (tuning_set_rival(&set, tuning) != NULL || (!may_displace && (before & ~set.members) != 0)) {
        error_set(error, ERROR_INPUT, "It does not go with the allocator that is in use.");
        return NULL;
    }
    if (proposal->cpu != NULL) {
        g_strlcpy(set.cpu, proposal->cpu, sizeof set.cpu);
    }
    return arena_keep(turn->arena, mirror_tree_with_tunings(mirror, tree, folder, &set, error),
                      g_free);
}

/* A file that cannot be read fails the build, which says why. */
static bool has_pgo(const Turn *turn)
{
    const Mirror *mirror = turn_mirror(turn, NULL);
    TuningSet set;
    return mirror != NULL &&
           mirror_read_tunings(mirror, turn->step.revision->commit, turn->setup->config->folder,
                               &set, NULL) &&
           tuning_set_find(&set, TUNING_PROFILE) != NULL;
}

Pb__Training *tuned_training(const Turn *turn)
{
    const Purpose purpose = turn->step.purpose;
    const Pb__Config *config = turn->setup->config;
    const bool builds =
        purpose == PURPOSE_BUILD || purpose == PURPOSE_CLEAN_BUILD || purpose == PURPOSE_VERIFY;
    if (!builds || !has_pgo(turn)) {
        return NULL;
    }
    Pb__Training *training = arena_value(turn->arena, Pb__Training, PB__TRAINING__INIT);
    training->timeout_ns =
        MAX(TRAINING_SLOWDOWN * turn->step.plan.timeout_ns,
            config->benchmark->train_run != NULL ? LEAST_TRAIN_RUN_TIMEOUT_NS : 0);
    return training;
}

const char *tuned_training_caveat(const Turn *turn)
{
    const Purpose purpose = turn->step.purpose;
    const bool is_built = purpose == PURPOSE_BASELINE || purpose == PURPOSE_COMPARE;
    return is_built && turn->setup->config->benchmark->train_run == NULL && has_pgo(turn)
               ? "PGO trained on the benchmark itself, so other workloads may gain less. "
                 "`benchmark.train_run` gives it another."
               : NULL;
}
