/* Private to the uftrace reader: from a recorded address to its function. Maps and symbols are
 * read when first needed. Safe from any thread. */
#pragma once

#include "base/files.h"
#include "profile/formats/uftrace/info.h"
#include "profile/formats/uftrace/tasks.h"

typedef struct {
    uint64_t address, end; /* from the start of the module */
    const char *name;      /* NULL for data, and for marks that only end the symbol before */
    bool is_stub;          /* for calls into another library */

    /* Saved only on request; otherwise NULL. */
    const char *file, *argument_specs, *return_specs;
    uint32_t line;
} Symbol;

/* The symbols of one program or library, from the recording's `.sym` and `.dbg` files, or from the
 * binary itself where uftrace saved none. */
typedef struct {
    char *path;
    char *build_id; /* "" if unknown */

    /* Private. */
    GArray *symbols;
    GStringChunk *texts;
} Module;

typedef struct Resolver Resolver;

/* It lives in the recording's arena, which others must leave alone while threads resolve. */
Resolver *resolver_new(const Recording *recording, const Tasks *tasks, FolderMove move);

/* Both live as long as the resolver. The symbol, or both, may be NULL. */
typedef struct {
    const Module *module;
    const Symbol *symbol;
} Resolved;

/* What was at `address` in a process at a time. */
Resolved resolver_find(Resolver *resolver, uint32_t pid, uint64_t time, uint64_t address);
