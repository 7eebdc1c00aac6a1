/* What a session could ask a proposer or a person for. */
#pragma once

#include "loop/names.h"
#include "proto/config.pb-c.h"

#include <glib.h>

/* Later ones have their turn sooner, but the first two go by their expected gains. */
typedef enum {
    OPENING_LEAD,
    OPENING_NEAR_MISS, /* a patch of the proposer's that worked, and showed a sign of a gain */
    OPENING_FAILURE,   /* any other that was not accepted */
    OPENING_RACE,      /* a lead that lacks some of its candidates */
} OpeningKind;

/* What a proposer could start on. No other is at work on it, unless it is a race, and no patch for
 * the same lead awaits its verdict. */
typedef struct {
    OpeningKind kind;
    int number;
    const char *title;
    double expected_gain; /* NaN if unknown */
    int race;             /* of OPENING_RACE */
    Reason reason;        /* of OPENING_FAILURE */
    unsigned failures;    /* of the patches that it repairs in turn */
    bool lacks_profile;   /* of OPENING_NEAR_MISS, which waits for it */
    /* Then its candidate; but NULL during a trial. */
    const struct Revision *revision;
} Opening;

/* What a session can do once it has run out of patches: ask for more. */
typedef struct {
    const GArray *list; /* of Opening, by number */
    unsigned proposals; /* runs of the proposer that have ended */
    unsigned at_work;   /* those that are under way */
    bool is_filling;    /* patches may be waiting for their rivals */
    int proposal_limit; /* set by a user; otherwise negative */
    double cost;        /* in dollars, as far as runs have told it */
    bool is_over_cost;
    bool waits_for_patches;
    Awaited awaits; /* as stored */
    int awaited_hypothesis;
} Openings;

/* What the patches that await their verdicts may bring. */
typedef struct {
    bool is_testing;  /* there are any, and the leads are those of its best commit */
    double hoped_tps; /* if they do well; NaN without any */
    double target_tps;
} Outlook;

/* What a client that asks for work may start on now, or NULL. */
const Opening *proposals_choose(const Openings *openings, const Pb__Proposer *proposer,
                                double min_gain, Outlook outlook);

/* How many more runs may begin. */
unsigned proposals_left(const Openings *openings, const Pb__Proposer *proposer);
