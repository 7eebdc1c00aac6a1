#include "parsed.h"

#include "profile/formats/formats.h"

static void assert_reads_as(const char *text, const char *stacks)
{
    g_autoptr(Profile) profile = parse_text(text);
    assert_stacks(profile, 0, stacks);
    assert_int_equal(profile->warnings->len, 0);
}

TEST(equal_stacks_add_up)
{
    assert_reads_as("a;b 1\na;bc 2\na 4\na;b;c 8\na;b 16\n", "a=4 a|b=17 a|bc=2 a|b|c=8");
}

TEST(files_may_be_saved_in_any_way)
{
    const char *const texts[] = {
        "a;b 1\r\na 2\r\n", "a;b 1\ra 2\r",
        "\uFEFFa;b 1\na 2", "# by hand 7\n\na;b 1\n \t\na 2\n\n",
        "a;b; 1\na; 2\n",   "  a ; b\t1 \n;a;;   2\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_reads_as(texts[i], "a=2 a|b=1");
    }
}

TEST(counts_may_be_fractional_or_huge)
{
    assert_reads_as("a 0.5\nb .25\nc 1e3\nd 0\ne 9007199254740992\nf 2.\n",
                    "a=0.5 b=0.25 c=1000 e=9007199254740992 f=2");
    g_autofree char *long_hand = g_strdup_printf("a %.0f\n", 0x1p300);
    assert_reads_as(long_hand, "a=2.0370359763344861e+90");
}

TEST(names_stay_whole)
{
    assert_reads_as("(anonymous namespace)::f;operator<<;a & \"b\" 7 1\n",
                    "(anonymous namespace)::f|operator<<|a & \"b\" 7=1");
    assert_reads_as("f;i;_ZN4Host4callEv 1\n", "f|i|Host::call=1");
    static const char stray[] = "bad\xff\x01name 1\n 2\n";
    g_autoptr(Profile) profile = parse_bytes(stray, strlen(stray), NULL);
    assert_stacks(profile, 0, "bad\xff\x01name=1 [unknown]=2");
    assert_int_equal(profile->warnings->len, 1);
    assert_non_null(strstr(profile->warnings->pdata[0], "'bad\\xff\\x01name' is not UTF-8"));
}

TEST(semicolons_in_array_types_do_not_split)
{
    assert_reads_as("m;<[u8; 32] as Hash>::hash;g<[[u8;4]; N]> 1\n",
                    "m|<[u8; 32] as Hash>::hash|g<[[u8;4]; N]>=1");
    assert_reads_as("f[u8;g 1\nf[u8; 32] 2\n", "f[u8|g=1 f[u8; 32]=2");
    assert_reads_as("[Ljava/lang/String;run_[j];[vdso] 1\n", "[Ljava/lang/String|run_[j]|[vdso]=1");
    assert_reads_as("a" COLLAPSED_SEMICOLON "b 1\n", "a;b=1");
    assert_reads_as("a" COLLAPSED_SEMICOLON "b 1\na;b 2\n", "a;b=1 a|b=2");
    assert_reads_as("f 3;\nf;g; 2 ;;\n", "f=3 f|g=2");
}

TEST(a_bad_line_is_named)
{
    assert_refused("a 1\n\na;b\nc 1\n", "line 3: it ends in 'a;b'");
    assert_refused("a;b -3\n", "line 1: it ends in '-3'");
    assert_refused("a 1\nb 1,5,", "line 2: it ends in '1,5,'");
    assert_refused("a 1\nb 20 000", "line 2: its count holds a space");
    assert_refused("a 1\nb nan\n", "line 2");
    assert_refused("a 1\nb 1e999\n", "line 2");
    assert_refused("# nothing\n", "no stacks");
    assert_refused("Dear reader\n", "not a profile");
    assert_refused("int a; int b;\n", "`perf script`");
    assert_refused("12:00 took 5\n12:01 done\n", "`perf script`");
}

TEST(doubtful_files_get_a_warning)
{
    g_autoptr(Profile) cut = parse_text("a;b 1\na;lo");
    assert_stacks(cut, 0, "a|b=1");
    assert_contains(cut->warnings->pdata[0], "line 2 is cut short");
    g_autoptr(Profile) differential = parse_text("a;b 1 2\na 3 4\n");
    assert_contains(differential->warnings->pdata[0], "--diff");
}

/* `expected` is part of the only warning, or NULL for none. */
static void assert_warns(const char *text, const char *expected)
{
    g_autoptr(Profile) profile = parse_text(text);
    assert_int_equal(profile->warnings->len, expected != NULL);
    if (expected != NULL) {
        assert_contains(profile->warnings->pdata[0], expected);
    }
}

TEST(a_title_that_ends_in_a_number_gets_a_warning)
{
    assert_warns("CPU profile, March 2024\nmain;parse 20\n", "line 1 was read as a stack");
    assert_warns("# by hand\nRun 3\n\nidle 1\nmain;parse 20\n", "line 2 was read as a stack");
    assert_warns("(garbage collector) 5\nGC Thread#0 5\noperator new(long) 1\nmain;a 9\n", NULL);
    assert_warns("idle 3\nmain 2\nmain;parse 20\n", NULL);
    assert_warns("Web Content 3\nWeb Content;paint 20\n", NULL);
    assert_warns("main;parse 20\n\noperator new 3\n", NULL);
    assert_warns("operator new 3\nmalloc 2\n", NULL);
}

TEST(counts_that_others_put_in_doubt_get_a_warning)
{
    assert_warns("a;b 1,250\na;c 0,500\n", "like that of line 1 may be a thousand times off");
    assert_warns("a;c 1.234.567\na;b 20.000\n", "like that of line 2");
    assert_warns("a;b 1,250\na;c 0.5\na;d 1.250\na;e 1,234,567\n", NULL);
    assert_warns("a;b 1,25\na;c 0,500\n", NULL);
}

TEST(limits_are_stated)
{
    g_autoptr(GString) deep = g_string_new(NULL);
    for (unsigned i = 0; i < PROFILE_MAX_DEPTH; i++) {
        g_string_append(deep, "f;");
    }
    profile_free(parse_text(g_string_append(deep, " 1\n")->str));
    assert_refused(g_string_prepend(deep, "f;")->str, "line 1: a stack is deeper than");
    g_autofree char *wide = g_strnfill(PROFILE_MAX_LINE + 1, 'x');
    assert_refused(wide, "line 1: it is longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_stacks_add_up),
        cmocka_unit_test(files_may_be_saved_in_any_way),
        cmocka_unit_test(counts_may_be_fractional_or_huge),
        cmocka_unit_test(names_stay_whole),
        cmocka_unit_test(semicolons_in_array_types_do_not_split),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(doubtful_files_get_a_warning),
        cmocka_unit_test(a_title_that_ends_in_a_number_gets_a_warning),
        cmocka_unit_test(counts_that_others_put_in_doubt_get_a_warning),
        cmocka_unit_test(limits_are_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
