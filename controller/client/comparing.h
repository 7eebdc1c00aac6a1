/* What the sessions share that only compare commits: `compare --revs`, `track` and `bisect`. */
#pragma once

#include "client/output.h"
#include "stats/verdict.h"

/* Takes out of a config what only serves to test patches. */
void comparing_adapt_config(Pb__Config *config, const Decision *decision);

/* Runs the session to its end, and gives its document. Ctrl-C gives ERROR_CANCELED. */
json_t *comparing_run(const SessionCommand *command, GError **error);
