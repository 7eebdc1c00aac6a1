#include "unit.h"

#include "run/benchmark/pairing.h"

#include <math.h>

/* A made-up pair of programs, on a host whose speed varies from run to run. */
typedef struct {
    double ms[2];
    double refill_ms[2]; /* lost in each turn */
    double on_clock[2];  /* the share of its time in which it spins until a moment has come */
    double memory;
    bool prints;
} World;

typedef struct {
    const char *why_sequential;
    double slice_ms, gain, baseline_rate;
    unsigned uncounted;
} Outcome;

static void measure(const World *world, unsigned side, double slice_ms, double slowness,
                    Measurement *run)
{
    const bool takes_turns = slice_ms > 0;
    const double loss =
        takes_turns ? world->refill_ms[side] / slice_ms - world->on_clock[side] / 2 : 0;
    const double ns = 1e6 * world->ms[side] * slowness * (1 + loss);
    run->usage = (Usage){.wall_ns = (uint64_t)ns,
                         .user_ns = (uint64_t)ns,
                         .stopped_ns = takes_turns ? (uint64_t)ns : 0,
                         .peak_memory_bytes = (uint64_t)world->memory};
    run->reading =
        (Reading){METRIC_THROUGHPUT, .value = 1e9 / (world->prints && takes_turns ? 2 * ns : ns)};
    g_array_set_size(run->figures, 0);
    g_array_append_vals(run->figures, &(Reading){"wall", "ns", ns, .better = BETTER_LOWER}, 1);
}

static Outcome compare(Arena *arena, World world, double noise, GRand *random)
{
    const BenchmarkSpec spec = {.metric = world.prints ? METRIC_DEFAULT : METRIC_WALL};
    g_autoptr(Benchmark) benchmark = benchmark_new(NULL, &spec, NULL);
    Pairer *pairer = pairer_new(arena, &(PairingTerms){.choice = PB__PAIRING_CHOICE__AUTO}, 2);
    const Pb__Pairing *state = pairer_state(pairer);
    Measurement runs[2];
    for (unsigned side = 0; side < 2; side++) {
        runs[side] =
            (Measurement){.figures = arena_vector(arena, sizeof(Reading)), .benchmark = benchmark};
    }
    for (unsigned uncounted = 0;; uncounted++) {
        const bool takes_turns = pairer_plan(pairer, random).takes_turns;
        const double slice_ms = takes_turns ? (double)state->slice_ns / 1e6 : 0;
        const double shared = g_rand_double_range(random, -noise, noise);
        for (unsigned side = 0; side < 2; side++) {
            const double luck = takes_turns ? shared : g_rand_double_range(random, -noise, noise);
            measure(&world, side, slice_ms, 1 + luck, &runs[side]);
        }
        if (pairer_take(pairer, runs)) {
            return (Outcome){state->why_sequential, slice_ms,
                             runs[1].reading.value / runs[0].reading.value - 1,
                             runs[0].reading.value, uncounted};
        }
        assert_true(uncounted < 12);
    }
}

TEST(a_plain_program_on_a_noisy_host_is_interleaved_at_its_own_level)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned interleaved = 0;
    unsigned uncounted = 0;
    for (unsigned i = 0; i < 400; i++) {
        const World world = {{204, 200}, .memory = 2e6, .prints = i % 2 == 0};
        const Outcome outcome = compare(arena, world, 0.12, random);
        interleaved += outcome.why_sequential == NULL;
        uncounted += outcome.uncounted;
        assert_true(outcome.why_sequential != NULL || fabs(outcome.gain - 0.02) < 1e-6);
        assert_true(fabs(log(outcome.baseline_rate * 0.204)) < 0.15);
    }
    assert_in_range(interleaved, 380, 400);
    assert_in_range(uncounted, 2 * 380, 3 * 400);
}

TEST(a_gain_that_lies_in_the_cache_keeps_its_size)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (unsigned i = 0; i < 200; i++) {
        /* Short turns would hide all of it. */
        const World world = {{300, 200}, {0, 1.5}, .memory = 30e6, .prints = i % 2 == 0};
        const Outcome outcome = compare(arena, world, 0.05, random);
        assert_true(outcome.why_sequential != NULL || fabs(outcome.gain - 0.5) < 0.05);
    }
}

TEST(turns_that_slow_a_program_down_get_longer_or_end)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    const Outcome mild = compare(arena, (World){{200, 200}, {2, 2}, .memory = 9e6}, 0.02, random);
    assert_true(mild.slice_ms > 20);
    const Outcome bad = compare(arena, (World){{200, 200}, {15, 15}, .memory = 9e6}, 0.02, random);
    assert_string_equal(bad.why_sequential, "taking turns slows a run down");
}

TEST(a_side_that_spins_on_the_clock_is_not_interleaved)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (unsigned i = 0; i < 100; i++) {
        World world = {{200, 200}, .memory = 2e6, .prints = i % 2 == 0};
        world.on_clock[i / 2 % 2] = i < 50 ? 1 : 0.3;
        assert_non_null(compare(arena, world, 0.02, random).why_sequential);
    }
}

TEST(the_level_of_varying_inputs_is_not_that_of_the_trial_s_one)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(Benchmark) benchmark =
        benchmark_new(NULL, &(BenchmarkSpec){.metric = METRIC_WALL}, NULL);
    const PairingTerms terms = {PB__PAIRING_CHOICE__AUTO, .inputs_vary = true};
    Pairer *pairer = pairer_new(arena, &terms, 2);
    Measurement runs[2];
    for (unsigned side = 0; side < 2; side++) {
        runs[side] =
            (Measurement){.figures = arena_vector(arena, sizeof(Reading)), .benchmark = benchmark};
    }
    double ms = 2000;
    for (unsigned round = 0; round < 40; round++) {
        const bool takes_turns = pairer_plan(pairer, random).takes_turns;
        const double slowness = g_rand_double_range(random, 0.99, 1.01) * (takes_turns ? 1.08 : 1);
        for (unsigned side = 0; side < 2; side++) {
            measure(&(World){{ms, ms}, .memory = 2e6}, side, takes_turns ? 20 : 0, slowness,
                    &runs[side]);
        }
        if (pairer_take(pairer, runs)) {
            assert_true(takes_turns && fabs(log(runs[0].reading.value * ms / 1e3)) < 0.04);
            ms = g_rand_double_range(random, 100, 400);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_program_on_a_noisy_host_is_interleaved_at_its_own_level),
        cmocka_unit_test(a_gain_that_lies_in_the_cache_keeps_its_size),
        cmocka_unit_test(turns_that_slow_a_program_down_get_longer_or_end),
        cmocka_unit_test(a_side_that_spins_on_the_clock_is_not_interleaved),
        cmocka_unit_test(the_level_of_varying_inputs_is_not_that_of_the_trial_s_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
