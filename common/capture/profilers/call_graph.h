/* How perf should follow a program's stacks. */
#pragma once

#include <stdbool.h>

/* Whether frame pointers lead through all of a program's own functions, or it has nothing better.
 * One function without hides its caller, and gcc leaves them out of small leaves even under
 * -fno-omit-frame-pointer. False for a script, and for a file that cannot be read. */
bool call_graph_suits_frame_pointers(const char *program);

/* Whether it is a program without the index that perf's DWARF unwinder needs, as gcc -static makes.
 */
bool call_graph_defies_dwarf(const char *program);
