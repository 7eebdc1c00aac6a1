#include "lab.h"

#include "project/patch/checkout_patch.h"

static int open_lab(void **state)
{
    *state = lab_new("echo one >a.txt; echo '*.txt filter=loud' >.gitattributes; git add .; "
                     "git commit -qm first; echo two >a.txt; git commit -qam 'second thoughts'");
    return 0;
}

static const char *exported(const Lab *lab, const char *name, GPtrArray *warnings)
{
    const char *folder = arena_printf(lab->arena, "%s/../%s", lab->top, name);
    assert_true(checkout_export_files(lab->top, lab->mirror->baseline, folder, warnings, NULL));
    return g_bytes_get_data(shell(lab, arena_printf(lab->arena, "cat ../../%s/app/a.txt", name)),
                            NULL);
}

TEST(a_filter_that_rewrites_files_gets_a_warning)
{
    const Lab *lab = *state;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    assert_string_equal(exported(lab, "plain", warnings), "two\n");
    assert_int_equal(warnings->len, 0);
    shell(lab, "git config filter.loud.smudge 'tr a-z A-Z'");
    assert_string_equal(exported(lab, "loud", warnings), "TWO\n");
    shell(lab, "git config --remove-section filter.loud");
    assert_int_equal(warnings->len, 1);
    assert_contains(warnings->pdata[0], "`loud` rewrites files such as app/a.txt");
}

TEST(a_replaced_commit_is_exported_as_itself)
{
    const Lab *lab = *state;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    shell(lab, "git replace HEAD HEAD^");
    assert_string_equal(exported(lab, "replaced", warnings), "two\n");
    shell(lab, "git replace --delete HEAD");
}

TEST(a_commit_may_be_found_by_its_message)
{
    const Lab *lab = *state;
    g_autofree char *found = checkout_resolve(lab->top, ":/thoughts", NULL);
    assert_string_equal(found, lab->mirror->baseline);
}

TEST(a_range_without_a_fork_point_is_refused)
{
    const Lab *lab = *state;
    shell(lab, "git branch stranger $(git commit-tree -m other HEAD^^{tree})");
    g_autoptr(GError) error = NULL;
    assert_null(checkout_patch(lab->top, "main..stranger", &error));
    assert_contains(error->message, "no ancestor in common");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_that_rewrites_files_gets_a_warning),
        cmocka_unit_test(a_replaced_commit_is_exported_as_itself),
        cmocka_unit_test(a_commit_may_be_found_by_its_message),
        cmocka_unit_test(a_range_without_a_fork_point_is_refused),
    };
    return cmocka_run_group_tests(tests, open_lab, close_lab);
}
