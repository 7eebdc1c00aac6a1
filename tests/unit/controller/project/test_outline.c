#include "unit.h"

#include "project/patch/outline.h"

static void assert_outline(const char *path, const char *source, const char *expected)
{
    g_autoptr(GArray) functions = outline_functions(path, source, strlen(source));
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
    assert_outline("a.c",
                   "#define OPEN(x) { \\\n  (x)\n"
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
    assert_outline("-a b.ipp",
                   "namespace vm {\n"
                   "class Host : public Base<int> {\n"
                   "public:\n"
                   "    int size() const { return 1'000; }\n"
                   "};\n"
                   "Host::Host(int n) : count(n) { auto f = [](int) { return R\"(})\"; }; }\n"
                   "template <class T> bool Host::operator==(const T &other) noexcept {\n"
                   "}\n"
                   "}\n",
                   "Host::size:4-4 Host::Host:6-6 Host::operator==:7-8");
}

TEST(rust_functions_are_found_inside_impls)
{
    assert_outline("src/a.rs",
                   "impl<'a, F: Fn(u8)> Hasher for Table<'a, F> {\n"
                   "    #[inline(never)]\n"
                   "    pub(crate) fn digest<T>(key: &'a [u8; 32]) -> Option<u8> {\n"
                   "        match key[0] { b'{' => None, _ => Some(r#\"}\"#.len()) }\n"
                   "    }\n"
                   "}\n",
                   "digest:3-5");
}

TEST(go_python_and_java_have_functions_and_methods)
{
    assert_outline("a.go",
                   "package p\ntype T struct { n int }\nfunc (t *T) Add() {\n}\n"
                   "func Max[K any](a K) {\n}\n",
                   "Add:3-4 Max:5-6");
    assert_outline("a.py",
                   "import os\nclass A:\n    size = 1\n    @cached\n    def get(self):\n"
                   "        def inner():\n            pass\n        return '}'\n\nLIMIT = 2\n",
                   "get:4-8 inner:6-7");
    assert_outline("A.java",
                   "class A {\n  int size;\n  @Override\n  public int get() {\n    return 1;\n"
                   "  }\n}\n",
                   "get:3-6");
}

TEST(javascript_functions_end_where_their_indentation_does)
{
    assert_outline("a.cjs",
                   "const LIMIT = 3;\n"
                   "const twice = n => 2 * n;\n"
                   "function outer(\n  a\n) {\n\n  function inner() {\n  }\n}\n"
                   "class K {\n  static async load() {\n    return 1;\n  }\n}\n",
                   "twice:2-2 outer:3-9 inner:7-8 load:11-13");
}

TEST(a_file_of_no_known_language_has_no_functions)
{
    assert_outline("notes", "int f(void) { return 1; }\n", "");
    assert_outline("a.c", "", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_functions_are_told_from_data_macros_and_text),
        cmocka_unit_test(cpp_methods_keep_their_classes),
        cmocka_unit_test(rust_functions_are_found_inside_impls),
        cmocka_unit_test(go_python_and_java_have_functions_and_methods),
        cmocka_unit_test(javascript_functions_end_where_their_indentation_does),
        cmocka_unit_test(a_file_of_no_known_language_has_no_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
