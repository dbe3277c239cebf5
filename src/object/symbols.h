// SPDX-License-Identifier: Apache-2.0
// symbols.h - symbol tables: of an object, or of a kernel's kallsyms.
// Every function is thread-safe. The first few lookups scan the table and later ones use an index,
// so one lookup in a huge file is cheap, and so are a million.
#pragma once

#include "base/vec.h"
#include "object/object.h"

typedef struct tp_symbols tp_symbols;

typedef struct {
    uint64_t address;     // of the code itself: without the Thumb bit, and through a ppc64 descriptor
    uint64_t size;        // as stated; 0 if it has none
    uint64_t end;         // where it stops counting
    const char *name;     // mangled, without Mach-O's leading underscore; lives as long as the table
    const char *module;   // from kallsyms, without the brackets; else ""
    uint32_t index;       // its place in the table
    bool code;            // else data
    bool local, is_thumb; // is_thumb: a function of Thumb instructions
} tp_symbol;

typedef TP_VEC(tp_symbol) tp_symbol_vec;

// Among aliases, both rules choose as llvm-symbolizer does: the largest, then the last in the table.
typedef enum {
    // .symtab, or else .dynsym (also without section headers) and MiniDebugInfo; PLT stubs as f@plt; Mach-O's
    // symbols; PE's COFF symbols, or else its exports. A symbol counts within its size, and the innermost wins.
    // Code without a size ends with its entry in the unwind tables, at the next entry or symbol, or with its section,
    // whichever comes first. Data without a size names nothing.
    TP_SYMBOLS_EXACT,
    // llvm-symbolizer's: no PLT stubs or MiniDebugInfo; only the nearest symbol below the address is considered,
    // and data without a size names its first byte. Code without a size ends as above, not as in LLVM.
    TP_SYMBOLS_LIKE_LLVM,
} tp_symbol_rule;

// The object's table, made once and owned by the object. Never NULL, but may be empty.
// Damage costs the symbols that it touches, with a warning.
TP_MUST_USE tp_error *tp_object_symbols(const tp_context *context, const tp_object *object, tp_symbol_rule rule,
                                        const tp_symbols **out);

// Tells a debug file which binary it belongs to, before its table is made: ppc64's symbols need that one's bytes,
// and symbols without a size its unwind tables. The binary must stay open while the table is used.
void tp_object_set_image(const tp_object *debug_file, const tp_object *binary);

// Parses the text of /proc/kallsyms or System.map, which it copies. A symbol runs to the next one, within reason.
// A text whose addresses are all 0 (kptr_restrict) gives TP_ERR_UNSUPPORTED. Errors give the line, not the file.
TP_MUST_USE tp_error *tp_symbols_from_kallsyms(const tp_context *context, tp_str text, tp_symbols **out);
void tp_symbols_free(tp_symbols *symbols); // not for an object's table; accepts NULL

// Where the names come from: ".symtab", ".dynsym", "MiniDebugInfo", "symbol table", "exports", "kallsyms",
// or "" if there is no table.
const char *tp_symbols_source(const tp_symbols *symbols);
// Whether the table has local functions too, and so is more than a list of exports.
bool tp_symbols_are_complete(const tp_symbols *symbols);

// The symbol that names an address.
bool tp_symbols_find(const tp_symbols *symbols, uint64_t address, tp_symbol *out);
// By a scan. A global symbol is preferred, then the first; symbols of modules are passed over.
bool tp_symbols_find_name(const tp_symbols *symbols, const char *name, tp_symbol *out);
// The STT_FILE name that precedes a local symbol, or "".
const char *tp_symbols_file(const tp_symbols *symbols, const tp_symbol *symbol);

// Appends every symbol that starts in [first, last], aliases too. They come by address, and of those at one address
// the one that tp_symbols_find chooses comes last. (a, a) gives aliases; (0, UINT64_MAX) the whole table.
TP_MUST_USE tp_error *tp_symbols_list(const tp_symbols *symbols, uint64_t first, uint64_t last, tp_symbol_vec *out);

// What the mapping symbols of ARM, AArch64 and RISC-V ($a, $t, $x, $d) say of the bytes from an address on.
typedef struct {
    uint64_t address;
    enum { TP_MARK_CODE, TP_MARK_THUMB, TP_MARK_DATA } kind;
} tp_code_mark;

typedef TP_VEC(tp_code_mark) tp_code_mark_vec;

// Appends all of them, sorted by address. It scans the table, so call it once.
TP_MUST_USE tp_error *tp_symbols_marks(const tp_symbols *symbols, tp_code_mark_vec *out);
