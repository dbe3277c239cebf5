// SPDX-License-Identifier: Apache-2.0
// macho.c - Mach-O files, thin and fat: their load commands.
#include "object/internal.h"

#define THIN_32 0xfeedfaceU
#define THIN_64 0xfeedfacfU
#define FAT_32 0xcafebabeU
#define FAT_64 0xcafebabfU
#define HOLDS_INSTRUCTIONS 0x80000400U // a section's attributes: only, or some

enum { FIRST_JAVA_VERSION = 45 }; // class files share the fat magic, and have their version where it has a count
enum { FILE_OBJECT = 1, FILE_DSYM = 10 };
enum { SEGMENT_32 = 1, SYMBOL_TABLE = 2, SEGMENT_64 = 0x19, UUID = 0x1b, FUNCTION_STARTS = 0x26 };
enum { ZERO_FILL = 1, LARGE_ZERO_FILL = 12, THREAD_ZERO_FILL = 18 };
enum { NAME_SIZE = 16, UUID_SIZE = 16 };

static const struct {
    uint32_t cpu;
    int subtype; // -1 for any
    uint16_t machine;
    const char *name;
} cpus[] = {
    {.cpu = 0x01000007, .subtype = 8, .machine = EM_X86_64, .name = "x86_64h"},
    {.cpu = 0x01000007, .subtype = -1, .machine = EM_X86_64, .name = "x86_64"},
    {.cpu = 0x0100000c, .subtype = 2, .machine = EM_AARCH64, .name = "arm64e"},
    {.cpu = 0x0100000c, .subtype = -1, .machine = EM_AARCH64, .name = "arm64"},
    {.cpu = 0x0200000c, .subtype = -1, .machine = EM_AARCH64, .name = "arm64_32"},
    {.cpu = 7, .subtype = -1, .machine = EM_386, .name = "i386"},
    {.cpu = 12, .subtype = 9, .machine = EM_ARM, .name = "armv7"},
    {.cpu = 12, .subtype = -1, .machine = EM_ARM, .name = "arm"},
    {.cpu = 18, .subtype = -1, .machine = EM_PPC, .name = "ppc"},
    {.cpu = 0x01000012, .subtype = -1, .machine = EM_PPC64, .name = "ppc64"},
};

typedef struct {
    bool big_endian;
    uint8_t word_size;
    uint16_t machine;
    const char *arch;
    uint32_t file_type;
    tp_cursor commands;
} thin_header;

static bool is_thin_magic(uint32_t magic)
{
    return magic == THIN_32 || magic == THIN_64;
}

static bool is_fat(tp_bytes start)
{
    tp_cursor c = tp_cursor_of(start, true);
    uint32_t magic = tp_cursor_u32(&c), count = tp_cursor_u32(&c);
    return (magic == FAT_32 || magic == FAT_64) && count > 0 && count < FIRST_JAVA_VERSION;
}

bool tp_macho_has_magic(tp_bytes start)
{
    tp_cursor c = tp_cursor_of(start, true);
    uint32_t magic = tp_cursor_u32(&c);
    return is_thin_magic(magic) || is_thin_magic(__builtin_bswap32(magic)) || is_fat(start);
}

static bool read_header(tp_bytes bytes, thin_header *out)
{
    tp_cursor c = tp_cursor_of(bytes, true);
    uint32_t magic = tp_cursor_u32(&c);
    c.big_endian = is_thin_magic(magic);
    magic = c.big_endian ? magic : __builtin_bswap32(magic);
    *out = (thin_header){.big_endian = c.big_endian, .word_size = magic == THIN_64 ? 8 : 4, .arch = "unknown"};
    uint32_t cpu = tp_cursor_u32(&c);
    int subtype = (int)(tp_cursor_u32(&c) & 0xffffff);
    for (size_t i = 0; i < TP_COUNT_OF(cpus) && out->machine == EM_NONE; i++) {
        if (cpus[i].cpu == cpu && (cpus[i].subtype < 0 || cpus[i].subtype == subtype)) {
            out->machine = cpus[i].machine;
            out->arch = cpus[i].name;
        }
    }
    out->file_type = tp_cursor_u32(&c);
    tp_cursor_skip(&c, 4); // the number of commands
    uint32_t size = tp_cursor_u32(&c);
    tp_cursor_skip(&c, out->word_size); // flags, and padding
    out->commands = tp_cursor_take(&c, size);
    return is_thin_magic(magic) && !c.failed;
}

static bool next_command(tp_cursor *commands, uint32_t *type, tp_cursor *body)
{
    if (tp_cursor_left(commands) == 0)
        return false;
    *type = tp_cursor_u32(commands);
    *body = tp_cursor_take(commands, (uint64_t)tp_cursor_u32(commands) - 8);
    return !commands->failed;
}

static bool has_uuid(thin_header header, const char *wanted)
{
    uint32_t type;
    for (tp_cursor body; next_command(&header.commands, &type, &body);) {
        if (type != UUID)
            continue;
        for (unsigned i = 0; i < UUID_SIZE; i++, wanted += 2) {
            wanted += *wanted == '-';
            uint64_t byte;
            tp_str digits = {wanted, strnlen(wanted, 2)};
            if (digits.size < 2 || !tp_str_eat_uint(&digits, 16, &byte) || byte != tp_cursor_u8(&body))
                return false;
        }
        return true;
    }
    return false;
}

// How well a slice answers the choice.
typedef enum { NO_SLICE, ANY_SLICE, USUAL_SLICE, NAMED_SLICE, SAME_BUILD } slice_fit;

static slice_fit fit_of(tp_bytes slice, const tp_slice_choice *choice)
{
    thin_header header;
    if (!read_header(slice, &header))
        return NO_SLICE;
    if (choice->build_id && has_uuid(header, choice->build_id))
        return SAME_BUILD;
    if (choice->arch && !strcmp(header.arch, strcmp(choice->arch, "aarch64") ? choice->arch : "arm64"))
        return NAMED_SLICE;
    return !strcmp(header.arch, "x86_64") ? USUAL_SLICE : ANY_SLICE;
}

static tp_error *choose_slice(tp_object *object, const tp_slice_choice *choice)
{
    tp_bytes file = object->bytes;
    tp_cursor c = tp_cursor_of(file, true);
    unsigned word = tp_cursor_u32(&c) == FAT_64 ? 8 : 4;
    slice_fit best = NO_SLICE;
    for (uint32_t count = tp_cursor_u32(&c); count > 0; count--) {
        tp_cursor_skip(&c, 8); // the CPU, which the slice repeats
        uint64_t offset = tp_cursor_uint(&c, word), size = tp_cursor_uint(&c, word);
        tp_cursor_skip(&c, word); // alignment
        tp_bytes slice = tp_bytes_part(file, offset, size);
        if (slice.size == 0)
            return tp_error_new(TP_ERR_MALFORMED, "fat Mach-O header: a slice lies past the end of the file");
        slice_fit fit = fit_of(slice, choice);
        if (fit > best) {
            best = fit;
            object->bytes = slice;
        }
    }
    if (best == NO_SLICE)
        return tp_error_new(TP_ERR_UNSUPPORTED, "a fat file with no Mach-O slice");
    if (best < NAMED_SLICE && choice->arch && *choice->arch)
        return tp_error_new(TP_ERR_NOT_FOUND, "the fat file has no slice for %s", choice->arch);
    return NULL;
}

static tp_str read_name(tp_cursor *c)
{
    tp_cursor field = tp_cursor_take(c, NAME_SIZE);
    tp_str name = tp_bytes_as_str(tp_cursor_rest(&field));
    return tp_str_head(name, tp_str_find_byte(name, '\0'));
}

// ELF's name: __text is .text. Names that 16 bytes cut off get their ends back.
static const char *section_name(tp_arena *arena, tp_str name)
{
    static const char *const long_names[] = {"debug_str_offsets", "zdebug_str_offsets", "zdebug_line_str",
                                             "zdebug_rnglists", "zdebug_loclists"};
    bool cut_off = name.size == NAME_SIZE;
    bool has_prefix = tp_str_eat(&name, "__");
    for (size_t i = 0; cut_off && i < TP_COUNT_OF(long_names); i++)
        if (tp_str_equal(name, tp_str_head(tp_str_of(long_names[i]), NAME_SIZE - 2)))
            name = tp_str_of(long_names[i]);
    return tp_arena_printf(arena, "%s%.*s", has_prefix ? "." : "", TP_STR_ARGS(name));
}

static tp_error *read_section(tp_object *object, tp_cursor *c, const tp_segment *segment, tp_section *out)
{
    *out = (tp_section){.name = section_name(&object->state->arena, read_name(c)), .writable = segment->writable};
    TP_TRY_ALLOC(out->name);
    out->loaded = !tp_str_is(read_name(c), "__DWARF");
    out->address = tp_cursor_uint(c, object->word_size);
    out->size = tp_cursor_uint(c, object->word_size);
    out->offset = tp_cursor_u32(c);
    out->alignment = (uint64_t)1 << (tp_cursor_u32(c) & 63);
    tp_cursor_skip(c, 8); // relocations
    uint32_t flags = tp_cursor_u32(c);
    tp_cursor_skip(c, object->word_size + 4U); // reserved
    out->code = flags & HOLDS_INSTRUCTIONS;
    uint8_t type = (uint8_t)flags;
    // A .dSYM describes the program's sections with an offset of 0.
    if (out->offset != 0 && type != ZERO_FILL && type != LARGE_ZERO_FILL && type != THREAD_ZERO_FILL)
        tp_section_locate(object, out, out->size);
    return tp_section_unwrap_zdebug(object, out);
}

typedef struct {
    TP_VEC(tp_segment) segments;
    TP_VEC(tp_section) sections;
} layout;

static tp_error *read_segment(tp_object *object, tp_cursor c, layout *out)
{
    tp_str name = read_name(&c);
    tp_segment segment = {.alignment = object->machine == EM_AARCH64 ? 16384 : 4096};
    segment.address = tp_cursor_uint(&c, object->word_size);
    segment.memory_size = tp_cursor_uint(&c, object->word_size);
    segment.offset = tp_cursor_uint(&c, object->word_size);
    segment.file_size = tp_cursor_uint(&c, object->word_size);
    tp_cursor_skip(&c, 4); // the most access that it may be given
    uint32_t access = tp_cursor_u32(&c), section_count = tp_cursor_u32(&c);
    tp_cursor_skip(&c, 4); // flags
    segment.readable = access & 1;
    segment.writable = access & 2;
    segment.executable = access & 4;
    if (tp_str_is(name, "__TEXT"))
        object->image_base = segment.address;
    if (!tp_str_is(name, "__PAGEZERO") && !tp_str_is(name, "__DWARF"))
        TP_TRY_ALLOC(tp_vec_push(&out->segments, segment));
    for (uint32_t i = 0; i < section_count && !c.failed; i++) {
        tp_section section;
        TP_TRY(read_section(object, &c, &segment, &section));
        TP_TRY_ALLOC(tp_vec_push(&out->sections, section));
    }
    return c.failed ? tp_error_new(TP_ERR_MALFORMED, "Mach-O segment %.*s: its command is too short", TP_STR_ARGS(name))
                    : NULL;
}

// Reads an offset and a count, and gives the bytes that they describe.
static tp_bytes read_table(tp_object *object, tp_cursor *c, unsigned entry_size)
{
    uint64_t offset = tp_cursor_u32(c), size = (uint64_t)tp_cursor_u32(c) * entry_size;
    tp_bytes table = tp_bytes_part(object->bytes, offset, size);
    object->cut_short |= table.size != size;
    return table;
}

static tp_error *read_commands(tp_object *object, tp_cursor commands, layout *out)
{
    struct tp_object_state *state = object->state;
    uint32_t type;
    for (tp_cursor body; next_command(&commands, &type, &body);) {
        if (type == (object->word_size == 8 ? SEGMENT_64 : SEGMENT_32)) {
            TP_TRY(read_segment(object, body, out));
        } else if (type == UUID) {
            TP_TRY(tp_object_hex(object, tp_bytes_part(tp_cursor_rest(&body), 0, UUID_SIZE), &object->build_id));
        } else if (type == SYMBOL_TABLE) {
            state->raw_symbols.entries = read_table(object, &body, 8U + object->word_size);
            state->raw_symbols.strings = read_table(object, &body, 1);
        } else if (type == FUNCTION_STARTS) {
            state->function_starts = read_table(object, &body, 1);
        }
    }
    if (commands.failed)
        return tp_error_new(TP_ERR_MALFORMED, "Mach-O load commands: one runs past their end");
    state->raw_symbols.strings = tp_string_table(state->raw_symbols.strings);
    object->segments = tp_arena_copy(&state->arena, out->segments.items, out->segments.count, sizeof(tp_segment));
    object->sections = tp_arena_copy(&state->arena, out->sections.items, out->sections.count, sizeof(tp_section));
    TP_TRY_ALLOC(object->segments && object->sections);
    object->segment_count = out->segments.count;
    object->section_count = out->sections.count;
    return NULL;
}

tp_error *tp_macho_parse(tp_object *object, const tp_slice_choice *choice)
{
    if (is_fat(object->bytes))
        TP_TRY(choose_slice(object, choice));
    thin_header header;
    if (!read_header(object->bytes, &header))
        return tp_error_new(TP_ERR_MALFORMED, "Mach-O header: the file is cut short");
    object->format = TP_OBJECT_MACHO;
    object->type = header.file_type == FILE_OBJECT ? TP_OBJECT_RELOCATABLE : TP_OBJECT_MOVABLE;
    object->machine = header.machine;
    object->word_size = header.word_size;
    object->big_endian = header.big_endian;
    object->debug_only = header.file_type == FILE_DSYM;

    layout found = {0};
    tp_error *error = read_commands(object, header.commands, &found);
    tp_vec_free(&found.segments);
    tp_vec_free(&found.sections);
    return error ? error : tp_object_read_go_build_id(object);
}
