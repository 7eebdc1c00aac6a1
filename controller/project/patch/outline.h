/* Finds the functions in a source file, by universal-ctags. That expands no macros, so this serves
 * only to guess which functions a patch is about, and to show one. */
#pragma once

#include <glib.h>

typedef struct {
    char *name; /* `step`; a method of C++ has its class, as in `Vm::step` */
    unsigned first_line;
    unsigned last_line;
} OutlineFunction;

/* An array of OutlineFunction by first line, so a nested one follows its parent. The end of `path`
 * tells the language. Empty if that is unknown, or if ctags fails, which is logged. */
GArray *outline_functions(const char *path, const char *source, size_t length);

/* Likewise for structs, unions and classes. One with a `typedef` is there under both names. */
GArray *outline_types(const char *path, const char *source, size_t length);
