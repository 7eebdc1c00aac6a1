/* How far a patch got, gate by gate, read from the rows that loop/trial.c left behind. */
#pragma once

#include "proto/config.pb-c.h"
#include "web/parts/html.h"

/* An array of {gate, title, outcome, detail}. An outcome is passed, failed, unsure, running,
 * skipped or not_reached. Empty if there is no patch, or if it was judged from memory. */
json_t *gates_of(Arena *arena, const json_t *hypothesis, const Pb__Config *config);
