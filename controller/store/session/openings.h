/* What a session waits for, and the leads that a proposer can work on. */
#pragma once

#include "loop/session.h"
#include "proto/client.pb-c.h"
#include "store/store.h"

/* Fills in `session->openings`. */
void openings_load(Txn *txn, Session *session);

Outlook openings_outlook(Txn *txn, const char *session);

/* Gives a new session its cap on cost: what is left to the one that it carries on, or the config's.
 */
void openings_set_cap(Txn *txn, const Pb__CreateSession *request);

/* Stores the fields of `goal` that concern proposals and waiting. */
void openings_set_goal(Txn *txn, const char *session, const Pb__Goal *goal);

/* It holds until the session's next step, or until a user changes the session. */
void openings_await(Txn *txn, const char *session, Awaited awaited, int hypothesis);

/* Where there is no profile to take leads from: one for the whole program, unless any is open. */
void openings_add_blind_lead(Txn *txn, const char *session);

/* Adds the idea as a lead, unless the session has had it. It takes after `origin`, the hypothesis
 * that the proposer was working on, in what it leaves unsaid. Gives its number, or 0. */
int openings_add_idea(Txn *txn, const char *session, int origin, const Pb__Idea *idea);
