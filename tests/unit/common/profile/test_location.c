#include "unit.h"

#include "profile/sources.h"

static void a_location_is_as_short_as_it_can_be(void **state G_GNUC_UNUSED)
{
    static const struct {
        Function function;
        const char *location;
    } cases[] = {
        {{.file = "src/a.c", .line = 7}, "src/a.c:7"},
        {{.file = "src/a.c"}, "src/a.c"},
        {{.file = "/rustc/90b35a62/library/core/src/cmp.rs", .line = 9},
         "library/core/src/cmp.rs:9"},
        {{.file = "/opt/library/a.c", .line = 1}, "/opt/library/a.c:1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *location = function_location(&cases[i].function);
        assert_string_equal(location, cases[i].location);
    }
    assert_null(function_location(&(Function){.line = 3}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_location_is_as_short_as_it_can_be)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
