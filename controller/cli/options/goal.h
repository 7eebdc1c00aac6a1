/* --target-tps, --target-gain, --budget, and what else says how far a session goes. */
#pragma once

#include "base/command/command.h"
#include "proto/client.pb-c.h"

typedef struct {
    char *tps, *gain, *budget, *max_proposals, *max_cost;
    gboolean wait_for_patches, retest;
} GoalFlags;

#define OPTIONS_GOAL(flags)                                                                        \
    OPTION_TEXT("target-tps", &(flags)->tps,                                                       \
                "Stop at this rate: transactions per second, or 500 for a time of 2 ms", "N"),     \
        OPTION_TEXT("target-gain", &(flags)->gain, "Stop this far above the baseline", "20%"),     \
        OPTION_TEXT("budget", &(flags)->budget, "Begin no more trials after this long", "2h"),     \
        OPTION_TEXT("max-proposals", &(flags)->max_proposals,                                      \
                    "Run the proposer at most this often from now on", "N"),                       \
        OPTION_TEXT("max-cost", &(flags)->max_cost,                                                \
                    "Run it no more once it has cost this much from now on", "DOLLARS"),           \
        OPTION_FLAG("wait-for-patches", &(flags)->wait_for_patches,                                \
                    "Stay open when nothing is left to try, until `perfctl finish`"),              \
        OPTION_FLAG("retest", &(flags)->retest,                                                    \
                    "Also measure patches that were rejected on the same code before")

/* Has a session wait for nothing more. */
Pb__Goal goal_to_finish(void);

/* With `needs_target`, one that is missing or faulty is asked for on a terminal. */
bool goal_read(const GoalFlags *flags, bool needs_target, Pb__Goal *goal, GError **error);
