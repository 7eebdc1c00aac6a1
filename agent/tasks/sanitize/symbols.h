/* What the symbols of a build's outputs say of its program. */
#pragma once

#include "tasks/sanitize/patch.h"

typedef struct {
    bool has_runtime; /* of a sanitizer */
    bool has_own_malloc;
    bool is_go;
    bool has_go_counters;
    bool has_rust;
    unsigned clang_version; /* the major one, or 0 if clang compiled none of it */
    unsigned gcc_version;
    GHashTable *globals; /* the names of writable variables that threads share -> how many */
} Symbols;

/* The arena owns what it points to. */
Symbols symbols_read(Arena *arena, const char *outputs);

/* The names of the globals that only `after` has and that the patch's lines name, sorted. */
GPtrArray *symbols_new_globals(Arena *arena, const Symbols *before, const Symbols *after,
                               const Patch *patch);
