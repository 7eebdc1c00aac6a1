/* The values of a statement's parameters. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PARAM_END,
    PARAM_NULL,
    PARAM_TEXT,
    PARAM_TEXTS,
    PARAM_INTEGER,
    PARAM_REAL,
    PARAM_BYTES,
} ParamKind;

typedef struct {
    ParamKind kind;
    const void *data;
    size_t length;
    int64_t integer;
    double real;
} Param;

Param db_text(const char *text);          /* NULL is null; invalid UTF-8 is replaced */
Param db_texts(const char *const *texts); /* ended by NULL */
Param db_integer(int64_t value);
Param db_integer_if(bool present, int64_t value);
Param db_real(double value); /* NaN and infinities are null */
Param db_bool(bool value);
Param db_bytes(const void *data, size_t length);
Param db_blob(GBytes *bytes); /* NULL is null */

/* What libpq is given: text, NULL for null, or the bytes of PARAM_BYTES. */
const char *param_value(const Param *param, Arena *arena);
