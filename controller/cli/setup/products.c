#include "cli/setup/init.h"

#include "base/files.h"
#include "profile/elf_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where build systems keep their probes, helpers and intermediate copies. */
#define LITTER                                                                                     \
    "(^|/)(CMakeFiles|meson-private|_deps|\\.fingerprint)/|(^|/)(conftest|lt-[^/]*)$|"             \
    "(^|/)(release|debug)/(deps|build|incremental)/|-[0-9a-f]{16}$|\\.so(\\.\\d+)*$"

GPtrArray *products_list(Arena *arena, const char *tree, const char *source)
{
    GPtrArray *products = arena_list(arena);
    g_autoptr(GPtrArray) names = tree_list(tree);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(tree, names->pdata[i], NULL);
        g_autofree char *original = g_build_filename(source, names->pdata[i], NULL);
        struct stat now;
        struct stat before;
        if (lstat(path, &now) == 0 &&
            (lstat(original, &before) != 0 || before.st_mtime != now.st_mtime)) {
            g_ptr_array_add(products, arena_text(arena, names->pdata[i]));
        }
    }
    return products;
}

static const char *base_name(const char *path)
{
    return strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool is_program(const char *tree, const char *name)
{
    g_autofree char *path = g_build_filename(tree, name, NULL);
    if (access(path, X_OK) != 0 || g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
        matches(LITTER, name)) {
        return false;
    }
    g_autoptr(ElfFile) file = elf_file_open(path);
    return file != NULL && (file->header.e_type == ET_EXEC || elf_file_has_loader(file) ||
                            (file->header.e_type == ET_DYN && file->header.e_entry != 0));
}

/* "lua" is the name of lua5.4-5.4.4 and of rust-lua, but "luac" is not. */
static bool is_named_after(const char *name, const char *project)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *word = g_strdup_printf("(^|[-_ ])%s($|[^a-z])", escaped);
    return matches(word, project);
}

static int likelihood(const char *path, const ProgramHints *hints)
{
    const char *name = base_name(path);
    int score = is_named_after(name, hints->project) ? 3 : 0;
    if (matches("bench|perf|speed", name)) {
        score += hints->wants_benchmark ? 4 : hints->wants_server ? -2 : 1;
    } else if (matches("test|check|fuzz|example|demo|sample|(^|[/_-])gen", path)) {
        score -= 4;
    }
    return score + (hints->wants_server && matches("serv|d$", name) ? 2 : 0);
}

static int compare_likeliest_first(const void *a, const void *b, void *hints)
{
    return likelihood(*(char *const *)b, hints) - likelihood(*(char *const *)a, hints);
}

GPtrArray *products_programs(Arena *arena, const char *tree, const GPtrArray *products,
                             ProgramHints hints, bool *is_clear)
{
    GPtrArray *programs = arena_list(arena);
    for (guint i = 0; i < products->len; i++) {
        if (is_program(tree, products->pdata[i])) {
            g_ptr_array_add(programs, products->pdata[i]);
        }
    }
    g_ptr_array_sort_with_data(programs, compare_likeliest_first, &hints);
    *is_clear = programs->len < 2 ||
                likelihood(programs->pdata[0], &hints) > likelihood(programs->pdata[1], &hints) ||
                g_str_equal(base_name(programs->pdata[0]), base_name(programs->pdata[1]));
    return programs;
}

static void add_libraries(GPtrArray *libraries, const char *tree, const GPtrArray *products,
                          const char *user)
{
    g_autofree char *path = g_build_filename(tree, user, NULL);
    g_autoptr(ElfFile) file = elf_file_open(path);
    g_auto(GStrv) needs = file != NULL ? elf_file_dynamic_texts(file, DT_NEEDED) : NULL;
    for (char **needed = needs; needed != NULL && *needed != NULL; needed++) {
        guint i = 0;
        while (i < products->len &&
               !g_str_equal(base_name(products->pdata[i]), base_name(*needed))) {
            i++;
        }
        if (i < products->len && !g_ptr_array_find(libraries, products->pdata[i], NULL)) {
            g_ptr_array_add(libraries, products->pdata[i]);
            add_libraries(libraries, tree, products, products->pdata[i]);
        }
    }
}

GPtrArray *products_libraries(Arena *arena, const char *tree, const GPtrArray *products,
                              const char *program)
{
    GPtrArray *libraries = arena_list(arena);
    add_libraries(libraries, tree, products, program);
    return libraries;
}
