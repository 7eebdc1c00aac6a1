#include "unit.h"

#include "project/shell_paths.h"

static bool names(const char *line, const char *path)
{
    g_auto(GStrv) paths = shell_paths(line);
    return g_strv_contains((const char *const *)paths, path);
}

TEST(paths_are_found_however_a_line_spells_them)
{
    assert_true(names("{binary} <in.txt", "in.txt"));
    assert_true(names("{binary} --input=a.txt,b.txt", "b.txt"));
    assert_true(names("{binary} -fdata.txt", "data.txt"));
    assert_true(names("{binary} 'my data.txt'", "my data.txt"));
    assert_true(names("{binary} my\\ data.txt", "my data.txt"));
    assert_true(names("{binary} $(cat args.txt)", "args.txt"));
    assert_true(names("{binary} \"$PWD/bench/x.lua\"", "bench/x.lua"));
    assert_true(names("sh -c 'cd bench && ./run.sh'", "bench/./run.sh"));
}

TEST(a_folder_that_a_line_only_moves_to_is_not_named)
{
    assert_false(names("make -C src check", "src"));
    assert_false(names("cd src; ./bench", "src"));
    assert_false(names("cat /etc/passwd", "/etc/passwd"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_found_however_a_line_spells_them),
        cmocka_unit_test(a_folder_that_a_line_only_moves_to_is_not_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
