#include "cli/setup/init.h"

#include "base/files.h"
#include "base/text/text.h"
#include "profile/elf_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where build systems keep their probes, helpers and intermediate copies. */
#define LITTER                                                                                     \
    "(^|/)(CMakeFiles|meson-private|_deps|\\.fingerprint|node_modules)/|(^|/)(conftest|lt-[^/"     \
    "]*)$|"                                                                                        \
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

bool products_is_jar(const char *path)
{
    return g_str_has_suffix(path, ".jar") && !matches(LITTER, path) &&
           !matches("(^|/)(\\.\\w+|dependency|lib|tmp|classes|resources)/|/original-|"
                    "-(sources|javadoc|tests|plain)\\.jar$",
                    path);
}

bool products_file_holds(const char *path, const char *text)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *bytes = file != NULL ? g_mapped_file_get_contents(file) : NULL;
    return bytes != NULL &&
           memmem(bytes, g_mapped_file_get_length(file), text, strlen(text)) != NULL;
}

const char *products_harness_flags(const char *path)
{
    static const char *const signs[][2] = {
        {"test.benchtime", GO_BENCHMARK_FLAGS},
        {"RunSpecifiedBenchmarks", GOOGLE_BENCHMARK_FLAGS},
        {"benchmark_min_time", GOOGLE_BENCHMARK_FLAGS},
        {"libbenchmark_main.so", GOOGLE_BENCHMARK_FLAGS},
        {"CRITERION_HOME", CRITERION_FLAGS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (products_file_holds(path, signs[i][0])) {
            return signs[i][1];
        }
    }
    return NULL;
}

static bool is_program(const char *tree, const char *name)
{
    if (products_is_jar(name)) {
        return true;
    }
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

static int likelihood(const char *tree, const char *path, const ProgramHints *hints)
{
    const char *name = base_name(path);
    g_autofree char *whole = g_build_filename(tree, path, NULL);
    const bool is_harness = products_is_jar(path) ? products_file_holds(whole, JMH_LIST)
                                                  : products_harness_flags(whole) != NULL;
    int score = is_named_after(name, hints->project) ? 3 : 0;
    score += is_harness && hints->wants_benchmark ? 4 : 0;
    if (is_harness || matches("bench|perf|speed", name)) {
        score += hints->wants_benchmark ? 4 : hints->wants_server ? -2 : 1;
    } else if (matches("test|check|fuzz|example|demo|sample|(^|[/_-])gen", path)) {
        score -= 4;
    }
    return score + (hints->wants_server && matches("serv|d$", name) ? 2 : 0);
}

static int score_of(GHashTable *scores, const char *path)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(scores, path));
}

static int compare_likeliest_first(const void *a, const void *b, void *scores)
{
    return score_of(scores, *(char *const *)b) - score_of(scores, *(char *const *)a);
}

GPtrArray *products_programs(Arena *arena, const char *tree, const GPtrArray *products,
                             ProgramHints hints, bool *is_clear)
{
    GPtrArray *programs = arena_list(arena);
    GHashTable *scores = arena_table(arena, NULL, NULL);
    for (guint i = 0; i < products->len; i++) {
        if (is_program(tree, products->pdata[i])) {
            g_ptr_array_add(programs, products->pdata[i]);
            g_hash_table_insert(scores, products->pdata[i],
                                GINT_TO_POINTER(likelihood(tree, products->pdata[i], &hints)));
        }
    }
    g_ptr_array_sort_with_data(programs, compare_likeliest_first, scores);
    *is_clear = programs->len < 2 ||
                score_of(scores, programs->pdata[0]) > score_of(scores, programs->pdata[1]) ||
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

static char *glob_of(Arena *arena, const char *product, const char *source)
{
    for (const char *slash = product; (slash = strchr(slash + 1, '/')) != NULL;) {
        char *folder = arena_printf(arena, "%.*s", (int)(slash - product), product);
        if (!g_file_test(arena_path(arena, source, folder), G_FILE_TEST_EXISTS)) {
            return folder;
        }
    }
    const char *name = base_name(product);
    const char *suffix = strrchr(name, '.');
    return suffix != NULL ? arena_printf(arena, "%.*s*%s", (int)(name - product), product, suffix)
                          : (char *)product;
}

GPtrArray *products_globs(Arena *arena, const GPtrArray *products, const char *source)
{
    GPtrArray *globs = arena_list(arena);
    const char *last = NULL;
    for (guint i = 0; i < products->len; i++) {
        const char *product = products->pdata[i];
        if (g_str_equal(base_name(product), "package-lock.json") ||
            (last != NULL && g_str_has_prefix(product, last) && product[strlen(last)] == '/')) {
            continue;
        }
        last = glob_of(arena, product, source);
        if (g_utf8_validate(last, -1, NULL) &&
            !text_matches("(^|/)(\\.|__pycache__)|\\.egg-info$", last) &&
            !g_ptr_array_find_with_equal_func(globs, last, g_str_equal, NULL)) {
            g_ptr_array_add(globs, (char *)last);
        }
    }
    return globs;
}
