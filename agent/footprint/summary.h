/* From all that commands named to what tells of a patch, and to what they need. */
#pragma once

#include "footprint/calls.h"

/* The name of a folder in the home that is a build tool's own. */
#define TOOLS_OWN "(?:\\.[^/]+|go)"

typedef struct {
    Pb__Activity activity;
    WatchDepth depth;
    const char *work; /* the agent's folder */
    char *const *env; /* the commands', which tells where their tools are installed */
    int64_t since_us; /* as in WatchTask */
} Surroundings;

/* Both lie in the ledger's arena. */
Pb__Footprint *summary_footprint(const Ledger *ledger, const Surroundings *around);
Pb__Needs *summary_needs(const Ledger *ledger, Pb__Activity activity);
