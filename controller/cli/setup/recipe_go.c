#include "cli/setup/recipe.h"

#include "base/process.h"
#include "base/text/text.h"

#include <string.h>

#define TEST_BINARY "bench.test"

static const char TEST_FILES[] = "{{$d := .Dir}}{{range .TestGoFiles}}{{$d}}/{{.}}\n{{end}}"
                                 "{{range .XTestGoFiles}}{{$d}}/{{.}}\n{{end}}";

/* Without a test, `go test` passes whatever the code does. */
static const char *go_tests(const Project *project)
{
    return project_mentions(project, "_test\\.go$", "(?m)^func (Test(?!Main\\b)|Example|Fuzz)")
               ? "go test ./..."
               : NULL;
}

/* The folders of the packages with benchmarks, the top one first. Go knows which files its module
 * and tags admit. */
static GPtrArray *benchmark_packages(const Project *project)
{
    g_autofree char *listed = process_text(
        &(Process){.argv = ARGV("go", "list", "-e", "-find", "-f", TEST_FILES, "./..."),
                   .folder = project->folder},
        NULL);
    g_autofree char *top = realpath(project->folder, NULL);
    GPtrArray *packages = arena_list(project->arena);
    const GPtrArray *files = project_find(project, "_test\\.go$", "(?m)^func Benchmark");
    for (guint i = 0; listed != NULL && top != NULL && i < files->len; i++) {
        char *folder = arena_keep(project->arena, g_path_get_dirname(files->pdata[i]), g_free);
        if (strstr(listed, arena_path(project->arena, top, files->pdata[i])) != NULL &&
            !g_ptr_array_find_with_equal_func(packages, folder, g_str_equal, NULL)) {
            g_ptr_array_insert(packages, g_str_equal(folder, ".") ? 0 : -1, folder);
        }
    }
    return packages;
}

/* One test binary for each package, run in its folder as `go test` would. */
BuildRecipe go_benchmarks_recipe(const Project *project)
{
    Arena *arena = project->arena;
    const Draft *given = project->given;
    const bool is_asked_for = text_matches("-test\\.bench", given->run ?: "") ||
                              g_str_has_suffix(given->binary ?: "", ".test");
    const GPtrArray *packages =
        is_asked_for || project_wants_benchmarks(project) ? benchmark_packages(project) : NULL;
    if (packages == NULL || packages->len == 0) {
        return (BuildRecipe){0};
    }
    GString *command = arena_string(arena);
    GString *run = arena_string(arena);
    GPtrArray *outputs = arena_list(arena);
    for (guint i = 0; i < (is_asked_for ? 1 : packages->len); i++) {
        const char *folder = packages->pdata[i];
        const bool is_top = g_str_equal(folder, ".");
        const char *binary = given->binary
                                 ?: is_top ? TEST_BINARY
                                           : arena_path(arena, folder, TEST_BINARY);
        const char *place = draft_quote(arena, is_top ? "." : arena_path(arena, ".", folder));
        const char *start = i == 0 ? "{binary}" : "./" TEST_BINARY;
        g_string_append_printf(command, "%sgo test -c -o %s %s", i > 0 ? " && " : "",
                               draft_quote(arena, binary), place);
        g_string_append(run, i > 0 ? " && " : "");
        if (is_top) {
            g_string_append_printf(run, "%s " GO_BENCHMARK_FLAGS, start);
        } else {
            g_string_append_printf(run, "(cd %s && %s " GO_BENCHMARK_FLAGS ")", place, start);
        }
        g_ptr_array_add(outputs, (char *)binary);
    }
    const char *binary = g_ptr_array_steal_index(outputs, 0);
    return (BuildRecipe){.system = "Go",
                         .command = command->str,
                         .tests = go_tests(project),
                         .binary = binary,
                         .outputs = outputs,
                         .run = run->str,
                         .metric = "go"};
}

BuildRecipe go_recipe(const Project *project)
{
    const Draft *given = project->given;
    const char *line = given->service ?: given->run ?: "";
    if (text_matches("(^|[\\s(])go (test|run) ", line) && strstr(line, "{binary}") == NULL) {
        return (BuildRecipe){.system = "Go", .tests = go_tests(project), .is_scripted = true};
    }
    /* The first is for a line such as `./tool`, and fails if a folder has that name. */
    const char *const commands[] = {"go build -o ./ ./...", "go build -o bin/ ./..."};
    const bool in_bin = !text_matches(
        given->binary != NULL ? "^(\\./)?[^/]+$" : "(^| )\\./[^/ ]+( |$)", given->binary ?: line);
    return (BuildRecipe){.system = "Go",
                         .command = commands[in_bin],
                         .fallback = commands[!in_bin],
                         .tests = go_tests(project)};
}
