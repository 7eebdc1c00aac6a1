/* Runs of the proposer. A client holds each by a lease; once that lapses, another may take over. */
#pragma once

#include "base/arena.h"
#include "store/session/hypotheses.h"

typedef struct {
    int number;
    int hypothesis;
    const char *title;
    const char *commit;   /* the best when it was taken */
    GBytes *failed_patch; /* NULL unless it is a repair */
} ProposerAssignment;

/* Fails the transaction with ERROR_INPUT, and gives NULL, if there is none. */
const ProposerAssignment *assignments_find(Txn *txn, Arena *arena, const char *session, int number);

/* The number of the one that `holder` has, or of a new one if the session awaits the proposer and
 * no client is at work. Otherwise 0. */
int assignments_take(Txn *txn, const char *session, uint64_t holder, bool *is_new);

/* False once it is not wanted: the session has stopped, it has reached a limit, the lead was
 * dropped, or another client has taken over. */
bool assignments_renew(Txn *txn, const char *session, int number);

void assignments_give_back(Txn *txn, const char *session, int number);

/* Ends it and leaves its lead open. Gives how many have now failed in a row, or 0 if it had ended.
 */
int assignments_end_failed(Txn *txn, const char *session, int number);

/* Ends it without a patch, which closes its lead. False if it had ended. */
bool assignments_end_empty(Txn *txn, const char *session, int number, const char *why);

/* Ends it with a patch, which takes its lead's place, and gives the hypothesis's number. A repair,
 * or a patch whose lead is gone, is a new hypothesis. */
int assignments_end_with(Txn *txn, const char *session, const ProposerAssignment *assignment,
                         const Proposal *proposal, const char *fingerprint);
