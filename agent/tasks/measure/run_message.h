/* Measured runs as the controller gets them. The arena owns the messages. */
#pragma once

#include "proto/task.pb-c.h"
#include "run/benchmark/rounds.h"

/* `seed` is 0 for none. */
Pb__Run *run_message_new(Arena *arena, const Round *round, unsigned side, uint32_t seed);

Pb__Readout *run_message_readout(Arena *arena, const Measurement *measurement);
