/* A table of users' text, written for a terminal, as Markdown or as CSV. */
#pragma once

#include <glib.h>

typedef struct Table Table;

/* The title of a column that is left out, with the cells that are added to it. */
extern const char TABLE_HIDDEN[];

/* Titles end with NULL. One that starts with '>' is aligned right. One that starts with '~' may
 * be shortened to fit a terminal. */
Table *table_new(const char *const *titles);
#define table_of(...) table_new((const char *const[]){__VA_ARGS__, NULL})
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Adds the next cell; rows fill from left to right. NULL is an empty cell. */
void table_add(Table *table, const char *text);
void table_addf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each line starts with `indent`. `width` comes from terminal_width. */
void table_write_text(const Table *table, const char *indent, size_t width, GString *out);

void table_write_markdown(const Table *table, GString *out);

/* For those who read it unrendered: a cell that would need escapes is set as code instead. */
void table_write_readable(const Table *table, GString *out);

/* Text that a spreadsheet would take for a formula gets a leading apostrophe. */
void table_write_csv(const Table *table, GString *out);

/* Appends text so that Markdown shows it as it is, on one line. */
void markdown_append_text(GString *out, const char *text);

/* Likewise, between two pieces of markup. */
void markdown_append(GString *out, const char *before, const char *text, const char *after);
