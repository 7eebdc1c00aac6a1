/* Evidence that paired differences lean above zero, gathered by betting on their signs.
 *
 * If a coin chose each pair's order and the sides do not differ, a difference is as likely
 * positive as negative whatever its size. Bets whose stakes depend only on sizes are then fair,
 * and the chance that they ever multiply their capital by 1/p is at most p (Ville's inequality).
 * That needs no assumption about the noise, and holds however often one looks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    EVIDENCE_BETTORS = 5,
    EVIDENCE_MEMORY = 31, /* how many recent sizes tell what is typical */
};

typedef struct {
    double capital[EVIDENCE_BETTORS];
    double recent[EVIDENCE_MEMORY]; /* a ring */
    double sorted[EVIDENCE_MEMORY];
    size_t count;
} Evidence;

Evidence evidence_start(void);
void evidence_add(Evidence *evidence, double difference);

/* Starts at 1. Reaching 100 shows a lean at the 1% level. */
double evidence_strength(const Evidence *evidence);

/* The strength for `direction * (value - shift)` over all values; `direction` is 1 or -1. */
double evidence_beyond(const double *values, size_t count, double shift, double direction);

/* Whether the values lean above zero, at the 1% level. It finds smaller leans than the bets do, but
 * holds only for one look, at a number of values that was set beforehand. */
bool evidence_leans_at_end(const double *values, size_t count);
