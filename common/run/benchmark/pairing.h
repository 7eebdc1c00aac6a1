/* Decides whether a comparison's runs take turns or go back to back, and in what slices.
 *
 * It begins with a trial: rounds that run alone, and then one that is interleaved and must agree
 * with them. Every rule treats the sides alike, so none can favor one. docs/reference/pairing.md
 * has the rules. */
#pragma once

#include "proto/task.pb-c.h"
#include "run/benchmark/benchmark.h"

typedef struct Pairer Pairer;

typedef struct {
    Pb__PairingChoice choice;
    const Pb__Pairing *earlier; /* what the comparison's earlier rounds have decided, or NULL */
    bool allows_set_time;       /* a run may end by its own clock, even if that is not declared */
    bool inputs_vary;
} PairingTerms;

const char *pairing_choice_name(Pb__PairingChoice choice);

/* As choice_read. */
bool pairing_choice_read(const char *what, const char *word, Pb__PairingChoice *choice,
                         GError **error);

/* The arena owns it, and all that it returns. */
Pairer *pairer_new(Arena *arena, const PairingTerms *terms, unsigned sides);

Manner pairer_plan(const Pairer *pairer, GRand *random);

/* Learns from the round that was planned last, and scales its figures if it was interleaved.
 * Returns whether it counts. If not, the next round must get the same input. */
bool pairer_take(Pairer *pairer, Measurement *runs);

/* Runs go back to back from now on. `why` is a clause, or NULL to change nothing. */
void pairer_give_up(Pairer *pairer, const char *why);

bool pairer_has_decided(const Pairer *pairer);
Pb__Pairing *pairer_state(const Pairer *pairer);
