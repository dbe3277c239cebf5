// SPDX-License-Identifier: Apache-2.0
// stable_name.c - strips from a function's name what changes between builds.
#include "analysis/compare/stable_name.h"

enum { RUST_HASH_DIGITS = 16, LEAST_CRATE_HASH_DIGITS = 8 };

static const char decimal[] = "0123456789", hexadecimal[] = "0123456789abcdef", hash_digits[] = "0123456789ABCDEF";

static size_t count_at_end(tp_str text, const char *set)
{
    size_t count = 0;
    while (count < text.size && tp_is_one_of(text.data[text.size - 1 - count], set))
        count++;
    return count;
}

// Removes a marker and the run of characters after it, of which there must be at least `least`.
static bool eat_marked(tp_str *name, const char *marker, const char *set, size_t least)
{
    size_t count = count_at_end(*name, set);
    tp_str rest = tp_str_head(*name, name->size - count);
    if (count < least || !tp_str_eat_suffix(&rest, marker) || !rest.size)
        return false;
    *name = rest;
    return true;
}

// The demangled forms of a suffix: "f() [clone .isra.0]" and "f (.llvm.123)".
static bool eat_bracketed(tp_str *name, const char *opening, char bracket, const char *closing)
{
    size_t at = tp_str_find_last_byte(*name, bracket);
    if (!tp_str_ends_with(*name, closing) || at < 2 || !tp_str_starts_with(tp_str_skip(*name, at - 1), opening))
        return false;
    *name = tp_str_head(*name, at - 1);
    return true;
}

static bool eat_clone_suffix(tp_str *name)
{
    static const char *const numbered[] = {".cold.",  ".part.",       ".isra.",   ".constprop.",   ".lto_priv.",
                                           ".clone.", ".localalias.", ".__uniq.", ".specialized.", ".__part."};
    for (size_t i = 0; i < TP_COUNT_OF(numbered); i++)
        if (eat_marked(name, numbered[i], decimal, 1))
            return true;
    return eat_marked(name, ".llvm.", hash_digits, 1) || eat_marked(name, ".cold", "", 0) ||
           eat_marked(name, ".localalias", "", 0) || eat_bracketed(name, " [clone .", '[', "]") ||
           eat_bracketed(name, " (.", '(', ")");
}

// "app::parse::h0123456789abcdef", and the same while it is mangled.
static void eat_rust_hash(tp_str *name)
{
    tp_str mangled = *name;
    if (tp_str_starts_with(mangled, "_ZN") && tp_str_eat_suffix(&mangled, "E") &&
        eat_marked(&mangled, "17h", hexadecimal, RUST_HASH_DIGITS))
        *name = mangled;
    else
        eat_marked(name, "::h", hexadecimal, RUST_HASH_DIGITS);
}

// In these languages "main.cold" is a function called cold.
static bool has_dotted_names(tp_str file)
{
    static const char *const endings[] = {".go", ".java", ".kt", ".scala", ".js", ".mjs", ".ts", ".py", ".rb", NULL};
    return tp_str_ends_with_any(file, endings);
}

void tp_put_stable_name(tp_buffer *out, tp_str name, tp_str file)
{
    eat_marked(&name, ".abi0", "", 0);
    for (bool has_clones = !has_dotted_names(file); has_clones && eat_clone_suffix(&name);)
        continue;
    eat_rust_hash(&name);
    // Rust's newer mangling gives each crate a hash: "app[1a2b3c4d5e6f7a8b]::parse".
    for (tp_str before, after; tp_str_cut(name, "]::", &before, &after); name = after) {
        bool has_hash = eat_marked(&before, "[", hexadecimal, LEAST_CRATE_HASH_DIGITS);
        tp_put(out, before);
        tp_puts(out, has_hash ? "::" : "]::");
    }
    tp_put(out, name);
}
