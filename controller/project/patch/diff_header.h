/* The lines of a patch that say which file its hunks are for. Each reader fills in `file`. */
#pragma once

#include "project/patch/diff.h"

/* The --- and +++ lines of `diff -u`. A side counts as absent by its name or its date alone. */
void diff_header_read_names(Arena *arena, DiffFile *file, Span old_line, Span new_line);

/* A line below `diff --git`, such as `rename from`. False for any other. */
bool diff_header_read_detail(Arena *arena, DiffFile *file, Span line);

/* The `diff --git` line, once the details are read. It also tells how `diff` names its files. False
 * if its paths cannot be told apart. */
bool diff_header_read_paths(Arena *arena, DiffFile *file, Span line, Diff *diff);
