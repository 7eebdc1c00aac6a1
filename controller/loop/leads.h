/* From a profile to what is worth trying. */
#pragma once

#include "base/arena.h"
#include "base/text/rate.h"
#include "profile/analysis/summary.h"

enum {
    LEADS_NEW_PER_PROFILE = 5
};

/* How much of the time in its targets a change is assumed to remove. It only sets the scale:
 * the order of leads does not depend on it. */
#define LEADS_IMPROVEMENT_FRACTION 0.5

/* A category of the profile, as a hypothesis that has no patch yet. */
#define LEAD_TITLE_PREFIX "Spend less time in "

typedef struct {
    const char *category;
    const char *title;
    const char *detail;
    const char *const *targets; /* its hottest functions, ended by NULL */
    const char *location;       /* of the first of those, as file:line; or NULL */
    double self_ns;
    double expected_gain; /* a fraction of the current TPS */
} Lead;

/* A Lead for each category that is worth one, in the summary's order. The arena owns them. */
const GArray *leads_find(Arena *arena, const Summary *summary, const RateUnit *unit,
                         double current_tps);

/* After a share: " x 900 TPS x an assumed improvement of 50% = +90 TPS." */
void leads_append_estimate(GString *detail, double gain, const RateUnit *unit, double tps);

/* What a patch to these functions may gain, by the same rule as a lead. */
double leads_expected_gain(const Summary *summary, const char *const *targets);
