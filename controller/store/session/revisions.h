/* The commits that a session works on, and what it found out about them. */
#pragma once

#include "loop/loop.h"
#include "proto/task.pb-c.h"
#include "store/store.h"

/* Adds a candidate on top of the best revision, and gives its number. Its `tree` is the
 * baseline's, whatever `source` says. */
int revisions_add(Txn *txn, const char *session, int hypothesis, const Pb__Source *source,
                  bool changes_run_files);

/* Its files, as agents get them. */
Pb__Source *revisions_source(Txn *txn, Arena *arena, const char *session, int number);

/* A new baseline scales the figures of the accepted revisions with it. */
void revisions_set_baseline(Txn *txn, const char *session, double tps, double wall_ns);

/* Makes it the best revision. `commit` has the candidate's tree and the final message. */
void revisions_promote(Txn *txn, const char *session, int number, const char *commit, double tps);

void revisions_set_changed_lines(Txn *txn, const char *session, int number, unsigned lines);

void revisions_set_surveyed(Txn *txn, const char *session, int number);

void revisions_set_movement(Txn *txn, const char *session, int number, bool targets_fell,
                            const char *movement);

void revisions_record_verdict(Txn *txn, const char *session, const Step *step, int against);

/* Makes the final figure, if there is one, the best revision's TPS, on which later gains build. */
void revisions_take_final(Txn *txn, const char *session);

/* The rows behind loop/ahead.c: work that is ordered before a session needs it. */

/* The session now waits for the task that was ordered ahead for the step's work. */
void ahead_hurry(Txn *txn, const char *session, const Step *step);

/* Notes that a pending hypothesis was applied before its turn. `revision` is the candidate that
 * it gave, or 0 if it gave none. */
void ahead_note_applied(Txn *txn, const char *session, int number, int revision);

/* After a trial: stops the tasks of candidates that have lost, or whose parent is not the best. */
void ahead_stop_outdated(Txn *txn, const char *session);
