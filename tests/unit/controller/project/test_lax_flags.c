#include "lab.h"

#include "project/patch/changes.h"

TEST(only_a_flag_that_a_change_brings_in_is_named)
{
    const struct {
        const char *edit, *expected;
    } cases[] = {
        {"echo 'F = -O3 -DNDEBUG' >Makefile", ""},
        {"printf '#ifndef NDEBUG\\n#endif\\n-fno-fast-math\\n' >a.c", ""},
        {"mv Makefile GNUmakefile", ""},
        {"echo 'F = -Ofast -ffast-math' >Makefile", "-Ofast, -ffast-math"},
        {"printf '#pragma GCC optimize(\"O3,fast-math\")\\n#define NDEBUG' >a.c",
         "-ffast-math, NDEBUG"},
        {"echo 'add_compile_definitions(A NDEBUG)' >CMakeLists.txt", "NDEBUG"},
        {"echo 'overflow-checks=false' >Cargo.toml", "overflow-checks = false"},
    };
    const Lab *lab = lab_new("echo 'F = -O2 -DNDEBUG' >Makefile; git add .; git commit -qm Base");
    g_autoptr(Arena) arena = lab->arena;
    const Mirror *mirror = lab->mirror;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GBytes *patch =
            patch_from(lab, arena_printf(arena, "%s; git add .; git diff --cached", cases[i].edit));
        g_autofree char *tree = apply_patch(mirror, mirror->baseline, "app", patch, NULL, NULL);
        g_autofree char *added = lax_flags_added(mirror, mirror->baseline, tree, NULL);
        assert_string_equal(added, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_flag_that_a_change_brings_in_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
