/* Private to this folder: tables of BinarySymbol that are searched by address. */
#pragma once

#include "base/arena.h"
#include "perf/data.h"
#include "profile/binary.h"

/* Readies a table for symbols_find. */
void symbols_sort(GArray *symbols);

/* NULL if none covers it. Of several names for one address, it is the one that perf shows. */
const BinarySymbol *symbols_find(const GArray *symbols, uint64_t address);

/* Adds the kernel's, if it is the one that was recorded, or perf kept a copy. Returns the address
 * of the symbol `anchor`, or 0. */
uint64_t symbols_add_kernel(Arena *arena, const PerfData *data, const char *anchor,
                            GArray *symbols);

/* Adds those that a JIT compiler lists in /tmp/perf-PID.map. */
void symbols_add_jit(Arena *arena, const char *path, GArray *symbols);

/* Where `perf record` keeps a copy of one of a module's files. */
char *symbols_cached_path(Arena *arena, const char *build_id, const char *name);

#define KERNEL_MODULE "[kernel.kallsyms]"
