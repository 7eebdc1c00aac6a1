/* BOLT lays out a linked program again, by the counts of a training run. It rewrites only the copy
 * among a build's outputs, so a workspace stays as the build left it. */
#pragma once

#include "tasks/build/tuned.h"

/* The path of a recent enough llvm-bolt, which the attempt's arena owns. If there is none,
 * ERROR_INPUT says what to install. */
const char *bolt_find(const Attempt *attempt, GError **error);

bool bolt_is_ordered(const TunedOrder *order, const Tuned *tuned);

/* Rewrites the binary in `built`, and gives the path of a copy that outlasts later builds. Frees
 * the builder, since training needs the stage. */
const char *bolt_rewrite(const Attempt *attempt, const TunedOrder *order, Tuned *tuned,
                         Built *built, GError **error);
