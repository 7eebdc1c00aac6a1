/* Flame graphs of a profile's time on the CPU, as interactive SVG and as collapsed stacks.
 *
 *     const FlameOptions options = {.title = "Workers", .fold_below_ns = 100 * NS_PER_US};
 *     g_autoptr(FlameGraph) graph = flame_graph_new(profile, threads, &options, error);
 *     flame_graph_write_svg(graph, out);
 *
 * The same input gives the same bytes. Nothing is shared, so any thread may draw. */
#pragma once

#include "profile/analysis/categories.h"

#define FLAME_DEFAULT_WIDTH 1200U
#define FLAME_DEFAULT_HEIGHT 800U
#define FLAME_LEAST_WIDTH 300U
#define FLAME_LEAST_HEIGHT 200U

typedef struct {
    enum {
        FLAME_WIDTH_DEFAULT, /* a tenth of a pixel */
        FLAME_WIDTH_PIXELS,
        FLAME_WIDTH_SHARE, /* of the whole, from 0 to 1 */
    } unit;
    double value;
} FlameWidth;

/* All zero is a good default. */
typedef struct {
    const char *title;
    const char *subtitle; /* the total, and what was left out, are added to it */
    const Categories *categories;

    /* Counts calls that are shorter than this on average as their callers' own time. Frames that
     * are large in sum stay whatever their calls' length, so the picture keeps its hotspots. */
    uint64_t fold_below_ns;

    /* For a differential graph: the earlier profile, and a selection of its threads. */
    const Profile *base;
    const GPtrArray *base_threads;

    /* Only for the SVG, in pixels. Without a width, it follows a browser's window. Without a
     * height, deep stacks make it taller than the default; with one, they make its rows thinner. */
    unsigned width, height;
    FlameWidth min_width; /* narrower frames are not drawn */
    bool inverted;        /* the root on top */
} FlameOptions;

typedef struct FlameGraph FlameGraph;

/* `threads` is a selection (see profile/threads.h). The graph borrows the profiles and the options'
 * strings. Threads without any weight give a picture that says so. Only a graph with a base can
 * fail, with ERROR_INPUT. */
FlameGraph *flame_graph_new(const Profile *profile, const GPtrArray *threads,
                            const FlameOptions *options, GError **error);
void flame_graph_free(FlameGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlameGraph, flame_graph_free)

/* The weight of the whole picture, in the profile's unit. */
double flame_graph_total(const FlameGraph *graph);

void flame_graph_write_svg(const FlameGraph *graph, GString *out);

/* Lines for flamegraph.pl, in the picture's order and the profile's unit. With a base, each has
 * two counts: before and after. */
void flame_graph_write_stacks(const FlameGraph *graph, GString *out);
