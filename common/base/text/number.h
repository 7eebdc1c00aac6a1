/* Numbers as people, programs and spreadsheets write them, in any locale. */
#pragma once

#include "base/text/span.h"

typedef enum {
    DECIMAL_UNKNOWN,
    DECIMAL_POINT,
    DECIMAL_COMMA,
} DecimalMark;

typedef struct {
    double value;     /* NaN if the text is no number; may be 0, negative or infinite */
    bool ambiguous;   /* like 14,233 or 14.233 */
    DecimalMark mark; /* what the text itself shows its locale to use */
} Number;

/* Reads 13,967,756.30, 13.967.756,30, 1'234, 1 234, 1_234, 0,5, 1.2e4 and 1.2k (or M or G).
 * `assumed` settles an ambiguous text; DECIMAL_UNKNOWN reads it as DECIMAL_POINT does. */
Number number_read(const char *text, DecimalMark assumed);

/* The same, of a cell or a word. What does not end as a number does, such as "12,", is none. */
Number number_read_span(Span text, DecimalMark assumed);

/* Whether `text` is ambiguous, and `neighbor`, another figure of the same source, shows that its
 * usual reading is a thousand times off: 1.002 beside 998, or 998,123 beside 1002,5. */
bool number_is_belied(const char *text, const char *neighbor);

/* Given a position at the start, or the end, of some digits in `text`: the start, or the end, of
 * the whole number that they are part of. */
size_t number_find_start(const char *text, size_t position);
size_t number_find_end(const char *text, size_t length, size_t position);
