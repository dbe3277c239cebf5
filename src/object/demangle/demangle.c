// SPDX-License-Identifier: Apache-2.0
// demangle.c - picks the demangler for a name.
#include "object/demangle/parts.h"

void tp_demangle_emit(const char *text, size_t size, void *target)
{
    tp_demangle_sink *sink = target;
    tp_put(sink->out, (tp_str){text, size});
    // The Rust demangler holds heap memory while it prints a non-ASCII identifier, so wait for other text.
    bool may_leave = size > 0 && !tp_is_alphanumeric(text[size - 1]) && (text[size - 1] & 0x80) == 0;
    if ((sink->out->size > sink->limit || sink->out->error) && may_leave)
        longjmp(sink->too_long, 1);
}

static bool demangle_exactly(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    if (name.size < 3 || name.size > TP_MAX_MANGLED_SIZE || name.data[0] != '_' || !strchr("ZRG", name.data[1]) ||
        memchr(name.data, '\0', name.size))
        return false;
    char copy[TP_MAX_MANGLED_SIZE + 1];
    *(char *)mempcpy(copy, name.data, name.size) = '\0';
    name.data = copy;

    size_t start = out->size;
    if (tp_demangle_rust(name, mode, out))
        return true;
    out->size = start;
    if (tp_demangle_cxx(name, mode, out))
        return true;
    out->size = start;
    return false;
}

// Apple's blocks: ___Z<function>_block_invoke, perhaps with a number.
static bool demangle_block(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    tp_str function, number;
    if (!tp_str_starts_with(name, "___Z") || !tp_str_cut(tp_str_skip(name, 2), "_block_invoke", &function, &number))
        return false;
    size_t start = out->size;
    tp_puts(out, "invocation function for block in ");
    if (demangle_exactly(function, mode, out))
        return true;
    out->size = start;
    return false;
}

static bool demangle_symbol(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    return demangle_exactly(name, mode, out) || demangle_block(name, mode, out);
}

static bool demangle_symbol_or_stub(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    bool is_stub = tp_str_eat_suffix(&name, "@plt");
    // macOS puts one more underscore before every name.
    if (!tp_str_starts_with(name, "_") ||
        (!demangle_symbol(name, mode, out) && !demangle_symbol(tp_str_skip(name, 1), mode, out)))
        return false;
    tp_puts(out, is_stub ? "@plt" : "");
    return true;
}

// The length of DTrace's "module`", or 0.
static size_t module_prefix_length(tp_str name)
{
    size_t at = tp_str_find_byte(name, '`');
    return at < name.size ? at + 1 : 0;
}

bool tp_looks_mangled(tp_str name)
{
    name = tp_str_skip(name, module_prefix_length(name));
    return tp_str_starts_with(name, "_Z") || tp_str_starts_with(name, "_R") || tp_str_starts_with(name, "__Z") ||
           tp_str_starts_with(name, "__R") || tp_is_half_demangled_rust(name);
}

// Other tools write these spellings into profiles; no symbol table has them.
static bool demangle_spelling_of_profile(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    size_t start = out->size, prefix = module_prefix_length(name);
    tp_str function = tp_str_skip(name, prefix);
    tp_put(out, tp_str_head(name, prefix));
    if ((prefix && demangle_symbol_or_stub(function, mode, out)) ||
        (tp_is_half_demangled_rust(function) && tp_finish_demangling_rust(function, out)))
        return true;
    out->size = start;
    return false;
}

void tp_demangle(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    if (out->error || (mode != TP_DEMANGLE_NONE && demangle_symbol_or_stub(name, mode, out)))
        return;
    bool is_brief = mode == TP_DEMANGLE_SHORT || mode == TP_DEMANGLE_TEMPLATES;
    if ((is_brief || mode == TP_DEMANGLE_FULL) && demangle_spelling_of_profile(name, mode, out))
        return;
    if (!is_brief || !tp_shorten_plain_cxx(name, mode, out))
        tp_put(out, name);
}
