/* Where a series of measured levels steps up or down; docs/reference/history.md explains it. */
#pragma once

#include "stats/verdict.h"

/* `points` are gains over one reference, in order. Sets each of `changes` to the gain of the level
 * that begins at that point over the level before, or to NaN where none begins. Steps smaller than
 * `least_change` are not looked for. */
void change_points_find(const Gain *points, size_t count, double least_change, double *changes);
