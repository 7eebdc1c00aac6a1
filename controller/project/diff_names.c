#include "project/diff_names.h"

#include "project/git.h"

#include <string.h>

typedef struct {
    GHashTable *paths;
    const char *folder;
    unsigned resolved;
    bool failed;
} Resolver;

/* The file that the longest end of `name` stands for, or NULL. */
static const char *find_file(const Resolver *resolver, const char *name)
{
    for (const char *end = name; end != NULL; end = strchr(end, '/')) {
        end += strspn(end, "/");
        g_autofree char *inside = g_build_filename(resolver->folder, end, NULL);
        const char *path = g_hash_table_lookup(resolver->paths, inside);
        path = path != NULL ? path : g_hash_table_lookup(resolver->paths, end);
        if (path != NULL) {
            return path;
        }
    }
    return NULL;
}

static gboolean write_names(const GMatchInfo *match, GString *out, void *data)
{
    Resolver *resolver = data;
    g_autofree char *old_name = g_match_info_fetch(match, 1);
    g_autofree char *new_name = g_match_info_fetch(match, 2);
    const char *path = find_file(resolver, new_name);
    path = path != NULL ? path : find_file(resolver, old_name);
    resolver->failed = path == NULL || g_str_equal(new_name, "/dev/null");
    if (!resolver->failed) {
        g_string_append_printf(out, "--- a/%s\t\n+++ b/%s\t\n", path, path);
        resolver->resolved++;
    }
    return resolver->failed;
}

GBytes *diff_names_resolve(GBytes *patch, const GArray *entries, const char *folder)
{
    gsize length = 0;
    const char *text = g_bytes_get_data(patch, &length);
    if (length == 0 || memchr(text, '\0', length) != NULL ||
        g_strstr_len(text, (gssize)length, "diff --git ") != NULL) {
        return NULL;
    }
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < entries->len; i++) {
        g_hash_table_add(paths, g_array_index(entries, GitEntry, i).path);
    }
    g_autoptr(GRegex) names = g_regex_new("^--- \"?([^\"\\t\\r\\n]+)[^\\n]*\\n"
                                          "\\+\\+\\+ \"?([^\"\\t\\r\\n]+)[^\\n]*\\n(?=@@ )",
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    Resolver resolver = {.paths = paths, .folder = folder};
    g_autofree char *renamed =
        g_regex_replace_eval(names, text, (gssize)length, 0, 0, write_names, &resolver, NULL);
    return renamed == NULL || resolver.failed || resolver.resolved == 0
               ? NULL
               : g_bytes_new(renamed, strlen(renamed));
}
