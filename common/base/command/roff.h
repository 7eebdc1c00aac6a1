/* Text for man pages. */
#pragma once

/* Prints one line on stdout so that it shows as it is, with `backquoted` words in bold. */
void roff_print_line(const char *text);

/* Prints a term, with its meaning indented below it. */
void roff_print_definition(const char *term, const char *meaning);
