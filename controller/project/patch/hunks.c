#include "project/patch/hunks.h"

#include "base/text/text.h"

#include <string.h>

/* `range` starts with "12" or "12,3". */
static Pb__Lines *read_lines(Arena *arena, const char *file, const char *range)
{
    Pb__Lines *lines = arena_value(arena, Pb__Lines, PB__LINES__INIT);
    char *rest = NULL;
    lines->file = arena_text(arena, file);
    lines->first = (uint32_t)g_ascii_strtoull(range, &rest, 10);
    lines->count = *rest == ',' ? (uint32_t)g_ascii_strtoull(rest + 1, NULL, 10) : 1;
    return lines;
}

/* `ranges` is as in "12,3 +12,4". */
static void add_hunk(GPtrArray *hunks, Arena *arena, const char *old_path, const char *new_path,
                     const char *ranges)
{
    Pb__Hunk *hunk = arena_value(arena, Pb__Hunk, PB__HUNK__INIT);
    hunk->before = read_lines(arena, old_path, ranges);
    hunk->after = read_lines(arena, new_path, strchr(ranges, '+') + 1);
    g_ptr_array_add(hunks, hunk);
}

const GPtrArray *hunks_between(const Mirror *mirror, const char *from, const char *to, Arena *arena,
                               GError **error)
{
    g_auto(GStrv) records = git_records(
        mirror->git, ARGV("diff-tree", "-r", "-z", "--find-renames", "--name-status", from, to),
        NULL, error);
    if (records == NULL) {
        return NULL;
    }
    GPtrArray *hunks = arena_list(arena);
    /* STATUS, PATH; or for a rename STATUS, OLD, NEW */
    for (char **record = records; *record != NULL;) {
        const int paths = **record == 'R' ? 2 : 1;
        g_autoptr(GBytes) diff = git_output(mirror->git,
                                            ARGV("diff-tree", "--find-renames", "--unified=0", from,
                                                 to, "--", record[1], record[paths]),
                                            NULL, error);
        if (diff == NULL) {
            return NULL;
        }
        g_auto(GStrv) all =
            text_find_all("(?m)^@@ -([\\d,]+ \\+[\\d,]+) ", span_of(g_bytes_get_data(diff, NULL)));
        if (*all == NULL) {
            add_hunk(hunks, arena, record[1], record[paths], "0,0 +0,0");
        }
        for (char **ranges = all; *ranges != NULL; ranges++) {
            add_hunk(hunks, arena, record[1], record[paths], *ranges);
        }
        record += 1 + paths;
    }
    return hunks;
}
