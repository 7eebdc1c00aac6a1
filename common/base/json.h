/* jansson, made safe for users' bytes and for figures that may be missing. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A string with invalid UTF-8 replaced; null for NULL. */
json_t *json_text(const char *text);

/* A number; null for NaN and infinities. */
json_t *json_figure(double value);

/* A member's text; NULL if it is missing or no string. */
const char *json_get_text(const json_t *object, const char *key);

/* A member's number; NaN if it is missing or no number. */
double json_get_figure(const json_t *object, const char *key);

/* Appends one document, as json_print would print it. */
void json_append(GString *out, const json_t *document);

/* Prints one document on stdout. */
void json_print(const json_t *document);
