#include "logs/sql_shape.h"
#include "unit.h"

static char *shape_of(const char *statement, SqlDialect dialect, ShapeStyle style)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    g_autofree char *exact = g_memdup2(statement, strlen(statement));
    return span_copy(sql_shape((Span){exact, exact + strlen(statement)}, dialect, style, buffer));
}

static void assert_shape(SqlDialect dialect, const char *statement, const char *expected)
{
    g_autofree char *shape = shape_of(statement, dialect, SHAPE_READABLE);
    assert_string_equal(shape, expected);
}

static bool are_alike(const char *a, const char *b)
{
    g_autofree char *first = shape_of(a, SQL_POSTGRESQL, SHAPE_KEY);
    g_autofree char *second = shape_of(b, SQL_POSTGRESQL, SHAPE_KEY);
    return g_str_equal(first, second);
}

TEST(literals_go_and_names_stay)
{
    static const char *const cases[][2] = {
        {"SELECT 1, 1.5e-3, .5, 0x1F, 1_000 FROM t2", "SELECT ?, ?, ?, ?, ? FROM t2"},
        {"a = -1 AND b-1 > (c) -2 AND d BETWEEN -.5 AND +3",
         "a = ? AND b-? > (c) -? AND d BETWEEN ? AND ?"},
        {"x = 'it''s -- no /* comment' OR y = 'a\\' OR z", "x = ? OR y = ? OR z"},
        {"E'a\\'b', e'\\\\', X'ff', b'01', N'n', U&'d', date '2020'", "?, ?, ?, ?, ?, ?, date ?"},
        {"$$ it's $$, $a$ $$ $b$ $a$, $12, a$1", "?, ?, ?, a$1"},
        {"\"it's 1\".\"a\"\"b\" = t.c1::int4", "\"it's 1\".\"a\"\"b\" = t.c1::int4"},
        {"a /* 1 /* it's */ 2 */ b -- 'x\n\tc;\n", "a b c"},
        {"SET a = NULL, b = true WHERE c IS NULL OR d IS NOT FALSE OR nullable",
         "SET a = ?, b = ? WHERE c IS NULL OR d IS NOT FALSE OR nullable"},
        {"j ? 'k' AND j @> '{}' AND größe_of_a_very_long_column_name",
         "j ? ? AND j @> ? AND größe_of_a_very_long_column_name"},
        {"SELECT 'cut short", "SELECT ?"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_shape(SQL_POSTGRESQL, cases[i][0], cases[i][1]);
    }
    assert_shape(SQL_SQLITE, "[a 1] = ?1 AND `b 2` IN (:b, @c, $d, ?) /* /* */ x",
                 "[a 1] = ? AND `b 2` IN (...) x");
}

TEST(lists_of_any_length_are_one)
{
    static const char *const cases[][2] = {
        {"a IN (1)", "a IN (...)"},
        {"a IN (CAST(1 AS numeric(9, 2)), CAST(2 AS numeric(9, 2)))",
         "a IN (CAST(? AS numeric(?, ?)))"},
        {"ARRAY[DATE '1', DATE '2', DATE '3'], f(g(1), g(2))", "ARRAY[DATE ?], f(g(?), g(?))"},
        {"a IN (f(1), f(2), g(3)) OR a IN (b, bc)", "a IN (f(?), f(?), g(?)) OR a IN (b, bc)"},
        {"a not in(-1, 'b', NULL, $1::uuid)", "a not in(...)"},
        {"(a, b) IN ((1, 2), (3, 4))", "(a, b) IN (...)"},
        {"a = ANY(ARRAY[1, 2])", "a = ANY(ARRAY[...])"},
        {"VALUES (1, now()), (2, now()),\n(3, now()) RETURNING a", "VALUES (?, now()) RETURNING a"},
        {"a IN (SELECT 1) AND b IN (c, 2) AND min(1, 2)",
         "a IN (SELECT ?) AND b IN (c, ?) AND min(?, ?)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_shape(SQL_POSTGRESQL, cases[i][0], cases[i][1]);
    }
}

TEST(keys_ignore_only_case_and_spacing)
{
    assert_true(are_alike("SELECT a,b FROM t WHERE c=1;", "select a , b\nfrom T where c = $1"));
    assert_true(are_alike("a IN(1,2) LIMIT 5", "a in ( 3 )/**/limit 6"));
    assert_false(are_alike("SELECT a b", "SELECT ab"));
    assert_false(are_alike("SELECT \"A\"", "SELECT \"a\""));
    assert_false(are_alike("SELECT * FROM t1", "SELECT * FROM t2"));
    assert_false(are_alike("a < 1", "a <= 1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_go_and_names_stay),
        cmocka_unit_test(lists_of_any_length_are_one),
        cmocka_unit_test(keys_ignore_only_case_and_spacing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
