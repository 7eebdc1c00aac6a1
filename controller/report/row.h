/* Reading the rows of a document, which are JSON objects. */
#pragma once

#include "base/json.h"
#include "base/text/rate.h"

#include <stdbool.h>

/* A row's text; "" if it has none. */
const char *row_text(const json_t *row, const char *key);
bool row_has(const json_t *row, const char *key, const char *text);
bool row_flag(const json_t *row, const char *key);

/* Of a session, a hypothesis or a commit of a series: how its rates read. */
RateUnit row_unit(const json_t *row);

/* One of its rates, in that unit: "412 ns/op". */
RateText row_rate(const json_t *row, double rate);

/* An array's texts or numbers, with commas between. NULL if it is empty; the caller frees it. */
char *row_list(const json_t *row, const char *key, const char *number_sign);

/* The first row whose `key` is `text`, or NULL. */
const json_t *rows_find(const json_t *rows, const char *key, const char *text);

typedef bool (*RowFilter)(const json_t *row);

/* A new array of those that pass; of all for a NULL `filter`. */
json_t *rows_filter(const json_t *rows, RowFilter filter);
