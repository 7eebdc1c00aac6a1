#include "cli/setup/init.h"

#include "base/process.h"
#include "base/text/text.h"

#include <unistd.h>

#define JOBS "-j\"$(nproc)\""

typedef struct {
    Arena *arena;
    const char *folder;
    const char *mark; /* the file that gave the build system away */
} Project;

static const char *path_of(Project project, const char *name)
{
    return arena_printf(project.arena, "%s/%s", project.folder, name);
}

static bool has(Project project, const char *name)
{
    return g_file_test(path_of(project, name), G_FILE_TEST_EXISTS);
}

/* Whether a line in any file of that name, at any depth, matches an extended pattern. */
static bool mentions(Project project, const char *glob, const char *pattern)
{
    const char *include = arena_printf(project.arena, "--include=%s", glob);
    g_auto(ProcessResult) result = {0};
    return process_run(&(Process){.argv = ARGV("grep", "-rqiE", include, pattern, "."),
                                  .folder = project.folder},
                       &result, NULL) &&
           result.status == 0;
}

static const char *build_folder(Project project)
{
    return has(project, "build") || has(project, "BUILD") ? "build-release" : "build";
}

static BuildRecipe cargo_recipe(Project project)
{
    return (BuildRecipe){
        .system = "Cargo",
        .command = "cargo build --release",
        .fallback = "cargo build --release --workspace --bins --examples",
        .tests = mentions(project, "*.rs", "#\\[(\\w+::)?test") ? "cargo test --release" : NULL};
}

static BuildRecipe meson_recipe(Project project)
{
    const char *build = build_folder(project);
    return (BuildRecipe){
        .system = "Meson",
        .command = arena_printf(project.arena, "meson setup --buildtype=release %s && ninja -C %s",
                                build, build),
        .tests = mentions(project, "meson.build", "^\\s*test\\s*\\(")
                     ? arena_printf(project.arena, "meson test -C %s", build)
                     : NULL};
}

static BuildRecipe cmake_recipe(Project project)
{
    const char *build = build_folder(project);
    return (BuildRecipe){
        .system = "CMake",
        .command = arena_printf(project.arena,
                                "cmake -B %s -DCMAKE_BUILD_TYPE=Release && cmake --build %s " JOBS,
                                build, build),
        .tests = mentions(project, "CMakeLists.txt", "add_test|discover_tests|enable_testing")
                     ? arena_printf(project.arena, "ctest --test-dir %s --no-tests=error", build)
                     : NULL};
}

/* `make check` or `make test`, if the top makefile has such a target. */
static const char *make_tests(Project project, const char *makefile)
{
    g_autofree char *text = NULL;
    g_autofree char *name =
        g_file_get_contents(path_of(project, makefile), &text, NULL, NULL)
            ? text_find("(?m)^(?:[\\w.$()-]+ +)*?(check|test)(?: +[\\w.$()-]+)* *:(?!=)", text)
            : NULL;
    return name != NULL ? arena_printf(project.arena, "make %s", name) : NULL;
}

static BuildRecipe autotools_recipe(Project project)
{
    const bool has_source = has(project, "configure.ac") || has(project, "configure.in");
    const char *regenerating =
        "test -f config.status || (autoreconf -fi && ./configure) && make " JOBS;
    const char *plain = arena_printf(project.arena, "%s%s./configure && make " JOBS,
                                     has_source ? "test -f config.status || " : "",
                                     access(path_of(project, "configure"), X_OK) == 0 ? "" : "sh ");
    return (BuildRecipe){.system = has_source ? "Autotools" : "configure and Make",
                         .command = has(project, "configure") ? plain : regenerating,
                         .fallback = has(project, "configure") && has_source ? regenerating : NULL,
                         .tests =
                             mentions(project, "Makefile.am", "^\\s*(TESTS\\s*\\+?=|check-local:)")
                                 ? "make check"
                             : has(project, "Makefile.am") ? NULL
                                                           : make_tests(project, "Makefile.in")};
}

static BuildRecipe make_recipe(Project project)
{
    return (BuildRecipe){.system = "Make",
                         .command = "make " JOBS,
                         .fallback = "make",
                         .tests = make_tests(project, project.mark)};
}

GArray *build_systems_recognize(Arena *arena, const char *folder)
{
    /* A Makefile beside one of the others is as a rule a wrapper, or made by it. */
    static const struct {
        const char *marks[4];
        BuildRecipe (*recipe)(Project project);
    } systems[] = {
        {{"Cargo.toml"}, cargo_recipe},
        {{"meson.build"}, meson_recipe},
        {{"CMakeLists.txt"}, cmake_recipe},
        {{"configure.ac", "configure.in", "configure"}, autotools_recipe},
        {{"GNUmakefile", "makefile", "Makefile"}, make_recipe},
    };
    GArray *recipes = arena_vector(arena, sizeof(BuildRecipe));
    for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
        for (const char *const *mark = systems[i].marks; *mark != NULL; mark++) {
            const Project project = {arena, folder, *mark};
            if (has(project, *mark)) {
                const BuildRecipe recipe = systems[i].recipe(project);
                g_array_append_val(recipes, recipe);
                break;
            }
        }
    }
    return recipes;
}
