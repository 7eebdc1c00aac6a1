/* Finds the functions in C, C++, Rust and similar source, by its braces. It knows no types or
 * macros, so it serves only to guess which functions a patch is about. */
#pragma once

#include <glib.h>

typedef struct {
    char *name; /* as written at the definition: `step`, or `Vm::step` */
    unsigned first_line;
    unsigned last_line;
} OutlineFunction;

/* An array of OutlineFunction, in order. Nested functions and closures count as their parents. */
GArray *outline_functions(const char *source, size_t length);
