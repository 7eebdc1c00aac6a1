/* Hypotheses' rows. "The trial" means those of a session whose status is testing. */
#pragma once

#include "loop/leads.h"
#include "loop/loop.h"
#include "store/store.h"

/* What a hypothesis changes, and how it says so. */
typedef struct {
    int number;
    const char *title;
    const char *file_name;      /* or NULL */
    GBytes *patch;              /* empty if it has only settings */
    const char *commit;         /* the patch in the mirror; NULL until it first fits */
    const char *const *targets; /* ended by NULL */
    double stated_gain;         /* or NaN */
    bool applies;               /* when it was last ranked; then its targets are known too */
    GPtrArray *parents; /* the Proposals that it needs and the best commit lacks, in order */

    const char *const *settings; /* each is NAME=value; ended by NULL */
    const char *message;         /* its commit's body; NULL if the patch holds that */
} Proposal;

/* The number of the one that was added with `fingerprint`, or 0. */
int hypotheses_find(Txn *txn, const char *session, const char *fingerprint);

/* Gives its number. */
int hypotheses_add(Txn *txn, const char *session, const Proposal *proposal, const char *fingerprint,
                   bool insisted);

Proposal *hypotheses_proposal(Txn *txn, Arena *arena, const char *session, int number);

void hypotheses_set_commit(Txn *txn, const char *session, const Proposal *proposal);

/* Stores `targets`, `applies`, and from the best revision's profile the estimated gain and the
 * targets' self time (or NaN). */
void hypotheses_set_rank(Txn *txn, const char *session, const Proposal *proposal,
                         double expected_gain, double self_ns);

/* Adds the first `new_count` leads and the overall ones, refreshes those that exist, and drops
 * those not listed. */
void hypotheses_set_leads(Txn *txn, const char *session, const GArray *leads, size_t new_count);

/* Adds one to the trial, on a new candidate. */
void hypotheses_start_trial(Txn *txn, const char *session, int number, int revision);

/* Starts the trial of one, and of all that share its candidate, again. */
void hypotheses_resume_trial(Txn *txn, const char *session, int number);

/* Uses up an inconclusive one's retry. */
void hypotheses_mark_retried(Txn *txn, const char *session, int number);

/* Replaces the GateRows of its trial on `revision`, which is 0 if it made no candidate. */
void hypotheses_set_gates(Txn *txn, const char *session, int number, int revision,
                          const GArray *gates);

/* Either time may be NaN. */
void hypotheses_set_self_times(Txn *txn, const char *session, double before_ns, double after_ns);

void hypotheses_settle_trial(Txn *txn, const char *session, HypothesisStatus status, Reason reason,
                             const char *detail);

/* How it did in its race. It stays pending until the winner has its verdict. */
void hypotheses_note_loss(Txn *txn, const char *session, int number, const char *detail);

/* Before the trial is settled: rejects those that lost their race to it. */
void hypotheses_reject_losers(Txn *txn, const char *session);

/* The trial's hypotheses are inconclusive again, with the figures that each had alone. */
void hypotheses_abandon_retry(Txn *txn, const char *session, const char *detail);

/* Rejects one that never became a candidate. */
void hypotheses_reject(Txn *txn, const char *session, int number, Reason reason,
                       const char *detail);

/* A person's decisions. Each fails with ERROR_INPUT unless it suits the hypothesis's status.
 * Waiving covers the gates that hold this one now, and no other hypothesis, even of the same trial.
 * Dropping gives true if it ended the trial, or work on its race. */
void hypotheses_waive(Txn *txn, const char *session, int number);
bool hypotheses_drop(Txn *txn, const char *session, int number);

/* Fails if another session of the same user and repository holds a patch of this number. */
void hypotheses_refuse_if_held_elsewhere(Txn *txn, const char *session, int number);

/* Has the queued patches tested even though the target is reached. Tunings stay as they are. */
void hypotheses_insist(Txn *txn, const char *session);
