/* Slow inputs. The paired test goes by the typical pair, so it overlooks a patch that is far slower
 * on a few seeds. Those are run again, since one slow pair may be the host's doing. */
#include "loop/guards.h"

#include "base/text/units.h"
#include "stats/summary.h"

#include <math.h>

enum {
    /* One slow seed in ten is among these 199 times in 200. */
    SEEDS_TO_TRY = 50,
    MOST_SUSPECTS = 5,
    REPEATS = 3,
    LEAST_SEED = 1000000000, /* as in run/benchmark/seed.h */
};

/* The sweep may last this long, or as long as the pairs did. */
static const double SWEEP_NS = 60e9;

/* Where the gain does not hold in total time, a seed need only be this many times slower. */
static const double MILDLY_SLOWER = 1.2;

static const double TRIFLE_NS = 2e6;

/* Costs are the inverses of rates. */
typedef struct {
    uint32_t seed;
    double before, after;
} Sample;

static uint32_t sweep_seed(const Audit *audit, unsigned index)
{
    const guint32 key[] = {g_str_hash(audit->session->id), audit->revision->number, index};
    g_autoptr(GRand) random = g_rand_new_with_seed_array(key, G_N_ELEMENTS(key));
    return (uint32_t)g_rand_int_range(random, LEAST_SEED, G_MAXINT32);
}

static Step order_seeds(const Audit *audit, const Work *work, const GArray *seeds)
{
    Step step = work_more_pairs(audit->session, work, seeds->len);
    step.plan.warm_up = false;
    step.plan.seeds = seeds;
    return step;
}

/* Alone, since only a run that is slow for any input needs the baseline's beside it. */
static Step sweep(const Audit *audit)
{
    const Work *compared = &audit->revision->work[audit->purpose];
    const Work *work = &audit->revision->work[PURPOSE_SWEEP];
    if (work->status != WORK_NONE) {
        return work_attempt(audit->session, work);
    }
    GArray *seeds = arena_vector(audit->session->arena, sizeof(uint32_t));
    for (unsigned i = work->seeds->len; i + compared->seeds->len < SEEDS_TO_TRY; i++) {
        const uint32_t seed = sweep_seed(audit, i);
        g_array_append_val(seeds, seed);
    }
    Step step = order_seeds(audit, work, seeds);
    step.plan.slice_ns = (uint64_t)fmax(SWEEP_NS, compared->busy_ns);
    return seeds->len > 0 ? step : STAGE_OVER;
}

/* A run of the sweep is set against the baseline's mean. */
static GArray *gather(const Audit *audit)
{
    GArray *samples = arena_vector(audit->session->arena, sizeof(Sample));
    const Work *compared = &audit->revision->work[audit->purpose];
    double usual = 0;
    for (guint i = 0; i < compared->seeds->len; i++) {
        const Pair pair = g_array_index(compared->pairs, Pair, i);
        const Sample sample = {g_array_index(compared->seeds, uint32_t, i), 1 / pair.baseline,
                               1 / pair.candidate};
        g_array_append_val(samples, sample);
        usual += sample.before / compared->seeds->len;
    }
    const Work *swept = &audit->revision->work[PURPOSE_SWEEP];
    for (guint i = 0; audit->sweeps && i < swept->seeds->len; i++) {
        const Sample sample = {g_array_index(swept->seeds, uint32_t, i), usual,
                               1 / g_array_index(swept->runs[SIDE_BASELINE], ClockRun, i).tps};
        g_array_append_val(samples, sample);
    }
    return samples;
}

static bool holds_in_total(const GArray *samples)
{
    double saved = 0;
    for (guint i = 0; i < samples->len; i++) {
        saved += g_array_index(samples, Sample, i).before - g_array_index(samples, Sample, i).after;
    }
    return saved > 0;
}

static int by_cost_added(const void *a, const void *b)
{
    const double first = ((const Sample *)a)->after - ((const Sample *)a)->before;
    const double second = ((const Sample *)b)->after - ((const Sample *)b)->before;
    return (first < second) - (first > second);
}

static const Work *repeats_of(const Audit *audit)
{
    return &audit->revision
                ->work[audit->purpose == PURPOSE_FINAL ? PURPOSE_FINAL_SEEDS : PURPOSE_SEEDS];
}

static Metric slow_seed(const Audit *audit, uint32_t seed, Pair rates)
{
    Arena *arena = audit->session->arena;
    const double times = rates.baseline / rates.candidate;
    const Limit limit = audit->session->rules.limits[GUARD_SLOW_INPUTS];
    return (Metric){
        .workload = MAIN_WORKLOAD,
        .name = arena_printf(arena, "seed %u", seed),
        .unit = "1/s",
        .before = rates.baseline,
        .after = rates.candidate,
        .change = {1 / times - 1, NAN, NAN, NAN},
        .loss = log(times),
        .guard = GUARD_SLOW_INPUTS,
        .limit = limit,
        .outcome = GUARD_OVER,
        .doubt = arena_printf(
            arena, "With seed %u it is %s times slower, as %d more pairs on that seed confirmed%s.",
            seed, units_number(times).text, REPEATS,
            times > 1 + limit.share ? "" : ", and the gain does not hold in total time"),
    };
}

/* A seed is cleared by one repeat that is not even halfway to `bar`. If it is over, `rates` gets
 * the median of each side. */
static GuardOutcome judge_repeats(const Audit *audit, uint32_t seed, double bar, Pair *rates)
{
    const Work *work = repeats_of(audit);
    double before[REPEATS];
    double after[REPEATS];
    size_t count = 0;
    for (guint i = 0; i < work->seeds->len && count < REPEATS; i++) {
        if (g_array_index(work->seeds, uint32_t, i) != seed) {
            continue;
        }
        const ClockRun *old = &g_array_index(work->runs[SIDE_BASELINE], ClockRun, i);
        const ClockRun *new = &g_array_index(work->runs[SIDE_CANDIDATE], ClockRun, i);
        if (old->tps < sqrt(bar) * new->tps ||
            (audit->session->rules.metric_is_wall && new->wall_ns - old->wall_ns < TRIFLE_NS)) {
            return GUARD_WITHIN;
        }
        before[count] = old->tps;
        after[count++] = new->tps;
    }
    if (count < REPEATS) {
        return GUARD_OPEN;
    }
    *rates = (Pair){summary_median(before, count), summary_median(after, count)};
    return rates->baseline > bar * rates->candidate ? GUARD_OVER : GUARD_WITHIN;
}

/* Returns the seeds that need another pair. */
static GArray *judge_suspects(Audit *audit)
{
    GArray *samples = gather(audit);
    g_array_sort(samples, by_cost_added);
    audit->seeds = samples->len;
    const double far = 1 + audit->session->rules.limits[GUARD_SLOW_INPUTS].share;
    const double bar =
        audit->claims_gain && !holds_in_total(samples) ? fmin(MILDLY_SLOWER, far) : far;
    GArray *open = arena_vector(audit->session->arena, sizeof(uint32_t));
    for (guint i = 0, suspects = 0; i < samples->len && suspects < MOST_SUSPECTS; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        if (sample->after <= bar * sample->before) {
            continue;
        }
        suspects++;
        Pair rates = {0};
        const GuardOutcome outcome = judge_repeats(audit, sample->seed, bar, &rates);
        if (outcome == GUARD_OVER) {
            const Metric metric = slow_seed(audit, sample->seed, rates);
            g_array_append_val(audit->metrics, metric);
            return g_array_set_size(open, 0);
        }
        g_array_append_vals(open, &sample->seed, outcome == GUARD_OPEN && open->len == 0);
    }
    return open;
}

/* The seed on which the sweep failed needs a pair too, which tells whose fault that is. */
static void add_failed_seed(const Audit *audit, GArray *open)
{
    const Work *swept = &audit->revision->work[PURPOSE_SWEEP];
    const GArray *repeated = repeats_of(audit)->seeds;
    const uint32_t seed = sweep_seed(audit, swept->seeds->len);
    bool is_needed = audit->sweeps && swept->status == WORK_FAILED && open->len == 0;
    for (guint i = 0; i < repeated->len; i++) {
        is_needed = is_needed && g_array_index(repeated, uint32_t, i) != seed;
    }
    g_array_append_vals(open, &seed, is_needed);
}

void audit_seeds(Audit *audit)
{
    const Rules *rules = &audit->session->rules;
    if (!rules->fresh_inputs || !rules->limits[GUARD_SLOW_INPUTS].is_on) {
        return;
    }
    const guint metrics = audit->metrics->len;
    GArray *open = judge_suspects(audit);
    if (audit->metrics->len > metrics || audit->need.kind != STEP_NONE) {
        return;
    }
    add_failed_seed(audit, open);
    const Work *repeats = repeats_of(audit);
    if (repeats->status == WORK_FAILED) {
        /* A seed that the baseline cannot take says nothing of the patch. */
        audit->need = work_attempt(audit->session, repeats);
        audit->failed = repeats->failed_side == SIDE_CANDIDATE ? repeats : audit->failed;
    } else if (open->len > 0) {
        audit->need = order_seeds(audit, repeats, open);
    } else if (audit->sweeps) {
        audit->need = sweep(audit);
    }
}
