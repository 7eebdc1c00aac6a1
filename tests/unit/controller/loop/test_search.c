/* Searches of three knobs with four values each, on gains free of noise. */
#include "unit.h"

#include "loop/search.h"

#include <math.h>

enum {
    KNOBS = 3,
    VALUES = 4,
};

typedef struct {
    unsigned best[KNOBS];
    unsigned entered;
} Found;

static Found search(double (*gain_of)(Choice choice), bool brief)
{
    g_autoptr(Session) session = session_new("test");
    Pb__Knob knob = {.n_values = VALUES};
    const Pb__Search knobs = {.n_knobs = KNOBS, .knobs = (Pb__Knob *[]){&knob, &knob, &knob}};
    GArray *tried = arena_vector(session->arena, sizeof(Tried));
    Tried leader = {NULL, -INFINITY};
    for (const GPtrArray *next;
         (next = search_next(session, &knobs, tried, leader.choice, brief))->len > 0;) {
        for (guint i = 0; i < next->len; i++) {
            const Tried one = {next->pdata[i], gain_of(next->pdata[i])};
            for (guint j = 0; j < tried->len; j++) {
                assert_memory_not_equal(one.choice, g_array_index(tried, Tried, j).choice,
                                        KNOBS * sizeof *one.choice);
            }
            g_array_append_val(tried, one);
            leader = one.gain > leader.gain ? one : leader;
        }
    }
    Found found = {.entered = tried->len};
    if (leader.choice != NULL) {
        memcpy(found.best, leader.choice, sizeof found.best);
    }
    return found;
}

#define assert_found(found, ...)                                                                   \
    assert_memory_equal((found).best, ((unsigned[]){__VA_ARGS__}), sizeof(found).best)

/* The first knob is best at 3, the second at 1, and the third as it is. */
static double additive(Choice choice)
{
    static const double gains[KNOBS][VALUES + 1] = {
        {0, 0.1, 0.2, 0.3, 0.1}, {0, 0.1, 0.05, -0.1, -0.2}, {0, -0.1, -0.1, -0.2, -0.3}};
    return gains[0][choice[0]] + gains[1][choice[1]] + gains[2][choice[2]];
}

TEST(independent_knobs_take_a_sixth_of_their_124_combinations)
{
    const Found found = search(additive, false);
    assert_found(found, 3, 1, 0);
    assert_in_range(found.entered, KNOBS * VALUES + 1, 20);
    assert_int_equal(search(additive, true).entered, KNOBS * VALUES + 1);
}

static double shifting(Choice choice)
{
    return additive(choice) + (choice[0] == 3 && choice[1] == 2 ? 0.2 : 0);
}

TEST(a_best_value_that_moves_with_another_knob_is_found)
{
    assert_found(search(shifting, false), 3, 2, 0);
}

static double only_together(Choice choice)
{
    return choice[0] == 4 && choice[1] == 4 ? 0.5 - 0.1 * (choice[2] != 0) : -0.001 * choice[2];
}

TEST(knobs_that_help_only_together_are_found)
{
    assert_found(search(only_together, false), 4, 4, 0);
}

static double breaking(Choice choice)
{
    return choice[0] == 3 ? NAN : additive(choice);
}

static double all_broken(Choice choice G_GNUC_UNUSED)
{
    return NAN;
}

TEST(a_value_that_fails_is_not_combined)
{
    assert_found(search(breaking, false), 2, 1, 0);
    assert_int_equal(search(all_broken, false).entered, KNOBS * VALUES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(independent_knobs_take_a_sixth_of_their_124_combinations),
        cmocka_unit_test(a_best_value_that_moves_with_another_knob_is_found),
        cmocka_unit_test(knobs_that_help_only_together_are_found),
        cmocka_unit_test(a_value_that_fails_is_not_combined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
