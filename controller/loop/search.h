/* Which values of a search's knobs to race next.
 *
 * First each value alone. Then the values that gained, together; or if none did, some that move all
 * knobs at once. Then, for as long as the leader changes, the leader with one knob moved. */
#pragma once

#include "loop/session.h"

/* A choice has a number for each knob: 0 leaves it as it is, and n gives it its nth value. */
typedef const unsigned *Choice;

/* A choice that has been entered. */
typedef struct {
    Choice choice;
    double gain; /* NaN if it could not race */
} Tried;

/* A list of the Choices that come next, which is empty once the search is over. `leader` is NULL if
 * none could race. A `brief` search ends with the values that gained together. */
GPtrArray *search_next(const Session *session, const Pb__Search *search, const GArray *tried,
                       Choice leader, bool brief);

/* How many knobs it moves. */
unsigned search_count_moved(const Pb__Search *search, Choice choice);

/* "batch=256, gc=400". */
const char *search_describe(Arena *arena, const Pb__Search *search, Choice choice);
