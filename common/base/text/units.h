/* Quantities as people type and read them, the same in every locale.
 * Parsers take no negative value, and fail with ERROR_INPUT, quoting the text. */
#pragma once

#include "base/error.h"
#include "base/text/span.h"

#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* 20000, 20,000, 20_000, 20 000, 20k, 1.5M or 2e4. A comma must group three digits. */
bool units_parse_number(const char *text, double *value, GError **error);

/* As units_parse_number, but whole. */
bool units_parse_count(const char *text, uint64_t *count, GError **error);

/* 10us, 10µs, 1.5 s, 2h or 1h30m. Only 0 may go without a unit. */
bool units_parse_duration(const char *text, uint64_t *ns, GError **error);

/* "20%" gives 0.2. Only 0 may go without the sign, since 1 could mean 1% or 100%. */
bool units_parse_percent(const char *text, double *fraction, GError **error);

/* 5, 0.50 or $5. */
bool units_parse_dollars(const char *text, double *dollars, GError **error);

/* 4096, 64kB, 512 MB or 2GiB. */
bool units_parse_bytes(const char *text, uint64_t *bytes, GError **error);

/* Returned by value, so that `units_duration(ns).text` can be an argument with nothing to free.
 * It lives until the end of the full expression. NaN gives "-". */
typedef struct {
    char text[48];
} Formatted;

Formatted units_number(double value);  /* 14,233 or 3.14: whole from 100 up, else three digits */
Formatted units_count(uint64_t count); /* 14,233 */
Formatted units_duration(double ns);   /* 812 ns, 1.25 ms, 42.0 s, 3m 05s, 2h 10m */
Formatted units_bytes(double bytes);   /* 1.25 MB */
Formatted units_gain(double percent);  /* +12.4% */

/* A reading, by its base unit: 1.25 ms/op for "ns/op", 3.10 MB/s for "bytes/s", 480/s for "1/s". */
Formatted units_reading(double value, const char *unit);

/* "+0.03% to +7.2%", from percentages; empty unless both ends are known. An end near 0 gets more
 * decimals, since its side of 0 decides a verdict. */
Formatted units_interval(double low_pct, double high_pct);

/* The monotonic clock. */
uint64_t units_now_ns(void);

/* The nanoseconds in a word such as ms, µs, sec or Hours, as typed or logged; 0 if it is no unit.
 */
double time_unit_ns(Span word);
