/* The paths that no patch may touch, because they decide what is measured and checked:
 * perfctl.yaml, those under `protect`, and the files and folders that the benchmark's and
 * `verify`'s commands name, with whatever links lead to or from them. `unprotect` makes exceptions.
 */
#pragma once

#include "project/mirror.h"
#include "proto/config.pb-c.h"

/* `paths` (ended by NULL) start from the repository's top. A protected one is ERROR_INPUT, with
 * the path and why it is protected. */
bool protect_check(const Mirror *mirror, const Pb__Config *config, const char *const *paths,
                   GError **error);
