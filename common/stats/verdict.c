/* Everything here works on the logarithms of the pairs' ratios. */
#include "stats/verdict.h"

#include "stats/evidence.h"
#include "stats/summary.h"

#include <glib.h>
#include <math.h>

enum {
    MEDIAN3_PAIRS = 3,
    MOST_PAIRS_NEEDED = 1000000,
};

typedef struct {
    VerdictKind kind;
    size_t pairs;
} Stop;

/* How far the truth may be above an unlucky estimate, in standard errors. */
static const double BAD_LUCK = 1.5;

/* The test after some pairs. */
typedef struct {
    double gain_bar, loss_bar; /* `min_gain`, upward and downward */
    double luck;
    Evidence faster, slower, below_bar;
    /* The estimate is the median of the means of two ratios, so counting the means that pass a bar
     * tells whether it does. */
    size_t means, means_above, means_below;
} Tally;

void verdict_allow_for_luck(Decision *decision, double luck)
{
    decision->luck = luck;
    decision->min_gain = fmax(decision->min_gain, luck);
}

static double *log_ratios(const Pair *pairs, size_t count)
{
    double *ratios = g_new(double, count + 1);
    for (size_t i = 0; i < count; i++) {
        ratios[i] = log(pairs[i].candidate) - log(pairs[i].baseline);
    }
    return ratios;
}

/* Takes in the last of `count` ratios. */
static void tally_add(Tally *tally, const double *ratios, size_t count)
{
    const double ratio = ratios[count - 1];
    evidence_add(&tally->faster, ratio - tally->luck);
    evidence_add(&tally->slower, -ratio - tally->luck);
    evidence_add(&tally->below_bar, tally->gain_bar - ratio);
    tally->means += count;
    for (size_t i = 0; i < count; i++) {
        tally->means_above += ratios[i] + ratio > 2 * tally->gain_bar;
        tally->means_below += ratios[i] + ratio < 2 * tally->loss_bar;
    }
}

/* A loss is shown to be no gain a pair or two before it is shown to be a loss, so a comparison that
 * looks like one goes on while it can. */
static VerdictKind tally_verdict(const Tally *tally, double false_accept, bool last)
{
    const bool looks_faster = 2 * tally->means_above > tally->means;
    const bool looks_slower = 2 * tally->means_below > tally->means;
    if (looks_faster && evidence_strength(&tally->faster) >= 1 / false_accept) {
        return VERDICT_FASTER;
    }
    if (looks_slower && evidence_strength(&tally->slower) >= 1 / false_accept) {
        return VERDICT_SLOWER;
    }
    if (!looks_faster && (!looks_slower || last) &&
        evidence_strength(&tally->below_bar) >= 1 / false_accept) {
        return VERDICT_NO_GAIN;
    }
    return last ? VERDICT_INCONCLUSIVE : VERDICT_UNDECIDED;
}

static Stop find_paired_stop(const Decision *decision, const Pair *pairs, size_t count, bool ended)
{
    count = MIN(count, decision->max_pairs);
    ended = ended || count == decision->max_pairs;
    if (count == 0 || count < MIN(decision->min_pairs, decision->max_pairs)) {
        return (Stop){ended ? VERDICT_INCONCLUSIVE : VERDICT_UNDECIDED, count};
    }
    g_autofree double *ratios = log_ratios(pairs, count);
    Tally tally = {.gain_bar = log1p(decision->min_gain),
                   .loss_bar = log1p(-fmin(decision->min_gain, 1)),
                   .luck = log1p(decision->luck),
                   .faster = evidence_start(),
                   .slower = evidence_start(),
                   .below_bar = evidence_start()};
    Stop stop = {VERDICT_UNDECIDED, 0};
    while (stop.kind == VERDICT_UNDECIDED && stop.pairs < count) {
        tally_add(&tally, ratios, ++stop.pairs);
        if (stop.pairs >= MIN(decision->min_pairs, count)) {
            stop.kind = tally_verdict(&tally, decision->false_accept, ended && stop.pairs == count);
        }
    }
    return stop;
}

/* The range of three ratios holds their true median three times in four. */
static Gain median3_gain(const Pair *pairs)
{
    double baseline[MEDIAN3_PAIRS];
    double candidate[MEDIAN3_PAIRS];
    Gain gain = {.low = INFINITY, .high = -INFINITY, .level = 0.75};
    for (size_t i = 0; i < MEDIAN3_PAIRS; i++) {
        baseline[i] = pairs[i].baseline;
        candidate[i] = pairs[i].candidate;
        gain.low = fmin(gain.low, candidate[i] / baseline[i] - 1);
        gain.high = fmax(gain.high, candidate[i] / baseline[i] - 1);
    }
    gain.estimate =
        summary_median(candidate, MEDIAN3_PAIRS) / summary_median(baseline, MEDIAN3_PAIRS) - 1;
    return gain;
}

static Stop find_stop(const Decision *decision, const Pair *pairs, size_t count, bool ended)
{
    if (decision->rule == RULE_PAIRED) {
        return find_paired_stop(decision, pairs, count, ended);
    }
    if (count < MEDIAN3_PAIRS) {
        return (Stop){ended ? VERDICT_INCONCLUSIVE : VERDICT_UNDECIDED, count};
    }
    const double gain = median3_gain(pairs).estimate;
    if (fabs(gain) <= decision->min_gain + 1e-12) {
        return (Stop){VERDICT_NO_GAIN, MEDIAN3_PAIRS};
    }
    return (Stop){gain > 0 ? VERDICT_FASTER : VERDICT_SLOWER, MEDIAN3_PAIRS};
}

/* One end of the interval: the shift nearest to `center` that the ratios are shown to lie beyond.
 * `direction` is 1 for the low end. */
static double find_bound(const Decision *decision, const double *ratios, size_t count,
                         double center, double direction)
{
    const double enough = 1 / decision->false_accept;
    double range = 0;
    for (size_t i = 0; i < count; i++) {
        range = fmax(range, fabs(ratios[i] - center));
    }
    double inside = center;
    double outside = center - direction * (20 * range + 1);
    if (evidence_beyond(ratios, count, outside, direction) < enough) {
        return NAN;
    }
    /* The shifts that decide the verdict go first, so that the interval always agrees with it. */
    const double decisive[] = {0, log1p(decision->min_gain)};
    for (size_t step = 0; step < 48 && fabs(outside - inside) > 1e-5 * fabs(outside - center);
         step++) {
        const double shift =
            step < G_N_ELEMENTS(decisive) ? decisive[step] : (inside + outside) / 2;
        if ((shift - inside) * (shift - outside) < 0) {
            *(evidence_beyond(ratios, count, shift, direction) >= enough ? &outside : &inside) =
                shift;
        }
    }
    return fabs(outside - center) < 1e-11 ? center : outside;
}

Gain verdict_gain(const Decision *decision, const Pair *pairs, size_t count)
{
    g_autofree double *ratios = log_ratios(pairs, count);
    const double center = summary_center(ratios, count);
    return (Gain){.estimate = expm1(center),
                  .low = expm1(find_bound(decision, ratios, count, center, 1)),
                  .high = expm1(find_bound(decision, ratios, count, center, -1)),
                  .level = 1 - 2 * decision->false_accept};
}

static unsigned clear_gain_pairs(const Decision *decision)
{
    Evidence evidence = evidence_start();
    unsigned pairs = 0;
    for (; pairs < 1000 && evidence_strength(&evidence) < 1 / decision->false_accept; pairs++) {
        evidence_add(&evidence, 1);
    }
    return pairs;
}

unsigned verdict_fewest_pairs(const Decision *decision)
{
    const unsigned clear = clear_gain_pairs(decision);
    return decision->rule == RULE_MEDIAN3 ? MEDIAN3_PAIRS : MAX(clear, decision->min_pairs);
}

/* Evidence grows by about e^(d^2/2) a pair, for a gain of d times a pair's noise. This is the
 * d * sqrt(pairs) at which it typically suffices, with a tenth more for heavy tails. */
static double signal_needed(const Decision *decision)
{
    return 1.1 * sqrt(2 * log(3 / decision->false_accept));
}

/* Of `pairs`, how many are left to outweigh noise, beyond what even a clear gain takes. */
static double spare_pairs(const Decision *decision, double pairs)
{
    return sqrt(fmax(pairs * pairs - pow(clear_gain_pairs(decision), 2), 1));
}

unsigned verdict_pairs_needed(const Decision *decision, double noise, double gain)
{
    if (decision->rule == RULE_MEDIAN3 || !(noise > 0)) {
        return verdict_fewest_pairs(decision);
    }
    const double for_noise = pow(signal_needed(decision) * G_SQRT2 * noise / log1p(gain), 2);
    const double pairs = ceil(hypot(clear_gain_pairs(decision), for_noise));
    return MAX((unsigned)fmin(pairs, MOST_PAIRS_NEEDED), decision->min_pairs);
}

double verdict_resolvable_gain(const Decision *decision, double noise)
{
    const double nine_in_ten = 1.8; /* 1.28 for normal noise */
    return expm1((signal_needed(decision) + nine_in_ten) * G_SQRT2 * noise /
                 sqrt(spare_pairs(decision, decision->max_pairs)));
}

/* What would settle the verdict, if the estimate is the truth. */
static void add_needs(const Decision *decision, Verdict *verdict)
{
    const double estimate = log1p(verdict->gain.estimate);
    const double distance = fmax(fabs(estimate), log1p(decision->min_gain) - estimate);
    const unsigned likely = verdict_pairs_needed(decision, verdict->noise, expm1(distance));
    const unsigned more = verdict->pairs + MAX(verdict->pairs / 4, 1);
    verdict->pairs_needed = MAX(likely, more);
    if (verdict->pairs_needed > decision->max_pairs && verdict->noise > 0 &&
        decision->max_pairs > clear_gain_pairs(decision)) {
        verdict->noise_needed = verdict->noise * sqrt(spare_pairs(decision, decision->max_pairs) /
                                                      spare_pairs(decision, verdict->pairs_needed));
    }
}

static Verdict verdict_at(const Decision *decision, const Pair *pairs, Stop stop)
{
    g_autofree double *ratios = log_ratios(pairs, stop.pairs);
    Verdict verdict = {
        .kind = stop.kind,
        .pairs = (unsigned)stop.pairs,
        .gain = decision->rule == RULE_MEDIAN3 && stop.pairs == MEDIAN3_PAIRS
                    ? median3_gain(pairs)
                    : verdict_gain(decision, pairs, stop.pairs),
        .false_accept = decision->false_accept,
        .noise = summary_spread(ratios, stop.pairs) / G_SQRT2,
        .noise_needed = NAN,
    };
    if (verdict.kind == VERDICT_INCONCLUSIVE) {
        add_needs(decision, &verdict);
    }
    return verdict;
}

/* A stricter test takes more pairs, so it may have more in proportion. */
static Decision at_family_rate(Decision decision, size_t pairs_so_far)
{
    const double most = decision.max_pairs * log(decision.family_rate) / log(decision.false_accept);
    decision.false_accept = decision.family_rate;
    decision.min_pairs = (unsigned)pairs_so_far;
    decision.max_pairs =
        MAX((unsigned)fmin(ceil(most), DECISION_MOST_PAIRS), verdict_fewest_pairs(&decision));
    return decision;
}

/* Only "faster" pays for the family. If it holds, it stands as it was first found. If not,
 * `decision` becomes the stricter one that gave the other verdict. */
static Stop find_family_stop(Decision *decision, const Pair *pairs, size_t count, bool ended)
{
    const Stop alone = find_stop(decision, pairs, count, ended);
    if (alone.kind != VERDICT_FASTER || decision->rule != RULE_PAIRED ||
        !(decision->family_rate > 0 && decision->family_rate < decision->false_accept)) {
        return alone;
    }
    const Decision strict = at_family_rate(*decision, alone.pairs);
    const Stop stop = find_stop(&strict, pairs, count, ended);
    if (stop.kind == VERDICT_FASTER) {
        return alone;
    }
    *decision = strict;
    return stop;
}

static Verdict judge(Decision decision, const Pair *pairs, size_t count, bool ended)
{
    const Stop stop = find_family_stop(&decision, pairs, count, ended);
    return verdict_at(&decision, pairs, stop);
}

Verdict verdict_judge(const Decision *decision, const Pair *pairs, size_t count)
{
    return judge(*decision, pairs, count, false);
}

Verdict verdict_conclude(const Decision *decision, const Pair *pairs, size_t count)
{
    return judge(*decision, pairs, count, true);
}

bool verdict_is_settled(const Decision *decision, const Pair *pairs, size_t count)
{
    Decision own = *decision;
    return find_family_stop(&own, pairs, count, false).kind != VERDICT_UNDECIDED;
}

bool verdict_is_hopeless(const Decision *decision, const Pair *pairs, size_t count)
{
    g_autofree double *ratios = log_ratios(pairs, count);
    const double spread = summary_spread(ratios, count);
    const double at_best =
        expm1(summary_center(ratios, count) + BAD_LUCK * spread / sqrt((double)count));
    return at_best <= decision->min_gain ||
           verdict_pairs_needed(decision, spread / G_SQRT2, at_best) > decision->max_pairs;
}

/* 1/2 + 1/6 + 1/12 + ... = 1. A true gain has risked nothing, so it hands its part on. */
double verdict_family_rate(double false_accept, unsigned failures)
{
    return false_accept / ((failures + 1.0) * (failures + 2.0));
}
