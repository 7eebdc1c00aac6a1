#include "project/shell_paths.h"

#include "base/text/text.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define INTERPRETER                                                                                \
    "(?:python|pypy|node|bun|ruby|perl|php|lua|luajit|tclsh|g?awk|Rscript|julia|(?:ba|da|z)?sh)["  \
    "\\d.]*"

static void add_path(GStrvBuilder *paths, const GPtrArray *folders, const char *word)
{
    /* $PWD/x and "$(dirname $0)"/x stay relative, whatever the variable holds. */
    const char *slash = strchr(word, '/');
    const char *path = *word == '$' && slash != NULL ? slash + 1 : word;
    if (*path == '\0' || *path == '/' || *path == '-') {
        return;
    }
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *joined = g_build_filename(folders->pdata[i], path, NULL);
        g_strv_builder_add(paths, joined);
    }
}

/* --input=a.txt,b.txt and @args.txt hold paths, as does -fdata.txt. */
static void add_word(GStrvBuilder *paths, const GPtrArray *folders, const char *word)
{
    add_path(paths, folders, word);
    if (word[0] == '-' && g_ascii_isalpha(word[1])) {
        add_path(paths, folders, word + 2);
    }
    g_auto(GStrv) parts = g_strsplit_set(word, "=,:@", -1);
    for (char **part = parts; parts[0] != NULL && parts[1] != NULL && *part != NULL; part++) {
        add_path(paths, folders, *part);
    }
}

/* Splits at spaces and operators, and takes quotes and backslashes off. */
static GPtrArray *split_words(const char *line)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) word = g_string_new(NULL);
    char quote = '\0';
    for (const char *next = line;; next++) {
        if (*next == '\0' || (quote == '\0' && strchr(" \t\n;&|<>()`", *next) != NULL)) {
            if (word->len > 0) {
                g_ptr_array_add(words, g_strdup(word->str));
            }
            g_string_truncate(word, 0);
        } else if (*next == '\\' && quote != '\'' && next[1] != '\0') {
            g_string_append_c(word, *++next);
        } else if (*next == quote || (quote == '\0' && (*next == '\'' || *next == '"'))) {
            quote = quote == '\0' ? *next : '\0';
        } else {
            g_string_append_c(word, *next);
        }
        if (*next == '\0') {
            return words;
        }
    }
}

static bool takes_folder(const char *word)
{
    return g_strv_contains(
        (const char *const[]){"cd", "pushd", "-C", "--directory", "--test-dir", "--build", NULL},
        word);
}

/* A `cd` may hold for only part of the line, so words count from every folder so far. */
static void add_line(GStrvBuilder *paths, GPtrArray *folders, const char *line)
{
    g_autoptr(GPtrArray) words = split_words(line);
    for (guint i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        if (i > 0 && takes_folder(words->pdata[i - 1])) {
            g_ptr_array_add(folders,
                            g_build_filename(folders->pdata[folders->len - 1], word, NULL));
            continue;
        }
        add_word(paths, folders, word);
        if (strpbrk(word, " \t\n;&|<>()`'\"") != NULL && strlen(word) < strlen(line)) {
            add_line(paths, folders, word);
        }
    }
}

GStrv shell_paths(const char *line)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(""));
    add_line(paths, folders, line);
    return g_strv_builder_end(paths);
}

GStrv shell_paths_started(const char *line)
{
    return text_find_all("(?:(?<![\\w.-])" INTERPRETER "(?: +-(?![mc] )\\S+)* +|"
                         "(?:^|[;&|(\\n]) *(?:\\w+=\\S* +)*(?:exec +)?(?=[\\w.-]+/))"
                         "['\"]?((?<=['\"])[\\w.][^'\"]*|[\\w.][^\\s;&|<>()]*)",
                         span_of(line));
}

static bool is_lacking(const char *path, const char *original, const char *copy)
{
    g_autofree char *own = g_build_filename(original, path, NULL);
    g_autofree char *copied = g_build_filename(copy, path, NULL);
    struct stat status;
    return stat(own, &status) == 0 && (S_ISDIR(status.st_mode) || !(status.st_mode & S_IXUSR)) &&
           lstat(copied, &status) != 0;
}

GStrv shell_paths_lacking(const char *line, const char *original, const char *copy)
{
    g_auto(GStrv) paths = shell_paths(line ?: "");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStrvBuilder) lacking = g_strv_builder_new();
    for (char **path = paths; *path != NULL; path++) {
        if (g_hash_table_add(seen, *path) && is_lacking(*path, original, copy)) {
            g_strv_builder_add(lacking, *path);
        }
    }
    return g_strv_builder_end(lacking);
}
