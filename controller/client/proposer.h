/* Runs a session's proposer for as long as a client follows the session: takes assignments,
 * keeps their leases while a thread for each does the work, and hands in the results. */
#pragma once

#include "client/client.h"

typedef struct Proposer Proposer;

/* For the session at hand. */
Proposer *proposer_new(Client *client);

/* Ends the runs that are under way, and gives back those that have not just finished. */
void proposer_free(Proposer *proposer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proposer, proposer_free)

/* Call this after each poll. It never waits for the proposer, and fails only on trouble of our
 * own. `is_awaited` is the latest `awaits_proposer`, and `has_news` says that it is fresh. */
bool proposer_tend(Proposer *proposer, bool is_awaited, bool has_news, GError **error);

/* The progress line: `other`, which may be NULL, and then its runs. It lasts until the next call.
 */
const char *proposer_progress(const Proposer *proposer, const char *other);
