/* One word out of a few, as the value of a flag or a key. Lists of choices end with NULL. */
#pragma once

#include "base/error.h"

/* Finds `word`, in any case. Leaves `*index` as it is if `word` is NULL. The error is ERROR_INPUT:
 * "WHAT takes a, b or c, not 'x'", and the hint. */
bool choice_read(const char *what, const char *word, const char *const *choices, unsigned *index,
                 GError **error);

typedef struct {
    char text[96];
} ChoiceHint;

/* "; did you mean `x`?", or "" if no choice is near. Returned by value, as Formatted is. */
ChoiceHint choice_hint(const char *word, const char *const *choices);
