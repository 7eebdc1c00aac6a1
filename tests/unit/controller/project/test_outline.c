#include "unit.h"

#include "project/patch/outline.h"

static void assert_outline(const char *source, const char *expected)
{
    g_autoptr(GArray) functions = outline_functions(source, strlen(source));
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < functions->len; i++) {
        const OutlineFunction *function = &g_array_index(functions, OutlineFunction, i);
        g_string_append_printf(found, "%s%s:%u-%u", i > 0 ? " " : "", function->name,
                               function->first_line, function->last_line);
    }
    assert_string_equal(found->str, expected);
}

TEST(c_functions_are_told_from_data_macros_and_text)
{
    assert_outline("#define OPEN(x) { \\\n  (x)\n"
                   "struct __attribute__((packed)) point { int x; };\n"
                   "static int table[] = { MAKE(1), { 2 } };\n"
                   "int declared(void);\n"
                   "/* int hidden(void) { */\n"
                   "__attribute__((noinline))\n"
                   "static struct point *\n"
                   "make (void (*callback)(int))\n"
                   "{\n"
                   "    if (is('}') && is('\\'')) { puts(\"}\\\"}\"); }\n"
                   "}\n"
                   "LUA_API int MD5(struct state *s) { return 0; }\n",
                   "make:7-12 MD5:13-13");
}

TEST(cpp_methods_keep_their_classes)
{
    assert_outline("namespace vm {\n"
                   "class Host : public Base<int> {\n"
                   "public:\n"
                   "    int size() const { return 1'000; }\n"
                   "};\n"
                   "Host::Host(int n) : count(n) { auto f = [](int) { return R\"(})\"; }; }\n"
                   "template <class T> bool Host::operator==(const T &other) noexcept {\n"
                   "}\n"
                   "}\n",
                   "size:3-4 Host::Host:6-6 Host::operator==:7-8");
}

TEST(rust_functions_are_found_inside_impls)
{
    assert_outline("impl<'a, F: Fn(u8)> Hasher for Table<'a, F> {\n"
                   "    #[inline(never)]\n"
                   "    pub(crate) fn digest<T>(key: &'a [u8; 32]) -> Option<u8> {\n"
                   "        match key[0] { b'{' => None, _ => Some(r#\"}\"#.len()) }\n"
                   "    }\n"
                   "}\n",
                   "digest:3-5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_functions_are_told_from_data_macros_and_text),
        cmocka_unit_test(cpp_methods_keep_their_classes),
        cmocka_unit_test(rust_functions_are_found_inside_impls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
