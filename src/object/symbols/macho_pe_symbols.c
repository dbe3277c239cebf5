// SPDX-License-Identifier: Apache-2.0
// macho_pe_symbols.c - the symbols of Mach-O and PE files. Neither format gives them sizes, so each runs to the next.
// In a stripped file that would lend an exported name to the hidden functions after it, so the file's own list
// of functions ends a symbol too.
#include "base/hash.h"
#include "base/sort.h"
#include "object/symbols/table.h"
#include "object/x86.h"

enum { MACHO_DEBUG_BITS = 0xe0, MACHO_TYPE_BITS = 0x0e, MACHO_IN_SECTION = 0x0e, MACHO_EXTERNAL = 1, MACHO_THUMB = 8 };
enum { COFF_EXTERNAL = 2, COFF_STATIC = 3, COFF_FUNCTION = 0x20 };

static tp_error *add_symbol(tp_symbols *symbols, const tp_section *section, tp_symbol symbol)
{
    if (!section || !section->loaded || symbol.address - section->address >= section->size || !*symbol.name)
        return NULL;
    symbol.end = tp_range_end(section->address, section->size);
    symbol.module = "";
    symbol.code = section->code;
    symbols->complete |= symbol.code && symbol.local;
    TP_TRY_ALLOC(tp_vec_push(&symbols->listed, symbol));
    return NULL;
}

// Gives each symbol the size that takes it to the next symbol, or to the end of its function if that comes first.
static tp_error *settle_sizes(tp_symbols *symbols)
{
    TP_AUTO_FREE tp_u64_vec starts = {0};
    for (size_t i = 0; i < symbols->listed.count; i++)
        TP_TRY_ALLOC(tp_vec_push(&starts, symbols->listed.items[i].address));
    TP_TRY_ALLOC(tp_sort_by_key(starts.items, starts.count, sizeof *starts.items));
    for (size_t i = 0; i < symbols->listed.count; i++) {
        tp_symbol *symbol = &symbols->listed.items[i];
        size_t next = tp_count_keys_up_to(starts.items, starts.count, sizeof *starts.items, symbol->address);
        symbol->end = tp_end_of_sizeless_symbol(symbols, symbol, next < starts.count ? starts.items[next] : UINT64_MAX);
        symbol->size = symbol->end - symbol->address;
    }
    return NULL;
}

tp_error *tp_macho_load_symbols(const tp_object *object, tp_symbols *symbols)
{
    const tp_raw_symbols *raw = &object->state->raw_symbols;
    for (tp_cursor c = tp_object_cursor(object, raw->entries); tp_cursor_left(&c) > 0;) {
        const char *name = tp_string_at(raw->strings, tp_cursor_u32(&c));
        uint8_t type = tp_cursor_u8(&c), section = tp_cursor_u8(&c);
        uint16_t flags = tp_cursor_u16(&c);
        tp_symbol symbol = {
            .address = tp_cursor_uint(&c, object->word_size),
            .name = name + (name[0] == '_'),
            .local = !(type & MACHO_EXTERNAL),
            .is_thumb = object->machine == EM_ARM && (flags & MACHO_THUMB),
        };
        if (!(type & MACHO_DEBUG_BITS) && (type & MACHO_TYPE_BITS) == MACHO_IN_SECTION)
            TP_TRY(add_symbol(symbols, tp_section_by_index(object, section - 1U), symbol));
    }
    symbols->source = symbols->listed.count ? "symbol table" : "";
    return settle_sizes(symbols);
}

// A name is in the entry's first 8 bytes, or if they start with zeros, among the strings.
static const char *coff_name(const tp_object *object, tp_cursor field, tp_arena *arena)
{
    tp_str text = tp_bytes_as_str(tp_cursor_rest(&field));
    if (tp_cursor_u32(&field) == 0)
        return tp_string_at(object->state->raw_symbols.strings, tp_cursor_u32(&field));
    return tp_arena_string(arena, tp_str_head(text, tp_str_find_byte(text, '\0')));
}

// Linkers leave many symbols that only mark a place: sections such as .text$mn, and bounds such as __data_end__.
static bool is_coff_marker(const char *name, uint16_t type)
{
    tp_str text = {name, strnlen(name, 64)};
    return type != COFF_FUNCTION &&
           (name[0] == '.' || (tp_str_starts_with(text, "__") && tp_str_ends_with(text, "__")));
}

static tp_error *add_coff_symbols(const tp_object *object, tp_symbols *symbols)
{
    for (tp_cursor c = tp_object_cursor(object, object->state->raw_symbols.entries); tp_cursor_left(&c) > 0;) {
        const char *name = coff_name(object, tp_cursor_take(&c, 8), &symbols->names);
        TP_TRY_ALLOC(name);
        uint32_t offset = tp_cursor_u32(&c);
        const tp_section *section = tp_section_by_index(object, tp_cursor_u16(&c) - 1U);
        uint16_t type = tp_cursor_u16(&c);
        uint8_t class = tp_cursor_u8(&c);
        tp_cursor_skip(&c, (uint64_t)tp_cursor_u8(&c) * TP_COFF_SYMBOL_SIZE); // auxiliary entries
        if (!section || (class != COFF_EXTERNAL && class != COFF_STATIC) || is_coff_marker(name, type))
            continue;
        // 32-bit x86 compilers put an underscore before C names. Go's does not.
        if (object->machine == EM_386 && name[0] == '_' && !*object->go_build_id)
            name++;
        tp_symbol symbol = {.address = section->address + offset, .name = name, .local = class == COFF_STATIC};
        symbol.is_thumb = object->machine == EM_ARM && section->code;
        TP_TRY(add_symbol(symbols, section, symbol));
    }
    return NULL;
}

static tp_bytes bytes_at_offset(const tp_object *object, uint32_t offset_in_image)
{
    return tp_object_bytes_at(object, object->image_base + offset_in_image);
}

static tp_error *add_exports(const tp_object *object, tp_symbols *symbols)
{
    tp_bytes directory = object->state->exports;
    tp_cursor c = tp_cursor_at(directory, 24, false);
    uint32_t count = tp_cursor_u32(&c);
    tp_bytes addresses = bytes_at_offset(object, tp_cursor_u32(&c));
    tp_cursor names = tp_object_cursor(object, bytes_at_offset(object, tp_cursor_u32(&c)));
    tp_cursor ordinals = tp_object_cursor(object, bytes_at_offset(object, tp_cursor_u32(&c)));
    for (uint32_t i = 0; i < count && !c.failed && !names.failed && !ordinals.failed; i++) {
        tp_bytes text = bytes_at_offset(object, tp_cursor_u32(&names));
        tp_cursor name = tp_object_cursor(object, (tp_bytes){text.data, TP_MIN(text.size, (size_t)4096)});
        tp_cursor entry = tp_cursor_at(addresses, tp_cursor_u16(&ordinals) * 4U, false);
        tp_symbol symbol = {.address = object->image_base + tp_cursor_u32(&entry),
                            .name = tp_cursor_string(&name).data};
        symbol.is_thumb = object->machine == EM_ARM && (symbol.address & 1);
        symbol.address -= symbol.is_thumb;
        // An address within the directory is the name of another library's function.
        uintptr_t place = (uintptr_t)tp_object_bytes_at(object, symbol.address).data;
        if (place - (uintptr_t)directory.data >= directory.size)
            TP_TRY(add_symbol(symbols, tp_object_section_at(object, symbol.address), symbol));
    }
    return NULL;
}

// The size of x86 code up to the first return or jump that no earlier branch leads past. A jump with padding after it,
// or with nothing before it, is a tail call and leads to another function.
static uint64_t x86_size_by_flow(const tp_object *object, const tp_symbol *symbol)
{
    enum { PADDING = 0xcc };
    tp_bytes code = tp_object_bytes_at(object, symbol->address);
    size_t size = TP_MIN(code.size, symbol->size);
    tp_x86_instruction instruction;
    for (uint64_t at = 0, reach = 0; at < size; at += instruction.size) {
        if (!tp_x86_decode((tp_bytes){code.data + at, size - at}, at, object->word_size == 8, &instruction))
            return at ? at : symbol->size;
        uint64_t next = at + instruction.size;
        bool is_jump = instruction.kind == TP_X86_JUMP, is_padded = next < size && code.data[next] == PADDING;
        if (instruction.is_direct && instruction.target < size &&
            (instruction.kind == TP_X86_BRANCH || (is_jump && at && !is_padded)))
            reach = TP_MAX(reach, instruction.target);
        if ((is_jump || instruction.kind == TP_X86_RETURN || code.data[at] == PADDING) && next > reach)
            return next;
    }
    return symbol->size;
}

// An instruction of AArch64 or Thumb, as far as the end of a function depends on it.
typedef struct {
    unsigned size;
    bool ends_flow;    // a return, a trap or a jump without a condition
    uint64_t distance; // of a conditional branch that leads forward, else 0
} arm_step;

static uint64_t forward_distance(uint32_t field, unsigned bits, unsigned unit)
{
    field &= (1U << bits) - 1;
    return field >> (bits - 1) ? 0 : (uint64_t)field * unit;
}

static arm_step read_aarch64(tp_cursor *code)
{
    uint32_t word = tp_cursor_u32(code);
    bool is_jump = word >> 26 == 5, is_return_or_br = (word & 0xffbffc1f) == 0xd61f0000;
    bool is_trap = (word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0;
    arm_step step = {.size = 4, .ends_flow = is_jump || is_return_or_br || is_trap};
    if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) // b.cond, cbz and cbnz
        step.distance = forward_distance(word >> 5, 19, 4);
    else if ((word & 0x7e000000) == 0x36000000) // tbz and tbnz
        step.distance = forward_distance(word >> 5, 14, 4);
    return step;
}

// A return under an IT instruction has a condition, but is taken for the end: that costs a name and gives no false one.
static arm_step read_thumb(tp_cursor *code)
{
    uint32_t first = tp_cursor_u16(code);
    if (first >= 0xe800) {
        uint32_t second = tp_cursor_u16(code);
        bool is_jump = first >> 11 == 0x1e && (second & 0xd000) == 0x9000;
        bool loads_pc = (first == 0xe8bd && second >> 15) || ((first & 0xff70) == 0xf850 && second >> 12 == 15);
        return (arm_step){.size = 4, .ends_flow = is_jump || loads_pc};
    }
    bool is_trap = first >> 8 == 0xde, is_pop_or_bx = first >> 8 == 0xbd || (first & 0xff87) == 0x4700;
    arm_step step = {.size = 2, .ends_flow = first >> 11 == 0x1c || is_pop_or_bx || is_trap};
    if (first >= 0xd000 && first < 0xde00 && !(first & 0x80)) // b with a condition
        step.distance = 4 + 2 * (uint64_t)(first & 0x7f);
    else if ((first & 0xf500) == 0xb100) // cbz and cbnz
        step.distance = 4 + ((first >> 2 & 0x3e) | (first >> 3 & 0x40));
    return step;
}

// The size of ARM code up to the first return or jump that no earlier branch leads past. No padding marks a tail call,
// so only conditional branches are followed.
static uint64_t arm_size_by_flow(const tp_object *object, const tp_symbol *symbol)
{
    tp_cursor code = tp_object_cursor(object, tp_object_bytes_at(object, symbol->address));
    for (uint64_t at = 0, reach = 0; at < symbol->size && !code.failed;) {
        arm_step step = object->machine == EM_ARM ? read_thumb(&code) : read_aarch64(&code);
        if (at + step.distance < symbol->size)
            reach = TP_MAX(reach, at + step.distance);
        at += step.size;
        if (step.ends_flow && at > reach)
            return TP_MIN(at, symbol->size);
    }
    return symbol->size;
}

static uint64_t size_by_flow(const tp_object *object, const tp_symbol *symbol)
{
    if (object->machine == EM_386 || object->machine == EM_X86_64)
        return x86_size_by_flow(object, symbol);
    return object->machine == EM_ARM || object->machine == EM_AARCH64 ? arm_size_by_flow(object, symbol) : symbol->size;
}

// The unwind tables leave out functions that call no other, and Microsoft's 32-bit files have none.
static tp_error *end_exports_by_flow(const tp_object *object, tp_symbols *symbols)
{
    TP_AUTO_FREE tp_map first_at = {0};
    for (uint32_t i = 0; i < symbols->listed.count; i++) {
        tp_symbol *symbol = &symbols->listed.items[i];
        if (!symbol->code || tp_function_bounds_find(symbols->bounds, symbol->address, &(tp_function_range){0}))
            continue;
        uint32_t alias = tp_map_get(&first_at, symbol->address);
        symbol->size = alias == TP_NONE ? size_by_flow(object, symbol) : symbols->listed.items[alias].size;
        symbol->end = symbol->address + symbol->size;
        TP_TRY_ALLOC(tp_map_put(&first_at, symbol->address, i));
    }
    return NULL;
}

tp_error *tp_pe_load_symbols(const tp_object *object, tp_symbols *symbols)
{
    TP_TRY(add_coff_symbols(object, symbols));
    if (symbols->listed.count > 0) {
        symbols->source = "symbol table";
        symbols->complete = true;
    } else {
        TP_TRY(add_exports(object, symbols));
        symbols->source = symbols->listed.count ? "exports" : "";
    }
    TP_TRY(settle_sizes(symbols));
    return symbols->complete ? NULL : end_exports_by_flow(object, symbols);
}
