// SPDX-License-Identifier: Apache-2.0
// flame_captions_test.c - short names keep what tells functions apart.
#include "analysis/flame/captions.h"
#include "support/check.h"

static tp_flame_frame function_frame(const char *name)
{
    return (tp_flame_frame){tp_str_of(name), strlen(name), .function = tp_str_of(name), .file = TP_STR("")};
}

// `expected` has the captions after the full name, joined by " | ".
static void check_captions(tp_flame_frame frame, const char *expected)
{
    TP_AUTO_ARENA arena = {0};
    tp_captions captions;
    assert_ok(tp_flame_captions(&frame, &arena, &captions));
    TP_AUTO_BUFFER joined = {0};
    for (size_t i = 1; i < captions.count; i++) {
        tp_puts(&joined, i > 1 ? " | " : "");
        tp_put(&joined, captions.texts[i]);
    }
    assert_str(tp_buffer_str(&joined), expected);
}

TEST(functions_of_each_language)
{
    static const char *const cases[][2] = {
        {"main", ""},
        {"main.cold", ""},
        {"sift.part.0", ""},
        {"net/http.(*conn).serve", "http.conn.serve | conn.serve | serve"},
        {"example.com/yaml/v3.Parse", "yaml/v3.Parse | Parse"},
        {"main.serve.func1.2", "serve.func1.2"},
        {"slices.Sort[go.shape.[]a/b.T]", "slices.Sort | Sort"},
        {"geo::Vec::operator+=", "Vec::operator+= | operator+="},
        {"geo::Vec<int>::operator<<(int) const", "geo::Vec::operator<< | Vec::operator<< | operator<<"},
        {"geo::operator/", "operator/"},
        {"a::Ptr::operator->", "Ptr::operator-> | operator->"},
        {"Arena::operator new[](unsigned long)", "Arena::operator new[] | operator new[]"},
        {"a::Name::operator std::string", "Name::operator std::string | operator std::string"},
        {"std::less::operator()", "less::operator()"},
        {"(anonymous namespace)::step", "step"},
        {"sim::run(int)::{lambda(int)#1}::operator()(int) const",
         "sim::run::{lambda}::operator() | run::{lambda}::operator() | run::{lambda}"},
        {"main::$_0::operator()", "main::$_0"},
        {"<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", "Vec::drop | drop"},
        {"core::fmt::num::<impl core::fmt::Debug for u8>::fmt", "core::fmt::num::u8::fmt | u8::fmt | fmt"},
        {"std::rt::start::{{closure}}::h0123456789abcdef",
         "std::rt::start::{{closure}} | rt::start::{{closure}} | start::{{closure}}"},
        {"core::ptr::drop_in_place::<a::B>", "core::ptr::drop_in_place | ptr::drop_in_place | drop_in_place"},
        {"java.util.HashMap.<init>", "util.HashMap.<init> | HashMap.<init>"},
        {"JS:*render /srv/app/view.js:10:3", "JS:*render"},
        {"(garbage collector)", ""},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++)
        check_captions(function_frame(cases[i][0]), cases[i][1]);
}

TEST(an_instantiation_keeps_its_arguments_longest)
{
    tp_flame_frame frame = function_frame("geo::Box<int>::fill");
    frame.function = TP_STR("geo::Box::fill");
    check_captions(frame, "Box<int>::fill | fill");
}

TEST(files_and_lines)
{
    tp_flame_frame frame = function_frame("a::f:12");
    frame.stem_size = frame.function.size = 4;
    check_captions(frame, "f:12");
    check_captions((tp_flame_frame){TP_STR("/src/net/dial.c"), 15, .file = TP_STR("/src/net/dial.c")},
                   "net/dial.c | dial.c");
    check_captions((tp_flame_frame){TP_STR("[libc.so.6]"), 11}, "");
}

TEST(any_text_gets_ever_shorter_captions)
{
    static const char *const pieces[] = {"<", ">",        "(",  ")",  "[", "{", "::",    ":",     ".",       "/",
                                         " ", "operator", "->", "v2", "a", "1", "impl ", " for ", "{lambda", "*"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        TP_AUTO_BUFFER name = {0};
        for (uint64_t count = test_random(&seed) % 40 + 1; count > 0; count--)
            tp_puts(&name, pieces[test_random(&seed) % TP_COUNT_OF(pieces)]);
        tp_flame_frame frame = function_frame(tp_buffer_cstring(&name));
        TP_AUTO_ARENA arena = {0};
        tp_captions captions;
        assert_ok(tp_flame_captions(&frame, &arena, &captions));
        for (size_t i = 1; i < captions.count; i++)
            assert_in_range(captions.texts[i].size, 1, captions.texts[i - 1].size - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_of_each_language),
        cmocka_unit_test(an_instantiation_keeps_its_arguments_longest),
        cmocka_unit_test(files_and_lines),
        cmocka_unit_test(any_text_gets_ever_shorter_captions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
