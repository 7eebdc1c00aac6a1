/* Private to tables: which columns a terminal shows side by side, and how wide.
 *
 * A table that does not fit even with its elastic columns narrowed is cut into bands, one below
 * the other. Each repeats the key, which is the column that tells the rows apart. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* Makes `band` the one after itself. Start with an `end` of 0, and stop at `count`. */
void table_layout_next(const TableLayout *layout, TableBand *band);
