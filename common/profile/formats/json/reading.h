/* What the readers of JSON profiles share. reading.c tells the formats apart by their keys. */
#pragma once

#include "base/text/lexicon.h"
#include "profile/formats/formats.h"
#include "profile/formats/frames.h"
#include "profile/formats/json/values.h"
#include "profile/formats/stacks.h"

typedef struct {
    Arena *arena;
    const ProfileOptions *options;
    Profile *profile;
    Stacks *stacks;
    GString *name, *file; /* for value_text */

    /* Private. */
    Lexicon *threads;
    uint32_t last_made_up_id;
} Reading;

/* Each takes the whole document. */
bool cpuprofile_read(Reading *reading, Span document, GError **error);
bool trace_events_read(Reading *reading, Span document, GError **error);
bool speedscope_read(Reading *reading, Span document, GError **error);
bool firefox_read(Reading *reading, Span document, GError **error);

/* The lists of a V8 profile. A trace holds them in many pieces. */
typedef struct {
    Span nodes, samples, time_deltas, lines;
    double duration_ns; /* of a whole profile; otherwise NaN */
} V8Piece;

V8Piece v8_piece(Span profile);

/* Adds one or more pieces to a thread, in the profile's unit: nanoseconds or samples. */
bool v8_read_pieces(Reading *reading, const V8Piece *pieces, size_t count, ProfileThread *thread,
                    GError **error);

/* Sets the profile's cost to the one asked for, or the first. All but "samples" are times. */
bool reading_choose_cost(Reading *reading, const char *const *costs, GError **error);

/* A function by its name and its path or URL, which are text and no values. Its line is the lowest
 * that it is given. One without a name is called after its place. */
FunctionId reading_function(Reading *reading, Span name, Span file, double line);

/* A line in the function's own file, or LINE_NONE. */
LineId reading_line(Reading *reading, FunctionId function, double line);

/* A thread by two values of any type. It keeps its id if that is a number that no other has. */
ProfileThread *reading_thread(Reading *reading, Span pid, Span tid);

/* Adds a thread that has no id of its own. */
ProfileThread *reading_new_thread(Reading *reading, uint32_t pid);

void reading_name_thread(Reading *reading, ProfileThread *thread, Span name);
