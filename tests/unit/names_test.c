// SPDX-License-Identifier: Apache-2.0
// names_test.c - short names, paths, names for pruning, suggestions, durations, and what counts as library code.
#include "analysis/names.h"
#include "analysis/nearest_names.h"
#include "analysis/own_code.h"
#include "analysis/prune.h"
#include "report/times.h"
#include "sources/trim.h"
#include "support/check.h"

typedef const char *const text_pair[2];

TEST(short_names)
{
    static const text_pair cases[] = {
        {"", ""},
        {"main", "main"},
        {"net/http.(*conn).serve", "http.(*conn).serve"},
        {"example.com/a/v12/b.F", "b.F"},
        {"example.com/a/v2.F", "a.F"},
        {"example.com/a/v1.F", "v1.F"},
        {"a/b.F[c/d.T]", "b.F[c/d.T]"},
        {"a/b/c", "a/b/c"},
        {"java.util.List.add(int)", "List.add"},
        {"a.b.C$D.<init>", "C$D.<init>"},
        {"a.b.C.Upper", "a.b.C.Upper"},
        {"a::b::C::~C", "C::~C"},
        {"a::B::C::f<int>(std::pair<int, int>) const", "C::f<int>(std::pair<int, int>"},
        {"a::_B::f::g", "_B::f"},
        {"B::f", "B::f"},
        {"a::b::f", "a::b::f"},
        {"(anonymous namespace)::a::B::f", "B::f"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        TP_AUTO_BUFFER out = {0};
        tp_put_short_name(&out, tp_str_of(cases[i][0]));
        assert_str(tp_buffer_str(&out), cases[i][1]);
    }
}

TEST(trimmed_paths)
{
    assert_str(tp_trim_source_path(TP_STR("/src/a/b.c"), "/x:/src/", "/home/a"), "a/b.c");
    assert_str(tp_trim_source_path(TP_STR("/srcs/b.c"), "/src", ""), "/srcs/b.c");
    assert_str(tp_trim_source_path(TP_STR("/build/app/lib/app/b.c"), "", "/x:/home/app/"), "lib/app/b.c");
    assert_str(tp_trim_source_path(TP_STR("/proc/self/cwd/./b.c"), "/src", ""), "b.c");
}

TEST(names_for_pruning)
{
    assert_str(tp_name_for_pruning(TP_STR(".f(int)")), "f");
    assert_str(tp_name_for_pruning(TP_STR("(anonymous namespace)::A::operator()(int)")),
               "(anonymous namespace)::A::operator()");
    assert_str(tp_name_for_pruning(TP_STR("main.(*T).f")), "main.");
}

TEST(nearest_names_are_ranked_by_edits_then_length)
{
    const tp_str names[] = {TP_STR("pkg.parseRows"), TP_STR("parsedRow"), TP_STR("other"),
                            TP_STR("parseRow"),      TP_STR("parseRow"),  TP_STR("a.parsedRow")};
    TP_AUTO_BUFFER out = {0};
    tp_put_nearest_names(&out, TP_STR("^parserow$"), names, TP_COUNT_OF(names));
    assert_str(tp_buffer_str(&out), " (nearest names: parseRow, pkg.parseRows, parsedRow)");
}

TEST(durations)
{
    static const struct {
        int64_t nanos;
        const char *text;
    } cases[] = {
        {7, "7ns"}, {1500, "1.5µs"}, {-2003000, "-2.003ms"}, {60000000000, "1m0s"}, {3600500000000, "1h0m0.5s"}};
    for (size_t i = 0; i < TP_COUNT_OF(cases); i++) {
        TP_AUTO_BUFFER out = {0};
        tp_put_duration(&out, cases[i].nanos);
        assert_str(tp_buffer_str(&out), cases[i].text);
    }
}

static void check_ownership(const text_pair *cases, size_t count, bool is_library)
{
    for (size_t i = 0; i < count; i++)
        if (tp_is_library_function(tp_str_of(cases[i][0]), tp_str_of(cases[i][1])) != is_library)
            fail_msg("%s in \"%s\" is misjudged", cases[i][0], cases[i][1]);
}

TEST(library_functions)
{
    static const text_pair cases[] = {
        {"malloc", ""},
        {"__libc_start_main", "../csu/libc-start.c"},
        {"operator new[]", ""},
        {"std::vector::push_back", ""},
        {"void std::sort<int*>(int*, int*)", ""},
        {"operator()", "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/std_function.h"},
        {"runtime.mallocgc", "/usr/local/go/src/runtime/malloc.go"},
        {"net/http.(*conn).serve", "net/http/server.go"},
        {"slices.Sort[example.com/a.T]", ""},
        {"aeshashbody", "/opt/go/src/runtime/asm_amd64.s"},
        {"main.parse.Lines.func1", "strings/iter.go"},
        {"example.com/app.parse.Lines.func1", "/usr/lib/go-1.24/src/strings/iter.go"},
        {"runtime.mallocgc", "GOROOT/src/runtime/malloc.go"},
        {"runtime.mallocgc", "external/go_sdk/src/runtime/malloc.go"},
        {"cfree@GLIBC_2.2.5", ""},
        {"memcpy@plt", ""},
        {"sysmalloc", "malloc.o"},
        {"execute_native_thread_routine", "thread.o"},
        {"hashbrown::raw::RawTable::reserve", "/usr/src/rustc-1.63.0/vendor/hashbrown/src/raw/mod.rs"},
        {"[libc.so.6]", ""},
        {"[vdso]", ""},
        {"do_syscall_64_[k]", ""},
        {"alloc::raw_vec::finish_grow", ""},
        {"<alloc::vec::Vec<T> as core::clone::Clone>::clone", ""},
        {"{closure#0}", "/rustc/0123abcd/library/core/src/ops/function.rs"},
        {"java.util.HashMap.put", "HashMap.java"},
        {"Ljava/lang/String;::hashCode", ""},
        {"Module._load", "node:internal/modules/cjs/loader"},
        {"JS:~compile node:internal/bootstrap/realm:380:3", ""},
        {"v8::internal::Heap::Scavenge", ""},
        {"byte[] java.util.Arrays.copyOf(byte[], int)", ""},
        {"shop.Cart java.util.Optional.get()", ""},
        {"java/lang/String.hashCode_[j]", ""},
        {"StubRoutines (1)", ""},
        {"I2C/C2I adapters", ""},
        {"fast_new_instance Runtime1 stub", ""},
        {"_new_array_Java", ""},
        {"net.netFD.Read.func1", ""},
        {"net/http.Header.clone", ""},
        {"io.discard.Write", ""},
        {"raw_decode", "/usr/lib/python3.11/json/decoder.py"},
        {"raw_decode", "json/decoder.py"},
        {"_bootstrap", "threading.py"},
        {"_find_and_load", "<frozen importlib._bootstrap>"},
        {"py::JSONDecoder.decode:/opt/conda/lib/python3.12/json/decoder.py", ""},
        {"_PyEval_EvalFrameDefault", "../Python/ceval.c"},
        {"PyObject_Vectorcall", ""},
    };
    check_ownership(cases, TP_COUNT_OF(cases), true);
}

TEST(own_functions)
{
    static const text_pair cases[] = {
        {"main", "main.c"},
        {"read", "/home/me/io.c"},
        {"std::string describe<int>(int)", ""},
        {"core::Engine::run", "/home/me/engine.cc"},
        {"main.main", "/home/me/src/app/main.go"},
        {"main.main.func1", "/home/me/src/index/main.go"},
        {"example.com/app/internal/store.(*DB).Get.func1", "/src/internal/store/db.go"},
        {"example.com/app/internal/store.Open.func1", "/go/src/internal/store/db.go"},
        {"example.com/app/internal/store.Open.func1", "internal/store/db.go"},
        {"[shop]", ""},
        {"go.uber.org/zap.New", ""},
        {"database/store.Get", "/home/me/database/store/get.go"},
        {"example.com/app/runtime.Start", "example.com/app/runtime/start.go"},
        {"<app::Cart as core::clone::Clone>::clone", ""},
        {"<alloc::vec::Vec<T> as app::Price>::price", ""},
        {"com.shop.Order.price", "Order.java"},
        {"free", "/opt/app/pool.js"},
        {"java.lang.String shop.Receipt.render(int, java.util.List)", ""},
        {"io.shop.Receipt.render", ""},
        {"net/shop/Receipt.render_[j]", ""},
        {"dot", "/usr/lib/python3.11/site-packages/numpy/core/numeric.py"},
        {"load", "shop/json/reader.py"},
        {"py::main:/srv/shop/queue.py", ""},
        {"PyInit_shop", ""},
    };
    check_ownership(cases, TP_COUNT_OF(cases), false);
}

TEST(library_binaries)
{
    assert_true(tp_is_library_binary(TP_STR("/usr/lib/libstdc++.so.6.0.30"), false));
    assert_true(tp_is_library_binary(TP_STR("[kernel.kallsyms]_text"), false));
    assert_true(tp_is_library_binary(TP_STR("/usr/bin/node"), true));
    assert_false(tp_is_library_binary(TP_STR("/usr/bin/node"), false));
    assert_true(tp_is_library_binary(TP_STR("/usr/bin/python3.11"), false));
    assert_true(tp_is_library_binary(TP_STR("/usr/lib/python3.11/lib-dynload/_json.so"), false));
    assert_false(tp_is_library_binary(TP_STR("/usr/bin/python-lint"), false));
    assert_false(tp_is_library_binary(TP_STR("/usr/lib/libcurl.so.4"), false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_names),       cmocka_unit_test(trimmed_paths),
        cmocka_unit_test(names_for_pruning), cmocka_unit_test(nearest_names_are_ranked_by_edits_then_length),
        cmocka_unit_test(durations),         cmocka_unit_test(library_functions),
        cmocka_unit_test(own_functions),     cmocka_unit_test(library_binaries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
