/* A function's source, with each line's share of a profile. */
#pragma once

#include "base/text/units.h"
#include "profile/analysis/hot_lines.h"
#include "report/table.h"

/* Source files, each read once. Wherever they are asked for, NULL means that none can be read. */
typedef struct SourceFiles SourceFiles;

/* Gives the text of a file as a profile names it, or NULL. The caller frees it. */
typedef char *(*SourceReader)(void *context, const char *file);

SourceFiles *source_files_new(Arena *arena, SourceReader read, void *context);

/* As it is in the file, without its end; NULL if there is no such line. */
const char *source_files_line(SourceFiles *files, const char *file, uint32_t number);

typedef struct {
    uint32_t number;
    const char *text;   /* any bytes; empty if the file cannot be read */
    double self, total; /* shares, from 0 to 1 */
} ListingRow;

/* Where the numbers of its rows jump, lines that are far from any hot one are left out. */
typedef struct {
    const char *file;
    GArray *rows;
} Listing;

/* The lines `first` to `last` of a file, or the `most` that are nearest to the top and to hot ones.
 * `function` may be NULL. */
Listing *listing_new(Arena *arena, SourceFiles *files, const HotLines *lines,
                     const Function *function, const char *file, uint32_t first, uint32_t last,
                     unsigned most);

/* An array of Listing *, from a function's first line to its end, for each file in which it has
 * lines. */
GPtrArray *listings_of(Arena *arena, SourceFiles *files, const HotLines *lines,
                       const Function *function);

/* "12.3%", "<0.1%", or nothing for 0. */
Formatted listing_share(double share);

/* Lines of plain text, under their columns' titles. */
void listing_write(const Listing *listing, bool marks_gaps, GString *out);

typedef enum {
    LINES_OF_ALL,
    LINES_OF_PROJECT, /* without those of libraries */
} LinesScope;

/* The `most` lines with the largest share of their own, and their code; NULL if none has any. */
Table *listing_hottest(SourceFiles *files, const HotLines *lines, LinesScope scope, size_t most);
