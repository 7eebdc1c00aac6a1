/* The colors of a flame graph and their legend: by category, or with a base, by change.
 * Private to the flame graph's files. */
#pragma once

#include "report/flame/model.h"

typedef uint32_t Color; /* 0xRRGGBB */

typedef struct {
    char *label;
    Color color;
    const char *category; /* NULL unless it stands for exactly one */
} LegendEntry;

typedef struct FlameColors FlameColors;

/* `frames` are those to be drawn. The legend gets at most `most_entries`, which is 2 or more. */
FlameColors *flame_colors_new(const FlameGraph *graph, const GArray *frames, unsigned most_entries);
void flame_colors_free(FlameColors *colors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlameColors, flame_colors_free)

/* An array of LegendEntry. */
const GArray *flame_colors_legend(const FlameColors *colors);

Color flame_colors_of_frame(const FlameColors *colors, const FlameFrame *frame);
Color flame_colors_of_function(const FlameColors *colors, FunctionId function);

/* NULL in a differential graph. */
const char *flame_colors_category(const FlameColors *colors, FunctionId function);
