/* The rule for verdicts, between its message and the statistics' own type. */
#pragma once

#include "proto/config.pb-c.h"
#include "stats/verdict.h"

Decision decision_from_message(const Pb__Decision *message);
Pb__Decision decision_to_message(const Decision *decision);
