#include "cli/options/goal.h"

#include "base/log.h"
#include "base/text/units.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_ANSWER = 256
};

Pb__Goal goal_to_finish(void)
{
    Pb__Goal goal = PB__GOAL__INIT;
    goal.has_wait_for_patches = goal.has_max_proposals = true;
    return goal;
}

static bool read_limits(const GoalFlags *flags, Pb__Goal *goal, GError **error)
{
    uint64_t proposals = 0;
    if (!option_read("--budget", flags->budget, units_parse_duration, &goal->budget_ns, error) ||
        !option_read("--max-proposals", flags->max_proposals, units_parse_count, &proposals,
                     error) ||
        !option_read("--max-cost", flags->max_cost, units_parse_dollars, &goal->max_cost, error)) {
        return false;
    }
    goal->has_wait_for_patches = goal->wait_for_patches = flags->wait_for_patches;
    goal->has_retest = goal->retest = flags->retest;
    goal->has_budget_ns = flags->budget != NULL;
    goal->has_max_cost = flags->max_cost != NULL;
    goal->has_max_proposals = flags->max_proposals != NULL;
    goal->max_proposals = (uint32_t)MIN(proposals, UINT32_MAX);
    return true;
}

static bool read_tps(const char *text, Pb__Goal *goal, GError **error)
{
    goal->has_target_tps =
        units_parse_number(text, &goal->target_tps, error) &&
        (goal->target_tps > 0 || error_set(error, ERROR_INPUT, "the target must be above 0"));
    return goal->has_target_tps;
}

static bool read_gain(const char *text, Pb__Goal *goal, GError **error)
{
    goal->has_target_gain =
        units_parse_percent(text, &goal->target_gain, error) &&
        (goal->target_gain > 0 || error_set(error, ERROR_INPUT, "the target must be above 0%%"));
    return goal->has_target_gain;
}

static bool ask_for_target(Pb__Goal *goal, GError **error)
{
    for (;;) {
        char answer[LONGEST_ANSWER];
        fputs("Target TPS (such as 20000), or a gain (such as 20%): ", stderr);
        if (fgets(answer, sizeof answer, stdin) == NULL) {
            fputc('\n', stderr);
            return error_set(error, ERROR_INPUT, "no target was given");
        }
        g_autoptr(GError) cause = NULL;
        if ((strchr(answer, '%') != NULL ? read_gain : read_tps)(g_strstrip(answer), goal,
                                                                 &cause)) {
            return true;
        }
        log_warning("%s", cause->message);
    }
}

bool goal_read(const GoalFlags *flags, bool needs_target, Pb__Goal *goal, GError **error)
{
    if (flags->tps != NULL && flags->gain != NULL) {
        return error_set(error, ERROR_INPUT, "give either --target-tps or --target-gain, not both");
    }
    if (!read_limits(flags, goal, error)) {
        return false;
    }
    const bool may_ask = needs_target && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
    g_autoptr(GError) cause = NULL;
    if (!option_read("--target-tps", flags->tps, read_tps, goal, &cause) ||
        !option_read("--target-gain", flags->gain, read_gain, goal, &cause)) {
        if (!may_ask) {
            return error_pass_on(error, &cause);
        }
        log_warning("%s", cause->message);
    }
    if (!needs_target || goal->has_target_tps || goal->has_target_gain) {
        return true;
    }
    return may_ask ? ask_for_target(goal, error)
                   : error_set(error, ERROR_INPUT,
                               "a target is needed: --target-tps 20000, or --target-gain 20%%");
}
