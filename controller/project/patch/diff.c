#include "project/patch/diff.h"

#include "base/text/text.h"
#include "base/text/units.h"

enum {
    LONGEST_PREFIX = 32,

    USUAL_CONTEXT = 3,
    LONGEST_QUOTE = 100,
    WORD_DIFF_BYTES = 2000, /* in which its marks are looked for */
    MOST_BINARY_BYTES = 200 * 1000 * 1000,
};

/* The lines of a patch that say which file its hunks are for. Each reader fills in `file`. */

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
    *is_absent =
        g_str_equal(name, "/dev/null") || text_matches("\\s19(69|70)\\b", text + strlen(typed));
    return name;
}

/* The --- and +++ lines of `diff -u`. A side counts as absent by its name or its date alone. */
static void diff_header_read_names(Arena *arena, DiffFile *file, Span old_line, Span new_line)
{
    file->old_name = read_name(arena, old_line, &file->is_new);
    file->new_name = read_name(arena, new_line, &file->is_deleted);
}

/* A line below `diff --git`, such as `rename from`. False for any other. */
static bool diff_header_read_detail(Arena *arena, DiffFile *file, Span line)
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

/* The `diff --git` line, once the details are read. It also tells how `diff` names its files. False
 * if its paths cannot be told apart. */
static bool diff_header_read_paths(Arena *arena, DiffFile *file, Span line, Diff *diff)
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

/* A line that stands for a change which the patch does not carry. */
typedef struct {
    const char *start, *later;
    bool from_git; /* otherwise it is prose, if the patch is git's */
    const char *advice;
} Omission;

static const Omission OMISSIONS[] = {
    {"Binary files ", " differ", true,
     "The file's content is not in the patch; make it with `git diff --binary`."},
    {"Only in ", ": ", false,
     "The file is not in the patch; make it with `diff -urN`, or delete that line if the file is "
     "no part of the change."},
    {"Common subdirectories: ", " and ", false,
     "Their files are not in the patch; make it with `diff -urN`."},
    {"Symbolic links ", " differ", false, "`diff` cannot carry that; use `git diff`."},
    {"File ", " while file ", false, "`diff` cannot carry that; use `git diff`."},
    {"Submodule ", " contains modified content", true, "No patch can change a submodule."},
    {"diff --cc ", "", true, "That shows a merge; use `git diff FROM TO`."},
    {"Content-Transfer-Encoding: quoted-printable", "", true,
     "A mail program has encoded it; `git am` it, and give the commit with --rev."},
};

typedef struct {
    Arena *arena;
    Diff *diff;
    Span rest;
    unsigned number; /* of the last line taken */
    bool has_git_files, has_context, has_edits;
    uint64_t binary_bytes; /* unpacked, which git does in memory */
    GError *omission;      /* the first that counts only in a patch which is not git's */
} Reader;

static Span peek(const Reader *reader)
{
    Span rest = reader->rest;
    return span_take_line(&rest);
}

static Span take(Reader *reader)
{
    const Span line = span_take_line(&reader->rest);
    g_array_append_val(reader->diff->lines, line);
    reader->number++;
    return line;
}

static bool refuse(unsigned number, Span line, const char *advice, GError **error)
{
    g_autofree char *printable = text_printable(line.start, (gssize)span_length(line));
    g_autofree char *quote = text_shorten(printable, LONGEST_QUOTE);
    return error_set(error, ERROR_INPUT, "Line %u of the patch is `%s`. %s", number, quote, advice);
}

static bool take_range(Span *header, const char *sign, uint64_t *start, uint64_t *count)
{
    *count = 1;
    return span_take(header, sign) && span_take_decimal(header, start) &&
           (!span_take(header, ",") || span_take_decimal(header, count));
}

/* Takes as many lines as the counts allow, and lowers those. */
static void take_hunk_lines(Reader *reader, uint64_t *old_count, uint64_t *new_count)
{
    while (!span_is_empty(reader->rest)) {
        const Span line = peek(reader);
        const bool is_context = span_is_empty(line) || *line.start == ' ';
        const bool is_old = is_context || *line.start == '-';
        const bool is_new = is_context || *line.start == '+';
        if (is_old > *old_count || is_new > *new_count ||
            !(is_old || is_new || span_starts_with(line, "\\ "))) {
            return;
        }
        *old_count -= is_old;
        *new_count -= is_new;
        reader->has_context |= is_context;
        take(reader);
    }
}

static bool starts_names(Span rest)
{
    return span_starts_with(span_take_line(&rest), "--- ") && span_starts_with(rest, "+++ ");
}

/* Whether changed lines follow. A signature is none, nor is a list after an empty line. */
static bool hunk_goes_on(Span rest)
{
    bool after_gap = false;
    while (!span_is_empty(rest) && !starts_names(rest)) {
        const Span line = span_take_line(&rest);
        after_gap |= span_is_empty(line);
        if (!span_is_empty(line) && *line.start != ' ') {
            const bool is_prose =
                span_starts_with(line, "--") ||
                (after_gap && span_starts_with(line, "- ") && !span_starts_with(line, "-  "));
            return *line.start == '+' || (*line.start == '-' && !is_prose);
        }
    }
    return false;
}

/* Why the hunk at the start of `text` does not have the lines that it counts. */
static const char *miscount_advice(Span text)
{
    g_autofree char *start = g_strndup(text.start, MIN(span_length(text), WORD_DIFF_BYTES));
    return text_matches("\\{\\+.+\\+\\}|\\[-.*[^-]-\\]", start)
               ? "The lines below it mark changed words; make it without --word-diff."
               : "The lines below it do not add up to that, so it was cut short, wrapped or "
                 "edited; make it again with `git diff`.";
}

static bool read_hunk(Reader *reader, DiffFile *file, GError **error)
{
    const Span header = take(reader);
    const unsigned number = reader->number;
    DiffHunk hunk = {.first = reader->diff->lines->len};
    uint64_t old_count = 0;
    uint64_t new_start = 0;
    uint64_t new_count = 0;
    Span ranges = header;
    if (!take_range(&ranges, "@@ -", &hunk.old_start, &old_count) ||
        !take_range(&ranges, " +", &new_start, &new_count)) {
        return refuse(number, header, "It lacks its line numbers; make it with `git diff`.", error);
    }
    file->is_new &= file->from_git || old_count == 0;
    file->is_deleted &= file->from_git || new_count == 0;
    reader->has_edits |= !file->is_new;
    reader->diff->lacks_context |= old_count == 0 && hunk.old_start > 0 && !file->is_new;
    take_hunk_lines(reader, &old_count, &new_count);
    /* Editors drop empty lines at the end. They fit only where the source has such. */
    const bool is_last = span_is_empty(reader->rest) || span_starts_with(reader->rest, "```");
    const bool lost_empty_lines = is_last && old_count == new_count && old_count <= USUAL_CONTEXT;
    for (; lost_empty_lines && old_count > 0; old_count--, new_count--) {
        g_array_append_vals(reader->diff->lines, (Span[]){span_of("")}, 1);
    }
    hunk.end = reader->diff->lines->len;
    g_array_append_val(file->hunks, hunk);
    return (old_count == 0 && new_count == 0 && !hunk_goes_on(reader->rest)) ||
           refuse(number, header, miscount_advice((Span){header.start, reader->rest.end}), error);
}

static bool read_hunks(Reader *reader, DiffFile *file, GError **error)
{
    file->names_line = reader->diff->lines->len;
    const Span old_line = take(reader);
    const Span new_line = take(reader);
    if (!file->from_git) {
        diff_header_read_names(reader->arena, file, old_line, new_line);
    }
    while (span_starts_with(reader->rest, "@@")) {
        if (!read_hunk(reader, file, error)) {
            return false;
        }
    }
    return file->hunks->len > 0 ||
           refuse(reader->number, new_line, "No @@ line follows; make it again with `git diff`.",
                  error);
}

static DiffFile *add_file(Reader *reader, bool from_git)
{
    DiffFile *file =
        arena_value(reader->arena, DiffFile,
                    {.from_git = from_git, .hunks = arena_vector(reader->arena, sizeof(DiffHunk))});
    g_ptr_array_add(reader->diff->files, file);
    reader->has_git_files |= from_git;
    return file;
}

static bool read_git_file(Reader *reader, GError **error)
{
    DiffFile *file = add_file(reader, true);
    file->git_line = reader->diff->lines->len;
    const Span first = take(reader);
    const unsigned number = reader->number;
    while (diff_header_read_detail(reader->arena, file, peek(reader))) {
        take(reader);
    }
    file->details_end = reader->diff->lines->len;
    if (!diff_header_read_paths(reader->arena, file, first, reader->diff)) {
        return refuse(number, first, "It does not name two paths; make it again with `git diff`.",
                      error);
    }
    if (starts_names(reader->rest)) {
        return read_hunks(reader, file, error);
    }
    return reader->number > number ||
           refuse(number, first, "No change follows; make it again with `git diff`.", error);
}

/* Files that differ between any two copies of a project. */
static bool is_byproduct(Span line)
{
    return span_ends_with(line, ": .git") || span_ends_with(line, ".o") ||
           span_ends_with(line, ".o differ");
}

/* As `diff.submodule=log` writes it: Submodule PATH 1a2b3c4..5d6e7f8: */
static bool moves_submodule(Span line)
{
    g_autofree char *text = span_starts_with(line, "Submodule ") ? span_copy(line) : NULL;
    return text != NULL && text_matches(" [0-9a-f]{7,64}\\.{2,3}[0-9a-f]{7}", text);
}

/* What the binary content below this line unpacks to; 0 for any other line. */
static uint64_t binary_size(Span line)
{
    uint64_t size = 0;
    const bool is_heading = span_take(&line, "literal ") || span_take(&line, "delta ");
    return is_heading && span_take_decimal(&line, &size) ? size : 0;
}

static bool count_binary(Reader *reader, Span line, GError **error)
{
    const uint64_t size = reader->has_git_files ? binary_size(line) : 0;
    if (size > MOST_BINARY_BYTES - reader->binary_bytes) {
        return refuse(
            reader->number, line,
            arena_printf(
                reader->arena,
                "Its binary files unpack to more than the limit of %s; make large data a fixture.",
                units_bytes(MOST_BINARY_BYTES).text),
            error);
    }
    reader->binary_bytes += size;
    return true;
}

static bool read_other_line(Reader *reader, GError **error)
{
    const Span line = take(reader);
    /* Git would pass over a diff whose very headers are not ASCII. */
    if (memchr(line.start, '\0', span_length(line)) != NULL) {
        return error_set(error, ERROR_INPUT, "Line %u of the patch %s.", reader->number,
                         text_fault(line, NULL));
    }
    if (span_starts_with(line, "@@") && reader->diff->files->len > 0) {
        return refuse(reader->number, line,
                      "Stray lines part it from its file; make it again with `git diff`.", error);
    }
    reader->diff->logged_commits += span_starts_with(line, "commit ");
    if (moves_submodule(line)) {
        return refuse(reader->number, line, "No patch can change a submodule.", error);
    }
    for (const Omission *kind = OMISSIONS; kind < OMISSIONS + G_N_ELEMENTS(OMISSIONS); kind++) {
        if (!span_starts_with(line, kind->start) || span_find(line, kind->later) == NULL ||
            (!reader->has_git_files && is_byproduct(line))) {
            continue;
        }
        if (kind->from_git) {
            return refuse(reader->number, line, kind->advice, error);
        }
        if (reader->omission == NULL) {
            refuse(reader->number, line, kind->advice, &reader->omission);
        }
    }
    return count_binary(reader, line, error);
}

static bool read_lines(Reader *reader, GError **error)
{
    bool ok = true;
    while (ok && !span_is_empty(reader->rest)) {
        if (span_starts_with(reader->rest, "diff --git ")) {
            ok = read_git_file(reader, error);
        } else if (starts_names(reader->rest)) {
            ok = read_hunks(reader, add_file(reader, false), error);
        } else {
            ok = read_other_line(reader, error);
        }
    }
    /* Binary content ends in an empty line, which an editor may have dropped. */
    take(reader);
    reader->diff->lacks_context |= reader->has_edits && !reader->has_context;
    return ok;
}

const Diff *diff_read(Arena *arena, GBytes *patch, GError **error)
{
    gsize length = 0;
    const char *text = g_bytes_get_data(
        arena_keep(arena, diff_text_restore(patch), (GDestroyNotify)g_bytes_unref), &length);
    Diff *diff = arena_value(
        arena, Diff, {.lines = arena_vector(arena, sizeof(Span)), .files = arena_list(arena)});
    Reader reader = {.arena = arena, .diff = diff, .rest = {text, text + length}};
    const bool ok = read_lines(&reader, error);
    g_autoptr(GError) omission = reader.omission;
    if (!ok) {
        return NULL;
    }
    if (omission != NULL && !reader.has_git_files) {
        error_pass_on(error, &omission);
        return NULL;
    }
    if (diff->files->len == 0) {
        error_set(
            error, ERROR_INPUT,
            "The patch holds no diff. Make it with `git diff`, `git format-patch` or `diff -u`.");
        return NULL;
    }
    return diff;
}

GBytes *diff_join(const GArray *lines)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++) {
        const Span line = g_array_index(lines, Span, i);
        g_string_append_c(g_string_append_len(text, line.start, (gssize)span_length(line)), '\n');
    }
    return g_string_free_to_bytes(text);
}
