/* How much of a difference between two builds may be luck of where their code lies. Gains are
 * fractions, and `center` is the gain that a comparison asks about: usually 0. */
#pragma once

#include "stats/verdict.h"

/* What layout alone gives a real program, at the most. */
#define LUCK_BAR 0.05

/* A difference of this much is taken for the code's own, once it is shown to be over the bar. */
#define LUCK_REACH 0.10

/* Whether there are a few pairs, and their median gain is within `reach` of 0. Not so if the sides
 * tie in every pair, since layout then has no part in the figure. */
bool luck_is_in_sight(const Pair *pairs, size_t count, double reach);

/* Whether the gain is too far from `center` to be such luck. */
bool luck_is_ruled_out(const Gain *gain, double center);
