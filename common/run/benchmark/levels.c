#include "run/benchmark/levels.h"

#include <math.h>

/* No figure of a run has this name. */
#define GOAL ""

static Pb__Level *find_level(const Pb__Pairing *pairing, const char *metric, bool is_result)
{
    for (size_t i = 0; i < pairing->n_levels; i++) {
        Pb__Level *level = pairing->levels[i];
        if (!level->is_result == !is_result && g_str_equal(level->metric, metric)) {
            return level;
        }
    }
    return NULL;
}

/* The mean of its logarithm over the sides. It is not finite if one lacks the figure. */
static double mean_log(const Pb__Level *level, const Measurement *runs, unsigned sides)
{
    double sum = 0;
    for (const Measurement *run = runs; run < runs + sides; run++) {
        const Reading *figure = readings_find(run->figures, level->metric, level->is_result);
        const double value = figure != NULL ? figure->value : NAN;
        sum += log(*level->metric == '\0' ? run->reading.value : value);
    }
    return sum / sides;
}

static void add_level(Arena *arena, Pb__Pairing *pairing, const char *metric, bool is_result)
{
    Pb__Level *level = arena_value(arena, Pb__Level, PB__LEVEL__INIT);
    level->metric = arena_text(arena, metric);
    level->is_result = is_result;
    pairing->levels[pairing->n_levels++] = level;
}

void levels_learn(Arena *arena, Pb__Pairing *pairing, const Measurement *runs, unsigned sides)
{
    if (pairing->n_levels == 0) {
        pairing->levels = arena_array(arena, Pb__Level *, runs[0].figures->len + 1);
        add_level(arena, pairing, GOAL, false);
        FOR_EACH_READING (figure, runs[0].figures) {
            if (figure->in_goal || unit_tells_speed(figure->unit)) {
                add_level(arena, pairing, figure->metric, figure->is_result);
            }
        }
    }
    for (size_t i = 0; i < pairing->n_levels; i++) {
        Pb__Level *level = pairing->levels[i];
        const double value = mean_log(level, runs, sides);
        level->alone += isfinite(value) ? value : 0;
        level->alone_count += isfinite(value);
    }
}

static double factor_of(const Pb__Pairing *pairing, const char *metric, bool is_result)
{
    const Pb__Level *level = find_level(pairing, metric, is_result);
    return level == NULL || level->alone_count == 0 || level->interleaved_count == 0
               ? 1
               : exp(level->alone / level->alone_count -
                     level->interleaved / level->interleaved_count);
}

/* A harness's iterations keep their number, so the time that they took follows their cost. */
static void scale_figure(Reading *figure, double factor)
{
    figure->value *= factor;
    figure->timed_ns *= figure->better == BETTER_LOWER ? factor : 1 / factor;
}

static void scale_run(const Pb__Pairing *pairing, Measurement *run)
{
    const double wall = factor_of(pairing, "wall", false);
    const double cpu = factor_of(pairing, "cpu", false);
    run->reading.value *= factor_of(pairing, GOAL, false);
    FOR_EACH_READING (figure, run->figures) {
        scale_figure(figure, factor_of(pairing, figure->metric, figure->is_result));
        figure->timed_ns *= wall;
    }
    Usage *usage = &run->usage;
    usage->wall_ns = (uint64_t)((double)usage->wall_ns * wall);
    usage->user_ns = (uint64_t)((double)usage->user_ns * cpu);
    usage->system_ns = (uint64_t)((double)usage->system_ns * cpu);
}

void levels_apply(Pb__Pairing *pairing, Measurement *runs, unsigned sides, bool inputs_vary)
{
    for (size_t i = 0; i < pairing->n_levels; i++) {
        Pb__Level *level = pairing->levels[i];
        const double value = mean_log(level, runs, sides);
        const unsigned weight = inputs_vary ? level->alone_count - level->interleaved_count : 1;
        if (isfinite(value)) {
            level->interleaved += weight * value;
            level->interleaved_count += weight;
        }
    }
    for (unsigned side = 0; side < sides; side++) {
        scale_run(pairing, &runs[side]);
    }
}

static void discount(Measurement *run, double stretch)
{
    run->reading.value *= stretch;
    FOR_EACH_READING (figure, run->figures) {
        if (figure->in_goal) {
            scale_figure(figure, figure->better == BETTER_LOWER ? 1 / stretch : stretch);
        }
    }
}

void levels_discount_stops(Measurement *run)
{
    discount(run, 1 + (double)run->usage.stopped_ns / (double)run->usage.wall_ns);
}

/* Its exit may count as a switch. */
static bool only_computes(const Usage *usage)
{
    return usage->conduct.most_threads == 1 && usage->conduct.idle_looks == 0 &&
           usage->voluntary_switches <= 1 && usage->user_ns + usage->system_ns > 0;
}

void levels_discount_queueing(Measurement *runs, unsigned sides, bool has_own_clock)
{
    for (unsigned side = 0; side < sides; side++) {
        if (!only_computes(&runs[side].usage)) {
            return;
        }
    }
    for (Measurement *run = runs; run < runs + sides; run++) {
        const uint64_t cpu_ns = run->usage.user_ns + run->usage.system_ns;
        const bool is_by_wall =
            !measurement_is_printed(run) && g_str_equal(run->reading.metric, METRIC_THROUGHPUT);
        if (has_own_clock || is_by_wall) {
            discount(run, (double)run->usage.wall_ns / (double)cpu_ns);
        }
        run->usage.wall_ns = cpu_ns;
        readings_find(run->figures, "wall", false)->value = (double)cpu_ns;
    }
}
