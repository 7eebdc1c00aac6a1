/* Where functions are in the source code. */
#pragma once

#include "profile/profile.h"

/* Sets files and lines from the debug information of the modules that are still in place.
 * `build_ids` (or NULL) maps a module to the build that was profiled; other builds are ignored. */
void sources_locate(Profile *profile, GHashTable *build_ids);

/* Whether it is an ELF file with no debug information but that of Rust's own library. */
bool sources_are_unknown(const char *program);

/* Takes the first of `folders` that fits off the front of each file. Ended by NULL, or NULL. */
void sources_strip(Profile *profile, const char *const *folders);

/* "src/ledger.c:41", or only the file; NULL if that is unknown. Rust's own sources, which are in
 * "/rustc/COMMIT/library", start at "library". The caller frees it. */
char *function_location(const Function *function);
