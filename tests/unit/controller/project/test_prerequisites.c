#include "project/prerequisites.h"
#include "unit.h"

/* The tools that a project with this build command adds to the usual ones. */
static char *tools_of(const char *command, GError **error)
{
    Pb__Build build = PB__BUILD__INIT;
    Pb__Benchmark benchmark = PB__BENCHMARK__INIT;
    Pb__Behavior behavior = PB__BEHAVIOR__INIT;
    Pb__Config config = PB__CONFIG__INIT;
    build.command = (char *)command;
    benchmark.run = benchmark.trace_run = "{binary} --bench";
    config.build = &build;
    config.benchmark = &benchmark;
    config.behavior = &behavior;
    const ConfigFile file = {.config = &config};
    g_autoptr(GArray) usual = prerequisites_survey(NULL);
    g_autoptr(GArray) tools = prerequisites_survey(&file);
    GString *names = g_string_new(NULL);
    for (unsigned i = usual->len; i < tools->len; i++) {
        g_string_append_printf(names, "%s ", g_array_index(tools, Prerequisite, i).name);
    }
    prerequisites_check(&file, error);
    return g_strchomp(g_string_free(names, FALSE));
}

TEST(only_programs_that_are_sure_to_run_are_asked_for)
{
    static const char *const cases[][2] = {
        {"make -j4", "make"},
        {"cmake -B build && cmake --build build; ninja -C build", "cmake ninja"},
        {"set -e\ncd src\nCC=clang exec make", "make"},
        {"./configure && make", "make"},
        {"git submodule status", ""},
        {"sh -c 'first; second'", "sh"},
        {"gmake || make", ""},
        {"command -v ninja && ninja", ""},
        {"if true; then tool; fi", ""},
        {". ./env.sh && tool", ""},
        {"PATH=bin:$PATH tool", ""},
        {"helper () { :; }; helper", ""},
        {"CFLAGS=\"-O2 -g\" $MAKE", ""},
        {"cat <<END\nword\nEND", "cat"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *names = tools_of(cases[i][0], NULL);
        assert_string_equal(names, cases[i][1]);
    }
}

TEST(what_is_missing_comes_with_one_install_command)
{
    g_autofree char *path = g_strdup(g_getenv("PATH"));
    g_setenv("PATH", "/nonexistent", TRUE);
    g_setenv("PERFCTL_DATABASE_URL", "postgresql:///elsewhere", TRUE);
    g_unsetenv("UFTRACE");
    g_autoptr(GError) error = NULL;
    g_free(tools_of("ninja && our-generator", &error));
    g_setenv("PATH", path, TRUE);
    assert_int_equal(error_kind(error), ERROR_INPUT);
    assert_true(g_str_has_suffix(error->message, "apt-get install git uftrace ninja-build"));
    assert_contains(error->message, "our-generator, which is run by build.command");
}

TEST(a_program_that_a_build_misses_is_traced_to_its_package)
{
    static const char *const cases[][2] = {
        {"/bin/sh: 1: meson: not found", "install meson"},
        {"bash: line 1: cargo: command not found", "install cargo"},
        {"make[1]: cc: No such file or directory", "install gcc"},
        {"Can't exec \"libtoolize\": No such file or directory at FileUtils.pm", "install libtool"},
        {"sh: 1: ours: not found\nsh: 1: make: not found", "install build-essential"},
    };
    g_autofree char *path = g_strdup(g_getenv("PATH"));
    assert_null(prerequisites_fix_for_output("make: not found, though it is on PATH"));
    g_setenv("PATH", "/nonexistent", TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *fix = prerequisites_fix_for_output(cases[i][0]);
        assert_contains(fix, cases[i][1]);
    }
    assert_null(prerequisites_fix_for_output("fatal error: zlib.h: No such file or directory"));
    g_setenv("PATH", path, TRUE);
}

TEST(postgres_is_found_off_the_path)
{
    g_autofree char *folder = prerequisites_postgres_folder(NULL);
    assert_non_null(folder);
    g_autofree char *initdb = g_build_filename(folder, "initdb", NULL);
    assert_true(g_file_test(initdb, G_FILE_TEST_IS_EXECUTABLE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_programs_that_are_sure_to_run_are_asked_for),
        cmocka_unit_test(what_is_missing_comes_with_one_install_command),
        cmocka_unit_test(a_program_that_a_build_misses_is_traced_to_its_package),
        cmocka_unit_test(postgres_is_found_off_the_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
