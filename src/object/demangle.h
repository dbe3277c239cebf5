// SPDX-License-Identifier: Apache-2.0
// demangle.h - readable names for C++ and Rust symbols. Thread-safe; a hostile name can take 4 MiB of stack.
#pragma once

#include "base/buffer.h"

typedef enum {
    TP_DEMANGLE_NONE,
    TP_DEMANGLE_SHORT,     // pprof's default: no parameters, template arguments or clone suffixes
    TP_DEMANGLE_TEMPLATES, // pprof's demangle=templates
    TP_DEMANGLE_FULL,      // pprof's demangle=full
    TP_DEMANGLE_LLVM,      // as llvm-symbolizer prints it
    TP_DEMANGLE_GNU,       // as addr2line -C and objdump -C print it
} tp_demangle_mode;

// For formats that mix readable names, which stay as they were written, with the symbols of C++ and Rust.
// A symbol may follow DTrace's "module`", and a Rust symbol may have lost only its C++ layer.
bool tp_looks_mangled(tp_str name);

// Appends the name to show: demangled, or else as it is. In pprof's first two modes, a name that is plainly C++ but has
// no mangled form, as some have in DWARF, is shortened alike. Lack of memory latches in the buffer, which must have no
// sink.
void tp_demangle(tp_str name, tp_demangle_mode mode, tp_buffer *out);
