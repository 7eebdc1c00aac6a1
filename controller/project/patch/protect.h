/* The paths that no patch may touch, because they decide what is measured and checked:
 * perfctl.yaml, the notes, those under `protect`, and the files and folders that the benchmark's
 * and `verify`'s commands name, with whatever links lead to or from them. `unprotect` makes
 * exceptions.
 */
#pragma once

#include "base/arena.h"
#include "project/git/mirror.h"
#include "proto/config.pb-c.h"

/* The rules as lines for a reader, each a pattern from the repository's top. Those that only guess
 * at a path, and that the baseline does not have, are left out. */
GPtrArray *protect_list(Arena *arena, const Mirror *mirror, const Pb__Config *config);

/* `paths` (ended by NULL) start from the repository's top. A protected one is ERROR_INPUT, with
 * the path and why it is protected. */
bool protect_check(const Mirror *mirror, const Pb__Config *config, const char *const *paths,
                   GError **error);

/* ERROR_INPUT if the config or a protected file of `commit` names the variable, which may then
 * decide how much work is done. One of the config's own knobs is free. */
bool protect_check_variable(const Mirror *mirror, const Pb__Config *config, const char *commit,
                            const char *name, GError **error);

/* ERROR_INPUT if the trees differ in the makefile's rule for a goal that `benchmark.run` or
 * `verify` makes, such as `test`. The rest of a makefile is free. */
bool protect_check_rules(const Mirror *mirror, const Pb__Config *config, const char *before,
                         const char *after, GError **error);
