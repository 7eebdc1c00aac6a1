/* What goes under `protect`: a patch must not pass the tests or the benchmark by changing them. */
#include "cli/setup/recipe.h"

#include "base/text/text.h"
#include "project/patch/changes.h"

/* Names in the project's own folder. */
#define TOP_NAME                                                                                   \
    "(?i)^(t|testsuite|(?:\\w+[-_]|unit|run)?tests?(?:[-_.][\\w.-]+)?|"                            \
    "(?:\\w+[-_])?bench(?:es|marks?)?(?:[-_.][\\w.-]+)?)(?:/|\\z)"
#define HARNESS_SOURCE "\\.(cc|cpp|cxx|java|kt|rs|py)$"
#define HARNESS_TEXT                                                                               \
    "benchmark/benchmark\\.h|org\\.openjdk\\.jmh|criterion_group!|def "                            \
    "test\\w*\\([^)]*\\bbenchmark\\b"

/* The conventions of test tools, which hold at any depth. */
static const struct {
    const char *path;
    const char *glob;
} conventions[] = {
    {"_test\\.go$", "*_test.go"},
    {"(^|/)testdata/", "**/testdata"},
    {"(^|/)test_[^/]*\\.py$", "test_*.py"},
    {"_test\\.py$", "*_test.py"},
    {"(^|/)conftest\\.py$", "**/conftest.py"},
    {"\\.test\\.\\w+$", "*.test.*"},
    {"\\.spec\\.\\w+$", "*.spec.*"},
    {"\\.bench\\.\\w+$", "*.bench.*"},
    {"(^|/)__tests__/", "**/__tests__"},
    {"(^|/)src/test/", "**/src/test"},
    {"(^|/)src/jmh/", "**/src/jmh"},
};

/* The entry of `protect` that would cover a file, or NULL. */
static char *cover_of(Arena *arena, const char *path, const GPtrArray *harnesses)
{
    char *top = arena_keep(arena, text_find(TOP_NAME, path), g_free);
    if (top != NULL && !g_str_equal(top, path)) {
        return top;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++) {
        if (text_matches(conventions[i].path, path)) {
            return (char *)conventions[i].glob;
        }
    }
    return top ?: (g_ptr_array_find((GPtrArray *)harnesses, path, NULL) ? (char *)path : NULL);
}

const GPtrArray *protection_list(const Setup *setup)
{
    const ProjectCopy *copy = &setup->copy;
    const Project project = {.arena = copy->arena, .folder = copy->here, .files = copy->files};
    const GPtrArray *harnesses = project_find(&project, HARNESS_SOURCE, HARNESS_TEXT);
    const GPtrArray *own = project_find(&project, "", NULL);
    bool leaves_source = false;
    for (guint i = 0; i < own->len && !leaves_source; i++) {
        leaves_source = changes_has_functions(own->pdata[i]) &&
                        !cover_of(copy->arena, own->pdata[i], harnesses);
    }
    GPtrArray *covers = arena_list(copy->arena);
    for (guint i = 0; i < copy->files->len; i++) {
        const char *path = copy->files->pdata[i];
        char *cover = cover_of(copy->arena, path, harnesses);
        /* A benchmark that is all the source there is must be the program too. */
        const bool is_program =
            !leaves_source && cover != NULL && !text_matches("(?i)test|spec|^t$", cover);
        if (cover != NULL && !is_program && !text_matches("(^|/)(node_modules|vendor)/", path) &&
            !g_ptr_array_find_with_equal_func(covers, cover, g_str_equal, NULL)) {
            g_ptr_array_add(covers, cover);
        }
    }
    if (setup->recipe.settings != NULL && setup->draft.verify != NULL) {
        g_ptr_array_add(covers, (char *)setup->recipe.settings);
    }
    return covers;
}
