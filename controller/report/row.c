#include "report/row.h"

const char *row_text(const json_t *row, const char *key)
{
    return json_get_text(row, key) ?: "";
}

bool row_has(const json_t *row, const char *key, const char *text)
{
    return g_strcmp0(json_get_text(row, key), text) == 0;
}

bool row_flag(const json_t *row, const char *key)
{
    return json_is_true(json_object_get(row, key));
}

const json_t *rows_find(const json_t *rows, const char *key, const char *text)
{
    FOR_EACH_ROW (row, rows) {
        if (row_has(row, key, text)) {
            return row;
        }
    }
    return NULL;
}
