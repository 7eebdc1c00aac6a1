/* Reading what a statement gave. */
#pragma once

#include "base/arena.h"

#include <libpq-fe.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stdint.h>

/* A cursor: `for (Rows row = db_query(...); rows_next(&row);)`. The rows, and the strings read
 * from them, last as long as the transaction. */
typedef struct {
    const PGresult *result;
    int index;
    Arena *arena;
} Rows;

bool rows_next(Rows *rows);
const char *rows_text(const Rows *rows, const char *column); /* NULL for null */
int64_t rows_integer(const Rows *rows, const char *column);  /* 0 for null */
double rows_real(const Rows *rows, const char *column);      /* NaN for null */
bool rows_bool(const Rows *rows, const char *column);
GBytes *rows_bytes(const Rows *rows, const char *column); /* borrowed; NULL for null */

/* The enum that the column names, by a table of loop/names.h; 0 for null. Any other name gives 0
 * too, and sets `error` unless that is set already. */
int rows_name(const Rows *rows, const char *column, const char *const *names, GError **error);

/* A JSON array of strings, or null for none, ended by NULL. The arena owns it. */
const char *const *rows_json_texts(const Rows *rows, const char *column, Arena *arena);

/* NULL for null, or if it is damaged. The caller frees it with message_free. */
void *rows_message(const Rows *rows, const char *column, const ProtobufCMessageDescriptor *type);
