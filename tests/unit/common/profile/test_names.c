#include "profile/names.h"
#include "unit.h"

typedef struct {
    const char *given, *expected;
} Case;

static void check_all(char *(*convert)(const char *), const Case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *result = convert(cases[i].given);
        assert_string_equal(result, cases[i].expected != NULL ? cases[i].expected : cases[i].given);
    }
}

TEST(symbols_are_demangled_and_other_text_is_left_alone)
{
    static const Case cases[] = {
        {"_ZN4Host4callEv", "Host::call"},
        {"_ZN4Host4callEv.constprop.0", "Host::call"},
        {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f"},
        {"_ZlsRSoRK2Tx@plt", "operator<<"},
        {"_ZN3app5store6append17h0123456789abcdefE", "app::store::append"},
        {"_ZN3app4main17h0123456789abcdefE.llvm.123", "app::main"},
        {"_RNvNtCs1234_3app5store6append", "app::store::append"},
        {"f", NULL},
        {"i", NULL},
        {"_Z", NULL},
        {"_Reset", NULL},
        {"", NULL},
    };
    check_all(name_demangle, cases, G_N_ELEMENTS(cases));
}

TEST(a_symbol_that_would_expand_without_end_stays_as_it_is)
{
    g_autoptr(GString) symbol = g_string_new("_Z1fI1AIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit != '\0'; digit++) {
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);
    }
    g_string_append(symbol, "Evv");
    g_autofree char *name = name_demangle(symbol->str);
    assert_string_equal(name, symbol->str);
}

TEST(normalizing_removes_only_what_differs_between_builds)
{
    static const Case cases[] = {
        {"verify.constprop.0", "verify"},
        {"verify.part.0.isra.0.cold", "verify"},
        {"verify.llvm.8812", "verify"},
        {"verify.lto_priv.0", "verify"},
        {"helper.1", "helper"},
        {"app::run::h0123456789abcdef", "app::run"},
        {"app[1a2b3c4d5e6f7a8b]::run", "app::run"},
        {"name[abi:cxx11]", "name"},
        {"Host::call(int (*)(char)) const [clone .cold]", "Host::call"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"malloc@plt", "malloc"},
        {"Less::operator()(int)", "Less::operator()"},
        {"Less::operator()", NULL},
        {"<[u8; 32] as Hash>::hash", NULL},
        {"main (app.py)", NULL},
        {"main.partition", NULL},
        {"[libc.so.6]", NULL},
        {"runtime.main.func1", NULL},
    };
    check_all(name_normalize, cases, G_N_ELEMENTS(cases));
}

TEST(paths_have_no_generic_arguments)
{
    static const Case cases[] = {
        {"db::Map<int, std::less<int> >::get<char>", "db::Map::get"},
        {"<app::Tx<u8> as core::fmt::Debug>::fmt", "app::Tx::fmt"},
        {"<&mut app::Tx as Sign>::sign", "app::Tx::sign"},
        {"<app::Log>::append::<fn() -> u8>", "app::Log::append"},
        {"app::store::<impl app::Log>::append", "app::store::append"},
        {"(anonymous namespace)::f", "f"},
        {"std::operator<< <char>", "std::operator<<"},
        {"Tx::operator->", NULL},
        {"<lost records>", ""},
        {"java.io.Reader.<init>", "java.io.Reader.<init>"},
    };
    check_all(name_path, cases, G_N_ELEMENTS(cases));
}

TEST(names_match_as_people_write_them)
{
    assert_true(name_matches("tx_size", "tx_size"));
    assert_true(name_matches("tx_size.isra.0", "tx_size"));
    assert_true(name_matches("tx_size()", "tx_size"));
    assert_true(name_matches("call", "vm::Host<int>::call"));
    assert_true(name_matches("Host::call", "vm::Host<int>::call"));
    assert_true(name_matches("Host<T>::call", "vm::Host<int>::call"));
    assert_true(name_matches("_ZN2vm4Host4callEv", "vm::Host::call"));
    assert_true(name_matches("Log::append", "<app::Log as app::Sink>::append"));
    assert_true(name_matches("Sink::append", "<app::Log as app::Sink>::append"));
    assert_true(name_matches("crate::store::append", "app::store::append"));
    assert_true(name_matches("run", "app::run::{{closure}}"));
    assert_true(name_matches("run", "run(int)::{lambda()#1}::operator()"));
    assert_true(name_matches("run", "run(int)::$_0::operator()"));
    assert_true(name_matches("Add", "example.com/shop.(*Cart).Add"));
    assert_true(name_matches("run", "main.run.func1"));
    assert_true(name_matches("Max", "main.Max[...]"));
    assert_true(name_matches("Cart.clone", "shop.Cart.clone"));
    assert_true(name_matches("run", "org.x.App.lambda$run$0"));
    assert_false(name_matches("Cart", "shop.Cart.clone"));
    assert_true(name_matches("*ed25519*", "dalek::ed25519_verify"));
    assert_true(name_matches("Host::*", "vm::Host<int>::call"));
    assert_true(name_matches("*a?c*\xff", "aab_abc_\xff"));
    assert_true(name_matches("operator<<", "log::operator<<"));

    assert_false(name_matches("tx_*e", "tx_sizes"));
    assert_false(name_matches("Tx::operator*", "Tx::operator+"));
    assert_false(name_matches("size", "tx_size"));
    assert_false(name_matches("Host::call", "vm::Ghost::call"));
    assert_false(name_matches("Host", "vm::Host::call"));
    assert_false(name_matches("Tx", "sort<app::Tx>"));
    assert_false(name_matches("", "<lost records>"));
    assert_false(name_matches("<1234>", "<5678>"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_demangled_and_other_text_is_left_alone),
        cmocka_unit_test(a_symbol_that_would_expand_without_end_stays_as_it_is),
        cmocka_unit_test(normalizing_removes_only_what_differs_between_builds),
        cmocka_unit_test(paths_have_no_generic_arguments),
        cmocka_unit_test(names_match_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
