/* A proposer's answer, as models write it. */
#include "unit.h"

#include "project/proposer/answer.h"

static Answer parse(Arena *arena, const char *text)
{
    return answer_parse(arena, text, strlen(text));
}

static void fences_and_single_values_are_understood(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Answer answer =
        parse(arena, "\xef\xbb\xbf```json\r\n{\"title\": \" Cache \", \"no_patch\": "
                     "false, \"targets\": \"f, g\", \"expected_gain\": \"5%\", "
                     "\"description\": null, \"hypotheses\": \"Batch\"}\r\n```");
    assert_int_equal(answer.warnings->len, 0);
    assert_null(answer.no_patch);
    assert_string_equal(answer.patch.title, "Cache");
    assert_string_equal(answer.patch.targets[1], "g");
    assert_float_equal(answer.patch.expected_gain, 0.05, 1e-6);
    assert_string_equal(((Pb__Idea *)answer.ideas->pdata[0])->title, "Batch");
    assert_non_null(parse(arena, "{\"no_patch\": true}").no_patch);
    assert_int_equal(parse(arena, "").warnings->len, 0);
    assert_non_null(
        strstr(answer_parse(arena, "\xff\xfe{\0}\0", 6).warnings->pdata[0], "iconv -f UTF-16"));
}

static void a_faulty_part_is_named_and_the_rest_counts(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"\"target\": \"f\"", "the key is `targets`"},
        {"\"title\": \"T\"", "duplicate object key near '\"title\"'"},
        {"\"expected_gain\": 5", "a percentage"},
        {"\"targets\": [1]", "a function's name"},
        {"\"hypotheses\": [{}]", "no title"},
        {"\"hypotheses\": [\"a\", \"b\", \"c\", \"d\", \"e\", \"f\"]", "may not add more"},
    };
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Answer answer =
            parse(arena, arena_printf(arena, "{\"title\": \"T\", %s}", cases[i][0]));
        assert_string_equal(answer.patch.title, "T");
        assert_int_equal(answer.warnings->len, 1);
        assert_non_null(strstr(answer.warnings->pdata[0], cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fences_and_single_values_are_understood),
        cmocka_unit_test(a_faulty_part_is_named_and_the_rest_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
