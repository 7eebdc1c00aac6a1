#include "project/apply.h"

#include "base/text.h"

#include <string.h>

/* One way to read a patch. */
typedef struct {
    GBytes *patch;
    const char *strip;
    const char *directory;
} Reading;

typedef struct {
    const Mirror *mirror;
    Git *git; /* with an index of its own */
    const char *folder;
    char *complaint; /* the most telling one so far */
    int complaint_rank;
} Attempts;

static void attempts_clear(Attempts *attempts)
{
    g_clear_pointer(&attempts->git, git_free);
    g_free(attempts->complaint);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempts, attempts_clear)

/* A reading that found the files says more than one that did not, and a conflict most of all. */
static void note_complaint(Attempts *attempts, const char *complaint)
{
    const bool missed_files = strstr(complaint, "does not exist in index") != NULL ||
                              strstr(complaint, "lacks filename") != NULL;
    const int rank = strstr(complaint, "with conflicts") != NULL ? 3 : (missed_files ? 1 : 2);
    if (rank > attempts->complaint_rank) {
        g_free(attempts->complaint);
        attempts->complaint = text_printable(complaint, -1);
        attempts->complaint_rank = rank;
    }
}

/* Sets `tree` if the patch applies. Fails only if git itself does. */
static bool try_reading(Attempts *attempts, const char *onto, const Reading *reading,
                        bool three_way, char **tree, GError **error)
{
    g_autofree char *directory = g_strconcat("--directory=", reading->directory, NULL);
    g_auto(ProcessResult) result = {0};
    if (!git_run(attempts->git, ARGV("read-tree", onto), NULL, error) ||
        !git_try(attempts->git,
                 ARGV("apply", "--cached", "--whitespace=nowarn", reading->strip, directory,
                      three_way ? "--3way" : "--no-3way"),
                 reading->patch, &result, error)) {
        return false;
    }
    if (result.status != 0) {
        note_complaint(attempts, result.err);
        return true;
    }
    *tree = git_text(attempts->git, ARGV("write-tree"), NULL, error);
    return *tree != NULL;
}

/* The patch without what an editor added to it, or NULL if that is the patch itself. */
static GBytes *as_plain_text(GBytes *patch)
{
    char *text = text_decode(g_bytes_get_data(patch, NULL), g_bytes_get_size(patch), NULL);
    if (text == NULL) {
        return NULL;
    }
    GString *plain = g_string_new(text);
    g_free(text);
    if (!g_str_has_suffix(plain->str, "\n")) {
        g_string_append_c(plain, '\n');
    }
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(plain);
    return g_bytes_equal(bytes, patch) ? NULL : g_steal_pointer(&bytes);
}

static bool try_readings(Attempts *attempts, const char *onto, GBytes *patch, bool three_way,
                         char **tree, GError **error)
{
    g_autoptr(GBytes) plain = as_plain_text(patch);
    GBytes *const texts[] = {patch, plain, NULL};
    const char *const directories[] = {"", *attempts->folder ? attempts->folder : NULL, NULL};
    for (GBytes *const *text = texts; *text != NULL; text++) {
        for (const char *const *strip = ARGV("-p1", "-p0"); *strip != NULL; strip++) {
            for (const char *const *directory = directories; *directory != NULL; directory++) {
                const Reading reading = {*text, *strip, *directory};
                if (!try_reading(attempts, onto, &reading, three_way, tree, error)) {
                    return false;
                }
                if (*tree != NULL) {
                    return true;
                }
            }
        }
    }
    return true;
}

/* A patch for the baseline is merged, even if it does not say which file versions it is for. */
static bool try_merging(Attempts *attempts, const char *onto, GBytes *patch, char **tree,
                        GError **error)
{
    const char *baseline = attempts->mirror->baseline;
    g_autofree char *on_baseline = NULL;
    if (!try_readings(attempts, baseline, patch, false, &on_baseline, error)) {
        return false;
    }
    if (on_baseline == NULL) {
        return try_readings(attempts, onto, patch, true, tree, error);
    }
    g_autoptr(GBytes) exact =
        git_output(attempts->git,
                   ARGV("diff-tree", "--patch", "--binary", "--full-index", baseline, on_baseline),
                   NULL, error);
    return exact != NULL &&
           try_reading(attempts, onto, &(Reading){exact, "-p1", ""}, true, tree, error);
}

static bool mentions_path(GBytes *patch, const char *path)
{
    g_autofree char *escaped = g_regex_escape_string(path, -1);
    g_autofree char *pattern =
        g_strdup_printf("^(\\+\\+\\+|---|diff --git) \"?(\\w+/)?%s([/\\s\"]|$)", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    return g_bytes_get_size(patch) > 0 &&
           g_regex_match_full(regex, g_bytes_get_data(patch, NULL), (gssize)g_bytes_get_size(patch),
                              0, 0, NULL, NULL);
}

static bool avoids_submodules(const Attempts *attempts, GBytes *patch, GError **error)
{
    g_autoptr(GArray) entries = git_list_tree(attempts->git, attempts->mirror->baseline, error);
    g_autofree char *inside = g_strconcat(attempts->folder, "/", NULL);
    for (guint i = 0; entries != NULL && i < entries->len; i++) {
        const GitEntry *entry = &g_array_index(entries, GitEntry, i);
        const char *from_folder =
            entry->path + (g_str_has_prefix(entry->path, inside) ? strlen(inside) : 0);
        if (entry->mode == GIT_MODE_SUBMODULE &&
            (mentions_path(patch, entry->path) || mentions_path(patch, from_folder))) {
            return error_set(error, ERROR_INPUT,
                             "The patch changes the submodule %s, which a commit of this "
                             "repository cannot carry. Start a session in the submodule instead.",
                             entry->path);
        }
    }
    return entries != NULL;
}

/* The index holds `tree`. */
static bool avoids_lfs(const Attempts *attempts, const char *onto, const char *tree, GError **error)
{
    g_auto(GStrv) paths = mirror_changed_paths(attempts->mirror, onto, tree, error);
    if (paths == NULL) {
        return false;
    }
    g_autoptr(GBytes) list = git_join_records((const char *const *)paths);
    g_auto(GStrv) records = git_records(
        attempts->git, ARGV("check-attr", "--cached", "-z", "--stdin", "filter"), list, error);
    /* PATH, "filter", VALUE */
    for (char **record = records; record != NULL && *record != NULL; record += 3) {
        if (g_str_equal(record[2], "lfs")) {
            return error_set(error, ERROR_INPUT,
                             "The patch changes %s, which is kept in Git LFS. A patch holds only "
                             "its pointer.",
                             record[0]);
        }
    }
    return records != NULL;
}

char *apply_patch(const Mirror *mirror, const char *onto, const char *folder, GBytes *patch,
                  GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(mirror->folder, error);
    if (scratch == NULL) {
        return NULL;
    }
    g_auto(Attempts) attempts = {mirror, git_with_index(mirror->git, scratch), folder, NULL, 0};
    g_autofree char *tree = NULL;
    if (!avoids_submodules(&attempts, patch, error) ||
        !try_readings(&attempts, onto, patch, false, &tree, error) ||
        (tree == NULL && !try_merging(&attempts, onto, patch, &tree, error))) {
        return NULL;
    }
    if (tree == NULL) {
        error_set(error, ERROR_INPUT, "The patch does not apply to the best commit so far:\n%s",
                  attempts.complaint);
        return NULL;
    }
    return avoids_lfs(&attempts, onto, tree, error) ? g_steal_pointer(&tree) : NULL;
}
