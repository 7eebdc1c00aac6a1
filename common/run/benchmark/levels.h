/* An interleaved run's figures compare with its neighbor's, but are not what the program gives
 * alone: the sides cool each other's caches, and their own clocks run on while they are stopped.
 * So each time and rate is scaled to its level in the rounds that ran alone. All sides get the same
 * factor, which leaves every ratio as it was measured. */
#pragma once

#include "proto/task.pb-c.h"
#include "run/benchmark/benchmark.h"

/* `runs` are a round's, by side. The arena owns what is added to `pairing`. */
void levels_learn(Arena *arena, Pb__Pairing *pairing, const Measurement *runs, unsigned sides);

/* If inputs vary, rounds alone are set only against the next interleaved one, which has theirs. */
void levels_apply(Pb__Pairing *pairing, Measurement *runs, unsigned sides, bool inputs_vary);

/* Takes the time that a run was stopped out of a goal that its own clock has measured. */
void levels_discount_stops(Measurement *run);

/* One thread that never sleeps would take just its CPU time on an idle host. If that is true of all
 * sides, this takes out the rest, in which other programs had the core. */
void levels_discount_queueing(Measurement *runs, unsigned sides, bool has_own_clock);
