/* From a profile to what is worth trying. */
#pragma once

#include "base/arena.h"
#include "base/text/rate.h"
#include "profile/analysis/places.h"
#include "profile/analysis/summary.h"

enum {
    LEADS_NEW_PER_PROFILE = 5
};

/* How much of the time in its targets a change is assumed to remove. It only sets the scale:
 * the order of leads does not depend on it. */
#define LEADS_IMPROVEMENT_FRACTION 0.5

#define LEAD_TITLE_PREFIX "Spend less time in "

/* A place in the profile, as a hypothesis that has no patch yet. */
typedef struct {
    const char *key; /* the same for this place in every profile */
    const char *category;
    const char *title;
    const char *detail;
    const char *const *targets; /* its function and the hottest below that, ended by NULL */
    const char *location;       /* of the first of those, as file:line; or NULL */
    bool is_overall;            /* of a cause all over the program, so it takes no other's turn */
    double self_ns;
    double expected_gain; /* a fraction of the current TPS */
} Lead;

typedef struct {
    const Profile *profile;
    const Ownership *ownership; /* of that */
    const Summary *summary;     /* gives the categories */
    const RateUnit *unit;
    double tps;
} LeadSource;

/* An array of Lead, the most promising first. The arena owns them. */
const GArray *leads_find(Arena *arena, const LeadSource *source);

/* After a share: " x 900 TPS x an assumed improvement of 50% = +90 TPS." Returns the gain. */
double leads_append_estimate(GString *detail, double share, double improvement,
                             const RateUnit *unit, double tps);
