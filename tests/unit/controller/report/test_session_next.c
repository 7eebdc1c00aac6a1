#include "unit.h"

#include "report/session/session.h"

static char *steps_after(const char *kind, const char *status, const char *accepted_source)
{
    g_autoptr(json_t) session = json_pack(
        "{ss ss ss ss ss s[{ss ss} {ss ss}]}", "session", "3fa9c2d1", "kind", kind, "status",
        status, "branch", "perfctl/3fa9c2d1", "baseline_commit", "0123456789abcdef", "hypotheses",
        "source", "profile", "status", "pending", "source", accepted_source, "status", "accepted");
    GString *out = g_string_new(NULL);
    session_write_next(session, out);
    return g_string_free(out, false);
}

TEST(only_changes_to_the_source_are_worth_merging)
{
    g_autofree char *patched = steps_after("optimize", "target_reached", "proposer");
    assert_contains(patched, "git log -p 0123456789ab..perfctl/3fa9c2d1\n");
    assert_contains(patched, "git merge perfctl/3fa9c2d1\n");
    g_autofree char *tuned = steps_after("optimize", "target_reached", "tuning");
    assert_string_equal(tuned, "");
}

TEST(an_unfinished_session_says_how_to_go_on)
{
    static const char *const cases[][2] = {{"running", "perfctl watch 3fa9c2d1"},
                                           {"paused", "perfctl resume 3fa9c2d1"},
                                           {"gap_remaining", "hypothesis brief --session 3fa9c2d1"},
                                           {"gap_remaining", "hypothesis add --patch FILE"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *steps = steps_after("optimize", cases[i][0], "tuning");
        assert_contains(steps, cases[i][1]);
    }
    g_autofree char *tracked = steps_after("track", "gap_remaining", "patch");
    assert_string_equal(tracked, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_changes_to_the_source_are_worth_merging),
        cmocka_unit_test(an_unfinished_session_says_how_to_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
