#include "unit.h"

#include "web/pages/gates.h"

TEST(a_hold_shows_at_its_gate_and_the_checks_beside_it_were_reached)
{
    static const char *const cases[][4] = {{"hard_coded", "unsure", "skipped", "skipped"},
                                           {"outside_state", "passed", "unsure", "skipped"},
                                           {"clock_mismatch", "passed", "passed", "unsure"}};
    static const char *const names[] = {"behavior", "outside", "clock"};
    const Pb__Config config = {.benchmark = &(Pb__Benchmark){.metric = "TPS: (.*)"},
                               .behavior = &(Pb__Behavior){.digest = "sum"}};
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) hypothesis = json_pack(
            "{ss ss s[{ss ss} {ss ss}]}", "status", "investigate", "reason", cases[i][0], "trial",
            "purpose", "check", "status", "done", "purpose", "watch", "status", "done");
        g_autoptr(json_t) gates = gates_of(arena, hypothesis, &config);
        for (size_t gate = 0; gate < G_N_ELEMENTS(names); gate++) {
            assert_string_equal(row_text(rows_find(gates, "gate", names[gate]), "outcome"),
                                cases[i][gate + 1]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hold_shows_at_its_gate_and_the_checks_beside_it_were_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
