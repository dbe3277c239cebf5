// SPDX-License-Identifier: Apache-2.0
// service.h - what the parts of the llvm-symbolizer and addr2line front ends share.
#pragma once

#include "base/strings.h"
#include "object/demangle.h"
#include "symbolize/resolver.h"

typedef enum { TP_STYLE_LLVM, TP_STYLE_GNU, TP_STYLE_JSON, TP_STYLE_ADDR2LINE } tp_symbolize_style;
typedef enum { TP_NAMES_NONE, TP_NAMES_SHORT, TP_NAMES_LINKAGE } tp_symbolize_names;

typedef struct {
    const char *program;                 // for messages
    const char *object, *arch, *package; // or NULL
    const char *section;                 // that addresses are counted from, or NULL
    tp_buffer debug_path;                // folders joined by colons
    uint64_t adjustment;                 // taken from each address
    tp_limits limits;
    tp_symbolize_style style;
    tp_symbolize_names names;
    tp_demangle_mode demangling;
    bool inlines, addresses, pretty, verbose, base_names, relative_names, relative_addresses, debuginfod;
    bool by_build_id; // `object` is a build id
} tp_symbolize_settings;

// A file that requests name.
typedef struct {
    tp_str name;
    const tp_object *object; // NULL if it cannot be opened
    tp_resolver *resolver;
    const char *failure; // why not
    uint64_t base;       // added to each address
} tp_symbolize_module;

typedef struct {
    tp_context context;
    const tp_symbolize_settings *settings;
    tp_binaries *binaries;
    tp_strings module_names;
    TP_VEC(tp_symbolize_module) modules; // by the id of the name; the first is no file
    tp_arena arena;
} tp_symbolize_service;

typedef enum { TP_REQUEST_CODE, TP_REQUEST_DATA, TP_REQUEST_FRAME } tp_request_kind;

typedef struct {
    uint64_t address;
    const tp_resolution *answer;
    const char *symbol; // if a name was given in place of an address; in the batch's arena
    uint32_t module;
    uint8_t kind;     // a tp_request_kind
    bool has_address; // false for a line that makes no sense, and for an unknown symbol
} tp_symbolize_request;

// Answers the arguments, or without any the lines of standard input. Returns the exit status.
int tp_symbolize_serve(const tp_symbolize_settings *settings, char *const *arguments, size_t count);

// Opens the module on first use. A file that cannot be opened is no error here: it draws a message and has no object.
TP_MUST_USE tp_error *tp_symbolize_find_module(tp_symbolize_service *service, tp_str name, bool is_build_id,
                                               uint32_t *out);

// A line that makes no sense draws a message, and still gets an answer: the caller is waiting for one.
TP_MUST_USE tp_error *tp_symbolize_parse(tp_symbolize_service *service, tp_str line, tp_arena *arena,
                                         tp_symbolize_request *out);

// Writes the answers to standard output. With `as_array`, JSON comes as one array and not as a value on each line.
TP_MUST_USE tp_error *tp_symbolize_print(const tp_symbolize_service *service, const tp_symbolize_request *requests,
                                         size_t count, bool as_array);

// To standard error, after the program's name.
void tp_symbolize_complain(const tp_symbolize_settings *settings, const char *format, ...) TP_PRINTF(2, 3);

// Decimal, or with 0x, 0b, 0o or 0 in front. With `hex`, always hexadecimal.
bool tp_symbolize_parse_number(tp_str text, bool hex, uint64_t *out);
