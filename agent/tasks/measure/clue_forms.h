/* The ways in which source code or a compiled program may spell a number. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef struct {
    const char *data;
    size_t size;      /* 4 or more */
    bool is_digits;   /* so it must not be the middle of a longer number */
    bool is_decisive; /* too long to turn up by chance */
} ClueForm;

/* Of ClueForm; empty for a number that is short, round or a bit mask. `number` is decimal, perhaps
 * with a sign, commas or a fraction, or hexadecimal of any length. */
GArray *clue_forms_of_number(Arena *arena, const char *number);

bool clue_form_is_at(const ClueForm *form, const char *data, size_t size, size_t at);
