// SPDX-License-Identifier: Apache-2.0
// own_code.c - what the standard libraries and runtimes of C, C++, Go, Rust, Java and Node look like.
// A rule that could fit a user's function applies only where no source file says otherwise.
#include "analysis/own_code.h"

#include "base/error.h"

typedef bool text_test(tp_str text, const char *word);

// The words are separated by blanks.
static bool any_word(text_test *test, tp_str text, const char *words)
{
    char word[64];
    for (tp_str rest = tp_str_of(words), next; tp_str_next_item(&rest, ' ', &next);) {
        next = tp_str_head(next, sizeof word - 1);
        memcpy(word, next.data, next.size);
        word[next.size] = '\0';
        if (test(text, word))
            return true;
    }
    return false;
}

bool tp_is_library_binary(tp_str path)
{
    static const char prefixes[] =
        "libc.so libc-2. libm.so libm-2. libmvec. libdl. libdl-2. librt. librt-2. libpthread. libpthread-2. "
        "libresolv. libnss_ ld-linux ld-2. ld64.so ld.so ld-musl libc.musl libstdc++ libc++ libgcc_s. libunwind. "
        "libatomic. libgomp. libomp. libasan. libtsan. libubsan. liblsan. libclang_rt. libtcmalloc libprofiler. "
        "libjemalloc. libmimalloc libstd- libjvm. libjava. libjli. libnio. libnode. libv8 linux-vdso linux-gate "
        "vmlinux [vdso] [vsyscall] [kernel. libsystem_ libSystem. libdyld. ntdll. kernel32. ucrtbase. msvcrt.";
    tp_str name = tp_path_base(path);
    return any_word(tp_str_starts_with, name, prefixes) || any_word(tp_str_ends_with, name, ".ko .ko.xz .ko.zst");
}

static bool is_library_source(tp_str file)
{
    static const char folders[] =
        "/include/c++/ /lib/gcc/ /lib/clang/ /libstdc++-v3/ /libcxx/ /libcxxabi/ /libgcc/ /compiler-rt/ /sysdeps/ "
        "/glibc-2. /usr/include/bits/ -linux-gnu/bits/ /rustc/ /rust/deps/ /rustlib/src/ /library/std/src/ "
        "/library/core/src/ /library/alloc/src/";
    // Debian builds glibc with relative paths.
    static const char starts[] = "node: library/std/src/ library/core/src/ library/alloc/src/ sysdeps/ ./csu/ ./nptl/";
    return any_word(tp_str_starts_with, file, starts) || any_word(tp_str_contains, file, folders);
}

// Go: the first element of the import path is one of the standard library's, which have no dot.
static bool is_go_library(tp_str name, tp_str file)
{
    static const char roots[] =
        "archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag "
        "fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime "
        "slices sort strconv strings structs sync syscall testing text time unicode unique unsafe vendor weak";
    size_t end = 0;
    while (end < name.size && name.data[end] != '.' && name.data[end] != '/')
        end++;
    tp_str root = tp_str_head(name, end), rest = tp_str_skip(name, end + 1);
    if (tp_str_starts_with(name, "type:") || tp_str_starts_with(name, "type.."))
        return true;
    if (end == name.size) // assembly and cgo helpers have no package
        return any_word(tp_str_ends_with, file, ".s .go .c") &&
               (any_word(tp_str_contains, file, "/src/runtime/ /src/internal/bytealg/") ||
                any_word(tp_str_starts_with, file, "runtime/ internal/bytealg/")) &&
               (!tp_str_ends_with(file, ".c") || tp_str_contains(file, "runtime/cgo/"));
    // "go.uber.org/zap.New" starts with a host, not with the package go.
    tp_str before_arguments = tp_str_head(rest, tp_str_find_byte(rest, '['));
    if (name.data[end] == '.' && tp_str_contains(before_arguments, "/"))
        return false;
    return any_word(tp_str_is, root, roots);
}

// "<alloc::vec::Vec<T> as app::Trait>::f" is written where the trait is, unless both are the library's.
static bool is_rust_library(tp_str name)
{
    static const char crates[] = "std:: core:: alloc:: hashbrown:: compiler_builtins:: panic_unwind:: __rust __rdl_ "
                                 "__rg_ rust_begin_unwind rust_panic";
    if (!tp_str_eat(&name, "<"))
        return any_word(tp_str_starts_with, name, crates);
    tp_str type, trait;
    bool has_trait = tp_str_cut(name, " as ", &type, &trait);
    while (tp_str_eat(&type, "&") || tp_str_eat(&type, "mut ") || tp_str_eat(&type, "*const ") ||
           tp_str_eat(&type, "*") || tp_str_eat(&type, "dyn "))
        continue;
    bool is_library_type = any_word(tp_str_starts_with, type, crates) || !tp_str_contains(type, "::");
    return is_library_type && (!has_trait || any_word(tp_str_starts_with, trait, crates));
}

// With full demangling, a template function's name starts with its return type.
static tp_str without_return_type(tp_str name)
{
    size_t start = 0, depth = 0;
    for (size_t at = 0; at < name.size; at++) {
        char c = name.data[at];
        tp_str rest = tp_str_skip(name, at);
        if (depth == 0 &&
            (tp_str_starts_with(rest, "operator") || (c == '(' && !tp_str_starts_with(rest, "(anonymous namespace)"))))
            break;
        depth += c == '<' || c == '(';
        depth -= depth > 0 && (c == '>' || c == ')');
        start = c == ' ' && depth == 0 ? at + 1 : start;
    }
    return tp_str_skip(name, start);
}

static bool is_cpp_library(tp_str name)
{
    static const char prefixes[] =
        "std:: __gnu_cxx:: __gnu_debug:: __cxxabiv1:: __cxa_ __gxx_ __gthread _Unwind_ __libc_ __GI_ _IO_ _dl_ _int_ "
        "__pthread_ __vdso_ __mem __str __asan __tsan __msan __sanitizer __interceptor_ ___interceptor_ __memprof "
        "tcmalloc:: _ZNSt _ZNKSt _ZSt _ZN9__gnu_cxx _Znw _Zna _Zdl _Zda";
    name = without_return_type(name);
    return any_word(tp_str_starts_with, name, prefixes) || tp_str_starts_with(name, "operator new") ||
           tp_str_starts_with(name, "operator delete");
}

// What is linked in statically, or comes without a mapping.
static bool is_c_library(tp_str name, tp_str file)
{
    static const char allocators[] = "malloc calloc realloc free cfree memalign posix_memalign aligned_alloc valloc "
                                     "_start start_thread clone clone3 __clone __clone3 __restore_rt";
    static const char prefixes[] = "tc_ je_ mi_ pthread_ __";
    static const char common[] =
        "memcpy memmove memset memcmp memchr strlen strcmp strncmp strcpy strncpy strcat strchr strrchr strstr strdup "
        "strndup strtol strtod qsort qsort_r msort_with_tmp bsearch printf fprintf sprintf snprintf vfprintf vsnprintf "
        "asprintf vasprintf puts fputs fgets getline getdelim fopen fclose fread fwrite fflush read write open close "
        "mmap munmap brk sbrk syscall sysmalloc malloc_consolidate exit sin cos tan exp log pow sqrt";
    return any_word(tp_str_is, name, allocators) ||
           (file.size == 0 && (any_word(tp_str_is, name, common) || any_word(tp_str_starts_with, name, prefixes)));
}

static bool is_java_library(tp_str name)
{
    static const char packages[] = "java. javax. jdk. sun. com.sun. kotlin. scala. java/ javax/ jdk/ sun/ com/sun/ "
                                   "Ljava/ Ljavax/ Ljdk/ Lsun/ Lcom/sun/ JVM_ Java_java_ Java_sun_ Java_jdk_";
    return any_word(tp_str_starts_with, name, packages) ||
           any_word(tp_str_is, name, "Interpreter call_stub STUB JavaMain ThreadJavaMain");
}

// V8 gives its built-in functions no file, and its map files put the script after the name.
static bool is_node_library(tp_str name, tp_str file)
{
    static const char prefixes[] = "v8:: node:: uv_ Builtins_ Builtin: BytecodeHandler: Stub: RegExp:";
    static const char states[] = "(root) (program) (idle)";
    return any_word(tp_str_starts_with, name, prefixes) || tp_str_contains(name, " node:") ||
           (file.size == 0 && (any_word(tp_str_is, name, states) || tp_str_is(name, "(garbage collector)")));
}

bool tp_is_library_function(tp_str name, tp_str file)
{
    if (is_library_source(file))
        return true;
    if (tp_str_ends_with(file, ".go") || tp_str_ends_with(file, ".s"))
        return is_go_library(name, file);
    if (any_word(tp_str_ends_with, file, ".js .mjs .cjs .ts .py .rb"))
        return false;
    bool may_be_go = file.size == 0 || tp_str_is(file, "<autogenerated>") || tp_str_ends_with(file, ".c");
    // A crate or namespace of the user's may be called core or alloc, and then its file is not the toolchain's.
    bool may_be_rust = file.size == 0 || !any_word(tp_str_ends_with, file, ".rs .cc .cpp .cxx .h .hh .hpp");
    return (may_be_go && is_go_library(name, file)) || (may_be_rust && is_rust_library(name)) || is_cpp_library(name) ||
           is_c_library(name, file) || is_java_library(name) || is_node_library(name, file);
}
