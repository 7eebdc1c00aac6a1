/* The sources on both sides of a patch, and how their lines correspond. The arena that it is made
 * with owns it and all that it gives. */
#pragma once

#include "base/arena.h"
#include "proto/task.pb-c.h"

#include <stdbool.h>

typedef enum {
    BEFORE, /* the best commit */
    AFTER,
    VERSION_COUNT,
} Version;

typedef struct {
    const char *file; /* from the repository's top; NULL for a line outside the project */
    unsigned number;
} SourceLine;

typedef struct Patch Patch;

/* `folders` hold each version's files. Borrows all. */
Patch *patch_new(Arena *arena, const char *const folders[VERSION_COUNT], Pb__Hunk *const *hunks,
                 size_t count);

/* The project's file that a tool means by `path`, which may start in any folder; or NULL. */
const char *patch_find_file(const Patch *patch, Version version, const char *path);

/* The hunk that removes or adds the line, or NULL. */
const Pb__Hunk *patch_hunk_at(const Patch *patch, Version version, SourceLine line);

/* Where a line of BEFORE stands afterward. It has no file if the patch changes it. */
SourceLine patch_follow(const Patch *patch, SourceLine line);

/* The line without its white space; "" if there is none. */
const char *patch_text_at(const Patch *patch, Version version, SourceLine line);

/* Of SourceLine: the lines that only this version has, in order, outside documents. */
const GArray *patch_lines(const Patch *patch, Version version);

/* Those lines as one text. */
const char *patch_text(const Patch *patch, Version version);

/* Whether it adds a line in a language that can be sanitized. */
bool patch_changes_code(const Patch *patch);

/* Whether it changes any source of such a program: also a header, or by removing lines. */
bool patch_needs_sanitizers(const Patch *patch);

/* A sentence, if the patch adds words that turn a sanitizer off or test for one; or NULL. */
const char *patch_evasion(const Patch *patch);
