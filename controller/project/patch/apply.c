#include "project/patch/apply.h"

#include "base/text/text.h"
#include "project/patch/diff_refit.h"

#include <string.h>

#define APPLY "apply", "--cached", "--whitespace=nowarn"

typedef enum {
    MATCH_EXACT,
    MATCH_THREE_WAY,
    MATCH_ANY_SPACING,
    MATCH_LINE_NUMBERS,
} Match;

static const char *const MATCH_FLAGS[] = {
    [MATCH_EXACT] = "--no-3way",
    [MATCH_THREE_WAY] = "--3way",
    [MATCH_ANY_SPACING] = "--ignore-whitespace",
    [MATCH_LINE_NUMBERS] = "--unidiff-zero",
};

typedef struct {
    const Mirror *mirror;
    Git *git;                 /* with an index of its own */
    const GPtrArray *guesses; /* of PathGuess */
    const char *indexed;      /* the tree that the index is known to hold, or NULL */
    char *complaint;          /* the first, unless a later one tells of a conflict */
} Attempts;

static void attempts_clear(Attempts *attempts)
{
    g_clear_pointer(&attempts->git, git_free);
    g_free(attempts->complaint);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempts, attempts_clear)

static void note_complaint(Attempts *attempts, const char *complaint)
{
    g_auto(GStrv) conflict =
        g_regex_split_simple("Applied patch to '(.*)' with conflicts", complaint, G_REGEX_RAW, 0);
    if (g_strv_length(conflict) > 1) {
        g_free(attempts->complaint);
        g_autofree char *path = text_one_line(conflict[1]);
        attempts->complaint = g_strdup_printf("it conflicts with other changes to %s", path);
    } else if (attempts->complaint == NULL) {
        attempts->complaint = text_printable(complaint, -1);
    }
}

/* In one line, which is all that a report shows. */
static void refuse(const Attempts *attempts, const Diff *diff, GError **error)
{
    g_autoptr(GString) cause = g_string_new(g_strchomp(attempts->complaint));
    g_string_replace(cause, "error: ", "", 0);
    g_string_replace(cause, ".\n", "\n", 0);
    g_string_replace(cause, "\n", "; ", 0);
    if (diff->logged_commits > 1) {
        g_string_append(
            cause,
            ". If it is from `git log`, add --reverse, so that the oldest commit comes first");
    }
    error_set(error, ERROR_INPUT, "The patch does not apply to the best commit so far: %s",
              cause->str);
}

/* Sets `tree` if the patch applies. Fails only if git itself does. */
static bool try_applying(Attempts *attempts, const char *onto, GBytes *patch,
                         const char *const *arguments, char **tree, GError **error)
{
    g_auto(ProcessResult) result = {0};
    if ((g_strcmp0(attempts->indexed, onto) != 0 &&
         !git_run(attempts->git, ARGV("read-tree", onto), NULL, error)) ||
        !git_try(attempts->git, arguments, patch, &result, error)) {
        return false;
    }
    /* A patch that fails leaves the index alone, unless it was merged. */
    attempts->indexed = result.status != 0 && !g_strv_contains(arguments, "--3way") ? onto : NULL;
    /* At damaged binary content git stops reading, applies the files before it, and succeeds. */
    if (result.status != 0 || strstr(result.err, "binary patch at line") != NULL) {
        note_complaint(attempts, result.err);
        return true;
    }
    *tree = git_text(attempts->git, ARGV("write-tree"), NULL, error);
    return *tree != NULL;
}

static bool try_guesses(Attempts *attempts, const char *onto, Match match, char **tree,
                        GError **error)
{
    for (guint i = 0; *tree == NULL && i < attempts->guesses->len; i++) {
        const PathGuess *guess = attempts->guesses->pdata[i];
        g_autoptr(GBytes) patch = match == MATCH_ANY_SPACING
                                      ? diff_refit(attempts->git, onto, guess)
                                      : diff_join(guess->lines);
        if (!try_applying(attempts, onto, patch,
                          ARGV(APPLY, guess->diff->lacks_prefixes ? "-p0" : "-p1", "--directory",
                               guess->base, MATCH_FLAGS[match]),
                          tree, error)) {
            return false;
        }
    }
    return true;
}

/* Merges two trees that stem from the baseline, following files that one of them renamed. */
static bool try_merging_trees(const Attempts *attempts, const char *onto, const char *other,
                              char **tree, GError **error)
{
    const Mirror *mirror = attempts->mirror;
    const Authorship nobody = {0};
    g_autofree char *ours = mirror_commit(mirror, onto, mirror->baseline, "ours", &nobody, error);
    g_autofree char *theirs =
        ours != NULL ? mirror_commit(mirror, other, mirror->baseline, "theirs", &nobody, error)
                     : NULL;
    if (theirs == NULL) {
        return false;
    }
    *tree = git_text(attempts->git,
                     ARGV("-c", "merge.directoryRenames=true", "merge-tree", "--write-tree",
                          "--no-messages", ours, theirs),
                     NULL, NULL);
    return *tree == NULL || git_run(attempts->git, ARGV("read-tree", *tree), NULL, error);
}

/* `other` is the baseline with the patch. */
static bool try_merging(Attempts *attempts, const char *onto, const char *other, char **tree,
                        GError **error)
{
    g_autoptr(GBytes) exact = git_output(
        attempts->git,
        ARGV("diff-tree", "--patch", "--binary", "--full-index", attempts->mirror->baseline, other),
        NULL, error);
    return exact != NULL &&
           try_applying(attempts, onto, exact, ARGV(APPLY, "--3way"), tree, error) &&
           (*tree != NULL || try_merging_trees(attempts, onto, other, tree, error));
}

/* As from `diff -U0`. A whole new file needs no context. */
static bool lacks_context(const Diff *diff)
{
    bool edits = false;
    for (guint i = 0; i < diff->files->len; i++) {
        const DiffFile *file = diff->files->pdata[i];
        edits = edits || (!file->is_new && file->hunks->len > 0);
    }
    return edits && !diff->has_context;
}

static bool try_through_baseline(Attempts *attempts, const char *onto, Match match, char **tree,
                                 GError **error)
{
    g_autofree char *on_baseline = NULL;
    return try_guesses(attempts, attempts->mirror->baseline, match, &on_baseline, error) &&
           (on_baseline == NULL || try_merging(attempts, onto, on_baseline, tree, error));
}

/* A patch for the baseline is merged, even if it does not say which file versions it is for. */
static bool try_fitting(Attempts *attempts, const char *onto, Match match, char **tree,
                        GError **error)
{
    return try_guesses(attempts, onto, match, tree, error) &&
           (*tree != NULL || g_str_equal(onto, attempts->mirror->baseline) ||
            try_through_baseline(attempts, onto, match, tree, error));
}

/* Line numbers alone are taken for the baseline's, unless the patch does not fit that. */
static bool try_line_numbers(Attempts *attempts, const char *onto, char **tree, GError **error)
{
    g_autofree char *on_baseline = NULL;
    if (!try_guesses(attempts, attempts->mirror->baseline, MATCH_LINE_NUMBERS, &on_baseline,
                     error)) {
        return false;
    }
    return on_baseline != NULL ? try_merging(attempts, onto, on_baseline, tree, error)
                               : try_guesses(attempts, onto, MATCH_LINE_NUMBERS, tree, error);
}

static bool try_as_made(Attempts *attempts, const char *onto, const Diff *diff, char **tree,
                        GError **error)
{
    if (diff->has_bare_insertion) {
        return try_line_numbers(attempts, onto, tree, error);
    }
    return (!lacks_context(diff) ||
            try_through_baseline(attempts, onto, MATCH_LINE_NUMBERS, tree, error)) &&
           (*tree != NULL || try_fitting(attempts, onto, MATCH_EXACT, tree, error));
}

/* Not for a bare insertion, which git would add at the file's end. */
static bool try_loosely(Attempts *attempts, const char *onto, char **tree, GError **error)
{
    return try_guesses(attempts, onto, MATCH_THREE_WAY, tree, error) &&
           (*tree != NULL || try_fitting(attempts, onto, MATCH_ANY_SPACING, tree, error));
}

/* Among the files of `onto` and those of the baseline, which may have been renamed since. */
static const GPtrArray *place(Arena *arena, const Mirror *mirror, const char *onto,
                              const char *folder, const Diff *diff, GError **error)
{
    g_autoptr(GArray) before = git_list_tree(mirror->git, mirror->baseline, error);
    g_autoptr(GArray) now = before != NULL ? git_list_tree(mirror->git, onto, error) : NULL;
    if (now == NULL) {
        return NULL;
    }
    const GPtrArray *guesses =
        diff_names_place(arena, diff, (const GArray *[]){before, now, NULL}, folder);
    const PathGuess *first = guesses->pdata[0];
    if (first->submodule != NULL) {
        error_set(error, ERROR_INPUT,
                  "The patch changes the submodule %s, which a commit of this repository cannot "
                  "carry. Start a session in the submodule instead.",
                  first->submodule);
        return NULL;
    }
    return guesses;
}

/* The index holds `tree`. */
static bool avoids_lfs(const Attempts *attempts, const char *onto, const char *tree, GError **error)
{
    g_auto(GStrv) paths = mirror_changed_paths(attempts->mirror, onto, tree, error);
    if (paths == NULL) {
        return false;
    }
    g_auto(GStrv) filters = git_list_filters(attempts->git, (const char *const *)paths, error);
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

char *apply_patch(const Mirror *mirror, const char *onto, const char *folder, GBytes *patch,
                  bool *fits, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const Diff *diff = diff_read(arena, patch, error);
    const GPtrArray *guesses =
        diff != NULL ? place(arena, mirror, onto, folder, diff, error) : NULL;
    g_autoptr(Scratch) scratch = guesses != NULL ? scratch_new(mirror->folder, error) : NULL;
    if (scratch == NULL) {
        return NULL;
    }
    g_auto(Attempts) attempts = {mirror, git_with_index(mirror->git, scratch), guesses, NULL, NULL};
    g_autofree char *tree = NULL;
    if (!try_as_made(&attempts, onto, diff, &tree, error)) {
        return NULL;
    }
    if (fits != NULL) {
        *fits = tree != NULL;
    }
    if (!diff->has_bare_insertion && !try_loosely(&attempts, onto, &tree, error)) {
        return NULL;
    }
    if (tree == NULL) {
        refuse(&attempts, diff, error);
        return NULL;
    }
    return avoids_lfs(&attempts, onto, tree, error) ? g_steal_pointer(&tree) : NULL;
}
