#include "store/values.h"

#include <stdbool.h>

/* These numbers are fixed in pg_type. */
enum {
    TYPE_BOOL = 16,
    TYPE_INT8 = 20,
    TYPE_INT2 = 21,
    TYPE_INT4 = 23,
    TYPE_JSON = 114,
    TYPE_FLOAT4 = 700,
    TYPE_FLOAT8 = 701,
    TYPE_INT4_ARRAY = 1007,
    TYPE_TEXT_ARRAY = 1009,
    TYPE_INT8_ARRAY = 1016,
    TYPE_FLOAT8_ARRAY = 1022,
    TYPE_NUMERIC = 1700,
    TYPE_JSONB = 3802,
};

static json_t *parsed_or_text(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    return value != NULL ? value : json_text(text);
}

/* Reads one element of an array, and leaves `*text` at the comma or brace after it. */
static json_t *read_element(const char **text, bool numeric)
{
    g_autoptr(GString) element = g_string_new(NULL);
    const bool quoted = **text == '"';
    const char *next = *text + quoted;
    for (; *next != '\0' && (quoted ? *next != '"' : *next != ',' && *next != '}'); next++) {
        next += *next == '\\' && next[1] != '\0';
        g_string_append_c(element, *next);
    }
    *text = next + (*next == '"');
    if (!quoted && g_str_equal(element->str, "NULL")) {
        return json_null();
    }
    return numeric ? parsed_or_text(element->str) : json_text(element->str);
}

static json_t *array_to_json(const char *text, bool numeric)
{
    if (text[0] != '{' || text[1] == '{') {
        return json_text(text);
    }
    json_t *array = json_array();
    while ((*text == '{' && text[1] != '}') || *text == ',') {
        text++;
        json_array_append_new(array, read_element(&text, numeric));
    }
    return array;
}

json_t *value_to_json(Oid type, const char *text)
{
    if (text == NULL) {
        return json_null();
    }
    switch (type) {
    case TYPE_BOOL:
        return json_boolean(*text == 't');
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
    case TYPE_NUMERIC:
    case TYPE_JSON:
    case TYPE_JSONB:
        return parsed_or_text(text);
    case TYPE_INT4_ARRAY:
    case TYPE_INT8_ARRAY:
    case TYPE_FLOAT8_ARRAY:
    case TYPE_TEXT_ARRAY:
        return array_to_json(text, type != TYPE_TEXT_ARRAY);
    default:
        return json_text(text);
    }
}
