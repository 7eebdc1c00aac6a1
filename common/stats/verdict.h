/* The sequential paired test, as pure functions; docs/reference/statistics.md explains it. Gains
 * and noise are fractions: 0.01 is 1%. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    RULE_PAIRED,
    RULE_MEDIAN3,
} Rule;

typedef struct {
    Rule rule;
    double min_gain;
    double false_accept; /* above 0, below 0.5 */
    unsigned min_pairs;  /* no verdict before this many; RULE_MEDIAN3 always takes 3 */
    unsigned max_pairs;
    /* For one of a family of comparisons, its part of the family's false accept rate; or 0. If that
     * is the lower, "faster" must then hold at it too, for which pairs may go past `max_pairs`. */
    double family_rate;
    double luck; /* a gain or a loss must be shown to lie beyond this; at most `min_gain` */
} Decision;

/* What a user may ask for. The runs of that many still fit one message. */
#define DECISION_MOST_PAIRS 10000U

#define DECISION_DEFAULT                                                                           \
    ((Decision){.rule = RULE_PAIRED, .min_gain = 0.01, .false_accept = 0.01, .max_pairs = 60})

/* Sets `luck`, and raises `min_gain` to it. */
void verdict_allow_for_luck(Decision *decision, double luck);

/* What to tell whoever chooses RULE_MEDIAN3. */
extern const char median3_warning[];

/* Two throughputs, finite and above 0, measured one after the other in random order. */
typedef struct {
    double baseline;
    double candidate;
} Pair;

typedef enum {
    VERDICT_UNDECIDED, /* measure another pair */
    VERDICT_FASTER,
    VERDICT_SLOWER,
    VERDICT_NO_GAIN,
    VERDICT_INCONCLUSIVE,
} VerdictKind;

/* The candidate's throughput over the baseline's, less 1. The bounds hold however the number of
 * pairs was chosen. They are NaN while there are too few pairs for any (verdict_fewest_pairs). */
typedef struct {
    double estimate; /* NaN without pairs */
    double low;
    double high;
    double level; /* of the interval: 0.98, since each end may err at `false_accept` */
} Gain;

typedef struct {
    VerdictKind kind;
    unsigned pairs; /* how many were used; later ones are ignored */
    Gain gain;
    double false_accept; /* the decision's, or its `family_rate` if "faster" did not hold at that */
    double noise;        /* of one run; NaN under two pairs */
    /* If inconclusive, what would probably settle it: this many pairs in all, or `max_pairs` on a
     * host with this noise (NaN if noise is not what was lacking). */
    unsigned pairs_needed;
    double noise_needed;
} Verdict;

/* The verdict at the first pair where a live comparison stops, or VERDICT_UNDECIDED. */
Verdict verdict_judge(const Decision *decision, const Pair *pairs, size_t count);

/* As verdict_judge when no more pairs will come, so never VERDICT_UNDECIDED. */
Verdict verdict_conclude(const Decision *decision, const Pair *pairs, size_t count);

/* Whether verdict_judge would give a verdict. Much cheaper, for asking after every pair. */
bool verdict_is_settled(const Decision *decision, const Pair *pairs, size_t count);

/* Whether `max_pairs` would hardly show a gain, even if these pairs were unlucky. To give up then
 * can lose a small gain, but never makes a false one. */
bool verdict_is_hopeless(const Decision *decision, const Pair *pairs, size_t count);

/* The `family_rate` of a comparison that follows `failures` others in which no gain held. However
 * many there are, a false gain holds in any of them at most at the rate `false_accept`. */
double verdict_family_rate(double false_accept, unsigned failures);

/* The gain over all of the pairs, with no stopping rule. */
Gain verdict_gain(const Decision *decision, const Pair *pairs, size_t count);

/* "faster", "slower", "no_gain", "inconclusive" or "undecided". */
const char *verdict_name(VerdictKind kind);

/* "Faster by 12.4% (98% interval +4.1% to +21.3%, 9 pairs)." The caller frees it. */
char *verdict_describe(const Decision *decision, const Verdict *verdict);

/* A sentence on how the runs were paired, for the caller to free. The clause is NULL if they were
 * interleaved. */
char *verdict_describe_pairing(const char *why_sequential);

/* The fewest pairs that can give a verdict, however clear they are. */
unsigned verdict_fewest_pairs(const Decision *decision);

/* The typical number of pairs that shows a true `gain`, given the noise of one run as
 * summary_noise has it. Not limited to `max_pairs`. For a patch that changes nothing, pass
 * `min_gain`. */
unsigned verdict_pairs_needed(const Decision *decision, double noise, double gain);

/* The smallest gain that `max_pairs` pairs show nine times in ten. */
double verdict_resolvable_gain(const Decision *decision, double noise);
