#include "project/patch/diff_refit.h"

/* Bounds the search for hunks, which is quadratic in a file of equal lines. */
static const int64_t MOST_COMPARISONS = 50 * 1000 * 1000;

typedef struct {
    Arena *arena;
    GArray *lines;  /* the patch's */
    GArray *source; /* those of the file at hand */
    int64_t comparisons;
} Fitting;

static Span *line_at(const GArray *lines, size_t index)
{
    return &g_array_index(lines, Span, index);
}

static bool is_old(Span line)
{
    return span_is_empty(line) || *line.start == ' ' || *line.start == '-';
}

static Span without_sign(Span line)
{
    return (Span){line.start + !span_is_empty(line), line.end};
}

static Span without_trailing_space(Span line)
{
    while (!span_is_empty(line) && g_ascii_isspace(line.end[-1])) {
        line.end--;
    }
    return line;
}

static bool fits_at(Fitting *fitting, const DiffHunk *hunk, size_t at)
{
    for (guint i = hunk->first; i < hunk->end; i++) {
        const Span line = *line_at(fitting->lines, i);
        fitting->comparisons++;
        if (is_old(line) &&
            (at >= fitting->source->len ||
             !span_equals(without_trailing_space(without_sign(line)),
                          without_trailing_space(*line_at(fitting->source, at++))))) {
            return false;
        }
    }
    return true;
}

/* The place nearest to the one that it names, as git would choose. */
static bool find_hunk(Fitting *fitting, const DiffHunk *hunk, size_t *at)
{
    const size_t length = fitting->source->len;
    const size_t named = MIN(MAX(hunk->old_start, 1), length) - 1;
    for (size_t away = 0; away < length && fitting->comparisons < MOST_COMPARISONS; away++) {
        *at = named + away;
        if (*at < length && fits_at(fitting, hunk, *at)) {
            return true;
        }
        *at = named - MIN(away, named);
        if (away <= named && fits_at(fitting, hunk, *at)) {
            return true;
        }
    }
    return false;
}

static void rewrite(const Fitting *fitting, Span *line, Span text, const char *ending)
{
    GString *whole = g_string_new_len(span_is_empty(*line) ? " " : line->start, 1);
    g_string_append(g_string_append_len(whole, text.start, (gssize)span_length(text)), ending);
    *line = (Span){whole->str, whole->str + whole->len};
    arena_keep(fitting->arena, g_string_free(whole, FALSE), g_free);
}

/* Whether any of them had another line end than the source. */
static bool restore_old_lines(const Fitting *fitting, const DiffHunk *hunk, size_t at)
{
    bool ends_differ = false;
    for (guint i = hunk->first; i < hunk->end; i++) {
        Span *line = line_at(fitting->lines, i);
        if (is_old(*line)) {
            const Span original = *line_at(fitting->source, at++);
            ends_differ |= span_ends_with(*line, "\r") != span_ends_with(original, "\r");
            rewrite(fitting, line, original, "");
        }
    }
    return ends_differ;
}

static void end_new_lines(const Fitting *fitting, const DiffHunk *hunk, const char *ending)
{
    for (guint i = hunk->first; i < hunk->end; i++) {
        Span *line = line_at(fitting->lines, i);
        if (span_starts_with(*line, "+")) {
            const bool is_unended = i + 1 < hunk->end && span_starts_with(line[1], "\\");
            rewrite(fitting, line, (Span){line->start + 1, line->end - span_ends_with(*line, "\r")},
                    is_unended ? "" : ending);
        }
    }
}

static void refit_file(Fitting *fitting, const DiffFile *file, GBytes *content)
{
    gsize length = 0;
    const char *text = g_bytes_get_data(content, &length);
    g_array_set_size(fitting->source, 0);
    for (Span rest = {text, text + length}; !span_is_empty(rest);) {
        const Span line = span_take_line(&rest);
        g_array_append_val(fitting->source, line);
    }
    for (guint i = 0; i < file->hunks->len; i++) {
        const DiffHunk *hunk = &g_array_index(file->hunks, DiffHunk, i);
        size_t at = 0;
        if (find_hunk(fitting, hunk, &at) && restore_old_lines(fitting, hunk, at)) {
            end_new_lines(fitting, hunk,
                          span_ends_with(*line_at(fitting->source, at), "\r") ? "\r" : "");
        }
    }
}

GBytes *diff_refit(const Git *git, const char *tree, const PathGuess *guess, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) lines = g_array_copy(guess->lines);
    Fitting fitting = {arena, lines, arena_vector(arena, sizeof(Span)), 0};
    for (guint i = 0; i < guess->diff->files->len; i++) {
        const DiffFile *file = guess->diff->files->pdata[i];
        g_autoptr(GBytes) content = NULL;
        if (!file->is_new && file->hunks->len > 0 &&
            !git_read_file(git, tree, guess->sources->pdata[i], &content, error)) {
            return NULL;
        }
        if (content != NULL) {
            refit_file(&fitting, file, content);
        }
    }
    return diff_join(lines);
}
