#include "report/columns.h"

#include "base/text/text.h"
#include "base/text/units.h"

#include <math.h>
#include <string.h>

enum {
    COMMIT_DIGITS = 12
};

static bool has_any_cell(const Column *column, const json_t *rows)
{
    FOR_EACH_ROW (row, rows) {
        g_autofree char *text = column->text(row, column->key);
        if (text != NULL) {
            return true;
        }
    }
    return false;
}

Table *columns_table(const Column *columns, const json_t *rows, RowFilter filter, bool keep_empty)
{
    g_autoptr(json_t) chosen = rows_filter(rows, filter);
    if (json_array_size(chosen) == 0) {
        return NULL;
    }
    g_autoptr(GPtrArray) titles = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const Column *column = columns; column->title != NULL; column++) {
        const bool is_shown = keep_empty || has_any_cell(column, chosen);
        g_ptr_array_add(titles, (char *)(is_shown ? column->title : TABLE_HIDDEN));
    }
    Table *table = table_new((const char *const *)titles->pdata);
    FOR_EACH_ROW (row, chosen) {
        for (const Column *column = columns; column->title != NULL; column++) {
            g_autofree char *text = column->text(row, column->key);
            table_add(table, text ?: "-");
        }
    }
    return table;
}

bool columns_write(const char *heading, const Column *columns, const json_t *rows, RowFilter filter,
                   size_t width, GString *out)
{
    g_autoptr(Table) table = columns_table(columns, rows, filter, false);
    if (table != NULL) {
        g_string_append(out, heading);
        table_write_text(table, heading[strspn(heading, "\n")] != '\0' ? "  " : "", width, out);
    }
    return table != NULL;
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
    return row_list(row, key, "");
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

char *cell_rate(const json_t *row, const char *key)
{
    const double rate = json_get_figure(row, key);
    return isnan(rate) ? NULL : g_strdup(row_rate(row, rate).text);
}
