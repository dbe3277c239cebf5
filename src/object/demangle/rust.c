// SPDX-License-Identifier: Apache-2.0
// rust.c - Rust names, in the legacy scheme (_ZN...17h<hash>E) and in v0 (_R...).
#include <errno.h>
#include <libiberty/demangle.h>

#include "object/demangle/parts.h"

// libiberty's Rust demangler tells digits and letters by this table. Its own copy lacks the linking exception
// that the demanglers have, and this definition keeps it out of the program.
extern const unsigned short _sch_istable[256];
const unsigned short _sch_istable[256] = {['0' ... '9'] = 0x04, ['a' ... 'z'] = 0x08, ['A' ... 'Z'] = 0x80};

static bool print_name(const char *name, tp_buffer *out)
{
    tp_demangle_sink sink;
    sink.out = out;
    sink.limit = out->size + TP_MAX_DEMANGLED_SIZE;
    if (setjmp(sink.too_long))
        return false;
    errno = 0;
    bool printed = rust_demangle_callback(name, 0, tp_demangle_emit, &sink);
    tp_buffer_fail(out, !printed && errno == ENOMEM ? tp_error_nomem() : NULL);
    return printed && !out->error;
}

// libiberty counts up to a binder's number of lifetimes (FG<number>_ or DG<number>_), however large, even where it
// prints nothing. The same letters occur in hashes and identifiers; there, any other letter parses as well as G.
static bool has_huge_binder(tp_str name, tp_buffer *out)
{
    char probe[TP_MAX_MANGLED_SIZE + 1];
    memcpy(probe, name.data, name.size + 1);
    bool suspect = false;
    for (size_t i = 1; i + 3 < name.size; i++) {
        const char *at = name.data + i;
        if (at[0] == 'G' && (at[-1] == 'F' || at[-1] == 'D') && at[1] != '_' && at[2] != '_') {
            probe[i] = 'Z';
            suspect = true;
        }
    }
    size_t start = out->size;
    bool is_binder = suspect && !print_name(probe, out);
    out->size = start;
    return is_binder;
}

// pprof: in a legacy name, each identifier loses a leading underscore.
static void put_without_underscores(tp_str name, tp_buffer *out)
{
    tp_puts(out, "_ZN");
    name = tp_str_skip(name, strlen("_ZN"));
    for (uint64_t length; tp_str_eat_uint(&name, 10, &length);) {
        tp_str identifier = tp_str_head(name, length);
        name = tp_str_skip(name, length);
        bool drop = identifier.size > 1 && identifier.data[0] == '_' && !strchr("$0123456789", identifier.data[1]);
        tp_put_uint(out, length - drop);
        tp_put(out, tp_str_skip(identifier, drop));
    }
    tp_put(out, name);
}

static bool demangle_legacy(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    // To LLVM, it is a C++ name.
    if (mode == TP_DEMANGLE_LLVM || !tp_str_starts_with(name, "_ZN") || !tp_str_contains(name, "17h"))
        return false;
    if (mode == TP_DEMANGLE_GNU)
        return print_name(name.data, out);
    TP_AUTO_BUFFER edited = {0};
    put_without_underscores(name, &edited);
    bool printed = print_name(tp_buffer_cstring(&edited), out);
    tp_buffer_fail(out, tp_buffer_finish(&edited));
    return printed;
}

bool tp_demangle_rust(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    if (!tp_str_starts_with(name, "_R"))
        return demangle_legacy(name, mode, out);
    size_t start = out->size;
    if (has_huge_binder(name, out) || !print_name(name.data, out) || out->size == start)
        return false;
    if (mode == TP_DEMANGLE_SHORT)
        tp_empty_generic_arguments(out, start);
    tp_str suffix = tp_str_skip(name, tp_str_find_byte(name, '.'));
    if (mode == TP_DEMANGLE_LLVM && suffix.size > 0)
        tp_printf(out, " (%s)", suffix.data);
    return true;
}

// Without LLVM's ".llvm.123", which its demangler writes as " (.llvm.123)".
static tp_str without_llvm_suffix(tp_str name)
{
    tp_str stem = tp_str_head(name, tp_str_find(name, TP_STR(".llvm.")));
    if (stem.size < name.size)
        tp_str_eat_suffix(&stem, " (");
    return stem;
}

// Removes "::h0123456789abcdef".
static bool eat_hash(tp_str *name)
{
    enum { DIGITS = 16 };
    tp_str rest = *name;
    if (rest.size <= DIGITS)
        return false;
    for (size_t i = rest.size - DIGITS; i < rest.size; i++)
        if (!tp_is_one_of(rest.data[i], "0123456789abcdef"))
            return false;
    rest.size -= DIGITS;
    if (!tp_str_eat_suffix(&rest, "::h") || !rest.size)
        return false;
    *name = rest;
    return true;
}

bool tp_is_half_demangled_rust(tp_str name)
{
    if (name.size > TP_MAX_MANGLED_SIZE || !tp_str_contains(name, "::"))
        return false;
    name = without_llvm_suffix(name);
    for (size_t i = 0; i < name.size; i++)
        if (!tp_is_alphanumeric(name.data[i]) && !tp_is_one_of(name.data[i], "_$.:"))
            return false;
    return eat_hash(&name) || tp_str_contains(name, "$LT$") || tp_str_contains(name, "$u7b$");
}

// It is mangled again, with a hash that libiberty accepts.
bool tp_finish_demangling_rust(tp_str name, tp_buffer *out)
{
    name = without_llvm_suffix(name);
    eat_hash(&name);
    TP_AUTO_BUFFER mangled = {0};
    tp_puts(&mangled, "_ZN");
    while (name.size) {
        tp_str identifier = tp_str_head(name, tp_str_find(name, TP_STR("::")));
        if (!identifier.size || tp_is_digit(identifier.data[0]))
            return false;
        tp_put_uint(&mangled, identifier.size);
        tp_put(&mangled, identifier);
        name = tp_str_skip(name, identifier.size + strlen("::"));
    }
    tp_puts(&mangled, "17h0123456789abcdefE");
    bool printed = print_name(tp_buffer_cstring(&mangled), out);
    tp_buffer_fail(out, tp_buffer_finish(&mangled));
    return printed;
}
