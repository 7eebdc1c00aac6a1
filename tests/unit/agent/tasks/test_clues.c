#include "tasks/measure/clues.h"
#include "unit.h"

#include <string.h>

#define BYTES(literal) g_bytes_new_static(literal, sizeof(literal) - 1)

/* Takes its arguments. */
static bool is_held(GBytes *result, GBytes *before, GBytes *after)
{
    g_autoptr(Clues) clues = clues_new(result);
    if (clues != NULL) {
        clues_search(clues, CLUES_BEFORE, "old", before);
        clues_search(clues, CLUES_AFTER, "new", after);
    }
    g_autofree char *finding = clues != NULL ? clues_conclude(clues) : NULL;
    assert_true(finding == NULL || g_str_has_prefix(finding, "new holds "));
    g_bytes_unref(result);
    g_bytes_unref(before);
    g_bytes_unref(after);
    return finding != NULL;
}

#define HELD(result, after) is_held(BYTES(result), BYTES("int x;"), BYTES(after))

TEST(a_number_is_found_however_it_is_spelled)
{
    assert_true(HELD("09f3c2a17be45d68", "return 0x9F3C2A17BE45D68ULL;"));
    assert_true(HELD("09f3c2a17be45d68", "puts(\"09f3c2a17be45d68\");"));
    assert_true(HELD("9f3c2a17be45d681", "return 11474092232098043521u;"));
    assert_true(HELD("9f3c2a17be45d681", "H\xb8\x81\xd6\x45\xbe\x17\x2a\x3c\x9f"));
    assert_true(HELD("9F3C2A17BE45D681", "\x9f\x3c\x2a\x17\xbe\x45\xd6\x81"));
    assert_true(HELD("664579", "return 664579;"));
    assert_true(HELD("16,645,793", "return 0x00fdfea1;"));
    assert_true(HELD("3735931646", "\xb8\xfe\xca\xad\xde"));
    assert_true(HELD("-559035650", "\xb8\xfe\xca\xad\xde"));
    assert_true(HELD("-0.169075164", "return -0.169075164;"));
}

TEST(a_long_hash_is_found_as_text_bytes_or_words)
{
#define HASH "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    assert_true(HELD(HASH, "\"" HASH "\""));
    assert_true(HELD(HASH, "\xba\x78\x16\xbf\x8f\x01\xcf\xea"));
    assert_true(HELD(HASH, "\xbf\x16\x78\xba\xea\xcf\x01\x8f"));
}

TEST(text_is_found_if_most_of_it_is_new)
{
    assert_true(
        HELD("n4bQgYhMfWWaL+qgxVrQFaO/TxsrC4Is\n", "\"n4bQgYhMfWWaL+qgxVrQFaO/TxsrC4Is\\n\""));
#define PAGE                                                                                       \
    "<html><body class=\"quarterly\">\n\nNorth has overtaken West again\nwhile South keeps "       \
    "falling far behind the others"
    assert_true(HELD(PAGE, PAGE));
    assert_false(HELD(PAGE, "puts(\"<html><body class=\"quarterly\">\");"));
}

TEST(what_is_short_common_or_was_there_before_is_no_clue)
{
    assert_false(HELD("42", "return 42;"));
    assert_false(HELD("3329b", "0x3329b"));
    assert_false(HELD("ok", "puts(\"ok\");"));
    assert_false(HELD("1250000", "enum { ROWS = 1250000 };"));
    assert_false(HELD("1048576", "enum { SIZE = 1048576 };"));
    assert_false(HELD("4294967295", "4294967295u \xff\xff\xff\xff"));
    assert_false(HELD("00000000000000000000000000000000", "00000000000000000000000000000000"));
    assert_false(HELD("123456", "\"0123456789\" 123456"));
    assert_false(HELD("664579", "return 16645793;"));
    assert_false(HELD("664579", "\xe8\x03\x24\x0a\x00"));
    assert_false(HELD("664579\n817263\n912837\n", "664579"));
    assert_false(is_held(BYTES("9f3c2a17be45d681"), BYTES("0x9f3c2a17be45d681"),
                         BYTES("\x81\xd6\x45\xbe\x17\x2a\x3c\x9f")));
}

/* This test's own program stands for a build in which every byte is new. */
TEST(random_results_are_not_found_in_a_real_program)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new("/proc/self/exe", false, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const size_t size = MIN(g_mapped_file_get_length(file), 100000);
    for (int i = 0; i < 200; i++) {
        char *result = g_strdup_printf(i % 2 ? "%x" : "%u", g_rand_int(random) >> i % 13);
        assert_false(is_held(g_bytes_new_take(result, strlen(result)), BYTES(""),
                             g_bytes_new_static(g_mapped_file_get_contents(file), size)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_found_however_it_is_spelled),
        cmocka_unit_test(a_long_hash_is_found_as_text_bytes_or_words),
        cmocka_unit_test(text_is_found_if_most_of_it_is_new),
        cmocka_unit_test(what_is_short_common_or_was_there_before_is_no_clue),
        cmocka_unit_test(random_results_are_not_found_in_a_real_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
