/* The calls at functions' entries (mcount, __fentry__, __cyg_profile_func_enter) through which
 * uftrace follows a program. Sets of names are GHashTables of normalized names. */
#pragma once

#include "base/error.h"

/* Whether the file's code really calls a hook. A linked symbol alone proves nothing. */
bool hooks_are_called(const char *path);

/* Whether the file calls longjmp or one of its kin, which leave frames without passing a hook. */
bool hooks_may_be_skipped(const char *path);

/* Why uftrace cannot follow the program at `path`, to follow its name: "is statically linked".
 * NULL if it can, through hooks or by patching the program in memory. */
const char *hooks_obstacle(const char *path);

/* Overwrites the hooks of the functions in `names` with no-ops, in the file itself, and adds their
 * names to `removed`. uftrace's own filters still pay for each call. This works on x86-64, for
 * all but __cyg_profile_func_enter, and elsewhere removes nothing. */
bool hooks_remove(const char *path, GHashTable *names, GHashTable *removed, GError **error);

/* The raw symbols of the file's functions that are in `names`. Adds their names to `found`. */
GPtrArray *hooks_find_symbols(const char *path, GHashTable *names, GHashTable *found);
