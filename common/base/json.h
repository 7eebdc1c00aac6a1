/* jansson, made safe for users' bytes and for figures that may be missing. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A string with invalid UTF-8 replaced; null for NULL. */
json_t *json_text(const char *text);

/* An array of such strings. */
json_t *json_texts(const GPtrArray *texts);

/* A number; null for NaN and infinities. */
json_t *json_figure(double value);

/* A member's text; NULL if it is missing or no string. */
const char *json_get_text(const json_t *object, const char *key);

/* A member's number; NaN if it is missing or no number. */
double json_get_figure(const json_t *object, const char *key);

/* The rows of an array: `FOR_EACH_ROW (task, json_object_get(document, "tasks"))`. */
#define FOR_EACH_ROW(row, rows)                                                                    \
    for (size_t row##_index = 0, row##_once = 1; row##_once; row##_once = 0)                       \
        for (const json_t *(row); ((row) = json_array_get(rows, row##_index)) != NULL;             \
             row##_index++)

/* Appends one document, as json_print would print it. */
void json_append(GString *out, const json_t *document);

/* Prints one document on stdout. */
void json_print(const json_t *document);
/* The same, and takes it. */
void json_print_new(json_t *document);
