/* What compiler flags keep or give up: hardening, run-time checks, and the language's rules. */
#pragma once

#include "base/arena.h"

typedef enum {
    LANGUAGE_C, /* and C++ */
    LANGUAGE_RUST,
    LANGUAGE_GO,
    LANGUAGE_COUNT,
} Language;

typedef enum {
    LEVEL_OFF = -1,
    LEVEL_USUAL, /* as without a flag */
    LEVEL_ON,
    LEVEL_STRONG,
    LEVEL_FULL,
} Level;

enum {
    SAFEGUARD_COUNT = 41
};

/* How one command stands to one safeguard. */
typedef struct {
    Level level;
    const char *flag; /* that decides it, or NULL */
} Stance;

typedef struct {
    Stance to[SAFEGUARD_COUNT];
} Stances;

typedef struct Safeguards Safeguards;

const Safeguards *safeguards_new(Arena *arena);

/* `flags` end with NULL, and are borrowed. Each is one word: "-DNDEBUG", "-Cpanic=abort". */
Stances safeguards_read(const Safeguards *safeguards, Language language, const char *const *flags);

/* "the stack protector" */
const char *safeguard_title(size_t index);

Level safeguard_top_level(size_t index);

/* Of a stance that has fallen: "gets -ffast-math", or "loses -fwrapv". */
const char *stance_describe_fall(Arena *arena, Stance before, Stance after);
