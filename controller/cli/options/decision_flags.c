#include "cli/options/decision_flags.h"

#include "base/command/choice.h"
#include "base/log.h"
#include "base/text/units.h"

bool decision_flags_read_pairs(const char *option, const char *text, unsigned *pairs,
                               GError **error)
{
    uint64_t count = *pairs;
    if (text != NULL &&
        (!units_parse_count(text, &count, NULL) || count < 1 || count > DECISION_MOST_PAIRS)) {
        return error_set(error, ERROR_INPUT, "%s takes a whole number from 1 to %u, not '%s'",
                         option, DECISION_MOST_PAIRS, text);
    }
    *pairs = (unsigned)count;
    return true;
}

static bool read_rule(const char *text, Rule *rule, GError **error)
{
    unsigned chosen = *rule;
    if (!choice_read(
            "--rule", text,
            (const char *const[]){[RULE_PAIRED] = "paired", [RULE_MEDIAN3] = "median3", NULL},
            &chosen, error)) {
        return false;
    }
    *rule = chosen;
    if (text != NULL && *rule == RULE_MEDIAN3) {
        log_warning("%s", median3_warning);
    }
    return true;
}

bool decision_flags_read(const DecisionFlags *flags, Decision *decision, GError **error)
{
    if (!option_read("--min-gain", flags->min_gain, units_parse_percent, &decision->min_gain,
                     error) ||
        !option_read("--false-accept", flags->false_accept, units_parse_percent,
                     &decision->false_accept, error) ||
        !decision_flags_read_pairs("--min-pairs", flags->min_pairs, &decision->min_pairs, error) ||
        !decision_flags_read_pairs("--max-pairs", flags->max_pairs, &decision->max_pairs, error) ||
        !read_rule(flags->rule, &decision->rule, error)) {
        return false;
    }
    if (decision->false_accept < 1e-12 || decision->false_accept >= 0.5) {
        return error_set(error, ERROR_INPUT,
                         "--false-accept must be above 0 and below 50%%, not '%s'",
                         flags->false_accept);
    }
    if (decision->min_pairs > decision->max_pairs && flags->max_pairs != NULL) {
        return error_set(error, ERROR_INPUT, "--min-pairs %u is more than --max-pairs %u",
                         decision->min_pairs, decision->max_pairs);
    }
    decision->max_pairs = MAX(decision->max_pairs, decision->min_pairs);
    return true;
}
