/* The figures and phrases that a session's reports share. Private to report/. Those that combine
 * several members ignore `key`. */
#pragma once

#include "report/columns.h"

/* Baseline, Final, Target, Improvement, Status and the rest of a session's head. */
extern const Column session_head[];

/* Category, Self-time, % of active, Per-TX avg, and the sampled share. */
extern const Column session_profile_columns[];

/* Of a hypothesis. */
char *cell_outcome(const json_t *hypothesis, const char *key);       /* rejected (no_gain) */
char *cell_measured_gain(const json_t *hypothesis, const char *key); /* +4.0% (+1.1% to +7.2%) */
char *cell_expected_gain(const json_t *hypothesis, const char *key); /* +4.0% (+570 TPS) */
char *cell_self_times(const json_t *hypothesis, const char *key);

/* Of a hypothesis or a session: what the proposer's runs cost. */
char *cell_cost(const json_t *row, const char *key);

/* Of a hypothesis or a session: peak memory before and after. */
char *cell_memory(const json_t *row, const char *key);

/* GitHub would notify "@name", and link or close "#12", unless a space of no width follows the
 * sign. Code, which is indented, is safe as it is. */
void markdown_disarm_references(GString *out);

/* The session's built-in tunings. */

/* Whether tunings_write_text tells of this hypothesis, as skipped or as having run well and gained
 * nothing, so that it needs no paragraph of its own. */
bool tunings_cover(const json_t *session, const json_t *hypothesis);

/* Those tried in vain, those skipped and why, and how to keep the gains of those in effect. */
void tunings_write_text(const json_t *session, size_t width, GString *out);

/* The last two of those. */
void tunings_write_markdown(const json_t *session, GString *out);
