/* From what an off-CPU or a memory profile found to what is worth trying. Each function appends to
 * an array of Lead. */
#pragma once

#include "capture/findings.h"
#include "report/analysis/analysis.h"

typedef struct {
    Arena *arena;
    const Profile *trace; /* tells which functions are the workers' */
    uint64_t wall_ns;     /* of the run that the findings are from */
    double current_tps;
} LeadGround;

/* Returns the part of the workers' time that those leads' stalls take. */
double finding_leads_of_waits(const LeadGround *ground, const GArray *findings, GArray *leads);

/* The first list is by the number of allocations. */
void finding_leads_of_memory(const LeadGround *ground, const AnalysisFindings *lists, size_t count,
                             GArray *leads);
