/* Finds the timers in a line. Private to this folder. */
#pragma once

#include "logs/timers.h"

typedef struct {
    Span stage; /* lasts until the next call */
    double ns;
    const char *start; /* in the line; the line's own time comes before it */
} Timer;

typedef struct TimerFinder TimerFinder;

TimerFinder *timer_finder_new(const TimerOptions *options, GError **error);
void timer_finder_free(TimerFinder *finder);

/* Learns from a log's start whether 1,234 has decimals there. */
void timer_finder_preview(TimerFinder *finder, Span start);

/* Finds the next timer from `*from` on, and moves that past it. */
bool timer_finder_next(TimerFinder *finder, Span line, const char **from, Timer *timer);

/* Finds one among the members of a line of JSON. */
bool timer_finder_in_members(TimerFinder *finder, Span line, Timer *timer);

/* Whether a JSON line's message should be tried by itself too. */
bool timer_finder_has_anchors(const TimerFinder *finder);

/* Whether a time could not be read for bytes that are no text. */
bool timer_finder_met_garbled_time(const TimerFinder *finder);

void timer_finder_warn(const TimerFinder *finder, LogSummary *summary);
