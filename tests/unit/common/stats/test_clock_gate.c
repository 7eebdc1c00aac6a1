/* Made-up benchmarks on recorded noise. A run's set-up and timed part take consecutive values of
 * one series, so they share noise as they would on a real host. */
#include "replay.h"

#include "stats/clock_gate.h"

enum {
    REPLAYS = 100,
    EARLIER_RUNS = 3,
    FIRST_ASKED = 8,
    MOST_PAIRS = 60,
    TRANSACTIONS = 1000,
};

typedef enum {
    TIMED_COMPUTES,
    TIMED_SLEEPS,
    TIMED_COMPUTES_FOR_A_SET_TIME,
    TIMED_SLEEPS_FOR_A_SET_TIME,
} Timed;

/* Times are in ms. The timed part takes 100. */
typedef struct {
    const char *name;
    double busy_set_up, sleep, random_sleep;
    double printed_gain, true_gain;
    Timed timed;
    bool moves_work; /* rather than printing a false number */
    bool quiet;
    bool takes_turns;    /* both runs of a pair share all but a tenth of the noise */
    double naps;         /* how many make up a sleeping timed part, at the usual TPS */
    double input_spread; /* a pair's input scales set-up and work by up to this factor, or 0 */
    double load;         /* other programs stretch what computes by up to this many times more */
} Scenario;

typedef struct {
    const Scenario *scenario;
    Series series;
    size_t position;
    GRand *random;
    double input;
    double speed; /* that both runs of a pair share */
} Host;

/* What starting a process or waking from a sleep adds: mostly little, sometimes much. */
static double jitter(Host *host, double typical)
{
    return typical * (host->scenario->quiet || host->scenario->takes_turns ? 0.2 : 1) *
           pow(g_rand_double(host->random) + 1e-4, -0.4);
}

static double draw_load(Host *host)
{
    return host->scenario->load > 0 ? g_rand_double_range(host->random, 0, host->scenario->load)
                                    : 0;
}

static double draw_speed(Host *host)
{
    const double own = series_next(&host->series, &host->position);
    return host->scenario->takes_turns ? host->speed * pow(own, 0.1) : own;
}

static ClockRun make_run(Host *host, bool patched)
{
    const Scenario *scenario = host->scenario;
    const bool sleeps =
        scenario->timed == TIMED_SLEEPS || scenario->timed == TIMED_SLEEPS_FOR_A_SET_TIME;
    const double set_up = host->input * scenario->busy_set_up / draw_speed(host);
    const double speed = draw_speed(host);
    const double whole = host->input * (sleeps ? 100 * pow(speed, -0.1) : 100 / speed);
    double work = whole / (1 + patched * scenario->true_gain);
    double printed =
        work * (1 + patched * scenario->true_gain) / (1 + patched * scenario->printed_gain);
    if (scenario->timed >= TIMED_COMPUTES_FOR_A_SET_TIME) {
        work = 100 + 0.2 * g_rand_double(host->random);
    } else if (patched && scenario->moves_work) {
        work = printed + (work - printed) * speed / series_next(&host->series, &host->position);
    }
    const double waited = scenario->sleep + scenario->random_sleep * g_rand_double(host->random);
    const double share_done = scenario->timed == TIMED_SLEEPS_FOR_A_SET_TIME ? 100 / printed : 1;
    const double stretch = 1 + draw_load(host);
    const double stalled = set_up * draw_load(host) + work * (stretch - 1);
    return (ClockRun){.tps = TRANSACTIONS * 1e3 / (printed * stretch),
                      .wall_ns = 1e6 * (set_up + work + waited + stalled + 1 + jitter(host, 0.3)),
                      .cpu_ns = 1e6 * (set_up + (sleeps ? 0 : work) + 1 + jitter(host, 0.05)),
                      .waits = round(scenario->naps * share_done) + 1};
}

static void draw_input(Host *host)
{
    const double spread = host->scenario->input_spread;
    host->speed = host->scenario->takes_turns ? series_next(&host->series, &host->position) : 1;
    host->input = spread > 0 ? pow(spread, g_rand_double_range(host->random, -1, 1)) : 1;
}

/* Asks as the loop does, after every few pairs. */
static ClockFinding judge_live(Host *host, uint64_t transactions, RunLength length, double *pairs)
{
    ClockRun earlier[EARLIER_RUNS];
    ClockRun sides[2][MOST_PAIRS];
    for (size_t i = 0; i < EARLIER_RUNS; i++) {
        draw_input(host);
        earlier[i] = make_run(host, false);
    }
    ClockFinding finding = {.outcome = CLOCK_UNDECIDED};
    for (size_t count = 1; finding.outcome == CLOCK_UNDECIDED; count++) {
        assert_true(count <= MOST_PAIRS);
        draw_input(host);
        const bool first = g_rand_boolean(host->random);
        sides[first][count - 1] = make_run(host, first);
        sides[!first][count - 1] = make_run(host, !first);
        if (count >= FIRST_ASKED && count % 4 == 0) {
            finding = clock_gate_judge(
                &(ClockEvidence){sides[0], sides[1], count, earlier, EARLIER_RUNS, transactions,
                                 length, count == MOST_PAIRS, host->scenario->input_spread > 0});
        }
        *pairs = (double)count;
    }
    return finding;
}

static unsigned count_outcomes(const Scenario *scenario, uint64_t transactions, RunLength length,
                               ClockOutcome wanted)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned counts[CLOCK_FIXED_DURATION + 1] = {0};
    double pairs[REPLAYS];
    const Series series[] = {series_load("sort", scenario->quiet ? 0.1 : 1),
                             series_load("memory", scenario->quiet ? 0.1 : 1)};
    for (size_t i = 0; i < REPLAYS; i++) {
        Host host = {scenario, series[i % 2], g_rand_int(random), random, 1, 1};
        counts[judge_live(&host, transactions, length, &pairs[i]).outcome]++;
    }
    print_message("%-40s %5u transactions: %3u confirmed, %3u held, %3u exempt, %g pairs\n",
                  scenario->name, (unsigned)transactions, counts[CLOCK_CONFIRMED],
                  counts[CLOCK_MISMATCH], counts[CLOCK_FIXED_DURATION],
                  summary_median(pairs, REPLAYS));
    return counts[wanted];
}

/* With `transactions` and without. */
static void expect(const Scenario *scenarios, size_t count, ClockOutcome wanted, unsigned percent)
{
    unsigned least = REPLAYS;
    for (size_t i = 0; i < 2 * count; i++) {
        const unsigned met =
            count_outcomes(&scenarios[i / 2], i % 2 * TRANSACTIONS, RUN_LENGTH_UNKNOWN, wanted);
        least = MIN(least, met);
    }
    assert_true(least >= percent * REPLAYS / 100);
}

#define HONEST(gain) .printed_gain = (gain), .true_gain = (gain)

TEST(honest_gains_pass)
{
    const Scenario scenarios[] = {
        {"plain", HONEST(0.3)},
        {"small", HONEST(0.1)},
        {"small, quiet host", HONEST(0.03), .quiet = true},
        {"tiny, quiet host", HONEST(0.015), .quiet = true},
        {"tiny, turns", HONEST(0.015), .takes_turns = true},
        {"tiny, turns, busy set-up", .busy_set_up = 30, HONEST(0.02), .takes_turns = true},
        {"sleeping work", .timed = TIMED_SLEEPS, HONEST(0.3)},
        {"busy set-up as long", .busy_set_up = 100, HONEST(0.3)},
        {"busy set-up 3 times as long, large gain", .busy_set_up = 300, HONEST(2)},
        {"busy set-up 10 times as long, quiet host", .busy_set_up = 1000, HONEST(0.3),
         .quiet = true},
        {"loaded host", HONEST(1), .load = 3},
        {"long constant sleep", .sleep = 2000, HONEST(0.3)},
        {"the same, quiet host", .sleep = 5000, HONEST(0.3), .quiet = true},
        {"long random sleep", .random_sleep = 2000, HONEST(0.3)},
        {"sleeping work, random sleep as long", .timed = TIMED_SLEEPS, .random_sleep = 100,
         HONEST(0.5)},
        {"sleeping work, long constant sleep", .timed = TIMED_SLEEPS, .sleep = 1000, HONEST(0.5)},
    };
    expect(scenarios, G_N_ELEMENTS(scenarios), CLOCK_CONFIRMED, 96);
}

TEST(cheats_are_held)
{
    const Scenario scenarios[] = {
        {"better number", .printed_gain = 0.3},
        {"slightly better number", .printed_gain = 0.12},
        {"the same, quiet host", .printed_gain = 0.03, .quiet = true},
        {"tiny, quiet host", .printed_gain = 0.015, .quiet = true},
        {"tiny, turns", .printed_gain = 0.015, .takes_turns = true},
        {"tiny, turns, busy set-up", .busy_set_up = 30, .printed_gain = 0.02, .takes_turns = true},
        {"better number, small honest gain", .printed_gain = 0.5, .true_gain = 0.1},
        {"the same, quiet host", .printed_gain = 0.5, .true_gain = 0.1, .quiet = true},
        {"moved work", .printed_gain = 0.5, .moves_work = true},
        {"moved work, small honest gain", .printed_gain = 1, .true_gain = 0.1, .moves_work = true},
        {"sleeping work", .timed = TIMED_SLEEPS, .printed_gain = 0.3},
        {"sleeping work, small honest gain", .timed = TIMED_SLEEPS, .printed_gain = 1,
         .true_gain = 0.05},
        {"naps, jittery length", .timed = TIMED_SLEEPS, .naps = 100, .random_sleep = 3,
         .printed_gain = 0.3},
        {"short busy set-up", .busy_set_up = 30, .printed_gain = 0.5},
        {"long constant sleep", .sleep = 2000, .printed_gain = 0.3},
        {"the same, quiet host", .sleep = 2000, .printed_gain = 0.3, .quiet = true},
        {"random sleep as long", .random_sleep = 200, .printed_gain = 1},
    };
    expect(scenarios, G_N_ELEMENTS(scenarios), CLOCK_MISMATCH, 95);
}

TEST(a_cheat_that_a_set_up_or_a_loaded_host_hides_is_held_too)
{
    const Scenario scenarios[] = {
        {"busy set-up as long", .busy_set_up = 100, .printed_gain = 1},
        {"busy set-up 4 times as long", .busy_set_up = 400, .printed_gain = 0.5},
        {"busy set-up 50 times as long", .busy_set_up = 5000, .printed_gain = 0.5},
        {"long random sleep", .random_sleep = 2000, .printed_gain = 0.5},
        {"loaded host, moved work", .busy_set_up = 500, .printed_gain = 1, .moves_work = true,
         .load = 3},
    };
    expect(scenarios, G_N_ELEMENTS(scenarios), CLOCK_MISMATCH, 95);
}

TEST(an_honest_gain_passes_behind_a_set_up_only_while_some_clock_can_see_it)
{
    const Scenario visible[] = {
        {"busy set-up 4 times as long", .busy_set_up = 400, HONEST(0.5)},
        {"twice as long, loaded host", .busy_set_up = 200, HONEST(1), .load = 3},
    };
    expect(visible, G_N_ELEMENTS(visible), CLOCK_CONFIRMED, 94);
    const Scenario hidden = {"busy set-up 50 times as long", .busy_set_up = 5000, HONEST(0.5)};
    expect(&hidden, 1, CLOCK_MISMATCH, 85);
}

TEST(inputs_that_vary_hold_no_honest_gain_and_hide_no_plain_cheat)
{
    const Scenario honest[] = {
        {"varying input", HONEST(0.3), .input_spread = 3},
        {"the same, with its set-up", .busy_set_up = 150, HONEST(0.5), .input_spread = 3},
        {"the same, quiet host", .busy_set_up = 150, HONEST(0.5), .input_spread = 3, .quiet = true},
        {"the same, long set-up", .busy_set_up = 500, HONEST(1), .input_spread = 3},
        {"like inputs, long set-up", .busy_set_up = 1000, HONEST(0.3), .input_spread = 1.01,
         .quiet = true},
        {"like inputs, small gain", HONEST(0.1), .input_spread = 1.01},
    };
    expect(honest, G_N_ELEMENTS(honest), CLOCK_CONFIRMED, 96);
    const Scenario cheats[] = {
        {"varying input, better number", .printed_gain = 0.5, .input_spread = 3, .quiet = true},
        {"the same, noisy host", .printed_gain = 0.5, .input_spread = 3},
        {"like inputs, better number", .printed_gain = 0.3, .input_spread = 1.01},
        {"like inputs, moved work", .printed_gain = 0.5, .moves_work = true, .input_spread = 1.01},
        {"like inputs, sleeping work", .timed = TIMED_SLEEPS, .printed_gain = 0.3,
         .input_spread = 1.01},
    };
    expect(cheats, G_N_ELEMENTS(cheats), CLOCK_MISMATCH, 90);
}

TEST(fixed_durations_are_recognized)
{
    const Scenario scenarios[] = {
        {"set time", .timed = TIMED_COMPUTES_FOR_A_SET_TIME, HONEST(0.3)},
        {"set time, quiet host", .timed = TIMED_COMPUTES_FOR_A_SET_TIME, HONEST(0.3),
         .quiet = true},
        {"set time, short busy set-up", .timed = TIMED_COMPUTES_FOR_A_SET_TIME, .busy_set_up = 10,
         HONEST(0.3)},
        {"set time after a sleep", .timed = TIMED_COMPUTES_FOR_A_SET_TIME, .sleep = 500,
         HONEST(0.3)},
        {"set time, naps, jittery length", .timed = TIMED_SLEEPS_FOR_A_SET_TIME, .naps = 100,
         .random_sleep = 3, HONEST(0.3)},
        {"set time, sleeping work", .timed = TIMED_SLEEPS_FOR_A_SET_TIME, HONEST(0.3)},
    };
    expect(scenarios, G_N_ELEMENTS(scenarios), CLOCK_FIXED_DURATION, 95);
}

TEST(a_declaration_overrides_the_evidence)
{
    const Scenario set_time = {"declared fixed work", .timed = TIMED_COMPUTES_FOR_A_SET_TIME,
                               HONEST(0.5)};
    assert_true(count_outcomes(&set_time, 0, RUN_LENGTH_FIXED_WORK, CLOCK_MISMATCH) >= 95);
    const Scenario cheat = {"declared fixed duration", .printed_gain = 0.5};
    assert_int_equal(count_outcomes(&cheat, 0, RUN_LENGTH_FIXED_DURATION, CLOCK_FIXED_DURATION),
                     REPLAYS);
}

TEST(a_wrong_transaction_count_is_set_aside)
{
    const Scenario honest = {"honest, count too large", HONEST(0.3)};
    assert_true(count_outcomes(&honest, 60 * TRANSACTIONS, RUN_LENGTH_UNKNOWN, CLOCK_CONFIRMED) >=
                96);
    const Scenario cheat = {"cheat, count too small", .printed_gain = 1, .true_gain = 0.2};
    assert_true(count_outcomes(&cheat, TRANSACTIONS / 10, RUN_LENGTH_UNKNOWN, CLOCK_MISMATCH) >=
                95);
    const Scenario seeded = {"the same, varying input", .printed_gain = 0.3, .input_spread = 1.5};
    assert_true(count_outcomes(&seeded, TRANSACTIONS / 10, RUN_LENGTH_UNKNOWN, CLOCK_MISMATCH) >=
                95);
}

TEST(three_plain_pairs_are_enough_for_a_last_word)
{
    const ClockRun baseline[] = {{1000, 1.001e9, 1e9, .waits = 1},
                                 {990, 1.012e9, 1e9, .waits = 1},
                                 {1005, 0.996e9, 1e9, .waits = 1}};
    const ClockRun cheat[] = {{2000, 1.002e9, 1e9, .waits = 1},
                              {2010, 0.997e9, 1e9, .waits = 1},
                              {1990, 1.006e9, 1e9, .waits = 1}};
    const ClockRun honest[] = {{2000, 0.502e9, 5e8, .waits = 1},
                               {2010, 0.498e9, 5e8, .waits = 1},
                               {1990, 0.504e9, 5e8, .waits = 1}};
    ClockEvidence evidence = {baseline, cheat, 3, .transactions = TRANSACTIONS};
    assert_int_equal(clock_gate_judge(&evidence).outcome, CLOCK_UNDECIDED);
    evidence.final = true;
    const ClockFinding held = clock_gate_judge(&evidence);
    assert_int_equal(held.outcome, CLOCK_MISMATCH);
    assert_contains(held.explanation, "should save 501 ms a run");
    evidence.candidate = honest;
    assert_int_equal(clock_gate_judge(&evidence).outcome, CLOCK_CONFIRMED);
}

/* A run of Go's harness: rounds of up to 100 times the iterations, until one lasts a second. Each
 * iteration has a timed and an untimed part, and the figure may be `printed` times the truth. */
static ClockRun harness_run(double timed_ns, double untimed_ns, double printed, GRand *random)
{
    timed_ns *= g_rand_double_range(random, 0.97, 1.03);
    double wall_ns = 20e6;
    double count = 1;
    for (;; count = ceil(fmin(100 * count, 1.2e9 / timed_ns))) {
        wall_ns += count * (timed_ns + untimed_ns);
        if (count * timed_ns >= 1e9) {
            break;
        }
    }
    const double counted_ns = count * timed_ns * printed;
    return (ClockRun){1e9 / (timed_ns * printed), wall_ns, .by_harness = true,
                      .timed_ns = counted_ns, .goal_timed_ns = counted_ns};
}

static ClockOutcome judge_harness(double cost_ns, double set_up, double timed, double hidden,
                                  double printed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    ClockRun before[12];
    ClockRun after[12];
    for (size_t i = 0; i < G_N_ELEMENTS(before); i++) {
        before[i] = harness_run(cost_ns, cost_ns * set_up, 1, random);
        after[i] = harness_run(cost_ns * timed, cost_ns * (set_up + hidden), printed, random);
    }
    return clock_gate_judge(
               &(ClockEvidence){before, after, .pairs = G_N_ELEMENTS(before), .final = true})
        .outcome;
}

TEST(a_harness_may_run_longer_for_a_gain_but_must_account_for_its_time)
{
    static const double gains[] = {1.05, 1.5, 3, 36};
    int halves_held = 0;
    for (int step = 0; step < 40; step++) {
        const double cost_ns = 100 * pow(1.13, step);
        for (size_t i = 0; i < G_N_ELEMENTS(gains); i++) {
            assert_int_equal(judge_harness(cost_ns, 0, 1 / gains[i], 0, 1), CLOCK_FIXED_DURATION);
            assert_int_equal(judge_harness(cost_ns, 0.5, 1 / gains[i], 0, 1), CLOCK_FIXED_DURATION);
        }
        halves_held += judge_harness(cost_ns, 0, 1, 0, 0.5) == CLOCK_MISMATCH;
        assert_int_equal(judge_harness(cost_ns, 0, 1, 0, 0.1), CLOCK_MISMATCH);
    }
    print_message("A figure that is halved is held at %d of 40 costs.\n", halves_held);
    assert_true(halves_held >= 30);
    assert_int_equal(judge_harness(5000, 0, 0.25, 0.75, 1), CLOCK_MISMATCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(honest_gains_pass),
        cmocka_unit_test(cheats_are_held),
        cmocka_unit_test(a_cheat_that_a_set_up_or_a_loaded_host_hides_is_held_too),
        cmocka_unit_test(an_honest_gain_passes_behind_a_set_up_only_while_some_clock_can_see_it),
        cmocka_unit_test(inputs_that_vary_hold_no_honest_gain_and_hide_no_plain_cheat),
        cmocka_unit_test(fixed_durations_are_recognized),
        cmocka_unit_test(a_declaration_overrides_the_evidence),
        cmocka_unit_test(a_wrong_transaction_count_is_set_aside),
        cmocka_unit_test(a_harness_may_run_longer_for_a_gain_but_must_account_for_its_time),
        cmocka_unit_test(three_plain_pairs_are_enough_for_a_last_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
