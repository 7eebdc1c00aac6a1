#include "unit.h"

#include "report/session/session.h"

#define LEAD "ss ss"
#define OPEN "source", "profile", "status", "pending"

TEST(an_idea_without_a_gain_or_a_category_goes_last_under_its_title)
{
    g_autoptr(json_t) session =
        json_pack("{s[{" LEAD " ss sf} {" LEAD " ss} {" LEAD " ss sf}]}", "hypotheses", OPEN,
                  "category", "Small", "expected_gain_pct", 1.0, OPEN, "title", "Idea", OPEN,
                  "category", "Large", "expected_gain_pct", 9.0);
    g_autoptr(GPtrArray) leads = session_open_leads(session);
    assert_int_equal(leads->len, 3);
    assert_string_equal(lead_name(leads->pdata[0]), "Large");
    assert_string_equal(lead_name(leads->pdata[2]), "Idea");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idea_without_a_gain_or_a_category_goes_last_under_its_title),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
