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

void revisions_set_surveyed(Txn *txn, const char *session, int number);

void revisions_set_movement(Txn *txn, const char *session, int number, bool targets_fell,
                            const char *movement);

void revisions_record_verdict(Txn *txn, const char *session, const Step *step, int against);
