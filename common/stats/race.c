/* Everything here works on the logarithms of the pairs' ratios. */
#include "stats/race.h"

#include "stats/summary.h"

#include <glib.h>
#include <math.h>

enum {
    FIRST_LOOK = 3,
    /* A few pairs tell little of a racer's noise, so the field's counts as this many more. */
    BORROWED_PAIRS = 2,
    SMALL_FIELD = 4, /* a larger one loses its slower half at each look */
};

/* In standard errors. */
static const double CLEARLY = 2.2;

typedef struct {
    Racer *racer;
    double center;
    double variance; /* of the center */
} Standing;

static int fastest_first(const void *a, const void *b)
{
    const Standing *first = a;
    const Standing *second = b;
    return (first->center < second->center) - (first->center > second->center)
               ?: (first->racer > second->racer) - (first->racer < second->racer);
}

/* Its `variance` is that of one pair, for now. */
static Standing measure(Racer *racer, unsigned pairs)
{
    g_autofree double *ratios = g_new(double, pairs);
    for (unsigned i = 0; i < pairs; i++) {
        ratios[i] = log(racer->pairs[i].candidate / racer->pairs[i].baseline);
    }
    Standing standing = {racer, summary_center(ratios, pairs), 0};
    for (unsigned i = 0; i < pairs; i++) {
        standing.variance += pow(ratios[i] - standing.center, 2) / (pairs - 1);
    }
    racer->judged = pairs;
    racer->gain = expm1(standing.center);
    return standing;
}

/* Sorts the field, and gives how many of it go on. */
static size_t look(const RaceTerms *terms, Standing *field, size_t count, unsigned pairs)
{
    double usual = 0;
    for (size_t i = 0; i < count; i++) {
        field[i] = measure(field[i].racer, pairs);
        usual += field[i].variance / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        field[i].variance = ((pairs - 1) * field[i].variance + BORROWED_PAIRS * usual) /
                            (pairs - 1 + BORROWED_PAIRS) / pairs;
    }
    qsort(field, count, sizeof *field, fastest_first);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        const double lag = field[0].center - field[i].center;
        const bool is_near = lag <= CLEARLY * sqrt(field[0].variance + field[i].variance) &&
                             kept < MAX(SMALL_FIELD, (count + 1) / 2);
        field[i].racer->is_in = is_near || lag <= log1p(terms->tie);
        if (field[i].racer->is_in) {
            field[kept++] = field[i];
        }
    }
    return kept;
}

/* Whether more pairs could matter: one may have a gain, and they may not all be equal. */
static bool is_open(const RaceTerms *terms, const Standing *field, size_t count)
{
    bool may_gain = false;
    bool may_differ = false;
    for (size_t i = 0; i < count; i++) {
        const double reach = CLEARLY * sqrt(field[0].variance + field[i].variance);
        may_gain |= field[i].center + CLEARLY * sqrt(field[i].variance) > log1p(terms->min_gain);
        may_differ |= i > 0 && field[0].center - field[i].center + reach > log1p(terms->tie);
    }
    return may_gain && may_differ;
}

/* A smaller change is no equal if it would not be accepted. */
static const Racer *pick(const RaceTerms *terms, const Standing *field, size_t count)
{
    const Racer *winner = field[0].racer;
    for (size_t i = 1; i < count; i++) {
        if (field[i].racer->size < winner->size && field[i].racer->gain > terms->min_gain) {
            winner = field[i].racer;
        }
    }
    return winner;
}

RaceState race_judge(const RaceTerms *terms, Racer *racers, size_t count)
{
    g_autofree Standing *field = g_new0(Standing, count);
    for (size_t i = 0; i < count; i++) {
        racers[i] = (Racer){racers[i].pairs, racers[i].count, racers[i].size, true, 0, NAN};
        field[i].racer = &racers[i];
    }
    for (unsigned pairs = FIRST_LOOK;; pairs = MIN(2 * pairs, terms->max_pairs)) {
        for (size_t i = 0; i < count; i++) {
            if (field[i].racer->count < pairs) {
                return (RaceState){.pairs = pairs};
            }
        }
        count = look(terms, field, count, pairs);
        if (pairs >= terms->max_pairs || !is_open(terms, field, count)) {
            return (RaceState){.winner = (size_t)(pick(terms, field, count) - racers)};
        }
    }
}
