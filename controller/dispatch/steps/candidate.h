/* Making a candidate: a commit on top of the best. Private to dispatch/. */
#pragma once

#include "dispatch/steps/turn.h"

typedef struct {
    const Turn *turn;
    const Mirror *mirror;
    const char *tree; /* with what was taken so far */
    GPtrArray *taken; /* of const Proposal */
    Reason reason;    /* why the last one was left out */
    const char *detail;

    /* Set by candidate_commit. */
    const char *experiment; /* for the memory of rejected patches */
    Pb__Source source;
    bool changes_run_files;
    unsigned changed_lines;
} Candidate;

Candidate candidate_new(const Turn *turn, const Mirror *mirror);

/* Adds the proposal's patch and settings, or leaves it out for a fault of its own. */
bool candidate_take(Candidate *candidate, Proposal *proposal, GError **error);

/* For a failure: the change's own fault is a reason to leave it out, and anything else an error. */
bool candidate_leave_out(Candidate *candidate, Reason reason, GError **cause, GError **error);

/* Does nothing if nothing was taken. */
bool candidate_commit(Candidate *candidate, const Authorship *authorship, GError **error);

/* Stores it as a revision, and gives its number; 0 if nothing was taken, or `txn` has failed. */
int candidate_store(const Candidate *candidate, Txn *txn);
