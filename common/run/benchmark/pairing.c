#include "run/benchmark/pairing.h"

#include "base/command/choice.h"
#include "run/benchmark/levels.h"

#include <math.h>

enum {
    FEWEST_ALONE = 2,
    MOST_ALONE = 5,
    PAIRS_PER_ROUND_ALONE = 10,
    SLICES_PER_RUN = 24,
    FEWEST_SLICES_ON_OWN_CLOCK = 12,
    UNLIKE_THREADS = 8, /* each costs time at every turn */
    STOPS_ON_CLOCK_BY_CHANCE = 2,
    STACK_ROOM_PAGES = 1 << 14,
};

static const double SHORTEST_RUN_NS = 30e6;
static const double SHORTEST_SLICE_NS = 4e6;
static const double USUAL_SLICE_NS = 20e6; /* the most that a comparison starts with */
static const double LONGEST_SLICE_NS = 50e6;
/* In a slice of this length for each byte, refilling the caches hardly counts. */
static const double SAFE_SLICE_NS_PER_BYTE = 2.5;

static const double MOST_IDLE_SHARE = 0.01;
static const double UNLIKE_TIMERS = 0.1;      /* of the looks */
static const double MOST_CLOCK_SHARE = 0.005; /* of all sides' stops */
static const double UNLIKE_MEMORY = 1.25;
static const double UNLIKE_MEMORY_BYTES = 2e6;
/* The rest are logarithms of ratios. */
static const double STEADY = 0.001;
static const double LARGE_DIFFERENCE = 0.1;
static const double SURELY_LARGE_DIFFERENCE = 0.35; /* in noisy rounds alone */
static const double MOST_SLOWDOWN = 0.12;           /* beyond the slowest run alone */
static const double MOST_SHORTENING = 0.2;
static const double RATIO_SLACK = 0.03;

static const char *const CHOICES[] = {"auto", "interleaved", "sequential", NULL};

const char *pairing_choice_name(Pb__PairingChoice choice)
{
    return CHOICES[choice - PB__PAIRING_CHOICE__AUTO];
}

bool pairing_choice_read(const char *what, const char *word, Pb__PairingChoice *choice,
                         GError **error)
{
    unsigned index = *choice - PB__PAIRING_CHOICE__AUTO;
    const bool is_known = choice_read(what, word, CHOICES, &index, error);
    *choice = PB__PAIRING_CHOICE__AUTO + index;
    return is_known;
}

typedef struct {
    double least, most, sum;
} Range;

/* One side's part in the trial. Figures are logarithms. */
typedef struct {
    Range rate, wall, ratio; /* alone; the last is its rate over the first side's */
    Range cpu, yield;        /* likewise; see yield_of */
    uint32_t looks, idle_looks, timer_looks;
    double memory, threads;
    double turns_rate, turns_wall, turns_cpu, turns_yield; /* in the last interleaved round */
} Evidence;

typedef enum {
    PHASE_ALONE,
    PHASE_TURNS,
    PHASE_DECIDED,
} Phase;

struct Pairer {
    Arena *arena;
    PairingTerms terms;
    unsigned sides;
    Pb__Pairing *state;
    Phase phase;
    Evidence *evidence;
    unsigned rounds_alone;
    bool may_set_own_time;
    bool has_tried_turns, has_looked_again, has_second_chance;
};

#define FOR_EACH_SIDE(side, pairer)                                                                \
    for (Evidence * (side) = (pairer)->evidence; (side) < (pairer)->evidence + (pairer)->sides;    \
         (side)++)

/* The largest of an expression over all sides. */
#define MOST(pairer, expression)                                                                   \
    ({                                                                                             \
        double most_ = -INFINITY;                                                                  \
        FOR_EACH_SIDE(side, pairer)                                                                \
        {                                                                                          \
            most_ = fmax(most_, expression);                                                       \
        }                                                                                          \
        most_;                                                                                     \
    })
#define LEAST(pairer, expression) (-MOST(pairer, -(expression)))

Pairer *pairer_new(Arena *arena, const PairingTerms *terms, unsigned sides)
{
    Pb__Pairing *state = arena_value(arena, Pb__Pairing, PB__PAIRING__INIT);
    state->shares = arena_array(arena, double, sides);
    state->n_shares = sides;
    Pairer *pairer =
        arena_value(arena, Pairer,
                    {arena, *terms, sides, state, .evidence = arena_array(arena, Evidence, sides)});
    if (terms->earlier != NULL &&
        (terms->earlier->why_sequential != NULL || terms->earlier->n_shares == sides)) {
        *state = *terms->earlier;
        pairer->phase = PHASE_DECIDED;
    } else if (terms->choice == PB__PAIRING_CHOICE__SEQUENTIAL || sides < 2) {
        pairer_give_up(pairer, "that was asked for");
    }
    return pairer;
}

void pairer_give_up(Pairer *pairer, const char *why)
{
    if (why != NULL && pairer->state->why_sequential == NULL) {
        pairer->state->why_sequential = arena_text(pairer->arena, why);
        pairer->state->n_levels = 0;
        pairer->phase = PHASE_DECIDED;
    }
}

bool pairer_has_decided(const Pairer *pairer)
{
    return pairer->phase == PHASE_DECIDED;
}

Pb__Pairing *pairer_state(const Pairer *pairer)
{
    return pairer->state;
}

static bool takes_turns(const Pairer *pairer)
{
    const Pb__Pairing *state = pairer->state;
    return pairer->phase == PHASE_TURNS ||
           (pairer->phase == PHASE_DECIDED && state->why_sequential == NULL &&
            state->rounds_since_alone < PAIRS_PER_ROUND_ALONE);
}

Manner pairer_plan(const Pairer *pairer, GRand *random)
{
    Manner manner = {.is_looked_at = pairer->phase == PHASE_ALONE};
    manner.takes_turns = manner.fixes_addresses = takes_turns(pairer);
    if (manner.takes_turns && !pairer->state->has_threads) {
        manner.stack_room = 4096 * (uint64_t)g_rand_int_range(random, 1, STACK_ROOM_PAGES);
    }
    return manner;
}

static void range_add(Range *range, double value, unsigned earlier)
{
    *range = earlier == 0
                 ? (Range){value, value, value}
                 : (Range){fmin(range->least, value), fmax(range->most, value), range->sum + value};
}

static double cpu_of(const Measurement *run)
{
    return log((double)MAX(run->usage.user_ns + run->usage.system_ns, 1));
}

/* Its work for the CPU time that it took. Other programs on the host change that less than its
 * rate. */
static double yield_of(const Measurement *run)
{
    return log(run->reading.value * (double)run->usage.wall_ns) - cpu_of(run);
}

/* What no choice of the user's can mend. */
static const char *find_obstacle(const Measurement *run)
{
    FOR_EACH_READING (figure, run->figures) {
        if (!figure->is_result && goal_kind(figure->metric) == GOAL_LATENCY) {
            return "a run reports latencies, which every stop would add to";
        }
    }
    return run->usage.conduct.escapes ? "a run starts a process that cannot safely be stopped"
                                      : NULL;
}

static void note_alone(Pairer *pairer, const Measurement *runs)
{
    const unsigned earlier = pairer->rounds_alone++;
    for (unsigned i = 0; i < pairer->sides; i++) {
        Evidence *side = &pairer->evidence[i];
        const Usage *usage = &runs[i].usage;
        range_add(&side->rate, log(runs[i].reading.value), earlier);
        range_add(&side->wall, log((double)usage->wall_ns), earlier);
        range_add(&side->ratio, log(runs[i].reading.value / runs[0].reading.value), earlier);
        range_add(&side->cpu, cpu_of(&runs[i]), earlier);
        range_add(&side->yield, yield_of(&runs[i]), earlier);
        side->looks += usage->conduct.looks;
        side->idle_looks += usage->conduct.idle_looks;
        side->timer_looks += usage->conduct.timer_looks;
        side->memory = fmax(side->memory, (double)usage->peak_memory_bytes);
        side->threads = fmax(side->threads, usage->conduct.most_threads);
        pairer->state->has_threads |= usage->conduct.has_threads;
        pairer->state->prints = measurement_is_printed(&runs[i]);
        pairer->may_set_own_time =
            pairer->terms.allows_set_time || benchmark_sets_own_time(runs[i].benchmark);
        pairer_give_up(pairer, find_obstacle(&runs[i]));
    }
    pairer->state->never_waits = MOST(pairer, side->idle_looks) == 0;
    levels_learn(pairer->arena, pairer->state, runs, pairer->sides);
}

static double shortest_run_ns(const Pairer *pairer)
{
    return exp(LEAST(pairer, side->wall.sum) / pairer->rounds_alone);
}

static double timer_share(const Evidence *side)
{
    return (double)side->timer_looks / MAX(side->looks, 1);
}

static const char *judge_alone(const Pairer *pairer)
{
    const double memory[] = {LEAST(pairer, side->memory), MOST(pairer, side->memory)};
    if (shortest_run_ns(pairer) < SHORTEST_RUN_NS * (pairer->state->prints ? 2 : 1)) {
        return "a run is too short to be sliced";
    }
    if (MOST(pairer, side->idle_looks - MOST_IDLE_SHARE * side->looks) > 1) {
        return "a run waits, and its timers or disk would go on while it is stopped";
    }
    if (MOST(pairer, timer_share(side)) - LEAST(pairer, timer_share(side)) > UNLIKE_TIMERS) {
        return "one side has a thread that waits for a timer, which would go on while it is "
               "stopped";
    }
    if (memory[1] > fmax(UNLIKE_MEMORY * memory[0], memory[0] + UNLIKE_MEMORY_BYTES)) {
        return "the sides use unlike amounts of memory, so one would cool the other's caches";
    }
    if (MOST(pairer, side->threads) - LEAST(pairer, side->threads) > UNLIKE_THREADS) {
        return "one side has many more threads to stop";
    }
    return pairer->rounds_alone >= FEWEST_ALONE &&
                   MOST(pairer, side->rate.most - side->rate.least) < STEADY
               ? "the figure is steady without turns"
               : NULL;
}

/* Sides that take unlike times get slices to match, so that they end together. */
static void set_shares(Pairer *pairer, bool by_turns)
{
    const double count = pairer->rounds_alone;
    const double least = LEAST(pairer, by_turns ? side->turns_wall : side->wall.sum / count);
    for (unsigned i = 0; i < pairer->sides; i++) {
        const Evidence *side = &pairer->evidence[i];
        const double excess = (by_turns ? side->turns_wall : side->wall.sum / count) - least;
        const bool is_longer = excess > (by_turns ? LARGE_DIFFERENCE : SURELY_LARGE_DIFFERENCE);
        pairer->state->shares[i] = is_longer && !pairer->state->prints ? exp(excess) : 1;
    }
}

/* Tries turns again with slices of that length, unless a printed figure would get too coarse. */
static void try_slices(Pairer *pairer, double slice_ns)
{
    pairer->state->slice_ns = (uint64_t)slice_ns;
    pairer->phase = PHASE_TURNS;
    if (pairer->state->prints && pairer->terms.choice == PB__PAIRING_CHOICE__AUTO &&
        slice_ns > shortest_run_ns(pairer) / FEWEST_SLICES_ON_OWN_CLOCK) {
        pairer_give_up(pairer, "a run is too short for slices that leave the caches warm");
    }
}

/* A large difference may lie in what fits in the caches, and needs no fine slices to show. */
static double safe_slice_ns(const Pairer *pairer)
{
    return floor(fmin(SAFE_SLICE_NS_PER_BYTE * MOST(pairer, side->memory), LONGEST_SLICE_NS));
}

static void begin_turns(Pairer *pairer)
{
    const double difference =
        (MOST(pairer, side->ratio.sum) - LEAST(pairer, side->ratio.sum)) / pairer->rounds_alone;
    const double usual_ns =
        CLAMP(shortest_run_ns(pairer) / SLICES_PER_RUN, SHORTEST_SLICE_NS, USUAL_SLICE_NS);
    set_shares(pairer, false);
    try_slices(pairer,
               fmax(usual_ns, difference > SURELY_LARGE_DIFFERENCE ? safe_slice_ns(pairer) : 0));
}

/* The rate times the length of a run is its work, whatever the speed of the host. On its own clock
 * that seems to fall as far as the stops have stretched the run. */
static void note_turns(Pairer *pairer, Measurement *runs)
{
    double fall = 0;
    double stretch = 0;
    for (unsigned i = 0; i < pairer->sides; i++) {
        const Evidence *side = &pairer->evidence[i];
        fall += (side->rate.sum + side->wall.sum) / pairer->rounds_alone -
                log(runs[i].reading.value * (double)runs[i].usage.wall_ns);
        stretch += log1p((double)runs[i].usage.stopped_ns / (double)runs[i].usage.wall_ns);
    }
    pairer->state->has_own_clock = pairer->state->prints && fall > stretch / 2;
    pairer->has_tried_turns = true;
    pairer->has_looked_again = pairer->has_second_chance;
}

static double ratio_misfit(const Evidence *side, const Evidence *first)
{
    const double ratio = side->turns_rate - first->turns_rate;
    const double slack = side->ratio.most - side->ratio.least + RATIO_SLACK;
    return fmax(ratio - side->ratio.most, side->ratio.least - ratio) - slack;
}

static bool is_slowed(const Pairer *pairer)
{
    return MOST(pairer, side->yield.least - side->turns_yield) > MOST_SLOWDOWN;
}

/* How the interleaved round differs from those alone, or NULL. */
static const char *find_misfit(const Pairer *pairer)
{
    const bool may_shorten = pairer->state->prints && pairer->may_set_own_time;
    if (MOST(pairer, side->turns_yield - side->yield.most) > MOST_SHORTENING ||
        (!may_shorten && MOST(pairer, side->cpu.least - side->turns_cpu) > MOST_SHORTENING)) {
        return "a run goes by the clock, which does not stop with it";
    }
    if (is_slowed(pairer)) {
        return "taking turns slows a run down";
    }
    return MOST(pairer, ratio_misfit(side, pairer->evidence)) > 0
               ? "taking turns gave another answer"
               : NULL;
}

/* The host's drift looks like a misfit too, so each is checked against one more round alone, and
 * the last by one more in turns. */
static void judge_turns(Pairer *pairer)
{
    const bool is_auto = pairer->terms.choice == PB__PAIRING_CHOICE__AUTO;
    const double slice_ns = (double)pairer->state->slice_ns;
    const char *misfit = is_auto ? find_misfit(pairer) : NULL;
    const bool can_look_again = pairer->rounds_alone < MOST_ALONE;
    if (misfit == NULL) {
        set_shares(pairer, true);
        pairer->phase = PHASE_DECIDED;
        if (MOST(pairer, side->turns_rate) - LEAST(pairer, side->turns_rate) > LARGE_DIFFERENCE &&
            slice_ns < safe_slice_ns(pairer)) {
            try_slices(pairer, safe_slice_ns(pairer));
        }
    } else if (!pairer->has_looked_again && can_look_again) {
        pairer->phase = PHASE_ALONE;
    } else if (is_slowed(pairer) && slice_ns < LONGEST_SLICE_NS) {
        try_slices(pairer, fmin(2.5 * slice_ns, LONGEST_SLICE_NS));
    } else if (!pairer->has_second_chance) {
        pairer->has_second_chance = true;
        try_slices(pairer, slice_ns);
    } else {
        pairer_give_up(pairer, misfit);
    }
}

/* A round alone counts if it turns out to be the first of those that go back to back. */
static bool take_alone(Pairer *pairer, const Measurement *runs)
{
    const bool is_auto = pairer->terms.choice == PB__PAIRING_CHOICE__AUTO;
    note_alone(pairer, runs);
    pairer_give_up(pairer, is_auto ? judge_alone(pairer) : NULL);
    pairer->has_looked_again = true;
    if (pairer->phase == PHASE_ALONE && pairer->has_tried_turns) {
        judge_turns(pairer);
    } else if (pairer->phase == PHASE_ALONE && (!is_auto || pairer->rounds_alone >= FEWEST_ALONE)) {
        begin_turns(pairer);
    }
    return pairer->state->why_sequential != NULL;
}

/* A little of that takes several rounds to show, though fewer than a verdict does. */
static const char *find_spinning(Pairer *pairer, const Measurement *runs)
{
    Pb__Pairing *state = pairer->state;
    for (unsigned i = 0; i < pairer->sides; i++) {
        state->stops += runs[i].usage.conduct.looks;
        state->stops_on_clock += runs[i].usage.conduct.clock_looks;
    }
    return pairer->terms.choice == PB__PAIRING_CHOICE__AUTO &&
                   (double)state->stops_on_clock >
                       STOPS_ON_CLOCK_BY_CHANCE + MOST_CLOCK_SHARE * (double)state->stops
               ? "a run keeps reading the clock, as if it waited for it"
               : NULL;
}

static bool take_turns(Pairer *pairer, Measurement *runs)
{
    Pb__Pairing *state = pairer->state;
    const bool is_trial = pairer->phase == PHASE_TURNS;
    if (is_trial) {
        note_turns(pairer, runs);
    }
    for (unsigned i = 0; i < pairer->sides; i++) {
        if (state->has_own_clock) {
            levels_discount_stops(&runs[i]);
        }
        pairer->evidence[i].turns_rate = log(runs[i].reading.value);
        pairer->evidence[i].turns_cpu = cpu_of(&runs[i]);
        pairer->evidence[i].turns_yield = yield_of(&runs[i]);
        pairer->evidence[i].turns_wall = log((double)runs[i].usage.wall_ns);
    }
    if (is_trial) {
        judge_turns(pairer);
    }
    pairer_give_up(pairer, find_spinning(pairer, runs));
    if (pairer->phase != PHASE_DECIDED || state->why_sequential != NULL) {
        return false;
    }
    if (state->never_waits) {
        levels_discount_queueing(runs, pairer->sides, state->has_own_clock);
    }
    levels_apply(state, runs, pairer->sides, pairer->terms.inputs_vary);
    state->rounds_since_alone++;
    return true;
}

bool pairer_take(Pairer *pairer, Measurement *runs)
{
    if (takes_turns(pairer)) {
        return take_turns(pairer, runs);
    }
    if (pairer->phase == PHASE_ALONE) {
        return take_alone(pairer, runs);
    }
    if (pairer->state->why_sequential == NULL) {
        levels_learn(pairer->arena, pairer->state, runs, pairer->sides);
        pairer->state->rounds_since_alone = 0;
    }
    return pairer->state->why_sequential != NULL;
}
