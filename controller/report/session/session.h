/* Sessions for people. Each function takes the JSON that the command prints under --json.
 * `width` comes from terminal_width. */
#pragma once

#include "base/json.h"
#include "report/row.h"

/* Baseline, Final, Target, Improvement and Status, and what it is doing now. */
void session_write_status(const json_t *session, size_t width, GString *out);

/* The status, then what became of each hypothesis, the open leads, notes and artifacts. */
void session_write_summary(const json_t *session, size_t width, GString *out);

/* Markdown for the description of a pull request. */
void session_write_description(const json_t *session, size_t width, GString *out);

/* The Markdown record that is kept on the result branch. */
void session_write_record(const json_t *session, GString *out);

/* Whether that wrote the text. */
bool session_is_record(const char *text);

/* These take arrays. */
void session_write_list(const json_t *sessions, size_t width, GString *out);
void session_write_hypotheses(const json_t *hypotheses, size_t width, GString *out);
void session_write_tasks(const json_t *tasks, size_t width, GString *out);
void session_write_artifacts(const json_t *artifacts, size_t width, GString *out);

/* All about one hypothesis but its patch. */
void session_write_hypothesis(const json_t *hypothesis, size_t width, GString *out);

/* What a session's reports, in the terminal and on the web, ask of its document. */

/* The final TPS, or until there is one, the estimate. NaN before the baseline. */
double session_best_tps(const json_t *session);

/* What the baseline's or the final TPS means for one run, and whether it is scaled; or NULL. The
 * caller frees it. */
char *session_explain_tps(const json_t *session, bool final);

/* Its status; "done" if it ended well without a target, which only one that optimizes has. A
 * bisection that rests without having found a commit shows its outcome. */
const char *session_shown_status(const json_t *session);

bool hypothesis_is_accepted(const json_t *hypothesis);

/* Its change is on the branch: it was accepted, or another trial of the same change was. */
bool hypothesis_is_kept(const json_t *hypothesis);

/* The leads that wait for a patch, the most promising first. The caller unrefs the array. */
GPtrArray *session_open_leads(const json_t *session);

/* Its category, or the title of a proposer's idea, which has none. */
const char *lead_name(const json_t *lead);

/* Whether a summary has room for this row of a profile. */
bool category_is_among_first(const json_t *category);

/* The end of a session's summary: the commands that lead on from it.  */
void session_write_next(const json_t *session, GString *out);
