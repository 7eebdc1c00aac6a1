/* Where a function is, as reports and leads give it. */
#pragma once

#include "profile/profile.h"

/* "src/ledger.c:41", or only the file; NULL if that is unknown. Rust's own sources, which are in
 * "/rustc/COMMIT/library", start at "library". The caller frees it. */
char *function_location(const Function *function);
