#include "profile/formats/perf_heading.h"

/* The time ends within this many bytes. */
#define LONGEST_HEADING 256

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

/* Reads backward from the colon after the time, since only the name has no fixed shape. */
static bool parse_front(Span front, PerfHeading *heading)
{
    heading->time.end = front.end;
    if (!drop_digits(&front) || !drop_byte(&front, '.') || !drop_digits(&front)) {
        return false;
    }
    heading->time.start = front.end;
    if (!drop_spaces(&front)) {
        return false;
    }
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

/* Without a time, only PID/TID shows where the name ends. */
static bool parse_timeless(Span line, PerfHeading *heading)
{
    for (Span rest = line, word; !span_is_empty(word = span_take_word(&rest));) {
        const Span name = {line.start, word.start};
        if (drop_id(&word, &heading->tid) && drop_byte(&word, '/') &&
            drop_id(&word, &heading->pid) && span_is_empty(word)) {
            heading->name = span_trim(name);
            heading->time = span_of("");
            parse_back(rest, heading);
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
