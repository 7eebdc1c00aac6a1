/* What the cells of a header say of their columns. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Finds the one cell that is `title` or, if `loose`, starts with it as "Baseline (TPS)" does. */
bool column_title_find(const GPtrArray *cells, const char *title, bool loose, unsigned *column);

/* Whether less is better, by what follows `title` in `cell`: true of "baseline_ms" and
 * "Baseline (ns/op)", but not of "baseline (ops/s)". */
bool column_title_is_cost(const char *cell, const char *title);
