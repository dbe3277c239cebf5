// SPDX-License-Identifier: Apache-2.0
// object.c - an ELF, Mach-O or PE file: its headers, sections, symbols and Go table. Or an archive.
#include "base/sort.h"
#include "binaries/archive.h"
#include "binaries/dynamic.h"
#include "binaries/instructions.h"
#include "support/symbols.h"

enum { MAX_SECTIONS = 40, MAX_ADDRESSES = 24 };

static tp_error *read_sections(const tp_object *object)
{
    for (size_t i = 0; i < TP_MIN(object->section_count, MAX_SECTIONS); i++) {
        const tp_section *section = &object->sections[i];
        tp_bytes bytes = {0};
        fuzz_touch_string(section->name);
        TP_TRY(tp_error_keep_fatal(tp_object_read(&fuzz_context, object, section, &bytes)));
        fuzz_touch(bytes);
        fuzz_touch(tp_object_bytes_at(object, section->address + 1));
    }
    return NULL;
}

static void add_addresses(uint64_t start, uint64_t size, uint64_t *addresses, size_t *count)
{
    for (uint64_t i = 0; i < 6 && *count < MAX_ADDRESSES; i++)
        addresses[(*count)++] = start + size / 6 * i;
}

static tp_error *decode_functions(const tp_object *object, const uint64_t *addresses, size_t count)
{
    TP_CLEANUP(tp_decoder_free) tp_decoder decoder = {.context = &fuzz_context, .object = object};
    for (size_t i = 0; i < count; i++) {
        const tp_decoded_function *function;
        tp_reach reach;
        TP_TRY(tp_decode_function(&decoder, addresses[i], &function));
        if (function && tp_starts_instruction(function, addresses[i]))
            TP_TRY(tp_call_reaches(&decoder, addresses[count - 1 - i], function, &reach));
    }
    return NULL;
}

static tp_error *resolve_code(const tp_object *object, unsigned variant)
{
    uint64_t addresses[MAX_ADDRESSES] = {object->image_base};
    size_t count = 1;
    for (size_t i = 0; i < object->section_count; i++)
        if (object->sections[i].code)
            add_addresses(object->sections[i].address, object->sections[i].size, addresses, &count);
    for (size_t i = 0; i < object->segment_count; i++)
        add_addresses(object->segments[i].address, object->segments[i].memory_size, addresses, &count);
    TP_TRY(decode_functions(object, addresses, count));
    AUTO_FUZZ_RESOLVER *resolver = NULL;
    TP_TRY(tp_resolver_new(&(tp_resolver_files){object}, &resolver));
    return fuzz_resolve(resolver, variant, addresses, count);
}

tp_error *fuzz_target(tp_bytes input)
{
    static const tp_slice_choice slices[] = {{0}, {.arch = "arm64"}, {.build_id = "abcd"}};
    tp_archive_member member;
    if (tp_archive_member_at(input, input.size / 2, &member)) {
        fuzz_touch(tp_str_as_bytes(member.name));
        fuzz_touch((tp_bytes){input.data + member.offset, member.size});
    }
    TP_AUTO_OBJECT *object = NULL;
    TP_TRY(tp_object_open_blob(&fuzz_context, "object", &(tp_blob){input}, &slices[input.size % 3], &object));
    const char *texts[] = {object->build_id,        object->go_build_id,   tp_object_arch(object),
                           object->debug_link.name, object->alt_link.name, object->alt_link.build_id};
    for (size_t i = 0; i < TP_COUNT_OF(texts); i++)
        fuzz_touch_string(texts[i] ? texts[i] : "");
    TP_TRY(read_sections(object));
    TP_AUTO_FREE tp_dynamic_facts dynamic = {0};
    TP_TRY(tp_read_dynamic_facts(object, &dynamic));
    fuzz_touch(tp_str_as_bytes(dynamic.soname));
    for (tp_symbol_rule rule = TP_SYMBOLS_EXACT; rule <= TP_SYMBOLS_LIKE_LLVM; rule++) {
        const tp_symbols *symbols;
        TP_TRY(tp_object_symbols(&fuzz_context, object, rule, &symbols));
        TP_TRY(fuzz_symbols(symbols));
    }
    return resolve_code(object, input.size % 16);
}
