/* Tables whose rows are JSON objects, described column by column. */
#pragma once

#include "report/row.h"
#include "report/table.h"

/* A cell's text, which the caller frees; NULL for a figure that does not apply. */
typedef char *(*CellText)(const json_t *row, const char *key);

/* Lists of these end with a NULL title. */
typedef struct {
    const char *title; /* as table_new takes it */
    CellText text;
    const char *key;
} Column;

/* NULL if no row passes `filter`, which may be NULL. A column that is empty throughout is left out
 * unless `keep_empty`. */
Table *columns_table(const Column *columns, const json_t *rows, RowFilter filter, bool keep_empty);

/* Writes `heading` and that table, if there is one. Under a heading with words it is indented. */
bool columns_write(const char *heading, const Column *columns, const json_t *rows, RowFilter filter,
                   size_t width, GString *out);

/* One row as "Title: value" lines, without those that do not apply. */
void columns_write_fields(const Column *columns, const json_t *row, GString *out);

/* Users' text with every line but the first indented. */
void columns_append_indented(GString *out, const char *text, int indent);

char *cell_text(const json_t *row, const char *key);
char *cell_first_line(const json_t *row, const char *key);
char *cell_list(const json_t *row, const char *key);
char *cell_integer(const json_t *row, const char *key);
char *cell_number(const json_t *row, const char *key);
char *cell_rate(const json_t *row, const char *key); /* in the row's unit */
char *cell_duration(const json_t *row, const char *key);
char *cell_gain(const json_t *row, const char *key);
char *cell_percent(const json_t *row, const char *key);
char *cell_commit(const json_t *row, const char *key);
char *cell_time(const json_t *row, const char *key); /* in the local time zone */
