/* Hypotheses whose change is to be found among the values of knobs, and the entrants of their
 * races. */
#pragma once

#include "store/session/hypotheses.h"

/* The fingerprint of the search of perfctl.yaml's own knobs. */
#define SEARCHES_OF_CONFIG "knobs"

/* Gives its number; 0 if the session has had the same search. */
int searches_add(Txn *txn, const char *session, const Pb__Search *search);

/* The latest hypothesis with that search, or 0. */
int searches_find(Txn *txn, const char *session, const Pb__Search *search);

void searches_add_of_config(Txn *txn, const char *session, const Pb__Search *search);

/* Sets its `search` and `entrants`. */
void searches_load(Txn *txn, Session *session, Hypothesis *hypothesis, GBytes *packed);

/* On the best revision. `revision` is 0 if the entrant has a refusal. */
void searches_add_entrant(Txn *txn, const char *session, const Entrant *entrant, int revision);

/* Gives it its change, of which `revision` is the candidate. The message goes before any advice. */
void searches_choose(Txn *txn, const char *session, const Proposal *change, int revision);

/* Before the trial of a search's choice is settled: a new hypothesis takes over the race, which
 * that choice has left for this reason. */
void searches_go_on(Txn *txn, const char *session, Reason reason, const char *detail);
