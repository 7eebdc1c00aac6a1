/* The records of a CSV as spreadsheets save it. */
#pragma once

#include <glib.h>

typedef struct {
    const char *next;
    unsigned line; /* of `next` */
    char delimiter;
} CsvCursor;

/* The next record's cells, trimmed, and without empty ones at its end. */
GPtrArray *csv_cursor_next(CsvCursor *cursor);
