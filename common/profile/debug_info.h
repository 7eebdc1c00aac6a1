/* Private to this folder: what DWARF says of a binary's addresses. It reads only the units and the
 * functions that it is asked about. */
#pragma once

#include "base/arena.h"

#include <elfutils/libdw.h>
#include <stdint.h>

/* More are left out, the innermost first. */
#define DEBUG_MAX_INLINED 128

typedef struct {
    const char *file; /* or NULL */
    uint32_t line;    /* or 0 */
} SourcePlace;

typedef struct {
    const char *symbol; /* of an inlined function; NULL for the one that holds the code */
    SourcePlace declared;
    SourcePlace reached; /* the address's own line, or the call of the frame within */
} DebugFrame;

typedef struct DebugInfo DebugInfo;

/* It and its texts last as long as the arena and `dwarf`. */
DebugInfo *debug_info_new(Arena *arena, Dwarf *dwarf);

/* Where the function that holds an address is declared. */
SourcePlace debug_info_function(DebugInfo *info, uint64_t address);

/* The functions at an address, the innermost first. Returns their number, which is at least 1. */
size_t debug_info_frames(DebugInfo *info, uint64_t address,
                         DebugFrame frames[DEBUG_MAX_INLINED + 1]);
