/* The little of perf.data that is handled without perf. */
#pragma once

#include "base/error.h"

/* Mends the file for perf's DWARF unwinder. perf 6.1 keeps a process's mappings across exec, and
 * takes a library's lowest mapping for its base. So whenever a shell's libc lay below that of the
 * program that it became, which is half of the time, every stack ends in libc.
 *
 * What was mapped after each exec gets another inode number here, by which perf tells it from
 * what came before. A file of an unknown layout stays as it is. */
bool perf_file_mend(const char *path, GError **error);

/* Whether it is a recording without one sample. */
bool perf_file_is_empty(const char *path);
