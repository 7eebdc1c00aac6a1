#include "run/benchmark/goal.h"

#include "base/command/choice.h"
#include "base/text/text.h"
#include "run/benchmark/preset.h"

#include <math.h>

enum {
    MOST_LISTED = 40,
};

GoalKind goal_kind(const char *goal)
{
    return goal == NULL                                  ? GOAL_RESULTS
           : g_str_equal(goal, "memory")                 ? GOAL_MEMORY
           : g_str_equal(goal, "cpu")                    ? GOAL_CPU
           : text_matches("^(?:p\\d\\d|latency)$", goal) ? GOAL_LATENCY
                                                         : GOAL_RESULTS;
}

bool goal_check(const char *goal, const char *metric, GError **error)
{
    static const char *const general[] = {METRIC_THROUGHPUT, "p99", "memory", "cpu", NULL};
    const Preset *preset = preset_find(metric);
    if (goal == NULL || (preset != NULL && preset->is_suite) || goal_kind(goal) != GOAL_RESULTS ||
        g_str_equal(goal, METRIC_THROUGHPUT)) {
        return true;
    }
    return error_set(
        error, ERROR_INPUT,
        "'%s' is none of throughput, p99, memory and cpu, and only a harness's metric, "
        "such as `go`, has results with names%s",
        goal, choice_hint(goal, general).text);
}

bool better_read(const char *word, const char *metric, Better *better, GError **error)
{
    static const char *const words[] = {[BETTER_HIGHER] = "higher", [BETTER_LOWER] = "lower", NULL};
    if (word != NULL && (preset_find(metric) != NULL || g_str_equal(metric, METRIC_WALL))) {
        return error_set(error, ERROR_INPUT,
                         "it is only for a pattern, and the metric `%s` has its own direction; "
                         "leave it out",
                         metric);
    }
    return choice_read("it", word, words, better, error);
}

/* `form` makes a glob of the goal. */
static bool mark_fitting(GArray *readings, const char *const form[2], const char *goal)
{
    g_autofree char *glob = g_strconcat(form[0], goal, form[1], NULL);
    const bool wants_result = goal_kind(goal) == GOAL_RESULTS;
    bool any = false;
    FOR_EACH_READING (reading, readings) {
        reading->in_goal =
            reading->is_result == wants_result && text_matches_glob(glob, reading->metric);
        any = any || reading->in_goal;
    }
    return any;
}

static bool mark(const char *goal, GArray *readings)
{
    static const char *const forms[][2] = {{"", ""},    {"", "/*"},   {"", "[*"},  {"", "-*"},
                                           {"*.", ""},  {"*.", "/*"}, {"*::", ""}, {"*/", ""},
                                           {"", "::*"}, {"", ".*"}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (mark_fitting(readings, forms[i], goal)) {
            return true;
        }
    }
    /* As the harness printed it, with Go's number of CPUs or Java's package. */
    g_autofree char *shorter = text_find("^(?|(.+)-\\d+|[a-z_][\\w]*\\.(.+\\..+))$", goal);
    return shorter != NULL && mark(shorter, readings);
}

static char *list_choices(const char *goal, GArray *readings)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH_READING (reading, readings) {
        if (reading->is_result || goal_kind(reading->metric) != GOAL_RESULTS) {
            g_ptr_array_add(names, (char *)reading->metric);
            if (names->len <= MOST_LISTED || !reading->is_result) {
                g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", reading->metric);
            }
        }
    }
    const bool is_latency = goal_kind(goal) == GOAL_LATENCY;
    return g_strdup_printf(
        "has no result that matches the goal '%s'; it has %s%s%s", goal, text->str,
        names->len > MOST_LISTED ? " and more" : "",
        is_latency ? ". For p99, give wrk --latency, give sysbench --percentile=99, and run "
                     "redis-benchmark without -q"
                   : choice_hint(goal, (const char *const *)names->pdata).text);
}

static char *too_small(const Reading *reading)
{
    return g_strdup_printf("gave 0 for %s, which is too small to judge; make it do more work, "
                           "print a finer unit, or leave it out of the goal",
                           reading->metric);
}

char *goal_mark(const char *goal, GArray *readings)
{
    const bool is_all = goal == NULL || g_str_equal(goal, METRIC_THROUGHPUT);
    if (!mark(is_all ? "*" : goal, readings)) {
        return list_choices(goal ?: "*", readings);
    }
    FOR_EACH_READING (reading, readings) {
        if (reading->in_goal && !(reading->value > 0)) {
            return too_small(reading);
        }
    }
    return NULL;
}

/* For a cost: the rate of one that is 1 in its base unit. */
static double cost_factor(const Reading *reading)
{
    return unit_is_time(reading->unit) ? NS_PER_SECOND : 1;
}

static RateUnit unit_of(const Reading *reading, double rate)
{
    const bool is_cost = reading->better == BETTER_LOWER;
    const double value = is_cost ? cost_factor(reading) / rate : rate;
    Unit shown = reading->printed;
    /* JSON has seconds for all times, and what we measure ourselves was never printed. */
    if (*shown.name == '\0' || (g_str_equal(shown.base, "ns") && value < shown.scale / 100)) {
        shown = unit_fitting(reading->unit, value);
    }
    const bool is_named = *shown.base != '\0' && g_ascii_strcasecmp(shown.name, "tps") != 0;
    RateUnit unit = {.factor = (is_cost ? cost_factor(reading) : 1) / (is_named ? shown.scale : 1),
                     .lower_is_better = is_cost};
    g_strlcpy(unit.name, is_named ? shown.name : "", sizeof unit.name);
    return unit;
}

double goal_rate(const GArray *readings, RateUnit *unit)
{
    const Reading *first = NULL;
    bool are_alike = true;
    double rate = NAN;
    double logs = 0;
    unsigned count = 0;
    FOR_EACH_READING (reading, readings) {
        if (reading->in_goal) {
            first = first ?: reading;
            are_alike = are_alike && g_str_equal(reading->unit, first->unit);
            rate = reading->better == BETTER_LOWER ? cost_factor(reading) / reading->value
                                                   : reading->value;
            logs += log(rate);
            count++;
        }
    }
    rate = count > 1 ? exp(logs / count) : rate;
    *unit = first != NULL && are_alike ? unit_of(first, rate) : (RateUnit){0};
    return rate;
}

static char *mismatch(const Reading *own, const Reading *theirs)
{
    if (own == NULL) {
        return g_strdup_printf("no longer gives the result %s, which the baseline gives",
                               theirs->metric);
    }
    if (own->better != theirs->better || !units_agree(&own->printed, &theirs->printed)) {
        return g_strdup_printf("printed '%s' where the baseline printed '%s', and their units "
                               "cannot be compared",
                               own->line, theirs->line);
    }
    return theirs->in_goal && !(own->value > 0) ? too_small(own) : NULL;
}

/* A line that the program adds would move the median of a harness's repeats. */
static char *miscount(const Reading *own, const Reading *theirs, Alignment how)
{
    return how.by_order || how.goal_only || own->timed_ns + theirs->timed_ns == 0 ||
                   own->matches == theirs->matches
               ? NULL
               : g_strdup_printf("gives %" G_GUINT64_FORMAT " figures for %s, where the baseline "
                                 "gives %" G_GUINT64_FORMAT,
                                 own->matches, own->metric, theirs->matches);
}

char *goal_align(GArray *readings, const GArray *baseline, Arena *arena, Alignment how)
{
    FOR_EACH_READING (reading, readings) {
        reading->in_goal = false;
    }
    for (guint i = 0; i < baseline->len; i++) {
        const Reading *theirs = &g_array_index(baseline, Reading, i);
        Reading *same_place = i < readings->len ? &g_array_index(readings, Reading, i) : NULL;
        if (how.by_order && theirs->is_result && same_place != NULL && same_place->is_result) {
            same_place->metric = arena_text(arena, theirs->metric);
        }
        Reading *own = readings_find(readings, theirs->metric, theirs->is_result);
        const bool is_guarded = theirs->is_result || g_str_equal(theirs->metric, "p99");
        if (!theirs->in_goal && (!is_guarded || how.goal_only)) {
            continue;
        }
        char *problem = mismatch(own, theirs) ?: miscount(own, theirs, how);
        if (problem != NULL) {
            return problem;
        }
        own->in_goal = theirs->in_goal;
    }
    return NULL;
}
