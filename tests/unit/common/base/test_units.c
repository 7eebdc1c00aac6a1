#include "unit.h"

#include "base/text/units.h"

#include <math.h>

TEST(numbers_are_read_as_people_type_them)
{
    const char *const spellings[] = {"20000", "20,000",      "20_000", "20 000",   "20k", " 2e4 ",
                                     "0.02M", "20\u202f000", "20'000", "20.000,0", "20 K"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        double value = 0;
        assert_true(units_parse_number(spellings[i], &value, NULL));
        assert_float_equal(value, 20000, 1e-6);
    }
}

TEST(doubtful_numbers_are_refused)
{
    const char *const spellings[] = {"",   "fast",  "1,5",    "0,500", "-3", "nan", "inf", "1e400",
                                     "5x", "20,00", "2,0000", "1.2.3", "5m", "1 2", "\xff"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        double value = 0;
        g_autoptr(GError) error = NULL;
        assert_false(units_parse_number(spellings[i], &value, &error));
        assert_int_equal(error_kind(error), ERROR_INPUT);
    }
}

TEST(durations_and_percentages_need_their_units)
{
    uint64_t ns = 0;
    assert_true(units_parse_duration("10µs", &ns, NULL));
    assert_int_equal(ns, 10000);
    assert_true(units_parse_duration("1h30m", &ns, NULL));
    assert_int_equal(ns, 5400 * NS_PER_SECOND);
    assert_true(units_parse_duration("1.5 s", &ns, NULL));
    assert_int_equal(ns, 1500 * NS_PER_MS);
    assert_false(units_parse_duration("10", &ns, NULL));
    double fraction = 0;
    assert_true(units_parse_percent("2.5 %", &fraction, NULL));
    assert_float_equal(fraction, 0.025, 1e-9);
    assert_false(units_parse_percent("1", &fraction, NULL));
}

TEST(units_are_read_in_any_spelling)
{
    const struct {
        bool (*parse)(const char *, uint64_t *, GError **);
        const char *text;
        uint64_t value;
    } cases[] = {
        {units_parse_duration, "10\u03bcs", 10000},
        {units_parse_duration, "10 usec", 10000},
        {units_parse_duration, "1,5\u00a0ms", 1500000},
        {units_parse_duration, "1,500 NS", 1500},
        {units_parse_duration, "1m 30s", 90 * NS_PER_SECOND},
        {units_parse_duration, ".5 Seconds", 500 * NS_PER_MS},
        {units_parse_bytes, "2gb", 2000000000},
        {units_parse_bytes, "1,5 Ki", 1536},
        {units_parse_bytes, "4_096", 4096},
        {units_parse_count, "1.000.000", 1000000},
        {units_parse_count, "1,5k", 1500},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t value = 0;
        assert_true(cases[i].parse(cases[i].text, &value, NULL));
        assert_int_equal(value, cases[i].value);
    }
    assert_false(units_parse_duration("3M", &(uint64_t){0}, NULL));
    double fraction = 0;
    assert_true(units_parse_percent("0,5\u202f%", &fraction, NULL));
    assert_float_equal(fraction, 0.005, 1e-9);
}

TEST(figures_are_written_with_three_digits_or_whole)
{
    assert_string_equal(units_number(14233.4).text, "14,233");
    assert_string_equal(units_number(3.14159).text, "3.14");
    assert_string_equal(units_number(99.97).text, "100");
    assert_string_equal(units_number(NAN).text, "-");
    assert_string_equal(units_duration(999700).text, "1.00 ms");
    assert_string_equal(units_duration(185e9).text, "3m 05s");
    assert_string_equal(units_gain(-0.01).text, "+0.0%");
}

TEST(an_interval_shows_on_which_side_of_zero_it_ends)
{
    assert_string_equal(units_interval(1.14, 7.25001).text, "+1.1% to +7.3%");
    assert_string_equal(units_interval(0.031, 7.2).text, "+0.03% to +7.2%");
    assert_string_equal(units_interval(-0.0042, 0.06).text, "-0.004% to +0.1%");
    assert_string_equal(units_interval(-1e-14, 0).text, "+0.0% to +0.0%");
    assert_string_equal(units_interval(-INFINITY, 1).text, "");
    assert_string_equal(units_interval(1, NAN).text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_people_type_them),
        cmocka_unit_test(doubtful_numbers_are_refused),
        cmocka_unit_test(durations_and_percentages_need_their_units),
        cmocka_unit_test(units_are_read_in_any_spelling),
        cmocka_unit_test(figures_are_written_with_three_digits_or_whole),
        cmocka_unit_test(an_interval_shows_on_which_side_of_zero_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
