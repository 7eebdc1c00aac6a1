/* From all that a run named to what lies outside its folder, and can outlast it. */
#pragma once

#include "footprint/ledger.h"

typedef struct {
    const char *stage;  /* the run's folder and its TMPDIR, made afresh for each run */
    const char *work;   /* the agent's, which holds the stage and the other programs */
    char *const *lent;  /* folders in `work` that the agent itself has the run read */
    char *const *env;   /* the run's, which tells where its tools are installed */
    int64_t since_us;   /* as in WatchTask */
    int64_t started_us; /* of the run, by the clock that stamps files */
} Surroundings;

/* Fills in `footprint`, right after the run, from the ledger and the files as they are now. */
void summary_write(const Ledger *ledger, const Surroundings *around, Arena *arena,
                   Pb__Footprint *footprint);

/* Whether the run reached the agent's copies of other programs, which may then be spoiled. */
bool summary_reaches_work(const Pb__Footprint *footprint, const Surroundings *around);
