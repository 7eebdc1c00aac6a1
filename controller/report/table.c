#include "report/table.h"

#include "base/text/text.h"

#include <string.h>

enum {
    NARROWEST_COLUMN = 16,
    WIDEST_NUMBERING = 4,
};

/* Which columns a terminal shows side by side, and how wide.
 *
 * A table that does not fit even with its elastic columns narrowed is cut into bands, one below
 * the other. Each repeats the key, which is the column that tells the rows apart. */

#define TABLE_GAP 2
#define TABLE_NOT_IN_BAND SIZE_MAX

typedef struct {
    bool right;
    bool elastic;
    bool untitled; /* it belongs to the column before it */
} TableColumn;

typedef struct {
    const TableColumn *columns;
    const size_t *needs; /* each column's widest cell */
    size_t count;
    size_t room;
} TableLayout;

typedef struct {
    size_t *widths; /* for each of the table's columns */
    size_t end;     /* the first column that is in no band yet */
} TableBand;

/* The first column, unless that is a figure and the last is a name, as in a list of functions. */
static size_t key_column(const TableLayout *layout)
{
    const size_t last = layout->count - 1;
    const bool starts_with_figure =
        layout->columns[0].right && layout->needs[0] >= WIDEST_NUMBERING;
    return starts_with_figure && layout->columns[last].elastic ? last : 0;
}

/* Behind a column and the untitled ones that belong to it. */
static size_t group_end(const TableLayout *layout, size_t column)
{
    do {
        column++;
    } while (column < layout->count && layout->columns[column].untitled);
    return column;
}

/* With the gap after each column. */
static size_t least_width(const TableLayout *layout, size_t group)
{
    size_t total = 0;
    for (size_t i = group; i < group_end(layout, group); i++) {
        const size_t need = layout->needs[i];
        total += (layout->columns[i].elastic ? MIN(need, NARROWEST_COLUMN) : need) + TABLE_GAP;
    }
    return total;
}

static void include(const TableLayout *layout, size_t group, TableBand *band)
{
    for (size_t i = group; i < group_end(layout, group); i++) {
        band->widths[i] = layout->columns[i].elastic
                              ? MIN(layout->needs[i], MAX(layout->room, NARROWEST_COLUMN))
                              : layout->needs[i];
    }
}

/* Narrows the widest elastic column, again and again, until the band fits or none can give. */
static void narrow(const TableLayout *layout, size_t *widths)
{
    size_t total = 0;
    for (size_t i = 0; i < layout->count; i++) {
        total += widths[i] != TABLE_NOT_IN_BAND ? widths[i] + TABLE_GAP : 0;
    }
    for (total -= TABLE_GAP; total > layout->room; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < layout->count; i++) {
            if (layout->columns[i].elastic && widths[i] != TABLE_NOT_IN_BAND &&
                widths[i] > (widest ? *widest : NARROWEST_COLUMN)) {
                widest = &widths[i];
            }
        }
        if (widest == NULL) {
            return;
        }
        --*widest;
    }
}

/* Makes `band` the one after itself. Start with an `end` of 0, and stop at `count`. */
static void table_layout_next(const TableLayout *layout, TableBand *band)
{
    for (size_t i = 0; i < layout->count; i++) {
        band->widths[i] = TABLE_NOT_IN_BAND;
    }
    const size_t key = key_column(layout);
    include(layout, key, band);
    size_t used = least_width(layout, key) - TABLE_GAP;
    for (bool has_any = false; band->end < layout->count;
         band->end = group_end(layout, band->end)) {
        if (band->end == key) {
            continue;
        }
        used += least_width(layout, band->end);
        if (has_any && used > layout->room) {
            break;
        }
        include(layout, band->end, band);
        has_any = true;
    }
    narrow(layout, band->widths);
}

const char TABLE_HIDDEN[] = "(hidden)";

struct Table {
    size_t column_count; /* of those that are shown */
    TableColumn *columns;
    GPtrArray *cells; /* row by row, the titles first */
    bool *is_hidden;  /* for each title */
    size_t title_count;
    size_t added; /* cells, hidden ones too */
};

Table *table_new(const char *const *titles)
{
    Table *table = g_new0(Table, 1);
    table->title_count = g_strv_length((char **)titles);
    table->columns = g_new0(TableColumn, table->title_count);
    table->is_hidden = g_new0(bool, table->title_count);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < table->title_count; i++) {
        const TableColumn column = {.right = *titles[i] == '>',
                                    .elastic = *titles[i] == '~',
                                    .untitled = *titles[i] == '\0'};
        table->is_hidden[i] = titles[i] == TABLE_HIDDEN;
        if (!table->is_hidden[i]) {
            table->columns[table->column_count++] = column;
        }
        table_add(table, titles[i] + (column.right || column.elastic));
    }
    return table;
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table->columns);
    g_free(table->is_hidden);
    g_free(table);
}

void table_add(Table *table, const char *text)
{
    if (!table->is_hidden[table->added++ % table->title_count]) {
        g_ptr_array_add(table->cells, g_strdup(text != NULL ? text : ""));
    }
}

void table_addf(Table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_add(table, text);
}

static bool ends_row(const Table *table, size_t cell)
{
    return (cell + 1) % table->column_count == 0;
}

static void end_line(GString *out)
{
    while (out->len > 0 && out->str[out->len - 1] == ' ') {
        g_string_truncate(out, out->len - 1);
    }
    g_string_append_c(out, '\n');
}

static void append_spaces(GString *out, size_t count)
{
    g_string_set_size(out, out->len + count);
    memset(out->str + out->len - count, ' ', count);
}

static void append_cell(GString *out, const char *text, size_t width, bool right)
{
    const size_t needed = text_width(text);
    g_autofree char *shortened = needed > width ? text_shorten(text, width) : NULL;
    const size_t padding = width - (shortened != NULL ? text_width(shortened) : needed);
    append_spaces(out, right ? padding : 0);
    g_string_append(out, shortened != NULL ? shortened : text);
    append_spaces(out, (right ? 0 : padding) + TABLE_GAP);
}

static void write_band(const Table *table, const GPtrArray *cells, const TableBand *band,
                       const char *indent, GString *out)
{
    for (size_t row = 0; row < cells->len; row += table->column_count) {
        g_string_append(out, indent);
        for (size_t i = 0; i < table->column_count && row + i < cells->len; i++) {
            if (band->widths[i] != TABLE_NOT_IN_BAND) {
                append_cell(out, cells->pdata[row + i], band->widths[i], table->columns[i].right);
            }
        }
        end_line(out);
    }
}

void table_write_text(const Table *table, const char *indent, size_t width, GString *out)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autofree size_t *needs = g_new0(size_t, table->column_count);
    for (size_t i = 0; i < table->cells->len; i++) {
        g_ptr_array_add(cells, text_one_line(table->cells->pdata[i]));
        needs[i % table->column_count] =
            MAX(needs[i % table->column_count], text_width(cells->pdata[i]));
    }
    const TableLayout layout = {table->columns, needs, table->column_count,
                                width - MIN(width, strlen(indent))};
    g_autofree size_t *widths = g_new0(size_t, table->column_count);
    for (TableBand band = {.widths = widths}; band.end < table->column_count;) {
        g_string_append(out, band.end > 0 ? "\n" : "");
        table_layout_next(&layout, &band);
        write_band(table, cells, &band, indent, out);
    }
}

void markdown_append_text(GString *out, const char *text)
{
    g_autofree char *line = text_one_line(text);
    for (const char *next = line; *next != '\0'; next++) {
        /* An underscore inside a word is never emphasis, and function names are full of them. */
        const bool inside_word =
            next > line && g_ascii_isalnum(next[-1]) && g_ascii_isalnum(next[1]);
        if (*next == '<' || *next == '&') {
            g_string_append(out, *next == '<' ? "&lt;" : "&amp;");
            continue;
        }
        if (strchr("\\`*[]|~$", *next) != NULL || (*next == '_' && !inside_word)) {
            g_string_append_c(out, '\\');
        }
        g_string_append_c(out, *next);
    }
}

void markdown_append(GString *out, const char *before, const char *text, const char *after)
{
    g_string_append(out, before);
    markdown_append_text(out, text);
    g_string_append(out, after);
}

static void append_readable(GString *out, const char *text)
{
    g_autofree char *line = text_one_line(text);
    const size_t start = out->len;
    markdown_append_text(out, text);
    /* In a table's code, a bar still needs its backslash, so none can stand before it. */
    if (!g_str_equal(out->str + start, line) && !text_matches("`|\\\\\\|", line)) {
        g_autoptr(GString) code = g_string_new(line);
        g_string_replace(code, "|", "\\|", 0);
        g_string_append_printf(g_string_truncate(out, start), "`%s`", code->str);
    }
}

static void write_markdown(const Table *table, void (*append)(GString *, const char *),
                           GString *out)
{
    for (size_t i = 0; i < table->cells->len; i++) {
        append(g_string_append(out, "| "), table->cells->pdata[i]);
        g_string_append(out, ends_row(table, i) ? " |\n" : " ");
        if (i + 1 == table->column_count) {
            for (size_t column = 0; column < table->column_count; column++) {
                g_string_append(out, table->columns[column].right ? "|---:" : "|---");
            }
            g_string_append(out, "|\n");
        }
    }
}

void table_write_markdown(const Table *table, GString *out)
{
    write_markdown(table, markdown_append_text, out);
}

void table_write_readable(const Table *table, GString *out)
{
    write_markdown(table, append_readable, out);
}

static bool looks_like_formula(const char *text)
{
    char *end = NULL;
    g_ascii_strtod(text, &end);
    return *text != '\0' && strchr("=+-@\t\r", *text) != NULL && *end != '\0';
}

static void append_csv_cell(GString *out, const char *text)
{
    g_autoptr(GString) cell = g_string_new(looks_like_formula(text) ? "'" : "");
    g_autofree char *printable = text_printable(text, -1);
    g_string_append(cell, printable);
    const char *quote = strpbrk(cell->str, ",;\"\n\t") != NULL ? "\"" : "";
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(out, "%s%s%s", quote, cell->str, quote);
}

void table_write_csv(const Table *table, GString *out)
{
    for (size_t i = 0; i < table->cells->len; i++) {
        append_csv_cell(out, table->cells->pdata[i]);
        g_string_append_c(out, ends_row(table, i) ? '\n' : ',');
    }
}
