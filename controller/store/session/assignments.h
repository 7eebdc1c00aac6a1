/* Runs of the proposer. A client holds each by a lease; once that lapses, another may take over. */
#pragma once

#include "base/arena.h"
#include "store/session/hypotheses.h"

typedef struct {
    int number;
    int hypothesis;
    const char *name; /* "#3", or "#3 (2 of 3)" */
    const char *title;
    const char *commit;   /* the best when it was taken */
    GBytes *failed_patch; /* NULL unless it is a repair, or improves a near miss */
    bool improves;
} ProposerAssignment;

/* Fails the transaction with ERROR_INPUT, and gives NULL, if there is none. */
const ProposerAssignment *assignments_find(Txn *txn, Arena *arena, const char *session, int number);

/* Locks the session, and notes that a client is there to fill its races. */
void assignments_attend(Txn *txn, const char *session);

/* Before a session is resumed: the races that were being filled when it stopped go on, and the
 * others never will, whatever its new limits. */
void assignments_resume(Txn *txn, const char *session);

/* The number of the one that `holder` has, or 0. */
int assignments_held_by(Txn *txn, const char *session, uint64_t holder);

/* Gives the number of a new one, or 0 if the session may not spend time. A lead begins a race if
 * `candidates` is above 1. Those whose leases have lapsed cannot be renewed afterward. */
int assignments_begin(Txn *txn, const char *session, const Opening *opening, uint64_t holder,
                      unsigned candidates, unsigned max_proposals);

/* False once it is not wanted: the session has stopped, it has reached a limit, the lead was
 * dropped, or another client has taken over. */
bool assignments_renew(Txn *txn, const char *session, int number);

void assignments_give_back(Txn *txn, const char *session, int number);

/* `dollars` is NaN if it is unknown. Gives whether the session has a cap. */
bool assignments_set_cost(Txn *txn, const char *session, int number, double dollars);

/* Makes the knobs that it named a hypothesis. Gives its number; 0 if the session has had them. */
int assignments_add_search(Txn *txn, const char *session, int number, const Pb__Search *search);

/* Ends it and leaves its lead open. Gives how many have now failed in a row, or 0 if it had ended.
 */
int assignments_end_failed(Txn *txn, const char *session, int number);

/* Ends it without a patch, which closes its lead unless rivals are to come. False if it had ended.
 */
bool assignments_end_empty(Txn *txn, const char *session, int number, const char *why);

/* Ends it with a patch, which takes its lead's place, and gives the hypothesis's number. A repair,
 * or a patch whose lead is gone or taken by a rival, is a new hypothesis. */
int assignments_end_with(Txn *txn, const char *session, const ProposerAssignment *assignment,
                         const Proposal *proposal, const char *fingerprint);
