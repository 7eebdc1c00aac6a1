#include "capture/coverage.h"
#include "unit.h"

static const Activity BEFORE = {.cpu_ns = 7000000000, .switches = 900000};

static double coverage_at(uint64_t switches_in_a_second)
{
    const Activity after = {BEFORE.cpu_ns + 1000000000, BEFORE.switches + switches_in_a_second};
    return coverage_affordable(BEFORE, after, 0.3);
}

TEST(frequent_switches_are_watched_for_less_of_the_time)
{
    assert_float_equal(coverage_at(0), 1, 0);
    assert_float_equal(coverage_at(2000), 1, 0);
    assert_float_equal(coverage_at(10000), 1.0 / 6, 1e-6);
    assert_float_equal(coverage_at(1000000), 0.05, 1e-6);
}

TEST(an_idle_service_or_one_that_lost_threads_keeps_its_coverage)
{
    assert_float_equal(coverage_affordable(BEFORE, BEFORE, 0.3), 0.3, 0);
    assert_float_equal(coverage_affordable(BEFORE, (Activity){8000000000, 5}, 0.3), 0.3, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frequent_switches_are_watched_for_less_of_the_time),
        cmocka_unit_test(an_idle_service_or_one_that_lost_threads_keeps_its_coverage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
