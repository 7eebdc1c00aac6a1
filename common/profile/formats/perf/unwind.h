/* Private to this folder: a sample's callers, from its copy of the registers and the stack.
 *
 * libdw gives the rules of each address once, and they are applied here, since its own unwinder
 * looks them up again for every frame of every sample. */
#pragma once

#include "profile/formats/perf/modules.h"

typedef struct Machine Machine;

/* By the name that uname gives, or NULL for this one. NULL if its stacks cannot be unwound. */
const Machine *unwind_machine(const char *name);

typedef struct {
    Arena *arena;
    Modules *modules;
    const Machine *machine;
} Unwinder;

/* Gives up to `most` sites, the leaf first, and returns their number. */
size_t unwind_sample(const Unwinder *unwinder, const Space *space, const PerfRecord *record,
                     Site **sites, size_t most);
