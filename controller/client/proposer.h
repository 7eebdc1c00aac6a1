/* Runs a session's proposer for as long as a client follows the session: takes an assignment,
 * keeps its lease while a thread does the work, and hands in the result. */
#pragma once

#include "client/client.h"

typedef struct Proposer Proposer;

/* For the session at hand. */
Proposer *proposer_new(Client *client);

/* Ends a run that is under way and gives its assignment back, unless it has just finished. */
void proposer_free(Proposer *proposer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proposer, proposer_free)

/* Call this after each poll. It never waits for the proposer, and fails only on trouble of our
 * own. `is_awaited` is the latest `awaits_proposer`, and `has_news` says that it is fresh. */
bool proposer_tend(Proposer *proposer, bool is_awaited, bool has_news, GError **error);

/* For the progress line; NULL unless it is at work. */
const char *proposer_progress(const Proposer *proposer);
