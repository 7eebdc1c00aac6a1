/* Where the parts of a flame graph's picture go. Private to the flame graph's files.
 * From the top: title, subtitle, toolbar, legend, frames, the details of the frame under the
 * pointer, and in any room that is left, a list of the hottest functions. */
#pragma once

#include "base/arena.h"
#include "report/flame/model.h"

enum {
    PAGE_MARGIN = 10,
    PAGE_FONT_SIZE = 12,
    PAGE_LINE = 20,
    PAGE_LABEL_PADDING = 3,
    PAGE_LEAST_LABEL_COLUMNS = 3,
    PAGE_READABLE_ROW = 16,
    PAGE_LEAST_LABELED_ROW = 8,
    PAGE_LONGEST_NAME = 4096, /* in columns */
};

/* Of a monospace font, over its size. */
#define PAGE_CHARACTER_WIDTH 0.605

typedef uint32_t Color; /* 0xRRGGBB */

typedef struct {
    const char *label;
    Color color;
    const char *category; /* NULL unless it stands for exactly one */
} LegendEntry;

typedef struct {
    Arena *arena;
    const FlameGraph *graph;
    const GArray *frames;
    double width, height;
    double span; /* between the margins */
    double frames_top, frames_bottom;

    /* The heights of levels of frames. Where not all can be readable, those past `wide_levels`,
     * whose frames are too narrow for a label anyway, give up their room first. */
    unsigned wide_levels;
    double row, thin_row;

    GArray *legend;         /* of LegendEntry */
    char **category_names;  /* by FunctionId; NULL in a differential graph */
    GHashTable *categories; /* by name, with their colors */
    double largest_change;
} FlamePage;

static inline size_t page_columns(double pixels, double font_size)
{
    return pixels > 0 && font_size > 0 ? (size_t)(pixels / (font_size * PAGE_CHARACTER_WIDTH)) : 0;
}

/* Colors by category, or with a base, by change. The legend gets at most `most_entries`, which is
 * 2 or more. */
void flame_page_choose_colors(FlamePage *page, unsigned most_entries);
Color flame_page_frame_color(const FlamePage *page, const FlameFrame *frame);
Color flame_page_function_color(const FlamePage *page, FunctionId function);

void flame_page_write_frames(const FlamePage *page, GString *out);

/* Writes as many functions as fit below `top`. */
void flame_page_write_hottest(const FlamePage *page, double top, GString *out);

/* "1.25 ms -> 2.50 ms (+100.0%)". */
void flame_page_append_change(const FlamePage *page, double before, double after, GString *out);
