/* The shape of an SQL statement: what it has in common with the same statement on other values.
 *
 * Literals and parameters become ?, a list of them after IN or ARRAY becomes ..., rows that repeat
 * become one, and comments go. Text that is not valid SQL still gets a shape. */
#pragma once

#include "base/text/span.h"

typedef enum {
    SQL_POSTGRESQL, /* has $tag$ quotes, E'' strings and nested comments */
    SQL_SQLITE,     /* has :name, @name and $name parameters, and [quoted] names */
} SqlDialect;

typedef enum {
    SHAPE_KEY,      /* in lower case and with no needless space, so that equal shapes are equal */
    SHAPE_READABLE, /* in the statement's own case and spacing, on one line */
} ShapeStyle;

/* The result lies in `buffer`. */
Span sql_shape(Span statement, SqlDialect dialect, ShapeStyle style, GString *buffer);
