/* Which compilers a build would use. */
#pragma once

#include "base/arena.h"

/* The variables that choose compilers and their flags, and then NULL. */
extern const char *const toolchain_variables[];

/* Equal, on any host, for environments with the same compilers, C library and flags. It runs no
 * program, and so does not see behind a version manager. */
char *toolchain_fingerprint(char *const *env, Arena *arena);
