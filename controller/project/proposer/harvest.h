/* What a proposer changed in its workbench, without what building and running left there. */
#pragma once

#include "project/proposer/workbench.h"

typedef struct {
    GBytes *patch;       /* empty if nothing changed */
    GPtrArray *left_out; /* sentences on new files that may have been meant for the patch */
} Harvest;

/* The workbench owns the result. A patch above PATCH_MAX_BYTES is an error. */
bool harvest_take(const Workbench *workbench, const Pb__Config *config, Harvest *harvest,
                  GError **error);
