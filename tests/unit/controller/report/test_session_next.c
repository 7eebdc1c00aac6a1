#include "unit.h"

#include "report/session/session.h"

static char *steps_after(const char *kind, const char *status, const char *accepted_source)
{
    g_autoptr(json_t) session = json_pack(
        "{ss ss ss ss ss s[{ss ss} {ss ss}]}", "session", "3fa9c2d1", "kind", kind, "status",
        status, "branch", "perfctl/3fa9c2d1", "baseline_commit", "0123456789abcdef", "hypotheses",
        "source", "profile", "status", "pending", "source", accepted_source, "status", "accepted");
    if (g_str_equal(accepted_source, "tuning") || g_str_equal(accepted_source, "knob")) {
        json_object_set_new(session, "tunings", json_pack("[{ss}]", "status", "accepted"));
    }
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
    assert_null(strstr(tuned, "git merge"));
    assert_contains(tuned, "perfctl export 3fa9c2d1 --branch NAME --with-tunings\n");
    assert_null(strstr(patched, "--with-tunings"));
    g_autofree char *with_variable = steps_after("optimize", "target_reached", "knob");
    assert_contains(with_variable, "--with-tunings\n");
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

TEST(a_tps_and_the_time_beside_it_agree)
{
    static const struct {
        double baseline_wall_ns;
        const char *final;
    } cases[] = {{833e6, "1 transaction in 415 ms; scaled from the baseline"},
                 {2e9, "1 transaction in 415 ms, of 447 ms a run; scaled from the baseline"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) session =
            json_pack("{si sf sf sf sf si}", "transactions", 1, "baseline_tps", 1.2,
                      "baseline_wall_ns", cases[i].baseline_wall_ns, "final_tps", 2.41,
                      "final_wall_ns", 447e6, "final_pairs", 10);
        g_autofree char *final = session_explain_tps(session, true);
        assert_string_equal(final, cases[i].final);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_changes_to_the_source_are_worth_merging),
        cmocka_unit_test(an_unfinished_session_says_how_to_go_on),
        cmocka_unit_test(a_tps_and_the_time_beside_it_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
