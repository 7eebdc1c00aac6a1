#include "base/json.h"

#include <math.h>
#include <stdio.h>

json_t *json_text(const char *text)
{
    if (text == NULL) {
        return json_null();
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_texts(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++) {
        json_array_append_new(array, json_text(texts->pdata[i]));
    }
    return array;
}

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double json_get_figure(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static const size_t DOCUMENT_STYLE = JSON_INDENT(2) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY;

void json_append(GString *out, const json_t *document)
{
    g_autofree char *text = json_dumps(document, DOCUMENT_STYLE);
    g_string_append(out, text);
    g_string_append_c(out, '\n');
}

void json_print(const json_t *document)
{
    json_dumpf(document, stdout, DOCUMENT_STYLE);
    putchar('\n');
}

void json_print_new(json_t *document)
{
    json_print(document);
    json_decref(document);
}
