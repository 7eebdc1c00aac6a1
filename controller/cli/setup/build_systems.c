#include "cli/setup/init.h"

#include "base/process.h"

#include <unistd.h>

#define JOBS "-j\"$(nproc)\""

typedef struct {
    Arena *arena;
    const char *folder;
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

static bool recognize_cargo(Project project, BuildRecipe *recipe)
{
    if (!has(project, "Cargo.toml")) {
        return false;
    }
    *recipe = (BuildRecipe){
        .system = "Cargo",
        .command = "cargo build --release",
        .fallback = "cargo build --release --workspace --bins --examples",
        .tests = mentions(project, "*.rs", "#\\[(\\w+::)?test") ? "cargo test --release" : NULL};
    return true;
}

static bool recognize_meson(Project project, BuildRecipe *recipe)
{
    if (!has(project, "meson.build")) {
        return false;
    }
    const char *build = build_folder(project);
    *recipe = (BuildRecipe){
        .system = "Meson",
        .command = arena_printf(project.arena, "meson setup --buildtype=release %s && ninja -C %s",
                                build, build),
        .tests = mentions(project, "meson.build", "^\\s*test\\s*\\(")
                     ? arena_printf(project.arena, "meson test -C %s", build)
                     : NULL};
    return true;
}

static bool recognize_cmake(Project project, BuildRecipe *recipe)
{
    if (!has(project, "CMakeLists.txt")) {
        return false;
    }
    const char *build = build_folder(project);
    *recipe = (BuildRecipe){
        .system = "CMake",
        .command = arena_printf(project.arena,
                                "cmake -B %s -DCMAKE_BUILD_TYPE=Release && cmake --build %s " JOBS,
                                build, build),
        .tests = mentions(project, "CMakeLists.txt", "add_test|discover_tests|enable_testing")
                     ? arena_printf(project.arena, "ctest --test-dir %s --no-tests=error", build)
                     : NULL};
    return true;
}

/* `make check` or `make test`, if the top makefile has such a target. */
static const char *make_tests(Project project, const char *makefile)
{
    g_autofree char *text = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GRegex) target =
        g_regex_new("^(?:[\\w.$()-]+ +)*?(check|test)(?: +[\\w.$()-]+)* *:(?!=)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    if (!g_file_get_contents(path_of(project, makefile), &text, NULL, NULL) ||
        !g_regex_match(target, text, 0, &match)) {
        return NULL;
    }
    g_autofree char *name = g_match_info_fetch(match, 1);
    return arena_printf(project.arena, "make %s", name);
}

static bool recognize_autotools(Project project, BuildRecipe *recipe)
{
    const bool has_source = has(project, "configure.ac") || has(project, "configure.in");
    if (!has_source && !has(project, "configure")) {
        return false;
    }
    const char *regenerating =
        "test -f config.status || (autoreconf -fi && ./configure) && make " JOBS;
    const char *plain = arena_printf(project.arena, "%s%s./configure && make " JOBS,
                                     has_source ? "test -f config.status || " : "",
                                     access(path_of(project, "configure"), X_OK) == 0 ? "" : "sh ");
    *recipe = (BuildRecipe){
        .system = has_source ? "Autotools" : "configure and Make",
        .command = has(project, "configure") ? plain : regenerating,
        .fallback = has(project, "configure") && has_source ? regenerating : NULL,
        .tests = mentions(project, "Makefile.am", "^\\s*(TESTS\\s*\\+?=|check-local:)")
                     ? "make check"
                 : has(project, "Makefile.am") ? NULL
                                               : make_tests(project, "Makefile.in")};
    return true;
}

static bool recognize_make(Project project, BuildRecipe *recipe)
{
    static const char *const names[] = {"GNUmakefile", "makefile", "Makefile"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (has(project, names[i])) {
            *recipe = (BuildRecipe){.system = "Make",
                                    .command = "make " JOBS,
                                    .fallback = "make",
                                    .tests = make_tests(project, names[i])};
            return true;
        }
    }
    return false;
}

GArray *build_systems_recognize(Arena *arena, const char *folder)
{
    /* A Makefile beside one of the others is as a rule a wrapper, or made by it. */
    static bool (*const recognizers[])(Project, BuildRecipe *) = {
        recognize_cargo, recognize_meson, recognize_cmake, recognize_autotools, recognize_make};
    GArray *recipes = arena_vector(arena, sizeof(BuildRecipe));
    for (size_t i = 0; i < G_N_ELEMENTS(recognizers); i++) {
        BuildRecipe recipe;
        if (recognizers[i]((Project){arena, folder}, &recipe)) {
            g_array_append_val(recipes, recipe);
        }
    }
    return recipes;
}
