/* Private to this folder: the table from which Go prints its own stack traces. It has names, files,
 * lines and inlined calls, and stays in a stripped program. */
#pragma once

#include "profile/binary.h"
#include "profile/debug_info.h"

typedef struct GoTable GoTable;

/* NULL unless it is a 64-bit program of Go 1.18 or later. It lasts as long as both arguments. */
const GoTable *go_table_open(Arena *arena, const ElfFile *file);

/* Adds to an array of BinarySymbol, with addresses as the program counts them. */
void go_table_add_symbols(const GoTable *table, GArray *symbols);

/* As debug_info_frames, but 0 for code that is not Go's. */
size_t go_table_frames(const GoTable *table, uint64_t address,
                       DebugFrame frames[DEBUG_MAX_INLINED + 1]);
