// SPDX-License-Identifier: Apache-2.0
// resolver.h - turns the addresses of one file into frames, from DWARF, Go's pclntab and symbol tables.
// Every function but tp_resolver_free is thread-safe. Nothing is parsed until an address needs it, and then once.
// Damage is no error: it costs the units that it touches, with a warning, and the symbol table stands in.
#pragma once

#include "base/arena.h"
#include "binaries/binaries.h"
#include "object/dwarf/dwarf.h"
#include "object/symbols.h"

typedef struct tp_resolver tp_resolver;

// All is borrowed, and must outlive the resolver.
typedef struct {
    const tp_object *object;        // may be NULL if `debug` or `kallsyms` is set
    const tp_object *debug;         // its separate debug file, already checked; may be NULL
    const tp_symbols *kallsyms;     // names what the files do not, at the same addresses; may be NULL
    uint64_t debug_shift;           // an address in `object` less the same code's address in `debug`
    tp_dwarf_companions companions; // may be zeroed
} tp_resolver_files;

typedef enum {
    TP_NAME_NONE,
    TP_NAME_DWARF,
    TP_NAME_SYMTAB, // also Mach-O's and COFF's symbols
    TP_NAME_DYNSYM, // also PE's exports
    TP_NAME_MINIDEBUGINFO,
    TP_NAME_PCLNTAB,
    TP_NAME_PLT,
    TP_NAME_KALLSYMS,
} tp_name_source;

// Strings live as long as the resolver.
typedef struct {
    // Innermost first: see tp_source_frame. The last is the function itself. DWARF may know the line of an address that
    // has no name: there is then one frame, with an empty name.
    const tp_source_frame *frames;
    uint32_t frame_count;
    uint8_t unresolved;  // a tp_miss: why the last frame has no name (no symbol, stripped or damaged)
    uint8_t name_source; // a tp_name_source: of the last frame's name
    uint8_t line_source; // and of lines and inlined frames: TP_NAME_DWARF, TP_NAME_PCLNTAB or TP_NAME_NONE
    bool is_data;        // the one frame names a data object
    bool is_folded;      // the linker gave these bytes to several functions, and the frames are those of one
    uint64_t symbol_address, symbol_size; // of the symbol that gave the last frame's name, or 0
} tp_resolution;

// Zeroed options suit reports.
typedef struct {
    bool symbols_only; // read no DWARF (-symbolize=fastlocal)
    bool no_inlines;   // one frame: the outermost name, with the innermost file and line
    bool start_files;  // also fill tp_source_frame.start_file; this costs time
    bool variables;    // also give a data object's file and line, which reads every unit
    bool as_data;      // look for variables, whatever the section
    bool debug_names;  // as addr2line does, prefer DWARF's linkage name to the symbol: f, not f.cold
    // Answer as llvm-symbolizer would, where reports do better: use TP_SYMBOLS_LIKE_LLVM, and take every address
    // for code unless `as_data`.
    bool like_llvm;
} tp_resolve_options;

// Reads nothing yet.
TP_MUST_USE tp_error *tp_resolver_new(const tp_resolver_files *files, tp_resolver **out);
void tp_resolver_free(tp_resolver *resolver); // accepts NULL

// Finds the debug files of a cached binary.
TP_MUST_USE tp_error *tp_resolver_files_of(const tp_binary *binary, const tp_context *context, tp_resolver_files *out);

// The resolver of a cached binary, with its debug files; the cache owns it.
TP_MUST_USE tp_error *tp_binary_resolver(const tp_binary *binary, const tp_context *context, tp_resolver **out);

// Fills out[0] to out[count - 1], with frames from `arena`. Addresses may repeat and come in any order.
// One large batch is much faster than many small ones, and uses the context's threads. `options` may be NULL.
// Fails only for lack of memory, on cancellation, or past a limit.
TP_MUST_USE tp_error *tp_resolve(const tp_context *context, tp_resolver *resolver, const tp_resolve_options *options,
                                 const uint64_t *addresses, size_t count, tp_arena *arena, tp_resolution *out);

// The DWARF of the debug file or else of the object, for the queries of dwarf.h (source files,
// missing companions); NULL if neither has any.
tp_dwarf *tp_resolver_dwarf(const tp_resolver *resolver);

// "DWARF", "symtab", "dynsym", "MiniDebugInfo", "pclntab", "PLT", "kallsyms" or "".
const char *tp_name_source_text(tp_name_source source);
