#include "project/proposer/excerpt.h"

#include "base/text/text.h"
#include "profile/names.h"
#include "project/patch/changes.h"
#include "project/patch/outline.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FILES_SEARCHED = 30,
    LINES_WITHOUT_OUTLINE = 40,
    MOST_WORDS_SEARCHED = 400,
};

typedef struct {
    Arena *arena;
    const Mirror *mirror;
    const ExcerptQuery *query;
    const char *bare_name; /* without scopes and generic arguments */
} Search;

static const char *last_part(const char *path)
{
    for (const char *next; (next = name_next_part(path)) != NULL;) {
        path = next;
    }
    return path;
}

static bool is_comment_or_attribute(const char *line)
{
    return g_regex_match_simple("^\\s*(//|/\\*|\\* |\\*/|\\*$|#\\[)", line, G_REGEX_RAW, 0);
}

static const char *imports_in(Arena *arena, const char *source)
{
    g_auto(GStrv) found = text_find_all(
        "(?m)^(?:(?:from \\S+ )?import (?:\\([^)]*\\)|\\{[^}]*\\}.*|.*)|use [^;]*;|# *include.*|"
        "(?:const|let|var) .*= require\\(.*)",
        span_of(source));
    return arena_keep(arena, g_strjoinv("\n", found), g_free);
}

static const Excerpt *cut(const Search *search, const char *path, const char *source,
                          unsigned first, unsigned last)
{
    g_auto(GStrv) lines = g_strsplit(source, "\n", -1);
    last = MIN(last, g_strv_length(lines));
    if (first > last) {
        return NULL;
    }
    while (first > 1 && is_comment_or_attribute(lines[first - 2])) {
        first--;
    }
    GString *text = g_string_new(NULL);
    for (unsigned line = first; line <= last; line++) {
        g_string_append_printf(text, "%s\n", g_strchomp(lines[line - 1]));
    }
    return arena_value(search->arena, Excerpt,
                       {arena_text(search->arena, path), first, last,
                        arena_keep(search->arena, g_string_free(text, FALSE), g_free),
                        imports_in(search->arena, source)});
}

/* Of its namesakes the nearest to `line`, or else the function around that line. */
static const OutlineFunction *choose(const Search *search, const GArray *functions, unsigned line)
{
    const OutlineFunction *named = NULL;
    const OutlineFunction *around = NULL;
    for (guint i = 0; i < functions->len; i++) {
        const OutlineFunction *function = &g_array_index(functions, OutlineFunction, i);
        if (g_str_equal(last_part(function->name), search->bare_name) &&
            (named == NULL ||
             labs((long)function->first_line - line) < labs((long)named->first_line - line))) {
            named = function;
        }
        if (function->first_line <= line && line <= function->last_line) {
            around = function;
        }
    }
    return named != NULL ? named : around;
}

static const Excerpt *find_in(const Search *search, const char *path, unsigned line)
{
    g_autoptr(GBytes) content = NULL;
    git_read_file(search->mirror->git, search->query->commit, path, &content, NULL);
    if (content == NULL) {
        return NULL;
    }
    const char *source = g_bytes_get_data(content, NULL);
    g_autoptr(GArray) functions = outline_functions(path, source, strlen(source));
    const OutlineFunction *function = choose(search, functions, line);
    if (function != NULL) {
        return cut(search, path, source, function->first_line, function->last_line);
    }
    return line > 0 ? cut(search, path, source, line, line + LINES_WITHOUT_OUTLINE) : NULL;
}

static const Excerpt *find_by_file(const Search *search)
{
    const ExcerptQuery *query = search->query;
    const char *const bases[] = {arena_printf(search->arena, "/%s", query->folder), "/"};
    const Excerpt *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(bases) && found == NULL; i++) {
        g_autofree char *path = g_canonicalize_filename(query->file, bases[i]);
        found = find_in(search, path + 1, query->line);
    }
    return found;
}

static const Excerpt *find_by_name(const Search *search)
{
    const char *commit = search->query->commit;
    g_auto(GStrv) hits = git_records(
        search->mirror->git, ARGV("grep", "-lzwFI", "-e", search->bare_name, commit), NULL, NULL);
    const Excerpt *found = NULL;
    unsigned searched = 0;
    for (char **hit = hits; hits && *hit && !found && searched < MOST_FILES_SEARCHED; hit++) {
        const char *path = *hit + strlen(commit) + strlen(":");
        if (changes_has_functions(path)) {
            found = find_in(search, path, 0);
            searched++;
        }
    }
    return found;
}

const Excerpt *excerpt_find(Arena *arena, const Mirror *mirror, const ExcerptQuery *query)
{
    const char *path = arena_keep(arena, name_path(query->name), g_free);
    const Search search = {arena, mirror, query, last_part(path)};
    /* A file outside the project is a library's, whatever namesakes the project has. */
    if (query->file != NULL && g_path_is_absolute(query->file)) {
        return NULL;
    }
    const Excerpt *found = query->file != NULL ? find_by_file(&search) : NULL;
    return found != NULL || *search.bare_name == '\0' ? found : find_by_name(&search);
}

/* Each once, without those in comments, and without the variables that Go declares with `:=`. */
static GPtrArray *words_in(Arena *arena, const char *code)
{
    g_auto(GStrv) all = text_find_all(
        "(?:(?s:/\\*.*?\\*/)|(?://|# ).*)(*SKIP)(*F)|\\b([A-Za-z_][A-Za-z_0-9]+)", span_of(code));
    g_auto(GStrv) variables = text_find_all("\\b(\\w+)(?=(?:, \\w+)* :=)", span_of(code));
    GPtrArray *words = arena_list(arena);
    for (char **word = all; *word != NULL && words->len < MOST_WORDS_SEARCHED; word++) {
        if (!g_strv_contains((const char *const *)variables, *word) &&
            !g_ptr_array_find_with_equal_func(words, *word, g_str_equal, NULL)) {
            g_ptr_array_add(words, arena_text(arena, *word));
        }
    }
    return words;
}

static size_t shared_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] != '\0' && a[length] == b[length]) {
        length++;
    }
    return length;
}

/* `found` has a place for each of the words. */
static void find_types_in(const Search *search, const char *path, GPtrArray *words,
                          const Excerpt **found)
{
    const char *near = search->query->file;
    g_autoptr(GBytes) content = NULL;
    git_read_file(search->mirror->git, search->query->commit, path, &content, NULL);
    if (content == NULL) {
        return;
    }
    const char *source = g_bytes_get_data(content, NULL);
    g_autoptr(GArray) types = outline_types(path, source, strlen(source));
    for (guint i = 0, word; i < types->len; i++) {
        const OutlineFunction *type = &g_array_index(types, OutlineFunction, i);
        if (g_ptr_array_find_with_equal_func(words, type->name, g_str_equal, &word) &&
            (found[word] == NULL ||
             shared_length(path, near) > shared_length(found[word]->path, near))) {
            found[word] = cut(search, path, source, type->first_line, type->last_line);
        }
    }
}

static gboolean is_same_excerpt(const void *left, const void *right)
{
    const Excerpt *a = left;
    const Excerpt *b = right;
    return g_str_equal(a->path, b->path) && a->first_line == b->first_line;
}

GPtrArray *excerpt_find_types(Arena *arena, const Mirror *mirror, const char *commit,
                              const char *code, const char *near)
{
    const Search search = {arena, mirror, &(ExcerptQuery){.commit = commit, .file = near}, ""};
    GPtrArray *words = words_in(arena, code);
    GString *any = arena_string(arena);
    for (guint i = 0; i < words->len; i++) {
        g_string_append_printf(any, "%s%s", i > 0 ? "|" : "", (char *)words->pdata[i]);
    }
    const char *pattern = arena_printf(
        arena, "(struct|union|class|type) +(%s)( *([{:(<[]|$)| +[a-z].*[{:])|[}] *(%s);", any->str,
        any->str);
    g_auto(GStrv) hits =
        git_records(mirror->git, ARGV("grep", "-lzEI", "-e", pattern, commit), NULL, NULL);
    g_autofree const Excerpt **found = g_new0(const Excerpt *, words->len + 1);
    unsigned searched = 0;
    for (char **hit = hits; hits && *hit && searched < MOST_FILES_SEARCHED; hit++) {
        const char *path = *hit + strlen(commit) + strlen(":");
        if (changes_has_functions(path)) {
            find_types_in(&search, path, words, found);
            searched++;
        }
    }
    GPtrArray *types = arena_list(arena);
    for (guint i = 0; i < words->len; i++) {
        if (found[i] && !g_ptr_array_find_with_equal_func(types, found[i], is_same_excerpt, NULL)) {
            g_ptr_array_add(types, (Excerpt *)found[i]);
        }
    }
    return types;
}

char *commit_files_read(void *commit_files, const char *file)
{
    const CommitFiles *files = commit_files;
    g_autofree char *folder = g_strconcat("/", files->folder, NULL);
    const char *const bases[] = {"/", folder};
    g_autoptr(GBytes) content = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(bases) && content == NULL && *file != '/'; i++) {
        g_autofree char *path = g_canonicalize_filename(file, bases[i]);
        git_read_file(files->mirror->git, files->commit, path + 1, &content, NULL);
    }
    return content != NULL ? g_strdup(g_bytes_get_data(content, NULL)) : NULL;
}
