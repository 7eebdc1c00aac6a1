#include "parsed.h"
#include "profile/code_lines.h"
#include "profile/formats/packed.h"
#include "profile/merge.h"

/* The first thread's lines, as "function@file:line=self/total". */
static void assert_lines(const Profile *profile, const char *expected)
{
    g_autoptr(GString) all = g_string_new(NULL);
    uint32_t count = 0;
    const LineWeight *weights = thread_lines(profile->threads->pdata[0], &count);
    for (uint32_t i = 0; i < count; i++) {
        const CodeLine *line = &g_array_index(profile->lines, CodeLine, weights[i].line);
        g_string_append_printf(all, "%s%s@%s:%u=%g/%g", i > 0 ? " " : "",
                               profile->functions[line->function].name, line->file, line->number,
                               weights[i].self, weights[i].total);
    }
    assert_string_equal(all->str, expected);
}

static const char BACKTRACES[] = "#0  walk () at a.c:3\n"
                                 "#1  0x01 in walk () at a.c:5\n"
                                 "#2  0x01 in walk () at a.c:5\n"
                                 "#0  0x02 in memcpy () from /lib/libc.so.6\n"
                                 "#1  0x01 in walk () at a.c:3\n";

TEST(recursion_counts_once_and_a_callee_without_lines_is_in_the_total)
{
    g_autoptr(Profile) profile = parse_text(BACKTRACES);
    assert_lines(profile, "walk@a.c:3=1/2 walk@a.c:5=0/1");
}

TEST(lines_are_packed_added_and_scaled)
{
    g_autoptr(Profile) profile = parse_text(BACKTRACES);
    g_autoptr(GBytes) bytes = profile_pack(profile);
    g_autoptr(Profile) again = profile_unpack(bytes, NULL);
    assert_true(profile_add(again, profile, NULL));
    profile_scale(again, 10);
    assert_lines(again, "walk@a.c:3=20/40 walk@a.c:5=0/20");
}

TEST(callgrind_has_relative_positions_and_inlined_files)
{
    g_autoptr(Profile) profile = parse_text("positions: instr line\nevents: Ir\nfl=a.c\nfn=main\n"
                                            "0x10 7 1\n+4 +2 2\nfi=b.h\n+1 30 4\nfe=a.c\n+1 -21 8\n"
                                            "cfn=work\ncalls=1 0x90 50\n* * 16\n"
                                            "fn=work\n0x90 50 16\n");
    assert_lines(profile, "main@a.c:7=1/1 main@a.c:9=10/26 main@b.h:30=4/4 work@a.c:50=16/16");
}

TEST(heaptrack_charges_the_line_that_calls_new)
{
    g_autoptr(Profile) profile =
        parse_text("v 10400 2\ns app\ns main\ns a.cc\ns _Znwm\ni 1 1 2 3 9\ni 2 1 4\n"
                   "t 1 0\nt 2 1\na 8 2\n+ 0\n+ 0\n");
    assert_lines(profile, "main@a.cc:9=2/2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_counts_once_and_a_callee_without_lines_is_in_the_total),
        cmocka_unit_test(lines_are_packed_added_and_scaled),
        cmocka_unit_test(callgrind_has_relative_positions_and_inlined_files),
        cmocka_unit_test(heaptrack_charges_the_line_that_calls_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
