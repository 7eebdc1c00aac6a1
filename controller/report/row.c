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

json_t *rows_filter(const json_t *rows, RowFilter filter)
{
    json_t *chosen = json_array();
    FOR_EACH_ROW (row, rows) {
        if (filter == NULL || filter(row)) {
            json_array_append(chosen, (json_t *)row);
        }
    }
    return chosen;
}

char *row_list(const json_t *row, const char *key, const char *number_sign)
{
    GString *list = g_string_new(NULL);
    FOR_EACH_ROW (item, json_object_get(row, key)) {
        g_string_append(list, item_index > 0 ? ", " : "");
        if (json_is_string(item)) {
            g_string_append(list, json_string_value(item));
        } else {
            g_string_append_printf(list, "%s%.0f", number_sign, json_number_value(item));
        }
    }
    return g_string_free(list, list->len == 0);
}

RateUnit row_unit(const json_t *row)
{
    return rate_unit_of(json_get_text(row, "unit"), json_get_figure(row, "unit_factor"),
                        json_get_text(row, "better"));
}

RateText row_rate(const json_t *row, double rate)
{
    const RateUnit unit = row_unit(row);
    return rate_text(&unit, rate);
}
