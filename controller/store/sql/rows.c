#include "store/sql/rows.h"

#include "base/error.h"
#include "base/json.h"
#include "loop/names.h"
#include "wire/message.h"

#include <math.h>

bool rows_next(Rows *rows)
{
    return rows->result != NULL && ++rows->index < PQntuples(rows->result);
}

const char *rows_text(const Rows *rows, const char *column)
{
    const int field = PQfnumber(rows->result, column);
    g_assert(field >= 0);
    return PQgetisnull(rows->result, rows->index, field)
               ? NULL
               : PQgetvalue(rows->result, rows->index, field);
}

int64_t rows_integer(const Rows *rows, const char *column)
{
    const char *text = rows_text(rows, column);
    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : 0;
}

double rows_real(const Rows *rows, const char *column)
{
    const char *text = rows_text(rows, column);
    return text != NULL ? g_ascii_strtod(text, NULL) : NAN;
}

bool rows_bool(const Rows *rows, const char *column)
{
    return g_strcmp0(rows_text(rows, column), "t") == 0;
}

int rows_name(const Rows *rows, const char *column, const char *const *names, GError **error)
{
    const char *name = rows_text(rows, column);
    const int index = name != NULL ? names_find(names, name) : 0;
    if (index < 0 && error != NULL && *error == NULL) {
        error_set(error, ERROR_FAILED,
                  "the database holds a row with the %s '%s', which this perfctl does not know; "
                  "upgrade perfctl, or restore a backup",
                  column, name);
    }
    return MAX(index, 0);
}

GBytes *rows_bytes(const Rows *rows, const char *column)
{
    const char *text = rows_text(rows, column);
    if (text == NULL) {
        return NULL;
    }
    size_t length = 0;
    unsigned char *data = PQunescapeBytea((const unsigned char *)text, &length);
    return arena_keep(rows->arena, g_bytes_new_with_free_func(data, length, PQfreemem, data),
                      (GDestroyNotify)g_bytes_unref);
}

const char *const *rows_json_texts(const Rows *rows, const char *column, Arena *arena)
{
    static const char *const none[] = {NULL};
    const char *text = rows_text(rows, column);
    if (text == NULL) {
        return none;
    }
    g_autoptr(json_t) array = json_loads(text, 0, NULL);
    const char **texts = arena_array(arena, const char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++) {
        texts[i] = arena_text(arena, json_string_value(json_array_get(array, i)));
    }
    return texts;
}

void *rows_message(const Rows *rows, const char *column, const ProtobufCMessageDescriptor *type)
{
    GBytes *bytes = rows_bytes(rows, column);
    return message_of_bytes(type, bytes);
}
