/* Gives each round of a measure task the layouts that a relink task has made for it. Both do
 * nothing for a task without layouts. */
#pragma once

#include "tasks/attempt.h"

bool layouts_unpack(const Attempt *attempt, GError **error);

/* For the next runs in `folders`, which holds a RunFolder for each side. */
void layouts_choose(const Attempt *attempt, const GPtrArray *folders, unsigned round);
