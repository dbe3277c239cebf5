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

void tp_demangle(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    if (out->error)
        return;
    if (mode != TP_DEMANGLE_NONE && tp_str_starts_with(name, "_")) {
        tp_str function = name;
        bool is_stub = tp_str_eat_suffix(&function, "@plt");
        // macOS puts one more underscore before every name.
        if (demangle_symbol(function, mode, out) || demangle_symbol(tp_str_skip(function, 1), mode, out)) {
            tp_puts(out, is_stub ? "@plt" : "");
            return;
        }
    }
    size_t start = out->size;
    tp_put(out, name);
    if ((mode == TP_DEMANGLE_SHORT || mode == TP_DEMANGLE_TEMPLATES) && !out->error && name.size > 0)
        tp_shorten_plain_name(out, start, mode);
}
