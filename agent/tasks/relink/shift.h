/* Moves code and data within object files, so that linking them gives another layout.
 *
 * Each section gets padding at its start, and so an offset of its own within a cache line or a
 * page. The offset follows from the seed and the section's bytes alone. So with one seed, what two
 * programs have in common lies alike and its luck cancels, while what differs is drawn apart.
 * Order, grouping and alignment stay as the compiler and the linker would have them. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The shifted copy of an ELF object or a static archive. NULL if it has nothing to shift, or is of
 * another kind, or is malformed. */
GBytes *shift_file(GBytes *file, uint64_t seed);
