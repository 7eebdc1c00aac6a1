#include "cli/setup/recipe.h"

#include "base/text/text.h"
#include "project/patch/changes.h"

#include <string.h>
#include <unistd.h>

#define JOBS "-j\"$(nproc)\""

static const char *build_folder(const Project *project)
{
    return project_has(project, "build") || project_has(project, "BUILD") ? "build-release"
                                                                          : "build";
}

static BuildRecipe cargo_recipe(const Project *project)
{
    return (BuildRecipe){.system = "Cargo",
                         .command = "cargo build --release",
                         .fallback = "cargo build --release --workspace --bins --examples",
                         .tests = project_mentions(project, "\\.rs$", "#\\[(\\w+::)?test")
                                      ? "cargo test --release"
                                      : NULL};
}

/* Cargo ends a benchmark's name with a hash, so the build gives it a steady one. */
static BuildRecipe cargo_benchmarks_recipe(const Project *project)
{
    const GPtrArray *files = project_find(project, "^benches/[\\w-]+\\.rs$", "criterion_main!");
    if (files->len == 0 || !project_wants_benchmarks(project)) {
        return (BuildRecipe){0};
    }
    g_autofree char *name = text_find("([\\w-]+)\\.rs$", files->pdata[0]);
    g_autofree char *stem = g_strdelimit(g_strdup(name), "-", '_');
    return (BuildRecipe){
        .system = "Cargo",
        .command =
            arena_printf(project->arena,
                         "cargo bench --no-run --bench %s && cp \"$(ls -t "
                         "target/release/deps/%s-* | grep -v '\\.' | head -n 1)\" target/%s.bench",
                         name, stem, name),
        .tests = cargo_recipe(project).tests,
        .binary = arena_printf(project->arena, "target/%s.bench", name),
        .run = "{binary} " CRITERION_FLAGS,
        .metric = "criterion"};
}

static BuildRecipe meson_recipe(const Project *project)
{
    const char *build = build_folder(project);
    return (BuildRecipe){
        .system = "Meson",
        .command = arena_printf(project->arena, "meson setup --buildtype=release %s && ninja -C %s",
                                build, build),
        .tests = project_mentions(project, "meson\\.build$", "(?m)^\\s*test\\s*\\(")
                     ? arena_printf(project->arena, "meson test -C %s", build)
                     : NULL};
}

static BuildRecipe cmake_recipe(const Project *project)
{
    const char *build = build_folder(project);
    return (BuildRecipe){
        .system = "CMake",
        .command = arena_printf(project->arena,
                                "cmake -B %s -DCMAKE_BUILD_TYPE=Release && cmake --build %s " JOBS,
                                build, build),
        .tests = project_mentions(project, "CMakeLists\\.txt$",
                                  "(?i)add_test|discover_tests|enable_testing")
                     ? arena_printf(project->arena, "ctest --test-dir %s --no-tests=error", build)
                     : NULL};
}

/* `make check` or `make test`, if the top makefile has such a target. */
static const char *make_tests(const Project *project, const char *makefile)
{
    g_autofree char *text = project_read(project, makefile);
    g_autofree char *name =
        text_find("(?m)^(?:[\\w.$()-]+ +)*?(check|test)(?: +[\\w.$()-]+)* *:(?!=)", text);
    return name != NULL ? arena_printf(project->arena, "make %s", name) : NULL;
}

static BuildRecipe autotools_recipe(const Project *project)
{
    const bool has_source =
        project_has(project, "configure.ac") || project_has(project, "configure.in");
    const char *regenerating =
        "test -f config.status || (autoreconf -fi && ./configure) && make " JOBS;
    const char *plain = arena_printf(
        project->arena, "%s%s./configure && make " JOBS,
        has_source ? "test -f config.status || " : "",
        access(arena_path(project->arena, project->folder, "configure"), X_OK) == 0 ? "" : "sh ");
    return (BuildRecipe){
        .system = has_source ? "Autotools" : "configure and Make",
        .command = project_has(project, "configure") ? plain : regenerating,
        .fallback = project_has(project, "configure") && has_source ? regenerating : NULL,
        .tests =
            project_mentions(project, "Makefile\\.am$", "(?m)^\\s*(TESTS\\s*\\+?=|check-local:)")
                ? "make check"
            : project_has(project, "Makefile.am") ? NULL
                                                  : make_tests(project, "Makefile.in")};
}

static BuildRecipe make_recipe(const Project *project)
{
    return (BuildRecipe){.system = "Make",
                         .command = "make " JOBS,
                         .fallback = "make",
                         .tests = make_tests(project, project->mark)};
}

typedef struct {
    const char *marks[5];
    BuildRecipe (*recipe)(const Project *project);
} Kind;

/* A Makefile beside one of the others is as a rule a wrapper, or made by it. */
static const Kind compiled_kinds[] = {
    {{"Cargo.toml"}, cargo_benchmarks_recipe},
    {{"Cargo.toml"}, cargo_recipe},
    {{"go.mod"}, go_benchmarks_recipe},
    {{"go.mod"}, go_recipe},
    {{"meson.build"}, meson_recipe},
    {{"CMakeLists.txt"}, cmake_recipe},
    {{"pom.xml"}, maven_recipe},
    {{"build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"}, gradle_recipe},
    {{"configure.ac", "configure.in", "configure"}, autotools_recipe},
    {{"GNUmakefile", "makefile", "Makefile"}, make_recipe},
    {{NULL}, NULL},
};

static const Kind scripted_kinds[] = {
    {{"pyproject.toml", "setup.py", "setup.cfg"}, python_recipe},
    {{"package.json"}, npm_recipe},
    {{"package.json"}, node_recipe},
    {{NULL}, NULL},
};

static const char *mark_of(const Project *project, const Kind *kind)
{
    const char *const *mark = kind->marks;
    while (*mark != NULL && !project_has(project, *mark)) {
        mark++;
    }
    return *mark;
}

static void add_recipe(GArray *recipes, BuildRecipe recipe)
{
    if (recipe.system != NULL) {
        g_array_append_val(recipes, recipe);
    }
}

static void add_recipes(GArray *recipes, Project project, const Kind *kinds)
{
    for (; kinds->recipe != NULL; kinds++) {
        project.mark = mark_of(&project, kinds);
        if (project.mark != NULL) {
            add_recipe(recipes, kinds->recipe(&project));
        }
    }
}

static bool is_marked(const Project *project, const Kind *kinds)
{
    while (kinds->recipe != NULL && mark_of(project, kinds) == NULL) {
        kinds++;
    }
    return kinds->recipe != NULL;
}

bool build_systems_mark(Arena *arena, const char *folder)
{
    const Project project = {.arena = arena, .folder = folder};
    return is_marked(&project, compiled_kinds) || is_marked(&project, scripted_kinds);
}

static bool has_compiled_source(const Project *project)
{
    const GPtrArray *files = project_find(project, "", NULL);
    for (guint i = 0; i < files->len; i++) {
        if (changes_is_code(files->pdata[i]) ||
            text_matches("\\.(java|kt|scala)$", files->pdata[i])) {
            return true;
        }
    }
    return false;
}

GArray *build_systems_recognize(const ProjectCopy *copy, const Draft *given)
{
    const Project project = {copy->arena, copy->here, copy->files, given, NULL};
    const char *line = given->service ?: given->run ?: "";
    const bool may_be_script = given->binary != NULL || strstr(line, "{binary}") == NULL;
    const bool is_compiled = has_compiled_source(&project);
    GArray *recipes = arena_vector(copy->arena, sizeof(BuildRecipe));
    /* Among scripts alone, a Makefile's first target may do anything, such as publish them. */
    if (is_compiled || !may_be_script || !is_marked(&project, scripted_kinds)) {
        add_recipes(recipes, project, compiled_kinds);
    }
    const guint compiled = recipes->len;
    if (may_be_script) {
        add_recipes(recipes, project, scripted_kinds);
    }
    if (may_be_script && !is_compiled && recipes->len == compiled) {
        add_recipe(recipes, script_recipe(&project));
    }
    for (guint i = compiled; i < recipes->len; i++) {
        BuildRecipe *recipe = &g_array_index(recipes, BuildRecipe, i);
        recipe->tests = recipe->tests ?: make_tests(&project, "Makefile");
    }
    return recipes;
}
