/* The figures that a benchmark gives of itself, by whichever kind of metric. */
#pragma once

#include "run/benchmark/preset.h"

typedef struct Figures Figures;

/* `metric` is as for metric_check. `better` is the user's word for a pattern, or NULL. */
Figures *figures_new(Arena *arena, const char *metric, const Better *better, uint64_t transactions,
                     GError **error);

/* NULL unless the metric names one. */
const Preset *figures_preset(const Figures *figures);

/* Whether they come from a harness, also by way of a pattern. Known once a run is read. */
bool figures_are_by_harness(const Figures *figures);

/* For a rate, the unit that the pattern spells out, such as MB/s, in its base unit. Else 1. */
double figures_rate_scale(const Figures *figures);

/* Reads one run's output. */
typedef struct FigureReader FigureReader;
FigureReader *figure_reader_new(Arena *arena, Figures *figures);

void figure_reader_read(FigureReader *reader, Stream stream, const char *data, size_t length);

/* After a job that succeeded: appends Readings in base units, whose texts are the arena's. Returns
 * why the run does not count, to follow "the benchmark", or NULL. */
char *figure_reader_finish(FigureReader *reader, const Job *job, const Usage *usage,
                           GArray *readings);
