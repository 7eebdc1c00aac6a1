/* A measured run, as the controller gets it. */
#pragma once

#include "base/arena.h"
#include "proto/task.pb-c.h"
#include "run/benchmark/rounds.h"

Pb__Run *run_message_new(Arena *arena, const Round *round, unsigned side, uint32_t seed);
Pb__Readout *run_message_readout(Arena *arena, const Measurement *measurement);
