#include "report/table_layout.h"

#include <glib.h>

enum {
    NARROWEST_COLUMN = 16,
    WIDEST_NUMBERING = 4,
};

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

void table_layout_next(const TableLayout *layout, TableBand *band)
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
