/* A piece of text that is read in place. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Bytes with no NUL after them. */
typedef struct {
    const char *start, *end;
} Span;

static inline Span span_of(const char *text)
{
    return (Span){text, text + strlen(text)};
}

static inline size_t span_length(Span span)
{
    return (size_t)(span.end - span.start);
}

static inline bool span_is_empty(Span span)
{
    return span.start == span.end;
}

static inline bool span_starts_with(Span span, const char *prefix)
{
    return span_length(span) >= strlen(prefix) && memcmp(span.start, prefix, strlen(prefix)) == 0;
}

static inline bool span_ends_with(Span span, const char *suffix)
{
    return span_length(span) >= strlen(suffix) &&
           memcmp(span.end - strlen(suffix), suffix, strlen(suffix)) == 0;
}

static inline bool span_equals(Span a, Span b)
{
    return span_length(a) == span_length(b) &&
           (span_is_empty(a) || memcmp(a.start, b.start, span_length(a)) == 0);
}

/* Where `text` first occurs, or NULL. */
static inline const char *span_find(Span span, const char *text)
{
    return span_is_empty(span) ? NULL : memmem(span.start, span_length(span), text, strlen(text));
}

static inline void span_skip_spaces(Span *span)
{
    while (span->start < span->end && g_ascii_isspace(*span->start)) {
        span->start++;
    }
}

static inline Span span_trim(Span span)
{
    while (span.start < span.end && g_ascii_isspace(span.end[-1])) {
        span.end--;
    }
    span_skip_spaces(&span);
    return span;
}

/* Its first `most` bytes, or up to three fewer so that no UTF-8 character is split. */
static inline Span span_shorten(Span span, size_t most)
{
    if (span_length(span) > most) {
        span.end = span.start + most;
        for (int i = 0; i < 3 && span.end > span.start && (*span.end & 0xc0) == 0x80; i++) {
            span.end--;
        }
    }
    return span;
}

/* The span_take functions cut something off the front, or return false and leave it as it is. */
static inline bool span_take(Span *span, const char *prefix)
{
    const bool found = span_starts_with(*span, prefix);
    span->start += found ? strlen(prefix) : 0;
    return found;
}

/* A number that is too large wraps around. */
static inline bool span_take_decimal(Span *span, uint64_t *number)
{
    const char *start = span->start;
    const char *at = start;
    uint64_t value = 0;
    for (; at < span->end && (unsigned char)(*at - '0') < 10; at++) {
        value = value * 10 + (uint64_t)(*at - '0');
    }
    *number = value;
    span->start = at;
    return at > start;
}

static inline bool span_take_hex(Span *span, uint64_t *number)
{
    const char *start = span->start;
    const char *at = start;
    uint64_t value = 0;
    for (; at < span->end && g_ascii_isxdigit(*at); at++) {
        value = value << 4 | (uint64_t)(*at <= '9' ? *at - '0' : (*at | ' ') - 'a' + 10);
    }
    *number = value;
    span->start = at;
    return at > start;
}

/* Cuts off the next word and the white space before it. Empty at the end. */
static inline Span span_take_word(Span *span)
{
    span_skip_spaces(span);
    const char *start = span->start;
    while (span->start < span->end && !g_ascii_isspace(*span->start)) {
        span->start++;
    }
    return (Span){start, span->start};
}

/* Cuts off the next line and its newline, and returns it without. Empty at the end. */
static inline Span span_take_line(Span *span)
{
    const char *newline =
        span_is_empty(*span) ? NULL : memchr(span->start, '\n', span_length(*span));
    const Span line = {span->start, newline != NULL ? newline : span->end};
    span->start = newline != NULL ? newline + 1 : span->end;
    return line;
}

/* Makes `buffer` hold the span, and returns its string. */
static inline char *span_text(Span span, GString *buffer)
{
    g_string_truncate(buffer, 0);
    return g_string_append_len(buffer, span.start, (gssize)span_length(span))->str;
}

/* The caller frees it. */
static inline char *span_copy(Span span)
{
    return span_is_empty(span) ? g_strdup("") : g_strndup(span.start, span_length(span));
}

/* Empty if the line is a single word. */
static inline Span span_last_word(Span line)
{
    const char *start = line.end;
    while (start > line.start && !g_ascii_isspace(start[-1])) {
        start--;
    }
    return (Span){start > line.start ? start : line.end, line.end};
}
