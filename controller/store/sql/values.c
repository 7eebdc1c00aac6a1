#include "store/sql/values.h"

#include <stdbool.h>
#include <string.h>

typedef json_t *(*Conversion)(const char *text);

static json_t *from_boolean(const char *text)
{
    return json_boolean(*text == 't');
}

static json_t *parsed_or_text(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    return value != NULL ? value : json_text(text);
}

/* "2024-05-06 07:08:09+00" becomes "2024-05-06T07:08:09+00:00", as in PostgreSQL's own JSON. */
static json_t *from_timestamp(const char *text)
{
    const char *space = strchr(text, ' ');
    if (space == NULL || g_str_has_suffix(text, " BC")) {
        return json_text(text);
    }
    const char *zone = strpbrk(space, "+-");
    return json_sprintf("%.*sT%s%s", (int)(space - text), text, space + 1,
                        zone != NULL && strchr(zone, ':') == NULL ? ":00" : "");
}

/* These numbers are fixed in pg_type. */
static const struct {
    Oid single, array;
    Conversion convert;
} types[] = {
    {16, 1000, from_boolean},     /* boolean */
    {19, 1003, json_text},        /* name */
    {20, 1016, parsed_or_text},   /* bigint */
    {21, 1005, parsed_or_text},   /* smallint */
    {23, 1007, parsed_or_text},   /* integer */
    {25, 1009, json_text},        /* text */
    {114, 199, parsed_or_text},   /* json */
    {700, 1021, parsed_or_text},  /* real */
    {701, 1022, parsed_or_text},  /* double precision */
    {1043, 1015, json_text},      /* varchar */
    {1082, 1182, json_text},      /* date */
    {1114, 1115, from_timestamp}, /* timestamp */
    {1184, 1185, from_timestamp}, /* timestamptz */
    {1700, 1231, parsed_or_text}, /* numeric */
    {3802, 3807, parsed_or_text}, /* jsonb */
};

/* Reads one element of an array, and leaves `*text` at the comma or brace after it. */
static json_t *read_element(const char **text, Conversion convert)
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
    return convert(element->str);
}

static json_t *array_to_json(const char *text, Conversion convert)
{
    if (text[0] != '{' || text[1] == '{') {
        return json_text(text);
    }
    json_t *array = json_array();
    while ((*text == '{' && text[1] != '}') || *text == ',') {
        text++;
        json_array_append_new(array, read_element(&text, convert));
    }
    return array;
}

json_t *value_to_json(Oid type, const char *text)
{
    for (size_t i = 0; text != NULL && i < G_N_ELEMENTS(types); i++) {
        if (type == types[i].single) {
            return types[i].convert(text);
        }
        if (type == types[i].array) {
            return array_to_json(text, types[i].convert);
        }
    }
    return json_text(text);
}
