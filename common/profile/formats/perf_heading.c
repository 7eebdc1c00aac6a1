#include "profile/formats/perf_heading.h"

/* The time ends within this many bytes. */
#define LONGEST_HEADING 256

/* perf pads a period to this, and no id is as long. */
#define PERIOD_WIDTH 10

/* The drop functions cut something off the end. */
static bool drop_digits(Span *span)
{
    const char *end = span->end;
    while (span->end > span->start && g_ascii_isdigit(span->end[-1])) {
        span->end--;
    }
    return span->end < end;
}

static bool drop_byte(Span *span, char byte)
{
    const bool found = span->end > span->start && span->end[-1] == byte;
    span->end -= found;
    return found;
}

static bool drop_spaces(Span *span)
{
    const char *end = span->end;
    while (drop_byte(span, ' ')) {
    }
    return span->end < end;
}

static bool drop_id(Span *span, uint32_t *id)
{
    const char *end = span->end;
    uint64_t number = 0;
    const bool found = drop_digits(span) && span_take_decimal(&(Span){span->end, end}, &number);
    *id = drop_byte(span, '-') ? 0 : (uint32_t)number;
    return found;
}

/* Reads backward, since only the name has no fixed shape. */
static bool parse_task(Span front, PerfHeading *heading)
{
    uint32_t cpu = 0;
    if (drop_byte(&front, ']') &&
        !(drop_id(&front, &cpu) && drop_byte(&front, '[') && drop_spaces(&front))) {
        return false;
    }
    heading->pid = 0;
    if (!drop_id(&front, &heading->tid) ||
        (drop_byte(&front, '/') && !drop_id(&front, &heading->pid))) {
        return false;
    }
    heading->name = span_trim(front);
    return span_is_empty(front) || front.end[-1] == ' ';
}

/* `front` ends at the colon after the time. */
static bool parse_front(Span front, PerfHeading *heading)
{
    heading->time.end = front.end;
    if (!drop_digits(&front) || !drop_byte(&front, '.') || !drop_digits(&front)) {
        return false;
    }
    heading->time.start = front.end;
    return drop_spaces(&front) && parse_task(front, heading);
}

static bool is_event(Span word)
{
    return span_length(word) > 1 && word.end[-1] == ':';
}

/* A number is the period, unless it is the address of the one frame, before that frame's name. */
static bool take_period(Span *rest, uint64_t *period)
{
    Span after = *rest;
    Span word = span_take_word(&after);
    if (!span_take_decimal(&word, period) || !span_is_empty(word)) {
        return false;
    }
    Span later = after;
    Span next = span_take_word(&later);
    uint64_t address = 0;
    if (span_is_empty(next) || is_event(next) ||
        (span_take_hex(&next, &address) && span_is_empty(next) && !span_is_empty(later))) {
        *rest = after;
        return true;
    }
    return false;
}

static void parse_back(Span back, PerfHeading *heading)
{
    heading->has_period = take_period(&back, &heading->period);
    heading->period = heading->has_period ? heading->period : 0;
    heading->rest = back;
    heading->event = (Span){back.start, back.start};
    const Span word = span_take_word(&back);
    if (is_event(word)) {
        heading->event = (Span){word.start, word.end - 1};
        heading->rest = back;
    }
}

/* The task ends before the event's period, if there is one. */
static Span before_period(Span front)
{
    drop_spaces(&front);
    Span task = front;
    return drop_digits(&task) && drop_spaces(&task) && front.end - task.end > PERIOD_WIDTH ? task
                                                                                           : front;
}

/* Without a time, only PID/TID or an event shows where the name ends. */
static bool parse_timeless(Span line, PerfHeading *heading)
{
    heading->time = span_of("");
    for (Span rest = line, word; !span_is_empty(word = span_take_word(&rest));) {
        const bool is_after_task = is_event(word);
        const Span task = is_after_task ? before_period((Span){line.start, word.start})
                                        : (Span){line.start, word.end};
        if ((is_after_task || span_find(word, "/") != NULL) && parse_task(task, heading) &&
            !(is_after_task && span_is_empty(heading->name))) {
            parse_back((Span){task.end, line.end}, heading);
            return true;
        }
    }
    return false;
}

bool perf_heading_parse(Span line, PerfHeading *heading)
{
    if (span_is_empty(line) || *line.start == '\t') {
        return false;
    }
    const char *limit = line.start + MIN(span_length(line), LONGEST_HEADING);
    for (const char *at = line.start; (at = memchr(at, ':', (size_t)(limit - at))) != NULL; at++) {
        if (parse_front((Span){line.start, at}, heading)) {
            parse_back((Span){at + 1, line.end}, heading);
            return true;
        }
    }
    return parse_timeless(line, heading);
}
