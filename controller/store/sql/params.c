#include "store/sql/params.h"

#include <inttypes.h>
#include <math.h>

Param db_text(const char *text)
{
    return (Param){.kind = text != NULL ? PARAM_TEXT : PARAM_NULL, .data = text};
}

Param db_texts(const char *const *texts)
{
    return (Param){.kind = PARAM_TEXTS, .data = texts};
}

Param db_integer(int64_t value)
{
    return db_integer_if(true, value);
}

Param db_integer_if(bool present, int64_t value)
{
    return (Param){.kind = present ? PARAM_INTEGER : PARAM_NULL, .integer = value};
}

Param db_real(double value)
{
    return (Param){.kind = isfinite(value) ? PARAM_REAL : PARAM_NULL, .real = value};
}

Param db_bool(bool value)
{
    return db_text(value ? "true" : "false");
}

Param db_bytes(const void *data, size_t length)
{
    return (Param){.kind = PARAM_BYTES, .data = length > 0 ? data : "", .length = length};
}

Param db_blob(GBytes *bytes)
{
    return bytes == NULL ? db_text(NULL)
                         : db_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static char *array_literal(const char *const *texts)
{
    GString *literal = g_string_new("{");
    for (size_t i = 0; texts != NULL && texts[i] != NULL; i++) {
        g_autofree char *valid = g_utf8_make_valid(texts[i], -1);
        g_autoptr(GString) element = g_string_new(valid);
        g_string_replace(element, "\\", "\\\\", 0);
        g_string_replace(element, "\"", "\\\"", 0);
        g_string_append_printf(literal, "%s\"%s\"", i > 0 ? "," : "", element->str);
    }
    return g_string_free(g_string_append_c(literal, '}'), FALSE);
}

const char *param_value(const Param *param, Arena *arena)
{
    switch (param->kind) {
    case PARAM_TEXT:
        return arena_keep(arena, g_utf8_make_valid(param->data, -1), g_free);
    case PARAM_TEXTS:
        return arena_keep(arena, array_literal(param->data), g_free);
    case PARAM_INTEGER:
        return arena_printf(arena, "%" PRId64, param->integer);
    case PARAM_REAL:
        return arena_printf(arena, "%.17g", param->real);
    case PARAM_BYTES:
        return param->data;
    default:
        return NULL;
    }
}
