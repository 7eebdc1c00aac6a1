/* Projects that an interpreter runs. */
#include "cli/setup/recipe.h"

#include "base/json.h"
#include "base/text/text.h"

#include <string.h>

#define SCRIPT "\\.(py|[cm]?js|rb|pl|lua|php|(ba)?sh)$"
#define NO_TEST_OR_SETTING "(?!(.*/)?(tests?[/_.]|conftest|setup\\.|_)|.*[._](test|spec|config)\\.)"
#define PYTHON_TEST "(^|/)(test[^/]*|[^/]*_test)\\.py$"

const char *script_interpreter(const char *path)
{
    static const char *const table[][2] = {
        {"\\.py$", "python3"}, {"\\.[cm]?js$", "node"}, {"\\.rb$", "ruby"}, {"\\.pl$", "perl"},
        {"\\.lua$", "lua"},    {"\\.php$", "php"},      {"\\.sh$", "sh"},   {"\\.bash$", "bash"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (text_matches(table[i][0], path)) {
            return table[i][1];
        }
    }
    return NULL;
}

/* The line for the one script that stands out: a benchmark, a main program, or all there is. */
static const char *script_run(const Project *project)
{
    static const char *const likeliest[] = {
        "^[^/]*bench[^/]*" SCRIPT,
        "^" NO_TEST_OR_SETTING "(.*bench.*|perf(/.*)?)" SCRIPT,
        "^(main|app|cli|index|run)" SCRIPT,
        "^" NO_TEST_OR_SETTING ".*" SCRIPT,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(likeliest); i++) {
        const GPtrArray *found = project_find(project, likeliest[i], NULL);
        if (found->len == 1) {
            g_autofree char *text = project_read(project, found->pdata[0]);
            const char *interpreter = text_matches("\\A#!.*\\bbash\\b", text)
                                          ? "bash"
                                          : script_interpreter(found->pdata[0]);
            return arena_printf(project->arena, "%s %s", interpreter,
                                draft_quote(project->arena, found->pdata[0]));
        }
    }
    return NULL;
}

static const char *pytest_benchmarks(const Project *project)
{
    const GPtrArray *files = project_find(project, "\\.py$", "def test\\w*\\([^)]*\\bbenchmark\\b");
    GString *line = g_string_append(arena_string(project->arena),
                                    "pytest -q --benchmark-only --benchmark-max-time=0.1");
    for (guint i = 0; i < files->len; i++) {
        g_string_append_printf(line, " %s", draft_quote(project->arena, files->pdata[i]));
    }
    return files->len > 0 ? line->str : NULL;
}

static const char *python_module_run(const Project *project)
{
    const GPtrArray *mains = project_find(project, "^(src/)?\\w+/__main__\\.py$", NULL);
    g_autofree char *name = mains->len == 1 ? text_find("(\\w+)/[^/]+$", mains->pdata[0]) : NULL;
    return name != NULL && !project_mentions(project, "bench.*\\.py$", NULL)
               ? arena_printf(project->arena, "python3 -m %s", name)
               : NULL;
}

/* Benchmarks that assert nothing are no tests. */
static const char *python_tests(const Project *project, const char *variable, bool has_benchmarks)
{
    if (!project_mentions(project, PYTHON_TEST, "assert")) {
        return NULL;
    }
    g_autofree char *pytest = g_find_program_in_path("pytest");
    if (pytest == NULL && project_mentions(project, PYTHON_TEST, "unittest")) {
        const bool is_loose =
            project_has(project, "tests") && !project_has(project, "tests/__init__.py");
        return arena_printf(project->arena, "%s python3 -m unittest discover%s", variable,
                            is_loose ? " -s tests" : "");
    }
    return arena_printf(project->arena, "%s pytest -q%s", variable,
                        has_benchmarks ? " --benchmark-disable" : "");
}

/* The path comes before any installed copy of the package, which patches would not reach. */
BuildRecipe python_recipe(const Project *project)
{
    const char *variable =
        project_mentions(project, "^src/.*\\.py$", NULL) ? "PYTHONPATH=src:." : "PYTHONPATH=.";
    const char *benchmarks = pytest_benchmarks(project);
    const bool has_extensions = project_mentions(project, "^setup\\.py$", "\\bext_modules\\b");
    return (BuildRecipe){.system = "Python",
                         .command = has_extensions ? "python3 setup.py build_ext --inplace" : NULL,
                         .tests = python_tests(project, variable, benchmarks != NULL),
                         .settings = project_has(project, "pyproject.toml") ? "pyproject.toml" : NULL,
                         .is_scripted = true,
                         .run = benchmarks ?: python_module_run(project) ?: script_run(project),
                         .metric = benchmarks != NULL ? "pytest-benchmark" : NULL,
                         .variable = variable};
}

static const json_t *read_package(const Project *project)
{
    g_autofree char *text = project_read(project, "package.json");
    return arena_keep(project->arena, json_loads(text, 0, NULL), (GDestroyNotify)json_delete);
}

/* Without npm around it where that will do, since npm's start would be timed too. */
static const char *npm_benchmark(const Project *project, const json_t *scripts)
{
    static const char *const names[] = {"bench", "benchmark", "perf", NULL};
    for (const char *const *name = names; *name != NULL; name++) {
        const char *line = json_get_text(scripts, *name);
        if (line != NULL) {
            return text_matches("^node [^$&|;]+$", line)
                       ? line
                       : arena_printf(project->arena, "npm run -s %s", *name);
        }
    }
    return NULL;
}

BuildRecipe node_recipe(const Project *project)
{
    const json_t *scripts = json_object_get(read_package(project), "scripts");
    const char *test = json_get_text(scripts, "test");
    return (BuildRecipe){
        .system = "Node",
        .tests = test != NULL && strstr(test, "no test specified") == NULL         ? "npm test"
                 : project_mentions(project, "\\.[cm]?js$", "['\"]node:test['\"]") ? "node --test"
                                                                                   : NULL,
        .settings = project_has(project, "package.json") ? "package.json" : NULL,
        .is_scripted = true,
        .run = npm_benchmark(project, scripts) ?: script_run(project)};
}

/* A commit has no node_modules. Unlike `npm ci`, this keeps what an earlier build installed. */
BuildRecipe npm_recipe(const Project *project)
{
    static const char install[] = "npm install --no-audit --no-fund";
    const json_t *package = read_package(project);
    const bool installs = json_object_size(json_object_get(package, "dependencies")) > 0 ||
                          json_object_size(json_object_get(package, "devDependencies")) > 0;
    const bool builds = json_get_text(json_object_get(package, "scripts"), "build") != NULL;
    BuildRecipe recipe = node_recipe(project);
    recipe.system = "npm";
    recipe.command = installs && builds
                         ? arena_printf(project->arena, "%s && npm run build", install)
                     : builds ? "npm run build"
                              : install;
    recipe.fallback = installs && builds ? "npm run build" : NULL;
    return installs || builds ? recipe : (BuildRecipe){0};
}

/* Scripts that no file of a package manager marks. */
BuildRecipe script_recipe(const Project *project)
{
    const Draft *given = project->given;
    if (project_mentions(project, "\\.py$", NULL)) {
        return python_recipe(project);
    }
    if (project_mentions(project, "\\.[cm]?js$", NULL)) {
        return node_recipe(project);
    }
    const bool is_named = given->run != NULL || given->service != NULL || given->binary != NULL;
    return is_named || project_mentions(project, SCRIPT, NULL)
               ? (BuildRecipe){.system = "script", .is_scripted = true, .run = script_run(project)}
               : (BuildRecipe){0};
}
