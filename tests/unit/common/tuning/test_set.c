#include "unit.h"

#include "tuning/set.h"

static bool parse(const char *text, TuningSet *set, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    return tuning_set_parse(content, set, error);
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
    static const char *const spellings[] = {
        "lto: true\nmimalloc: true\n",
        "\xEF\xBB\xBF# kept by hand\r\nmimalloc: Yes\r\npgo: false\r\n\r\n\"lto\": 'on' # why\r\n",
        "---\n{lto: TRUE, mimalloc: true}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_auto(TuningSet) set = {0};
        assert_true(parse(spellings[i], &set, NULL));
        g_autofree char *text = tuning_set_format(&set);
        assert_true(g_str_has_suffix(text, ".\nlto: true\nmimalloc: true\n"));
    }
    g_auto(TuningSet) empty = {0};
    assert_true(parse("", &empty, NULL) && empty.entries == NULL);
    assert_true(parse("# all removed\n", &empty, NULL) && empty.entries == NULL);
}

TEST(a_value_is_kept_and_tells_builds_apart)
{
    g_auto(TuningSet) set = {0};
    g_auto(TuningSet) other = {0};
    assert_true(parse("huge-pages: on\nnative: x86-64-v3+aes", &set, NULL));
    assert_true(parse("native: x86-64-v3", &other, NULL));
    assert_false(tuning_set_builds_alike(&set, &other));
    assert_true(tuning_set_put(&other, tuning_find("native"), "x86-64-v3+aes", false));
    assert_true(tuning_set_builds_alike(&set, &other));

    assert_false(tuning_set_put(&set, tuning_find("jemalloc"), TUNING_ON, false));
    assert_true(tuning_set_put(&set, tuning_find("jemalloc"), TUNING_ON, true));
    g_autofree char *text = tuning_set_format(&set);
    assert_true(g_str_has_suffix(text, ".\nnative: x86-64-v3+aes\njemalloc: true\n"));
    assert_false(tuning_set_put(&set, tuning_find("one-arena"), TUNING_ON, true));
}

TEST(utf_16_is_read_and_other_encodings_get_their_command)
{
    static const char wide[] = "\xff\xfel\0t\0o\0:\0 \0o\0n\0\r\0\n\0";
    g_autoptr(GBytes) content = g_bytes_new_static(wide, sizeof wide - 1);
    g_auto(TuningSet) set = {0};
    assert_true(tuning_set_parse(content, &set, NULL));
    assert_non_null(tuning_set_value(&set, tuning_find("lto")));
    g_auto(TuningSet) other = {0};
    g_autoptr(GError) error = NULL;
    assert_false(parse("lto: on\n# caf\xe9\n", &other, &error));
    assert_non_null(strstr(error->message, "line 2 is not UTF-8 text"));
}

TEST(a_mistake_is_named_with_its_line)
{
    static const char *const mistakes[][2] = {
        {"lto: true\nlot: true", ":2: `lot` is not a tuning"},
        {"jemaloc: true", "did you mean `jemalloc`?"},
        {"lto: true\nlto: false", ":2: `lto` is already set on line 1"},
        {"lto: thin", ":1: `lto` must be true or false"},
        {"- lto", ":1: expected lines such as"},
        {"lto: true\n<<<<<<< HEAD\npgo: true", "expected lines such as"},
        {"native: true", "must name a CPU"},
        {"native: x86-64 -ffast-math", "must name a CPU"},
        {"flags: true", "joined by +: no-plt, no-interposition, inline, unroll, O2:FILE.c"},
        {"flags: -ffast-math", "`flags` must be"},
        {"flags: unroll+", "`flags` must be"},
        {"flags: ''", "`flags` must be"},
        {"flags: unroll:a.c", "`flags` must be"},
        {"flags: O3", "`flags` must be"},
        {"flags: O3:a.c -ffast-math b.c", "`flags` must be"},
        {"flags: \"O3:a.c\\n\"", "`flags` must be"},
        {"flags: O3:a.c+O2:a.c", "each once"},
        {"gogc: 150+400", "must be one of: 150, 190"},
        {"env: GOGC=200", "must hold names and values"},
        {"env: {A: [1]}", "must hold names and values"},
        {"env: {A: 1, A: 2}", "`A` is already set"},
        {"env: {A=B: 1}", "not the name of a variable"},
        {"env: {TMPDIR: /x}", "perfctl sets `TMPDIR` itself"},
        {"mimalloc: true\njemalloc: true", ":2: `jemalloc` does not go with"},
        {"huge-pages: true\njemalloc: true", ":2: `jemalloc` does not go with"},
        {"jemalloc: true\nhuge-pages: true", ":2: `huge-pages` does not go with"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autoptr(GError) error = NULL;
        g_auto(TuningSet) set = {0};
        assert_false(parse(mistakes[i][0], &set, &error));
        assert_int_equal(error_kind(error), ERROR_INPUT);
        assert_contains(error->message, mistakes[i][1]);
    }
}

TEST(any_value_of_a_variable_is_read_back)
{
    static const char value[] = " \"a\" \\n\n\t#: caf\xc3\xa9 \xe2\x80\xa8 $b ";
    g_auto(TuningSet) set = {0};
    g_auto(TuningSet) again = {0};
    assert_true(tuning_set_put_variable(&set, "WORD", value, NULL));
    g_autofree char *text = tuning_set_format(&set);
    assert_true(parse(text, &again, NULL));
    assert_string_equal(g_environ_getenv(again.variables, "WORD"), value);
}

TEST(a_runtimes_option_joins_the_benchmarks_own)
{
    g_auto(TuningSet) set = {0};
    assert_true(parse("gogc: 190\njvm-collector: serial", &set, NULL));
    g_auto(GStrv) variables =
        tuning_set_variables(&set, (char *[]){"JAVA_TOOL_OPTIONS=-Xss1m", "GOGC=5", NULL});
    g_autofree char *all = g_strjoinv(",", variables);
    assert_string_equal(all, "GOGC=190,JAVA_TOOL_OPTIONS=-XX:+UseSerialGC -Xss1m");
}

TEST(chosen_options_give_their_flags)
{
    const Tuning *tuning = tuning_find("flags");
    assert_true(tuning_check_value(tuning, "no-plt+O2:a.c+O3:b-1.cpp", NULL));
    g_autofree char *flags = tuning_flags(tuning, COMPILER_GCC, "no-plt+O2:a.c+O3:b-1.cpp");
    assert_string_equal(flags, "-fno-plt -O2@a.c -O3@b-1.cpp");
    assert_null(tuning_flags(tuning, COMPILER_RUSTC, "no-plt+O2:a.c"));
}

static void assert_cpu_flags(const char *cpu, Compiler compiler, const char *expected)
{
    g_autofree char *flags = tuning_flags(tuning_find("native"), compiler, cpu);
    assert_string_equal(flags ?: "", expected);
}

TEST(a_cpu_is_spelled_as_each_compiler_wants_it)
{
    assert_cpu_flags("x86-64-v3+aes+sha", COMPILER_GCC,
                     "-march=x86-64-v3 -maes -msha -ffp-contract=off");
    assert_cpu_flags("x86-64-v3+aes+sha", COMPILER_RUSTC, "-Ctarget-cpu=x86-64-v3");
    assert_cpu_flags("armv8-a+crc+lse", COMPILER_CLANG, "-march=armv8-a+crc+lse");
    assert_cpu_flags("armv8-a+crc+lse", COMPILER_RUSTC, "-Ctarget-feature=+crc,+lse");
    assert_cpu_flags("armv8-a", COMPILER_RUSTC, "");
}

TEST(a_build_that_is_given_a_tunings_flags_has_it_in_use)
{
    for (const Tuning *tuning = tunings; tuning->name != NULL; tuning++) {
        for (Compiler compiler = 0; tuning->options == NULL && compiler < COMPILER_COUNT;
             compiler++) {
            g_autofree char *flags = tuning_flags(tuning, compiler, "native");
            g_autofree char *arguments = g_strconcat(" -O2 -c a.c ", flags, " ", NULL);
            assert_int_equal(g_regex_match_simple(tuning->in_use, arguments, 0, 0), flags != NULL);
        }
    }
    assert_false(g_regex_match_simple(tuning_find("o3")->in_use, " -O3 -g -O2 a.c ", 0, 0));
    assert_false(g_regex_match_simple(tuning_find("lto")->in_use, " -flto -fno-lto a.c ", 0, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_value_is_kept_and_tells_builds_apart),
        cmocka_unit_test(utf_16_is_read_and_other_encodings_get_their_command),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(any_value_of_a_variable_is_read_back),
        cmocka_unit_test(a_runtimes_option_joins_the_benchmarks_own),
        cmocka_unit_test(chosen_options_give_their_flags),
        cmocka_unit_test(a_cpu_is_spelled_as_each_compiler_wants_it),
        cmocka_unit_test(a_build_that_is_given_a_tunings_flags_has_it_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
