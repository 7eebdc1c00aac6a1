/* What a session could ask a proposer or a person for. */
#pragma once

#include "loop/names.h"
#include "proto/config.pb-c.h"

#include <glib.h>

/* What a proposer could work on: an open lead, or a rejected patch of its own that it has not been
 * asked to repair. */
typedef struct {
    double expected_gain; /* NaN if unknown */
    int number;
    bool is_rejected;
    Reason reason;     /* if so */
    unsigned failures; /* of the patches that it repairs in turn */
} Opening;

/* What a session can do once it has run out of patches: ask for more. */
typedef struct {
    const GArray *list; /* of Opening, by number */
    unsigned proposals; /* runs of the proposer that have ended */
    int proposal_limit; /* set by a user; otherwise negative */
    bool waits_for_patches;
    Awaited awaits; /* as stored */
    int awaited_hypothesis;
} Openings;
