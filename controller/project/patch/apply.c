#include "project/patch/apply.h"

#include "base/text/text.h"
#include "project/patch/diff.h"

#include <string.h>

#define DOES_NOT_APPLY "The patch does not apply to the best commit so far: "

/* `git apply` ends with the same statuses whoever is at fault. */
#define GITS_OWN_FAILURE "^(fatal: |error: (failed to read|unable to (create backing|write new)) )"

/* Gives a patch back the line ends that it lost or gained when it was saved or pasted. */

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

/* The patch with the trailing white space that its old lines have in `tree`, and with its new lines
 * ending in CRLF or LF as those do. A hunk that is not found there stays as it is. */
static GBytes *diff_refit(const Git *git, const char *tree, const PathGuess *guess, GError **error)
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

static const Authorship NOBODY = {0};

typedef struct {
    Arena *arena;
    const Mirror *mirror;
    const Git *git; /* with an index of its own */
    const Diff *diff;
    const GPtrArray *guesses; /* of PathGuess */
    const char *base;         /* the commit that it fits, once found; the index has the result */
    const char *complaint;    /* git's first */
} Fit;

/* Adds the entry with the version `original` to `list`, if the mirror has that. */
static bool list_original(const Fit *fit, const GitEntry *entry, const char *original,
                          GString *list, GError **error)
{
    const char *name = arena_printf(fit->arena, "%s^{blob}", original);
    g_autoptr(GBytes) input = g_bytes_new_static(name, strlen(name));
    g_autofree char *object =
        git_text(fit->git, ARGV("cat-file", "--batch-check=%(objectname)"), input, error);
    if (object != NULL && !g_str_has_prefix(object, name)) {
        g_string_append_printf(list, "%o %s\t%s%c", entry->mode, object, entry->path, '\0');
    }
    return object != NULL;
}

/* Sets `*commit` to `best` with the first version of each file that the patch names, if the mirror
 * has any of those. Its parent is the baseline, so that a merge tells whether it is in effect. */
static bool restore_originals(const Fit *fit, const char *best, const GArray *entries,
                              const char **commit, GError **error)
{
    const PathGuess *guess = fit->guesses->pdata[0];
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < entries->len; i++) {
        const GitEntry *entry = &g_array_index(entries, GitEntry, i);
        const char *original = g_hash_table_lookup(guess->originals, entry->path);
        if (original != NULL && g_str_has_prefix(entry->object, original)) {
            *commit = best;
        } else if (original != NULL && !list_original(fit, entry, original, list, error)) {
            return false;
        }
    }
    g_autoptr(GBytes) changes = g_bytes_new_static(list->str, list->len);
    if (g_bytes_get_size(changes) == 0) {
        return true;
    }
    g_autofree char *tree = mirror_tree_with(fit->mirror, best, changes, error);
    return tree != NULL &&
           (*commit = arena_keep(fit->arena,
                                 mirror_commit(fit->mirror, tree, fit->mirror->baseline,
                                               "Originals\n", &NOBODY, error),
                                 g_free)) != NULL;
}

/* The commits that it may have been made for, likeliest first. Line numbers alone are taken for the
 * baseline's. Originals fit any file, so they must not settle which one is meant. */
static GPtrArray *list_bases(const Fit *fit, const char *best, const char *originals)
{
    GPtrArray *bases = arena_list(fit->arena);
    g_ptr_array_add(bases, (char *)best);
    g_ptr_array_insert(bases, fit->diff->lacks_context ? 0 : -1, fit->mirror->baseline);
    if (originals != NULL) {
        g_ptr_array_insert(bases, fit->guesses->len == 1 ? 0 : -1, (char *)originals);
    }
    return bases;
}

static bool try_guess(Fit *fit, const char *base, const PathGuess *guess, bool any_spacing,
                      GError **error)
{
    g_autoptr(GBytes) patch =
        any_spacing ? diff_refit(fit->git, base, guess, error) : diff_join(guess->lines);
    g_auto(ProcessResult) result = {0};
    if (patch == NULL || !git_run(fit->git, ARGV("read-tree", base), NULL, error) ||
        !git_try(fit->git,
                 ARGV("apply", "--cached", "--whitespace=nowarn",
                      any_spacing ? "--ignore-whitespace" : "--no-ignore-whitespace",
                      fit->diff->lacks_context ? "--unidiff-zero" : "--no-unidiff-zero"),
                 patch, &result, error)) {
        return false;
    }
    /* At damaged binary content git stops reading, applies the files before it, and succeeds. */
    if (result.status == 0 && strstr(result.err, "binary patch at line") == NULL) {
        fit->base = base;
        return true;
    }
    const char *complaint = arena_keep(fit->arena, text_printable(result.err, -1), g_free);
    fit->complaint = fit->complaint ?: complaint;
    return (result.status <= 128 && *complaint != '\0' &&
            !g_regex_match_simple(GITS_OWN_FAILURE, complaint, G_REGEX_MULTILINE, 0)) ||
           error_set(error, ERROR_FAILED, "`git apply` ended with status %d: %s", result.status,
                     complaint);
}

/* Each once, until one fits. */
static bool try_bases(Fit *fit, GPtrArray *bases, bool any_spacing, GError **error)
{
    for (guint i = 0; i < bases->len; i++) {
        guint first = 0;
        g_ptr_array_find_with_equal_func(bases, bases->pdata[i], g_str_equal, &first);
        for (guint k = 0; first == i && fit->base == NULL && k < fit->guesses->len; k++) {
            if (!try_guess(fit, bases->pdata[i], fit->guesses->pdata[k], any_spacing, error)) {
                return false;
            }
        }
    }
    return true;
}

/* In one line, which is all that a report shows. */
static bool refuse(const Fit *fit, GError **error)
{
    g_autoptr(GString) cause = g_string_new(fit->complaint);
    g_string_replace(cause, "error: ", "", 0);
    g_string_replace(cause, ".\n", "\n", 0);
    g_string_replace(cause, "\n", "; ", 0);
    return error_set(
        error, ERROR_INPUT, DOES_NOT_APPLY "%s%s", cause->str,
        fit->diff->logged_commits > 1
            ? ". If it is from `git log`, add --reverse, so that the oldest commit comes first"
            : "");
}

static bool find_base(Fit *fit, const char *best, const char *folder, GError **error)
{
    g_autoptr(GArray) before = git_list_tree(fit->git, fit->mirror->baseline, error);
    g_autoptr(GArray) now = before != NULL ? git_list_tree(fit->git, best, error) : NULL;
    if (now == NULL) {
        return false;
    }
    fit->guesses =
        diff_names_place(fit->arena, fit->diff, (const GArray *[]){before, now, NULL}, folder);
    const PathGuess *first = fit->guesses->pdata[0];
    if (first->submodule != NULL) {
        return error_set(error, ERROR_INPUT,
                         "The patch changes the submodule %s, which a commit of this repository "
                         "cannot carry. Start a session in the submodule instead.",
                         first->submodule);
    }
    const char *originals = NULL;
    if (!restore_originals(fit, best, now, &originals, error)) {
        return false;
    }
    GPtrArray *bases = list_bases(fit, best, originals);
    return try_bases(fit, bases, false, error) && try_bases(fit, bases, true, error) &&
           (fit->base != NULL || refuse(fit, error));
}

/* The index holds `tree`. */
static bool avoids_lfs(const Fit *fit, const char *tree, GError **error)
{
    g_auto(GStrv) paths = mirror_changed_paths(fit->mirror, fit->base, tree, error);
    if (paths == NULL) {
        return false;
    }
    g_auto(GStrv) filters = git_list_filters(fit->git, (const char *const *)paths, error);
    for (size_t i = 0; filters != NULL && filters[i] != NULL; i++) {
        if (g_str_equal(filters[i], "lfs")) {
            return error_set(error, ERROR_INPUT,
                             "The patch changes %s, which is kept in Git LFS. A patch holds only "
                             "its pointer.",
                             paths[i]);
        }
    }
    return filters != NULL;
}

char *apply_make_commit(const Mirror *mirror, const char *best, const char *folder, GBytes *patch,
                        GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Diff *diff = diff_read(arena, patch, error);
    g_autoptr(Scratch) scratch = diff != NULL ? scratch_new(mirror->folder, error) : NULL;
    if (scratch == NULL) {
        return NULL;
    }
    g_autoptr(Git) git = git_with_index(mirror->git, scratch);
    Fit fit = {.arena = arena, .mirror = mirror, .git = git, .diff = diff};
    g_autofree char *tree = find_base(&fit, best, folder, error)
                                ? git_text(git, ARGV("write-tree"), NULL, error)
                                : NULL;
    return tree != NULL && avoids_lfs(&fit, tree, error)
               ? mirror_commit(mirror, tree, fit.base, "Patch\n", &NOBODY, error)
               : NULL;
}

/* The tree of two commits together. */
static char *merge(const Mirror *mirror, const char *ours, const char *theirs, GError **error)
{
    g_auto(ProcessResult) result = {0};
    if (!git_try(mirror->git,
                 ARGV("-c", "merge.directoryRenames=true", "merge-tree", "--write-tree", "-z",
                      "--name-only", "--no-messages", ours, theirs),
                 NULL, &result, error)) {
        return NULL;
    }
    /* TREE, then each PATH with a conflict. Status 1 without a tree is no conflict. */
    gsize length = 0;
    const char *tree = g_bytes_get_data(result.out, &length);
    if (result.status > 1 || length == 0) {
        error_set(error, ERROR_FAILED, "`git merge-tree` ended with status %d: %s", result.status,
                  result.err);
    } else if (result.status == 1) {
        g_autofree char *path = text_one_line(tree + MIN(strlen(tree) + 1, length));
        error_set(error, ERROR_INPUT, DOES_NOT_APPLY "it conflicts with other changes to %s",
                  *path != '\0' ? path : "its folders");
    } else {
        return g_strdup(tree);
    }
    return NULL;
}

/* To a merge, code that has moved within its file is deleted. Its exact lines still find it. */
static char *follow_moved_code(const Mirror *mirror, const char *onto, const char *commit)
{
    g_autoptr(GBytes) diff = git_output(
        mirror->git, ARGV("diff-tree", "--no-commit-id", "--binary", commit), NULL, NULL);
    g_autoptr(Scratch) scratch = diff != NULL ? scratch_new(mirror->folder, NULL) : NULL;
    g_autoptr(Git) git = scratch != NULL ? git_with_index(mirror->git, scratch) : NULL;
    return git != NULL && git_run(git, ARGV("read-tree", onto), NULL, NULL) &&
                   git_run(git, ARGV("apply", "--cached", "--whitespace=nowarn"), diff, NULL)
               ? git_text(git, ARGV("write-tree"), NULL, NULL)
               : NULL;
}

char *apply_commit(const Mirror *mirror, const char *onto, const char *commit, GError **error)
{
    /* As its sibling, so that their parent is the merge base. */
    g_autofree char *parent = g_strconcat(commit, "^", NULL);
    g_autofree char *ours = mirror_commit(mirror, onto, parent, "Ours\n", &NOBODY, error);
    g_autoptr(GError) cause = NULL;
    char *tree = ours != NULL ? merge(mirror, ours, commit, &cause) : NULL;
    if (cause != NULL && error_kind(cause) == ERROR_INPUT) {
        tree = follow_moved_code(mirror, onto, commit);
    }
    if (tree == NULL && cause != NULL) {
        error_pass_on(error, &cause);
    }
    return tree;
}

bool apply_has_base(const Mirror *mirror, const char *best, const char *commit, bool *has_base,
                    GError **error)
{
    g_autofree char *parent = g_strconcat(commit, "^", NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *tree = merge(mirror, best, parent, &cause);
    g_auto(GStrv) lacking = tree != NULL ? mirror_changed_paths(mirror, best, tree, &cause) : NULL;
    *has_base = lacking != NULL && *lacking == NULL;
    return cause == NULL || error_kind(cause) == ERROR_INPUT || error_pass_on(error, &cause);
}
