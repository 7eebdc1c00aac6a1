/* Private to this folder: reads the numbers of perf.data, which need not be aligned. */
#pragma once

#include "base/text/span.h"

/* After a read past the end, `is_short` stays set, and every read gives nothing. */
typedef struct {
    Span rest;
    bool is_short;
} Cursor;

static inline Span cursor_take(Cursor *in, uint64_t count, size_t size)
{
    uint64_t length = 0;
    in->is_short |= __builtin_mul_overflow(count, size, &length) || length > span_length(in->rest);
    const Span taken = {in->rest.start, in->rest.start + (in->is_short ? 0 : length)};
    in->rest.start = taken.end;
    return taken;
}

/* Of 2, 4 or 8 bytes; or of none, for a field that is absent. */
static inline uint64_t cursor_number(Cursor *in, size_t size)
{
    uint64_t number = 0;
    const Span bytes = cursor_take(in, 1, size);
    if (!in->is_short) {
        memcpy(&number, bytes.start, size);
    }
    return number;
}

static inline uint64_t cursor_u64(Cursor *in)
{
    return cursor_number(in, sizeof(uint64_t));
}

static inline uint32_t cursor_u32(Cursor *in)
{
    return (uint32_t)cursor_number(in, sizeof(uint32_t));
}

/* Up to the first NUL. */
static inline Span cursor_text(Span padded)
{
    return (Span){padded.start, padded.start + strnlen(padded.start, span_length(padded))};
}

/* The caller frees it. */
static inline char *cursor_hex(Span bytes)
{
    GString *hex = g_string_new(NULL);
    for (const char *at = bytes.start; at < bytes.end; at++) {
        g_string_append_printf(hex, "%02x", (uint8_t)*at);
    }
    return g_string_free(hex, FALSE);
}
