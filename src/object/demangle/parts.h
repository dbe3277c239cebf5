// SPDX-License-Identifier: Apache-2.0
// parts.h - the parts of the demangler. libiberty does the parsing; these bound its work and reshape its output.
#pragma once

#include <setjmp.h>

#include "object/demangle.h"

// Longer names stay mangled. The parser recurses once for each byte at worst, and output can grow exponentially.
enum { TP_MAX_MANGLED_SIZE = 16 << 10, TP_MAX_DEMANGLED_SIZE = 1 << 20 };

// The target of libiberty's print callback. The callback has no way to refuse text, so it jumps.
typedef struct {
    tp_buffer *out;
    size_t limit;
    jmp_buf too_long;
} tp_demangle_sink;

void tp_demangle_emit(const char *text, size_t size, void *target);

// Each appends to `out` and gives true, or may leave partial text there and gives false. `name` ends in NUL.
bool tp_demangle_cxx(tp_str name, tp_demangle_mode mode, tp_buffer *out);
bool tp_demangle_rust(tp_str name, tp_demangle_mode mode, tp_buffer *out);

// Older perf and DTrace take a legacy Rust symbol for C++, and leave its escapes and its hash.
bool tp_is_half_demangled_rust(tp_str name);
// As above, for such a name. It need not end in NUL.
bool tp_finish_demangling_rust(tp_str name, tp_buffer *out);

// Appends a readable C++ name without what the mode leaves out. For any other name it gives false, and appends nothing.
bool tp_shorten_plain_cxx(tp_str name, tp_demangle_mode mode, tp_buffer *out);

// These edit the text from `start` to the end of the buffer.
void tp_drop_template_arguments(tp_buffer *buffer, size_t start);
void tp_empty_generic_arguments(tp_buffer *buffer, size_t start);
void tp_separate_closing_brackets(tp_buffer *buffer, size_t start);
void tp_respell_as_llvm(tp_buffer *buffer, size_t start);
