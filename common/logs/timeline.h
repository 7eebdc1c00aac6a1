/* Each stage's durations over a run, in rows of equal width. Memory is bounded: when there would be
 * too many rows, neighbors merge. */
#pragma once

#include "base/text/span.h"

/* What a position in the run counts. */
typedef enum {
    AXIS_BLOCKS,
    AXIS_TIME,  /* milliseconds since 1970, on the log's own clock */
    AXIS_CALLS, /* each stage's own, where the log has neither blocks nor times */
} Axis;

typedef struct {
    double count, total_ns;
    double positions; /* their sum, counted from the timeline's origin */
} TimelineCell;

typedef struct {
    Axis axis;
    int64_t width;              /* of a row */
    size_t rows;                /* until it is finished, with spare ones on either side */
    int64_t origin, start, end; /* the first position that was added, and the least and greatest */

    /* Private. Slot s of an array holds the positions from (first_slot + s) * width on. */
    bool picks_width;
    int64_t first_slot;
    GPtrArray *stages; /* of arrays of TimelineCell */
    struct TimelineLabel *labels;
    size_t current; /* the slot last used */
    int64_t current_start;
} Timeline;

/* `width` is that of a row; 0 picks one that gives about a hundred rows. */
Timeline *timeline_new(Axis axis, int64_t width);
void timeline_free(Timeline *timeline);

/* Stages are numbered from 0. Positions are not negative, and may come in any order. The `label`
 * (or an empty one) names a block. */
void timeline_add(Timeline *timeline, uint32_t stage, int64_t position, double ns, Span label);

/* Call it once, after the last timeline_add. */
void timeline_finish(Timeline *timeline);

/* The sum of `count` rows from `row` on, as far as there are any. */
TimelineCell timeline_sum(const Timeline *timeline, uint32_t stage, size_t row, size_t count);

/* The first position of a row. */
int64_t timeline_position(const Timeline *timeline, size_t row);

/* The name or number of a row's first block or call, or its time. The caller frees it. */
char *timeline_label(const Timeline *timeline, size_t row);
