// SPDX-License-Identifier: Apache-2.0
// demangle_test.c - names in each mode, and the bounds on hostile ones.
#include "object/demangle.h"

#include "support/check.h"

static void check_name(const char *name, tp_demangle_mode mode, const char *expected)
{
    TP_AUTO_BUFFER out = {0};
    tp_puts(&out, "<kept>");
    tp_demangle(tp_str_of(name), mode, &out);
    assert_ok(tp_buffer_finish(&out));
    tp_str text = tp_buffer_str(&out);
    assert_true(tp_str_eat(&text, "<kept>"));
    assert_str(text, expected);
}

TEST(every_mode)
{
    // The name, then short, templates, full, LLVM and GNU.
    static const char *const cases[][6] = {
        {"_ZN1AISt6vectorIiSaIiEEE1fEi.isra.0.cold", "A::f", "A<std::vector<int, std::allocator<int> > >::f",
         "A<std::vector<int, std::allocator<int> > >::f(int)",
         "A<std::vector<int, std::allocator<int>>>::f(int) (.isra.0.cold)",
         "A<std::vector<int, std::allocator<int> > >::f(int) [clone .isra.0] [clone .cold]"},
        {"_ZZ3runiENUlvE0_D2Ev", "run()::{lambda()#2}::~{lambda()#2}", "run()::{lambda()#2}::~{lambda()#2}",
         "run(int)::{lambda()#2}::~{lambda()#2}()", "run(int)::'lambda0'()::~()", "run(int)::{lambda()#2}::~run()"},
        {"_ZN3FooltIiEEvDn", "Foo::operator<", "Foo::operator< <int>", "void Foo::operator< <int>(decltype(nullptr))",
         "void Foo::operator<<int>(std::nullptr_t)", "void Foo::operator< <int>(decltype(nullptr))"},
        {"_ZN4core3ptr13drop$LT$T$GT$17h372655d96dbeb248E", "core::ptr::drop<T>", "core::ptr::drop<T>",
         "core::ptr::drop<T>", "core::ptr::drop$LT$T$GT$::h372655d96dbeb248", "core::ptr::drop<T>"},
        {"_RINvCs1FGabcd_3foo3barFEuE.cold", "foo::bar::<>", "foo::bar::<fn()>", "foo::bar::<fn()>",
         "foo::bar::<fn()> (.cold)", "foo::bar::<fn()>"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++)
        for (tp_demangle_mode mode = TP_DEMANGLE_NONE; mode <= TP_DEMANGLE_GNU; mode++)
            check_name(cases[i][0], mode, cases[i][mode]);
}

TEST(short_forms)
{
    static const char *const cases[][2] = {
        {"__ZN3foo3barEv", "foo::bar"},
        {"_ZN3foo3barEv@plt", "foo::bar@plt"},
        {"_ZNSolsEi", "std::ostream::operator<<"},
        {"_ZN3FoocvT_IiEEv", "Foo::operator int"},
        {"_ZThn8_N3FooIiE3barESt6vectorIiSaIiEE", "non-virtual thunk to Foo::bar(std::vector)"},
        {"_ZN7DerivedCI24BaseEi", "Derived::Derived"},
        {"_ZN1A1fIiTnNSt9enable_ifILb1EiE4typeELi0EEEvv", "A::f"},
        {"_Z3fooIiQ1CIT_EEvS1_", "foo"},
        {"_ZN1n1fITk1CiEEvT_", "n::f"},
        {"___Z3foov_block_invoke_2", "invocation function for block in foo"},
        {"_GLOBAL__I__Z3foov", "global constructors keyed to foo()"},
        {"_GLOBAL__sub_I_main.cc", "_GLOBAL__sub_I_main.cc"},
        {"_ZN3std12__rust_begin17h372655d96dbeb248E", "std::_rust_begin"},
        {"_RNvXCs1_3fooINtB2_3VechENtB2_4Drop4drop", "<foo::Vec<> as foo::Drop>::drop"},
        {"_RNvNCNvNtCs1_3std9panicking12default_hook011FIRST_PANIC",
         "std::panicking::default_hook::{closure#0}::FIRST_PANIC"},
        {"_Zebra", "_Zebra"},
        {"", ""},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++)
        check_name(cases[i][0], TP_DEMANGLE_SHORT, cases[i][1]);
    check_name("_ZN1AI1BIiJEEE1fEv", TP_DEMANGLE_TEMPLATES, "A<B<int> >::f");
}

TEST(plain_cxx_names_are_shortened)
{
    check_name("std::map<int, std::pair<a, b> >::find(int const&) const", TP_DEMANGLE_SHORT, "std::map::find const");
    check_name("A<int>::f(int)", TP_DEMANGLE_TEMPLATES, "A<int>::f");
    check_name("A<int>::f(int)", TP_DEMANGLE_FULL, "A<int>::f(int)");
    check_name("A<int>::operator->()<x>", TP_DEMANGLE_SHORT, "A::operator->");
    check_name("f<(anonymous namespace)::A, main(int)::<lambda(int)> >", TP_DEMANGLE_TEMPLATES,
               "f<(anonymous namespace)::A, main::<lambda> >");
    check_name("operator()<int>", TP_DEMANGLE_SHORT, "operator()");
    check_name("operator< <int>", TP_DEMANGLE_SHORT, "operator<");
    check_name("operator*<int>", TP_DEMANGLE_SHORT, "operator*");
    check_name("A::operator<=>(A const&)", TP_DEMANGLE_SHORT, "A::operator<=>");
    check_name("(anonymous namespace)::crunch<long>(int)", TP_DEMANGLE_SHORT, "(anonymous namespace)::crunch");
    check_name("main::{lambda(int)#1}::operator()(int)", TP_DEMANGLE_SHORT, "main::{lambda(int)#1}::operator()");
    check_name("A::operator<(A)", TP_DEMANGLE_SHORT, "A::operator<");
}

TEST(names_of_other_languages_stay_whole)
{
    static const char *const names[] = {
        "<shop::Cart as core::clone::Clone>::clone",
        "core::num::<impl u8>::pow",
        "java.util.HashMap.<init>",
        "main.(*List[...]).Push",
        "main.(*Server).run.Map[...].func1",
        "sync.OnceValue[go.shape.func(int) error]",
        "-[NSString(Extras) trim]",
        "<module>",
        "py::<module>:/srv/job.py",
        "shop::Cart::<clinit>",
        "Lshop/Cart;::<init>",
        "int shop.Cart.total(int[])",
        "System.Collections.Generic.List<int>.Add(int)",
        "JS:*total /srv/(old)/cart.js:3",
        "run()::<lambda(int)>",
        "block in <main>",
        "JS:*<anonymous> /srv/app.js:3",
        "RegExp: (a|b)[0-9]",
        "(garbage collector)",
    };
    for (size_t i = 0; i < TP_COUNT_OF(names); i++)
        check_name(names[i], TP_DEMANGLE_SHORT, names[i]);
}

TEST(spellings_of_other_tools_are_demangled)
{
    static const char *const cases[][2] = {
        {"_$LT$shop..Cart$u20$as$u20$core..clone..Clone$GT$::clone::h0123456789abcdef",
         "<shop::Cart as core::clone::Clone>::clone"},
        {"shop::run::_$u7b$$u7b$closure$u7d$$u7d$", "shop::run::{{closure}}"},
        {"shop::total::h372655d96dbeb248.llvm.77", "shop::total"},
        {"std::__rust_begin::h372655d96dbeb248 (.llvm.77)", "std::__rust_begin"},
        {"shop`shop::total::h372655d96dbeb248", "shop`shop::total"},
        {"shop`_RNvNtCs4fqI2P2rA04_4shop4cart5total", "shop`shop::cart::total"},
        {"libc++.1.dylib`_ZN3foo3barEv", "libc++.1.dylib`foo::bar"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        assert_true(tp_looks_mangled(tp_str_of(cases[i][0])));
        check_name(cases[i][0], TP_DEMANGLE_SHORT, cases[i][1]);
        check_name(cases[i][0], TP_DEMANGLE_NONE, cases[i][0]);
    }
    assert_false(tp_looks_mangled(TP_STR("shop`main")));
    check_name("shop`_Zebra", TP_DEMANGLE_SHORT, "shop`_Zebra");
    check_name("shop::hash::habc", TP_DEMANGLE_SHORT, "shop::hash::habc");
}

static void check_stays_mangled(tp_buffer *name)
{
    check_name(tp_buffer_cstring(name), TP_DEMANGLE_FULL, tp_buffer_cstring(name));
    name->size = 0;
}

TEST(a_crate_without_a_name_stays_mangled)
{
    check_name("_RCsEs_0", TP_DEMANGLE_SHORT, "_RCsEs_0");
}

TEST(hostile_names_stay_mangled)
{
    TP_AUTO_BUFFER name = {0};
    for (size_t depth = 2000; depth < 1000000; depth *= 8) {
        tp_puts(&name, "_Z1f");
        tp_put_repeated(&name, 'P', depth);
        tp_puts(&name, "i");
        check_stays_mangled(&name);
    }

    tp_puts(&name, "_Z1f1A1PIS_S_E"); // each parameter holds the one before it twice
    for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        tp_printf(&name, "S0_IS%c_S%c_E", *id, *id);
    check_stays_mangled(&name);

    tp_puts(&name, "_RINvC1a1bFGzzzzzzzzz_EuE"); // 62^9 lifetimes, printed
    check_stays_mangled(&name);
    tp_puts(&name, "_RNvMINvC1a1bFGzzzzzzzzz_EuEh1f"); // and in a path that is skipped
    check_stays_mangled(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode),
        cmocka_unit_test(short_forms),
        cmocka_unit_test(plain_cxx_names_are_shortened),
        cmocka_unit_test(names_of_other_languages_stay_whole),
        cmocka_unit_test(spellings_of_other_tools_are_demangled),
        cmocka_unit_test(a_crate_without_a_name_stays_mangled),
        cmocka_unit_test(hostile_names_stay_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
