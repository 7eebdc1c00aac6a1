#include "run/benchmark/rounds.h"

#include "base/text/units.h"

#include <math.h>

enum {
    PADDING_RANGE = 4096, /* a page, and so every stack alignment */
    REPEATS_IN_A_ROW = 2,
    ROUNDS_PER_REPEAT = 5,
};

/* A round is disturbed when all of these are passed. */
static const double STOLEN_LEAST_NS = 50e6;
static const double STOLEN_LEAST_SHARE = 0.15;
static const double STOLEN_TIMES_USUAL = 3;

static const double SUSPENDED_LEAST_NS = 1e9;

typedef struct {
    unsigned counted;
    unsigned repeats;
    unsigned repeats_in_a_row;
    double wanted_ns; /* in the earlier rounds */
    double stolen_ns;
} Progress;

bool round_counts(const Round *round)
{
    return !round->warm_up && round->set_aside == NULL;
}

static void shuffle(unsigned *order, unsigned count, GRand *random)
{
    for (unsigned i = 1; i < count; i++) {
        const unsigned other = (unsigned)g_rand_int_range(random, 0, (gint32)i + 1);
        const unsigned moved = order[other];
        order[other] = order[i];
        order[i] = moved;
    }
}

/* Why the round should be repeated, or NULL. Only sums over all sides are used, so the answer
 * would be the same if the sides were swapped. */
static char *find_disturbance(Progress *progress, const Round *round)
{
    double wanted = 0;
    double stolen = 0;
    double suspended = 0;
    for (unsigned side = 0; side < round->sides; side++) {
        wanted += round->runs[side].host.wanted_ns;
        stolen += round->runs[side].host.stolen_ns;
        suspended += round->runs[side].host.suspended_ns;
    }
    const double usual_share = progress->stolen_ns / fmax(progress->wanted_ns, 1);
    progress->wanted_ns += wanted;
    progress->stolen_ns += stolen;
    if (round->warm_up || progress->repeats_in_a_row >= REPEATS_IN_A_ROW ||
        progress->repeats >= REPEATS_IN_A_ROW + progress->counted / ROUNDS_PER_REPEAT) {
        return NULL;
    }
    if (suspended >= SUSPENDED_LEAST_NS) {
        return g_strdup_printf("the machine slept for %s", units_duration(suspended).text);
    }
    if (stolen >= STOLEN_LEAST_NS &&
        stolen >= wanted * fmax(STOLEN_LEAST_SHARE, STOLEN_TIMES_USUAL * usual_share)) {
        return g_strdup_printf("the hypervisor withheld %.0f%% of the CPU time",
                               100 * stolen / wanted);
    }
    return NULL;
}

static bool run_sides(const Rounds *rounds, const Round *round, size_t padding, Measurement *runs,
                      GError **error)
{
    for (unsigned i = 0; i < round->sides; i++) {
        const PlannedRun planned = {round->order[i], round->number, round->warm_up, padding};
        if (!rounds->run(rounds->context, &planned, &runs[planned.side], error)) {
            return false;
        }
    }
    for (unsigned side = 1; rounds->refuse != NULL && side < round->sides; side++) {
        g_autofree char *problem = measurement_align(&runs[side], &runs[0]);
        if (problem != NULL) {
            rounds->refuse(rounds->context, side, problem, error);
            return false;
        }
    }
    return true;
}

/* Hands the round over, and returns whether another follows. */
static bool finish_round(const Rounds *rounds, Progress *progress, Round round)
{
    g_autofree char *disturbance = find_disturbance(progress, &round);
    round.set_aside = disturbance;
    progress->counted += round_counts(&round);
    progress->repeats += disturbance != NULL;
    progress->repeats_in_a_row = disturbance != NULL ? progress->repeats_in_a_row + 1 : 0;
    return rounds->finished(rounds->context, &round) || !round_counts(&round);
}

bool rounds_run(const Rounds *rounds, GError **error)
{
    const guint32 seed[] = {(guint32)rounds->seed, (guint32)(rounds->seed >> 32)};
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
    Progress progress = {0};
    g_autofree unsigned *order = g_new(unsigned, rounds->sides);
    for (unsigned side = 0; side < rounds->sides; side++) {
        order[side] = side;
    }
    bool ran = true;
    for (bool warm_up = rounds->warm_up, more = true; more; warm_up = false) {
        if (!warm_up) {
            shuffle(order, rounds->sides, random);
        }
        g_autofree Measurement *runs = g_new0(Measurement, rounds->sides);
        const Round round = {progress.counted, warm_up, NULL, rounds->sides, order, runs};
        const size_t padding = (size_t)g_rand_int_range(random, 0, PADDING_RANGE);
        ran = run_sides(rounds, &round, padding, runs, error);
        more = ran && finish_round(rounds, &progress, round);
        for (unsigned side = 0; side < rounds->sides; side++) {
            measurement_clear(&runs[side]);
        }
    }
    return ran;
}
