#include "report/columns.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <math.h>
#include <string.h>

enum {
    COMMIT_DIGITS = 12
};

static bool has_any_cell(const Column *column, const GPtrArray *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *text = column->text(rows->pdata[i], column->key);
        if (text != NULL) {
            return true;
        }
    }
    return false;
}

Table *columns_table(const Column *columns, const json_t *rows, RowFilter filter, bool keep_empty)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (filter == NULL || filter(json_array_get(rows, i))) {
            g_ptr_array_add(chosen, json_array_get(rows, i));
        }
    }
    if (chosen->len == 0) {
        return NULL;
    }
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GPtrArray) titles = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (; columns->title != NULL; columns++) {
        if (keep_empty || has_any_cell(columns, chosen)) {
            g_ptr_array_add(shown, (Column *)columns);
            g_ptr_array_add(titles, (char *)columns->title);
        }
    }
    Table *table = table_new((const char *const *)titles->pdata);
    for (guint cell = 0; cell < chosen->len * shown->len; cell++) {
        const Column *column = shown->pdata[cell % shown->len];
        g_autofree char *text = column->text(chosen->pdata[cell / shown->len], column->key);
        table_add(table, text != NULL ? text : "-");
    }
    return table;
}

void columns_append_indented(GString *out, const char *text, int indent)
{
    g_autofree char *printable = text_printable(text, -1);
    g_auto(GStrv) lines = g_strsplit(printable, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_string_append_printf(out, "%*s%s\n", line == lines || **line == '\0' ? 0 : indent, "",
                               *line);
    }
    if (*lines == NULL) {
        g_string_append_c(out, '\n');
    }
}

void columns_write_fields(const Column *columns, const json_t *row, GString *out)
{
    size_t widest = 0;
    for (const Column *column = columns; column->title != NULL; column++) {
        widest = MAX(widest, strlen(column->title));
    }
    for (; columns->title != NULL; columns++) {
        g_autofree char *text = columns->text(row, columns->key);
        if (text != NULL) {
            g_string_append_printf(out, "%s:%*s", columns->title,
                                   (int)(widest - strlen(columns->title)) + 1, "");
            columns_append_indented(out, text, (int)widest + 2);
        }
    }
}

char *cell_text(const json_t *row, const char *key)
{
    return g_strdup(json_get_text(row, key));
}

char *cell_first_line(const json_t *row, const char *key)
{
    const char *text = json_get_text(row, key);
    return text != NULL ? g_strndup(text, strcspn(text, "\n")) : NULL;
}

char *cell_list(const json_t *row, const char *key)
{
    const json_t *items = json_object_get(row, key);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        g_string_append(list, i > 0 ? ", " : "");
        if (json_is_string(item)) {
            g_string_append(list, json_string_value(item));
        } else {
            g_string_append_printf(list, "%.0f", json_number_value(item));
        }
    }
    return g_string_free(list, list->len == 0);
}

char *cell_integer(const json_t *row, const char *key)
{
    const double value = json_get_figure(row, key);
    return isnan(value) ? NULL : g_strdup_printf("%.0f", value);
}

static char *cell_figure(const json_t *row, const char *key, Formatted (*format)(double))
{
    const double value = json_get_figure(row, key);
    return isnan(value) ? NULL : g_strdup(format(value).text);
}

char *cell_number(const json_t *row, const char *key)
{
    return cell_figure(row, key, units_number);
}

char *cell_duration(const json_t *row, const char *key)
{
    return cell_figure(row, key, units_duration);
}

char *cell_gain(const json_t *row, const char *key)
{
    return cell_figure(row, key, units_gain);
}

char *cell_percent(const json_t *row, const char *key)
{
    const double value = json_get_figure(row, key);
    return isnan(value) ? NULL : g_strdup_printf("%.1f%%", value);
}

char *cell_commit(const json_t *row, const char *key)
{
    return g_strndup(json_get_text(row, key), COMMIT_DIGITS);
}

char *cell_time(const json_t *row, const char *key)
{
    const char *text = json_get_text(row, key);
    g_autoptr(GDateTime) time = text != NULL ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    g_autoptr(GDateTime) local = time != NULL ? g_date_time_to_local(time) : NULL;
    return local != NULL ? g_date_time_format(local, "%Y-%m-%d %H:%M") : NULL;
}
