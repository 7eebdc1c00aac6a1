/* The figures and phrases that a session's reports share. Private to report/. Those that combine
 * several members ignore `key`. */
#pragma once

#include "report/columns.h"
#include "report/row.h"

/* Baseline, Final, Target, Improvement, Status and the rest of a session's head. */
extern const Column session_head[];

/* Category, Self-time, % of active, Per-TX avg, and the sampled share. */
extern const Column session_profile_columns[];

/* Of a hypothesis. */
char *cell_outcome(const json_t *hypothesis, const char *key);       /* rejected (no_gain) */
char *cell_measured_gain(const json_t *hypothesis, const char *key); /* +4.0% (+1.1% to +7.2%) */
char *cell_expected_gain(const json_t *hypothesis, const char *key); /* +4.0% (+570 TPS) */
char *cell_self_times(const json_t *hypothesis, const char *key);

/* Of a hypothesis or a session: peak memory before and after. */
char *cell_memory(const json_t *row, const char *key);
