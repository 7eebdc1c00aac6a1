/* The memory of rejected patches. An experiment is a hash that is equal for candidates that make
 * the same change to the same files under the same benchmark. */
#pragma once

#include "base/arena.h"
#include "loop/names.h"
#include "store/store.h"

typedef struct {
    const char *session;
    int number;
    Reason reason;
    const char *detail;
} Memory;

/* The rejection that makes a trial of hypothesis `number` needless: the experiment's latest verdict
 * in this project, if that is recent, came from running the program with the same toolchain on the
 * same host, and no one has asked for another. Otherwise NULL. */
const Memory *memory_recall(Txn *txn, Arena *arena, const char *session, int number,
                            const char *experiment);

/* Notes that the hypothesis was rejected from memory. */
void memory_note_recalled(Txn *txn, const char *session, int number, const Memory *memory);

void memory_note_experiment(Txn *txn, const char *session, int revision, const char *experiment);

/* As a candidate's trial begins, notes the other trials of its change that have shown no gain, or
 * may yet. After n of them it gets 1/(n(n+1)) of the false accept rate. Those shares add up to 1,
 * so all repeats together risk no more than the first trial did. One with pairs keeps its share. */
void memory_count_trials(Txn *txn, const char *session, int revision);

/* Has one hypothesis measured, whatever is remembered. */
void memory_retest_one(Txn *txn, const char *session, int number);

/* Has all of the session's patches measured, also those that it has rejected from memory. */
void memory_retest_all(Txn *txn, const char *session);
