/* Writes JSON straight into a string. For documents with so many rows that building them as
 * jansson's objects would take longer than reading the profile.
 *
 * Every `key` is plain ASCII, and NULL inside an array and for the document itself. Each object
 * starts a line. */
#pragma once

#include "base/json.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GString *out;
    unsigned depth;
    bool needs_comma;
} JsonWriter;

/* `bracket` is one of {[ and one of ]} respectively. */
void json_writer_open(JsonWriter *json, const char *key, char bracket);
void json_writer_close(JsonWriter *json, char bracket);

/* Invalid UTF-8 is replaced; NULL is null. */
void json_writer_text(JsonWriter *json, const char *key, const char *text);

void json_writer_count(JsonWriter *json, const char *key, uint64_t count);

/* A whole number has no fraction; NaN and infinities are null. */
void json_writer_figure(JsonWriter *json, const char *key, double figure);

void json_writer_value(JsonWriter *json, const char *key, const json_t *value);
void json_writer_flag(JsonWriter *json, const char *key, bool flag);
void json_writer_null(JsonWriter *json, const char *key);

/* Opens it if it is present, and otherwise writes null. Returns `is_present`. */
static inline bool json_writer_open_if(JsonWriter *json, const char *key, char bracket,
                                       bool is_present)
{
    if (is_present) {
        json_writer_open(json, key, bracket);
    } else {
        json_writer_null(json, key);
    }
    return is_present;
}
