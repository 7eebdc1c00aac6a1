#include "unit.h"

#include "project/export/build_files.h"

static void assert_edit(BuildTool tool, const char *name, const char *text, const char *part)
{
    g_autoptr(Arena) arena = arena_new();
    const BuildEdit edit = {tool, "cargo build --release; make CFLAGS=-g", tuning_find(name),
                            "true"};
    const char *edited = build_files_edit(arena, &edit, text);
    if (part == NULL) {
        assert_null(edited);
    } else {
        assert_non_null(edited);
        assert_contains(edited, part);
    }
}

TEST(cmake_gets_it_after_the_whole_call_of_project)
{
    assert_edit(BUILD_TOOL_CMAKE, "o3",
                "# project(no)\nPROJECT (a # b)\n DESCRIPTION \"c)\") # d\nnext()\n",
                "\"c)\") # d\n\n# Compile with -O3.\nif(");
    assert_edit(BUILD_TOOL_CMAKE, "o3", "project(a)\r\nnext()\r\n", "(-O3)\r\nendif()\r\nnext()");
    assert_edit(BUILD_TOOL_CMAKE, "o3", "add_subdirectory(a)\n", NULL);
}

TEST(meson_gets_a_default_option_once)
{
    assert_edit(BUILD_TOOL_MESON, "o3", "project('a', default_options: ['optimization=2'])",
                "['optimization=3'])");
    assert_edit(BUILD_TOOL_MESON, "lto", "project('a', default_options : ['b=c'])",
                "['b_lto=true', 'b=c']");
    assert_edit(BUILD_TOOL_MESON, "lto", "project('a)', version: f('x'),\n)\nb()\n",
                "f('x'), default_options: ['b_lto=true']\n)\nb()");
}

TEST(cargo_gets_it_in_the_profile_that_builds)
{
    assert_edit(BUILD_TOOL_CARGO, "lto", "[package]",
                "[package]\n\n[profile.release]\nlto = \"fat\"\n");
    assert_edit(BUILD_TOOL_CARGO, "lto", "[profile.release]\na = 1\nlto = false\n",
                "a = 1\nlto = \"fat\"\n");
    assert_edit(BUILD_TOOL_CARGO, "lto", "[profile.release]\n\n[profile.dev]\nlto = false\n",
                "release]\nlto = \"fat\"\n\n[profile.dev]\nlto = false\n");
    assert_edit(BUILD_TOOL_CARGO, "mimalloc", "[package]\n", NULL);
}

TEST(a_makefile_overrides_only_what_the_command_sets)
{
    assert_edit(BUILD_TOOL_MAKE, "lto", "a:\n\t$(CC) $(LDFLAGS)\n",
                "\noverride CFLAGS += -flto=auto\nLDFLAGS += -flto=auto\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cmake_gets_it_after_the_whole_call_of_project),
        cmocka_unit_test(meson_gets_a_default_option_once),
        cmocka_unit_test(cargo_gets_it_in_the_profile_that_builds),
        cmocka_unit_test(a_makefile_overrides_only_what_the_command_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
