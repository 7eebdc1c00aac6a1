#include "project/patch/diff_header.h"

#include "base/process.h"

enum {
    LONGEST_PREFIX = 32
};

static char *unquote(Span name)
{
    const bool is_quoted =
        span_length(name) > 1 && span_starts_with(name, "\"") && span_ends_with(name, "\"");
    g_autofree char *inner = span_copy((Span){name.start + is_quoted, name.end - is_quoted});
    return is_quoted && !g_str_has_suffix(inner, "\\") ? g_strcompress(inner)
                                                       : g_steal_pointer(&inner);
}

/* A tab parts the name from its date, unless the patch was copied from a terminal. */
static const char *read_name(Arena *arena, Span line, bool *is_absent)
{
    g_autofree char *text = span_copy((Span){line.start + strlen("--- "), line.end});
    g_auto(GStrv) parts =
        g_regex_split_simple("\\t| (?=\\d{4}-\\d\\d-\\d\\d \\d\\d:)", text, G_REGEX_RAW, 0);
    const char *typed = parts[0] != NULL ? parts[0] : "";
    const char *name = arena_keep(arena, unquote(span_trim(span_of(typed))), g_free);
    *is_absent = g_str_equal(name, "/dev/null") ||
                 g_regex_match_simple("\\s19(69|70)\\b", text + strlen(typed), G_REGEX_RAW, 0);
    return name;
}

void diff_header_read_names(Arena *arena, DiffFile *file, Span old_line, Span new_line)
{
    file->old_name = read_name(arena, old_line, &file->is_new);
    file->new_name = read_name(arena, new_line, &file->is_deleted);
}

bool diff_header_read_detail(Arena *arena, DiffFile *file, Span line)
{
    if (span_take(&line, "rename from ") || span_take(&line, "copy from ")) {
        file->old_name = arena_keep(arena, unquote(line), g_free);
        file->is_moved = true;
        return true;
    }
    if (span_take(&line, "rename to ") || span_take(&line, "copy to ")) {
        file->new_name = arena_keep(arena, unquote(line), g_free);
        return true;
    }
    Span rest = line;
    uint64_t hash = 0;
    if (span_take(&rest, "index ") && span_take_hex(&rest, &hash) && hash != 0) {
        file->original =
            arena_keep(arena, span_copy((Span){line.start + strlen("index "), rest.start}), g_free);
    }
    file->is_new |= span_starts_with(line, "new file mode ");
    file->is_deleted |= span_starts_with(line, "deleted file mode ");
    for (const char *const *start =
             ARGV("index ", "old mode ", "new mode ", "new file mode ", "deleted file mode ",
                  "similarity index ", "dissimilarity index ");
         *start != NULL; start++) {
        if (span_starts_with(line, *start)) {
            file->is_submodule |= span_ends_with(line, " 160000");
            return true;
        }
    }
    return false;
}

static const char *without_prefix(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash != NULL ? slash + 1 : NULL;
}

/* Whether `space` parts the same path from itself. */
static bool read_halves(Arena *arena, DiffFile *file, Span names, const char *space)
{
    g_autofree char *left = unquote((Span){names.start, space});
    g_autofree char *right = unquote((Span){space + 1, names.end});
    const bool is_bare = g_str_equal(left, right);
    const char *path = is_bare ? left : without_prefix(left);
    if (!is_bare && (path == NULL || g_strcmp0(path, without_prefix(right)) != 0)) {
        return false;
    }
    file->old_name = file->new_name = arena_text(arena, path);
    return true;
}

/* Two different paths, as in `a/old/main.c b/new/main.c`. */
static bool read_copies(Arena *arena, DiffFile *file, Span names, Diff *diff)
{
    const char *space = span_find(names, " \"b/") ?: span_find(names, " b/");
    if (space == NULL) {
        return false;
    }
    const char *left = arena_keep(arena, unquote((Span){names.start, space}), g_free);
    const char *right = arena_keep(arena, unquote((Span){space + 1, names.end}), g_free);
    file->old_name = without_prefix(left);
    file->new_name = without_prefix(right);
    diff->compares_copies = true;
    return file->old_name != NULL && file->new_name != NULL;
}

bool diff_header_read_paths(Arena *arena, DiffFile *file, Span line, Diff *diff)
{
    Span names = line;
    span_take(&names, "diff --git ");
    if (file->old_name != NULL && file->new_name != NULL) {
        return true;
    }
    /* Paths may hold spaces, but the one between them is near the middle. */
    const size_t middle = span_length(names) / 2;
    const size_t end = MIN(span_length(names), middle + LONGEST_PREFIX);
    for (size_t i = middle - MIN(middle, LONGEST_PREFIX); i < end; i++) {
        if (names.start[i] == ' ' && read_halves(arena, file, names, names.start + i)) {
            return true;
        }
    }
    return read_copies(arena, file, names, diff);
}
