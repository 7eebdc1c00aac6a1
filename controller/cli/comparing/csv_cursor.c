#include "cli/comparing/csv_cursor.h"

#include <string.h>

static void skip_blanks(CsvCursor *cursor)
{
    cursor->next += strspn(cursor->next, cursor->delimiter == '\t' ? " " : " \t");
}

/* A quote that never closes is ordinary text, and so ends up in an error about its own line. */
static void read_quoted(CsvCursor *cursor, GString *cell)
{
    const char *next = cursor->next + 1;
    unsigned lines = 0;
    for (; *next != '\0' && (*next != '"' || *++next == '"'); next++) {
        lines += *next == '\n';
        g_string_append_c(cell, *next);
    }
    if (next[-1] == '"' && next > cursor->next + 1) {
        cursor->next = next;
        cursor->line += lines;
    } else {
        g_string_truncate(cell, 0);
    }
}

static char *read_cell(CsvCursor *cursor)
{
    GString *cell = g_string_new(NULL);
    skip_blanks(cursor);
    if (*cursor->next == '"') {
        read_quoted(cursor, cell);
    }
    const size_t length = strcspn(cursor->next, (char[]){cursor->delimiter, '\n', '\0'});
    g_string_append_len(cell, cursor->next, (gssize)length);
    cursor->next += length;
    g_string_replace(cell, "\u00a0", " ", 0);
    return g_strstrip(g_string_free(cell, FALSE));
}

GPtrArray *csv_cursor_next(CsvCursor *cursor)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    do {
        g_ptr_array_add(cells, read_cell(cursor));
    } while (*cursor->next != '\0' && *cursor->next++ != '\n');
    cursor->line++;
    while (cells->len > 0 && *(char *)cells->pdata[cells->len - 1] == '\0') {
        g_ptr_array_remove_index(cells, cells->len - 1);
    }
    return cells;
}
