/* A client's hold on a series: a session that measures commits against one reference build. */
#pragma once

#include "client/output.h"
#include "loop/names.h"
#include "project/config/config.h"
#include "stats/verdict.h"

#define OPTION_SERIES(text)                                                                        \
    OPTION_TEXT("series", text, "Keeps a branch or another benchmark apart (default: default)",    \
                "NAME")

typedef struct {
    Client *client; /* its facts are NULL until a series is found or begun */
    ConfigFile *file;
    Pb__Series identity;
    SessionStatus status; /* as it was found; canceled if there was none */
    bool is_unfinished;   /* a bisection with steps to go */
} Series;

/* Connects, once `file` is set, and takes hold of this repository's latest series of that name, if
 * there is one. Borrows `name`, which is NULL for the default. */
bool series_find(Series *series, Arena *arena, Pb__Series__Kind kind, const char *name,
                 GError **error);
/* Begins a new one with the paired rule. No verdict comes before `fewest_pairs`. */
bool series_begin_at(Series *series, const char *reference, unsigned fewest_pairs, GError **error);

/* Uploads a commit and queues it. `rule` says when its comparison ends. */
bool series_queue(const Series *series, const char *commit, Pb__AddCommit rule, GError **error);

/* The rows of perfctl.history. */
json_t *series_document(const Series *series, GError **error);

/* What the sessions share that only compare commits: `compare --revs`, `track` and `bisect`. */

/* Takes out of a config what only serves to test patches. */
void comparing_adapt_config(Pb__Config *config, const Decision *decision);

/* Runs the session to its end, and gives its document. Ctrl-C gives ERROR_CANCELED. */
json_t *comparing_run(Client *client, GError **error);
