/* A kit has all that it takes to link one build's programs and libraries again. It is made by
 * running the build command once more under link.sh, and kept for the next task. */
#pragma once

#include "tasks/attempt.h"

typedef struct {
    const char *folder;
    GPtrArray *names;   /* of the linked files among the outputs, from the repository's top */
    GHashTable *hashes; /* their outputs_code_hash, by name */
} Kit;

/* The stage must be free, and is so afterward. The attempt's arena owns the kit. ERROR_INPUT if the
 * build has native code, but none whose link could be seen. */
const Kit *kit_open(const Attempt *attempt, const Pb__Program *program,
                    const Pb__Training *training, GError **error);

/* Links the file `name` on the stage, and gives its path there. With a `seed` other than 0, its
 * objects are shifted first. */
const char *kit_link(const Attempt *attempt, const Kit *kit, const char *name, uint64_t seed,
                     GError **error);
