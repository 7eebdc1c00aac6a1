/* The options of every command that gives a verdict. They match `decision` in perfctl.yaml. */
#pragma once

#include "base/command/command.h"
#include "stats/verdict.h"

/* As typed. */
typedef struct {
    char *rule, *min_gain, *false_accept, *min_pairs, *max_pairs;
} DecisionFlags;

/* clang-format off */
#define DECISION_FLAGS(flags) \
    OPTION_TEXT("min-gain", &(flags)->min_gain, "The smallest change that matters (1%)", "PERCENT"), \
    OPTION_TEXT("false-accept", &(flags)->false_accept, \
                "How often no change may be called faster (1%)", "PERCENT"), \
    OPTION_TEXT("min-pairs", &(flags)->min_pairs, "Give no verdict before this many pairs", "N"), \
    OPTION_TEXT("max-pairs", &(flags)->max_pairs, "Stop after this many pairs (60)", "N"), \
    OPTION_TEXT("rule", &(flags)->rule, "How to decide (paired)", "paired|median3")
/* clang-format on */

/* Changes what was typed in `decision`, which comes with its defaults. Also warns of the median3
 * rule. */
bool decision_flags_read(const DecisionFlags *flags, Decision *decision, GError **error);

/* Reads a number of pairs, unless `text` is NULL. Errors name `option`. */
bool decision_flags_read_pairs(const char *option, const char *text, unsigned *pairs,
                               GError **error);
