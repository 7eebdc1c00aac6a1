/* The extra profiles of a survey (see trace.also) as artifacts, leads and notes. Private to
 * dispatch/. */
#pragma once

#include "dispatch/steps/artifacts.h"
#include "loop/leads.h"

/* A survey, and where its artifacts go. */
typedef struct {
    const Turn *turn;
    const Survey *survey;
    Artifacts *artifacts;
} Surveying;

/* The turn's arena owns both arrays. */
typedef struct {
    GArray *leads;    /* of Lead */
    GPtrArray *notes; /* of sentences */

    /* The part of the workers' time in which they are stalled, as far as the leads account for it.
     */
    double stalled;
} Extras;

/* Adds their graphs and reports to the artifacts. */
bool survey_extras(const Surveying *surveying, Extras *extras, GError **error);

/* The extras' leads, and then those of the CPU, whose gains shrink if workers are mostly stalled.
 */
const GArray *survey_extras_join(Arena *arena, const Extras *extras, const GArray *cpu_leads);
