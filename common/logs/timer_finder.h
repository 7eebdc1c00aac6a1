/* Finds the timers in a line. Private to this folder. */
#pragma once

#include "logs/log_lines.h"
#include "logs/timers.h"

typedef struct {
    Span stage; /* lasts until the next call */
    double ns;
    const char *start; /* in the line; the line's own time comes before it */
} Timer;

typedef struct {
    const TimerOptions *options;
    double unit_ns;
    LogPattern *pattern;                          /* or NULL */
    unsigned stage_group, time_group, unit_group; /* 0 for none */
    bool may_swap;                                /* the first two have no names */
    uint64_t unreadable;
    LogSpelling spelling;
    GString *buffer;
} TimerFinder;

bool timer_finder_init(TimerFinder *finder, Arena *arena, const TimerOptions *options,
                       GError **error);

/* Learns from a log's start whether 1,234 has decimals there. */
void timer_finder_preview(TimerFinder *finder, Span start);

/* Finds the next timer from `*from` on, and moves that past it. */
bool timer_finder_next(TimerFinder *finder, Span line, const char **from, Timer *timer);

/* Finds one among the members of a line of JSON. */
bool timer_finder_in_members(TimerFinder *finder, Span line, Timer *timer);

void timer_finder_warn(const TimerFinder *finder, LogSummary *summary);
