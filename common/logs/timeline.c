#include "logs/timeline.h"

enum {
    MOST_ROWS = 65536,
    MOST_CELLS = 400000,
    PICKED_ROWS = 150, /* at most, where the width is ours to pick */
    LABEL_BYTES = 24,
};

#define MS_PER_SECOND INT64_C(1000)
#define MS_PER_DAY (86400 * MS_PER_SECOND)

typedef struct TimelineLabel {
    char text[LABEL_BYTES];
} Label;

Timeline *timeline_new(Axis axis, int64_t width)
{
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){.axis = axis,
                           .picks_width = width == 0,
                           .width = MAX(width, 1),
                           .stages = g_ptr_array_new_with_free_func(g_free)};
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    g_ptr_array_unref(timeline->stages);
    g_free(timeline->labels);
    g_free(timeline);
}

/* The next round width that is a multiple of this one. */
static int64_t wider(Axis axis, int64_t width)
{
    static const int64_t times[] = {2,       10,      20,      100,      200,      1000,
                                    2000,    10000,   30000,   60000,    120000,   600000,
                                    1800000, 3600000, 7200000, 21600000, 43200000, MS_PER_DAY};
    static const int64_t counts[] = {2, 10, 20, 100, 200, 1000, 2000, 10000, 20000, 100000};
    const int64_t *ladder = axis == AXIS_TIME ? times : counts;
    for (size_t i = 0; i < (axis == AXIS_TIME ? G_N_ELEMENTS(times) : G_N_ELEMENTS(counts)); i++) {
        if (ladder[i] > width && ladder[i] % width == 0) {
            return ladder[i];
        }
    }
    return 2 * width;
}

static size_t rows_at(const Timeline *timeline, int64_t width)
{
    return (size_t)(timeline->end / width - timeline->start / width + 1);
}

static void cell_add(TimelineCell *sum, const TimelineCell *cell)
{
    sum->count += cell->count;
    sum->total_ns += cell->total_ns;
    sum->positions += cell->positions;
}

/* Moves everything into new arrays that hold at most `most_rows` rows, and `spare` times as many
 * free slots on either side. */
static void lay_out(Timeline *timeline, size_t most_rows, double spare)
{
    const Timeline old = *timeline;
    while (rows_at(timeline, timeline->width) > most_rows) {
        timeline->width = wider(timeline->axis, timeline->width);
    }
    const size_t rows = rows_at(timeline, timeline->width);
    const size_t margin = (size_t)(spare * (double)rows);
    timeline->rows = rows + 2 * margin;
    timeline->first_slot = timeline->start / timeline->width - (int64_t)margin;
    timeline->labels = g_new0(Label, timeline->rows);
    g_autofree size_t *moves = g_new0(size_t, old.rows + 1);
    for (size_t i = old.rows; i-- > 0;) {
        const int64_t position =
            CLAMP((old.first_slot + (int64_t)i) * old.width, old.start, old.end);
        moves[i] = (size_t)(position / timeline->width - timeline->first_slot);
        if (*old.labels[i].text != '\0') {
            timeline->labels[moves[i]] = old.labels[i];
        }
    }
    g_free(old.labels);
    for (unsigned stage = 0; stage < timeline->stages->len; stage++) {
        g_autofree TimelineCell *cells = timeline->stages->pdata[stage];
        TimelineCell *moved = g_new0(TimelineCell, timeline->rows);
        for (size_t i = 0; i < old.rows; i++) {
            cell_add(&moved[moves[i]], &cells[i]);
        }
        timeline->stages->pdata[stage] = moved;
    }
}

static size_t most_rows(const Timeline *timeline, size_t stages)
{
    return timeline->picks_width ? PICKED_ROWS : MIN(MOST_ROWS, MOST_CELLS / MAX(stages, 1));
}

static void find_slot(Timeline *timeline, uint32_t stage, int64_t position)
{
    const size_t stages = MAX(timeline->stages->len, stage + 1);
    const size_t most = most_rows(timeline, stages);
    if ((uint64_t)(position / timeline->width - timeline->first_slot) >= timeline->rows ||
        timeline->rows > 2 * most) {
        lay_out(timeline, most, 0.25);
    }
    while (timeline->stages->len < stages) {
        g_ptr_array_add(timeline->stages, g_new0(TimelineCell, timeline->rows));
    }
    timeline->current = (size_t)(position / timeline->width - timeline->first_slot);
    timeline->current_start = position - position % timeline->width;
}

void timeline_add(Timeline *timeline, uint32_t stage, int64_t position, double ns, Span label)
{
    if (timeline->rows == 0) {
        timeline->origin = timeline->start = timeline->end = position;
    }
    timeline->start = MIN(timeline->start, position);
    timeline->end = MAX(timeline->end, position);
    if (stage >= timeline->stages->len ||
        (uint64_t)(position - timeline->current_start) >= (uint64_t)timeline->width) {
        find_slot(timeline, stage, position);
    }
    char *text = timeline->labels[timeline->current].text;
    if (!span_is_empty(label) && *text == '\0') {
        memcpy(text, label.start, MIN(span_length(label), LABEL_BYTES - 1));
    }
    TimelineCell *cells = timeline->stages->pdata[stage];
    cell_add(&cells[timeline->current],
             &(TimelineCell){1, ns, (double)(position - timeline->origin)});
}

void timeline_finish(Timeline *timeline)
{
    lay_out(timeline, most_rows(timeline, timeline->stages->len), 0);
}

TimelineCell timeline_sum(const Timeline *timeline, uint32_t stage, size_t row, size_t count)
{
    TimelineCell sum = {0};
    const size_t end = stage < timeline->stages->len ? MIN(row + count, timeline->rows) : 0;
    for (; row < end; row++) {
        cell_add(&sum, (const TimelineCell *)timeline->stages->pdata[stage] + row);
    }
    return sum;
}

int64_t timeline_position(const Timeline *timeline, size_t row)
{
    return (timeline->first_slot + (int64_t)row) * timeline->width;
}

/* A log without dates counts its days from 1970. */
static char *time_label(const Timeline *timeline, int64_t ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(ms / MS_PER_SECOND);
    if (time == NULL) {
        return g_strdup("-");
    }
    const bool has_date = timeline->start >= 365 * MS_PER_DAY;
    g_autofree char *text = g_date_time_format(time, has_date ? "%F %T" : "%T");
    return timeline->width % MS_PER_SECOND == 0
               ? g_steal_pointer(&text)
               : g_strdup_printf("%s.%03d", text, (int)(ms % MS_PER_SECOND));
}

char *timeline_label(const Timeline *timeline, size_t row)
{
    const int64_t position = timeline_position(timeline, row);
    if (timeline->axis == AXIS_TIME) {
        return time_label(timeline, position);
    }
    const char *text = timeline->labels[row].text;
    return *text != '\0' ? g_strdup(text) : g_strdup_printf("%" G_GINT64_FORMAT, position + 1);
}
