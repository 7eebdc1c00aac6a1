/* Private to this folder. */
#pragma once

#include <stdbool.h>

/* The built-in category of a function; NULL if none fits. `path` is what name_path makes of
 * `normalized`, or the end of that. */
const char *builtin_category(const char *normalized, const char *path, bool is_library);
