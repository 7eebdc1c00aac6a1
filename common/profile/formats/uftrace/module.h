/* Private to the uftrace reader: the symbols of one program or library, from the recording's
 * `.sym` and `.dbg` files, or from the binary itself where uftrace saved none. */
#pragma once

#include "profile/formats/uftrace/info.h"

typedef struct {
    uint64_t address, end; /* from the start of the module */
    const char *name;      /* NULL for data, and for marks that only end the symbol before */
    bool is_stub;          /* for calls into another library */

    /* Saved only on request; otherwise NULL. */
    const char *file, *argument_specs, *return_specs;
    uint32_t line;
} Symbol;

typedef struct {
    char *path;
    char *build_id; /* "" if unknown */

    /* Private. */
    GArray *symbols;
    GStringChunk *texts;
} Module;

Module *module_read(const Recording *recording, const char *path, const char *build_id);
void module_free(Module *module);

/* The function that holds `address`, or NULL. */
const Symbol *module_find(const Module *module, uint64_t address);
