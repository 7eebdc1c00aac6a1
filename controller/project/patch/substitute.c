#include "project/patch/substitute.h"

#include <string.h>

static GBytes *replace(GBytes *content, const Substitution *edit, GError **error)
{
    size_t size = 0;
    const char *text = g_bytes_get_data(content, &size) ?: "";
    g_autoptr(GRegex) regex = g_regex_new(edit->pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = -1;
    int end = -1;
    if (regex == NULL || !g_regex_match_full(regex, text, (gssize)size, 0, 0, &match, NULL) ||
        !g_match_info_fetch_pos(match, 1, &start, &end) || start < 0 ||
        g_match_info_next(match, NULL)) {
        error_set(error, ERROR_INPUT,
                  "The pattern '%s' does not match exactly once in the best commit's %s.",
                  edit->pattern, edit->path);
        return NULL;
    }
    GString *edited = g_string_new_len(text, start);
    g_string_append_len(g_string_append(edited, edit->value), text + end, (gssize)size - end);
    return g_string_free_to_bytes(edited);
}

char *substitute(const Mirror *mirror, const char *tree, const Substitution *edit, GError **error)
{
    g_autofree char *listing =
        git_text(mirror->git, ARGV("ls-tree", tree, "--", edit->path), NULL, error);
    g_autoptr(GBytes) content = NULL;
    if (listing == NULL || !git_read_file(mirror->git, tree, edit->path, &content, error)) {
        return NULL;
    }
    if (content == NULL || !g_str_has_prefix(listing, "100")) {
        error_set(error, ERROR_INPUT, "The best commit has no file %s.", edit->path);
        return NULL;
    }
    g_autoptr(GBytes) edited = replace(content, edit, error);
    g_autofree char *object =
        edited != NULL ? git_text(mirror->git, ARGV("hash-object", "-w", "--stdin"), edited, error)
                       : NULL;
    if (object == NULL) {
        return NULL;
    }
    g_autofree char *entry = g_strdup_printf("%.6s %s\t%s", listing, object, edit->path);
    g_autoptr(GBytes) entries = git_join_records(ARGV(entry));
    return mirror_tree_with(mirror, tree, entries, error);
}
