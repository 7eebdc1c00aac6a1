/* --target-tps, --target-gain and --budget. */
#pragma once

#include "cli/commands.h"
#include "proto/client.pb-c.h"

typedef struct {
    char *tps, *gain, *budget;
} GoalFlags;

void goal_flags_clear(GoalFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GoalFlags, goal_flags_clear)

#define OPTIONS_GOAL(flags)                                                                        \
    OPTION_TEXT("target-tps", &(flags)->tps, "Stop at this many transactions per second", "N"),    \
        OPTION_TEXT("target-gain", &(flags)->gain, "Stop this far above the baseline", "20%"),     \
        OPTION_TEXT("budget", &(flags)->budget, "Begin no more trials after this long", "2h")

/* With `needs_target`, one that is missing or faulty is asked for on a terminal. */
bool goal_read(const GoalFlags *flags, bool needs_target, Pb__Goal *goal, GError **error);
