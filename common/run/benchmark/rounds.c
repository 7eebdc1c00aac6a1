#include "run/benchmark/rounds.h"

#include "base/text/units.h"
#include "run/benchmark/turns.h"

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
    bool keeps_input; /* the last round only served the Pairer */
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

/* One round in the making. */
typedef struct {
    const Rounds *rounds;
    const unsigned *order;
    PlannedRun planned; /* but for the side */
    Measurement *runs;
    bool is_void; /* a run failed while it took turns, and is forgiven */
} Making;

static PlannedRun run_at(const Making *making, unsigned position)
{
    PlannedRun planned = making->planned;
    planned.side = making->order[position];
    planned.is_first = position == 0;
    return planned;
}

static bool run_back_to_back(const Making *making, GError **error)
{
    const Rounds *rounds = making->rounds;
    for (unsigned i = 0; i < rounds->sides; i++) {
        const PlannedRun planned = run_at(making, i);
        if (!rounds->run(rounds->context, &planned, &making->runs[planned.side], error)) {
            return false;
        }
    }
    return true;
}

static void play(Making *making, BenchmarkRun *const *begun, GRand *random)
{
    const unsigned count = making->rounds->sides;
    const Interleaving *interleaving = making->rounds->interleaving;
    const Pb__Pairing *state = pairer_state(interleaving->pairer);
    g_autofree Player *players = g_new(Player, count);
    for (unsigned i = 0; i < count; i++) {
        players[i] = (Player){benchmark_run_runner(begun[i]), state->shares[making->order[i]]};
    }
    turns_play(players, count, (Pace){state->slice_ns, state->prints}, random);
    for (unsigned i = 0; i < count; i++) {
        making->is_void |= runner_job_failed(players[i].runner) &&
                           (making->order[i] == 0 || !interleaving->suspects_candidates ||
                            !pairer_has_decided(interleaving->pairer));
    }
}

static bool run_in_turns(Making *making, GRand *random, GError **error)
{
    const Rounds *rounds = making->rounds;
    const Interleaving *interleaving = rounds->interleaving;
    g_autofree BenchmarkRun **begun = g_new0(BenchmarkRun *, rounds->sides);
    bool ran = true;
    for (unsigned i = 0; ran && i < rounds->sides; i++) {
        const PlannedRun planned = run_at(making, i);
        ran = (begun[i] = interleaving->begin(rounds->context, &planned, error)) != NULL;
    }
    if (ran) {
        play(making, begun, random);
    }
    for (unsigned i = 0; i < rounds->sides && begun[i] != NULL; i++) {
        const PlannedRun planned = run_at(making, i);
        if (ran && !making->is_void) {
            ran = interleaving->end(rounds->context, &planned, begun[i],
                                    &making->runs[planned.side], error);
        } else {
            benchmark_abandon(begun[i]);
        }
    }
    if ((!ran || making->is_void) && interleaving->abandon != NULL) {
        interleaving->abandon(rounds->context, error);
    }
    return ran;
}

static bool align_sides(const Making *making, GError **error)
{
    const Rounds *rounds = making->rounds;
    for (unsigned side = 1; rounds->refuse != NULL && side < rounds->sides; side++) {
        g_autofree char *problem = measurement_align(&making->runs[side], &making->runs[0]);
        if (problem != NULL) {
            rounds->refuse(rounds->context, side, problem, error);
            return false;
        }
    }
    return true;
}

static bool run_sides(Making *making, GRand *random, GError **error)
{
    if (making->planned.manner.takes_turns && !run_in_turns(making, random, error)) {
        return false;
    }
    if (making->is_void) {
        pairer_give_up(making->rounds->interleaving->pairer, "a run failed while it took turns");
        making->planned.manner = (Manner){0};
        making->planned.keeps_input = true;
    }
    return (making->planned.manner.takes_turns || run_back_to_back(making, error)) &&
           align_sides(making, error);
}

/* Hands the round over, and returns whether another follows. */
static bool finish_round(const Rounds *rounds, Progress *progress, Round round)
{
    g_autofree char *disturbance = find_disturbance(progress, &round);
    round.set_aside = disturbance;
    progress->counted += round_counts(&round);
    progress->keeps_input = round.warm_up;
    progress->repeats += disturbance != NULL;
    progress->repeats_in_a_row = disturbance != NULL ? progress->repeats_in_a_row + 1 : 0;
    return rounds->finished(rounds->context, &round) || !round_counts(&round);
}

static void plan_manner(const Rounds *rounds, PlannedRun *planned, GRand *random)
{
    const Interleaving *interleaving = rounds->interleaving;
    if (interleaving == NULL || planned->warm_up) {
        return;
    }
    pairer_give_up(interleaving->pairer, interleaving->find_obstacle(rounds->context));
    planned->manner = pairer_plan(interleaving->pairer, random);
}

static Round round_of(const Making *making)
{
    const Interleaving *interleaving = making->rounds->interleaving;
    const bool counts = !making->planned.warm_up &&
                        (interleaving == NULL || pairer_take(interleaving->pairer, making->runs));
    return (Round){making->planned.round,
                   !counts,
                   NULL,
                   making->rounds->sides,
                   making->order,
                   making->runs,
                   making->planned.manner.takes_turns};
}

bool rounds_run(const Rounds *rounds, GError **error)
{
    const guint32 seed[] = {(guint32)rounds->seed, (guint32)(rounds->seed >> 32)};
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
    /* How much is drawn from this one depends on the timings. */
    g_autoptr(GRand) chance = g_rand_new();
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
        Making making = {
            rounds, order, {.round = progress.counted, .warm_up = warm_up}, .runs = runs};
        making.planned.padding = (size_t)g_rand_int_range(random, 0, PADDING_RANGE);
        making.planned.keeps_input = progress.keeps_input;
        plan_manner(rounds, &making.planned, chance);
        ran = run_sides(&making, chance, error);
        more = ran && finish_round(rounds, &progress, round_of(&making));
        progress.keeps_input = progress.keeps_input && !warm_up;
        for (unsigned side = 0; side < rounds->sides; side++) {
            measurement_clear(&runs[side]);
        }
    }
    return ran;
}
