// SPDX-License-Identifier: Apache-2.0
// elf_symbols.c - ELF's symbols: .symtab, .dynsym and MiniDebugInfo.
#include "base/sort.h"
#include "object/symbols/table.h"

static bool has_mapping_symbols(const tp_object *object)
{
    return object->machine == EM_ARM || object->machine == EM_AARCH64 || object->machine == EM_RISCV;
}

// The letter of $a, $t, $x or $d, or 0. They may have a suffix, such as RISC-V's list of extensions.
static char mapping_letter(const tp_object *object, const char *name)
{
    const char *letters = object->machine == EM_ARM ? "atd" : "xd";
    return name[0] == '$' && name[1] && strchr(letters, name[1]) ? name[1] : 0;
}

static bool is_assembler_mark(const tp_object *object, const char *name)
{
    // RISC-V objects keep their local labels, for the linker to relax.
    return mapping_letter(object, name) || !name[0] || (object->machine == EM_RISCV && !strncmp(name, ".L", 2));
}

// In ppc64's first ABI, a function's symbol names a descriptor, which starts with the address of the code.
static const tp_section *follow_descriptor(const tp_elf_symbols *symbols, uint64_t *address)
{
    uint64_t offset = *address - symbols->descriptors->address;
    tp_cursor c = tp_cursor_at(symbols->descriptor_bytes, offset, symbols->object->big_endian);
    *address = tp_cursor_u64(&c);
    return c.failed ? NULL : tp_object_section_at(symbols->object, *address);
}

// There the linker's stubs are the only symbols of code that need no descriptor, and they state no size. Where the
// functions' symbols or descriptors were stripped, a stub or a label must not run on over those functions.
static void confine_label(const tp_elf_symbols *symbols, tp_symbol *label)
{
    enum { STUB_SIZE = 32, STUB_GROUP_DIGITS = 8 };
    if (strspn(label->name, "0123456789abcdef") == STUB_GROUP_DIGITS && label->name[STUB_GROUP_DIGITS] == '.')
        label->end = TP_MIN(label->end, tp_range_end(label->address, STUB_SIZE));
    else if (!symbols->descriptor_bytes.size)
        label->end = label->address;
}

// Sets what follows from the section or segment that the symbol lies in. False if that is not loaded.
static bool place_symbol(const tp_elf_symbols *symbols, const tp_elf_symbol *entry, tp_symbol *out)
{
    const tp_object *object = symbols->object;
    if (object->section_count == 0) {
        const tp_segment *segment = tp_object_segment_at(object, out->address);
        if (!segment)
            return false;
        out->code = segment->executable && entry->type != STT_OBJECT;
        // Without sections, nothing says where the code ends and read-only data starts.
        out->end = entry->type == STT_NOTYPE ? out->address : tp_range_end(segment->address, segment->memory_size);
        return true;
    }
    const tp_section *section = tp_section_by_index(object, entry->section);
    if (!section || !section->loaded)
        return false;
    if (object->type == TP_OBJECT_RELOCATABLE)
        out->address += section->address;
    if (section == symbols->descriptors && !(section = follow_descriptor(symbols, &out->address)))
        return false;
    out->code = section->code && entry->type != STT_OBJECT;
    out->end = out->address >= section->address ? tp_range_end(section->address, section->size) : out->address;
    if (symbols->descriptors && entry->type == STT_NOTYPE)
        confine_label(symbols, out);
    return true;
}

bool tp_elf_decode_symbol(const tp_elf_symbols *symbols, uint32_t index, tp_symbol *out)
{
    const tp_object *object = symbols->object;
    tp_elf_symbol entry = tp_elf_symbol_at(object, &symbols->table, index);
    bool is_function = entry.type == STT_FUNC || entry.type == STT_GNU_IFUNC;
    if (!is_function && entry.type != STT_OBJECT && entry.type != STT_NOTYPE)
        return false;
    if (entry.section == TP_ELF_UNDEFINED || entry.section == TP_ELF_ABSOLUTE || entry.name == 0 ||
        entry.name >= symbols->table.raw.strings.size)
        return false;
    *out = (tp_symbol){
        .address = entry.value,
        .size = entry.size,
        .name = tp_string_at(symbols->table.raw.strings, entry.name),
        .module = "",
        .index = index,
        .local = entry.binding == STB_LOCAL,
    };
    if (entry.type == STT_NOTYPE && has_mapping_symbols(object) && is_assembler_mark(object, out->name))
        return false;
    if (is_function && (object->machine == EM_ARM || object->machine == EM_MIPS)) {
        out->is_thumb = object->machine == EM_ARM && (entry.value & 1);
        out->address &= ~(uint64_t)1;
    }
    return place_symbol(symbols, &entry, out);
}

uint32_t tp_elf_skip_distant_symbols(const tp_elf_symbols *symbols, uint32_t from, uint64_t low, uint64_t address,
                                     uint64_t high)
{
    const tp_object *object = symbols->object;
    if (from >= symbols->table.count || object->type == TP_OBJECT_RELOCATABLE || symbols->descriptors)
        return from; // values are not addresses
    for (; from < symbols->table.count; from++) {
        tp_elf_symbol entry = tp_elf_symbol_at(object, &symbols->table, from);
        uint64_t even = entry.value & ~(uint64_t)1; // the lowest bit may be no part of the address
        if (even <= high && (entry.value >= low || tp_range_end(entry.value, entry.size) > address))
            break;
    }
    return from;
}

// `image` holds the bytes that the object's symbols describe. For a debug file or MiniDebugInfo it is the binary.
static tp_error *open_table(const tp_context *context, const tp_object *object, const tp_object *image,
                            tp_elf_symtab table, tp_elf_symbols *out)
{
    *out = (tp_elf_symbols){.object = object, .table = table};
    if (object->machine != EM_PPC64)
        return NULL;
    out->descriptors = tp_object_section(object, ".opd");
    if (image == object)
        return tp_error_keep_fatal(tp_object_read(context, object, out->descriptors, &out->descriptor_bytes));
    if (out->descriptors)
        out->descriptor_bytes = tp_object_bytes_at(image, out->descriptors->address);
    return NULL;
}

static tp_error *add_mini_debug_info(const tp_context *context, const tp_object *object, const tp_section *section,
                                     tp_symbols *symbols)
{
    tp_blob packed = {.kind = TP_BLOB_BORROWED};
    TP_TRY(tp_object_read(context, object, section, &packed.bytes));
    TP_TRY(tp_object_open_blob(context, section->name, &packed, NULL, &symbols->mini_debug_info));
    const tp_object *inner = symbols->mini_debug_info;
    tp_elf_symbols table;
    TP_TRY(
        open_table(context, inner, object, tp_elf_symtab_of(inner, tp_elf_section_of_type(inner, SHT_SYMTAB)), &table));
    for (uint32_t i = 0; i < table.table.count; i++) {
        tp_symbol symbol;
        if (tp_elf_decode_symbol(&table, i, &symbol))
            TP_TRY_ALLOC(tp_vec_push(&symbols->listed, symbol));
    }
    if (symbols->listed.count > 0) {
        symbols->source = "MiniDebugInfo";
        symbols->complete = true;
    }
    return NULL;
}

static bool is_usable(const tp_elf_symtab *table)
{
    return table->count > 1 && table->raw.strings.size > 0;
}

static tp_elf_symtab choose_table(const tp_context *context, const tp_object *object, tp_symbols *symbols)
{
    const tp_section *section = tp_elf_section_of_type(object, SHT_SYMTAB);
    tp_elf_symtab table = tp_elf_symtab_of(object, section);
    if (is_usable(&table)) {
        symbols->source = ".symtab";
        symbols->complete = true;
        return table;
    }
    if (section && section->size > sizeof(Elf64_Sym))
        tp_warn(context, "%s: the symbol table is damaged or cut short, and is not used", object->path);
    table = tp_elf_symtab_of(object, tp_elf_section_of_type(object, SHT_DYNSYM));
    if (object->section_count == 0)
        table = tp_elf_dynamic_symtab(object);
    if (is_usable(&table))
        symbols->source = ".dynsym";
    return table;
}

tp_error *tp_elf_load_symbols(const tp_context *context, const tp_object *object, tp_symbols *symbols)
{
    const tp_object *image = object->state->image ? object->state->image : object;
    TP_TRY(open_table(context, object, image, choose_table(context, object, symbols), &symbols->elf));
    if (symbols->rule == TP_SYMBOLS_LIKE_LLVM)
        return NULL;
    const tp_section *mini = symbols->complete ? NULL : tp_object_section(object, ".gnu_debugdata");
    if (mini && mini->stored.size > 0) {
        tp_error *error = add_mini_debug_info(context, object, mini, symbols);
        if (error && !tp_error_is_fatal(error))
            tp_warn(context, "%s: MiniDebugInfo is not used: %s", object->path, error->message);
        TP_TRY(tp_error_keep_fatal(error));
    }
    return tp_elf_add_plt_symbols(object, symbols);
}

bool tp_elf_list_file_symbols(const tp_elf_symbols *symbols, tp_u64_vec *out)
{
    for (uint32_t i = 0; i < symbols->table.count; i++)
        if (tp_elf_symbol_at(symbols->object, &symbols->table, i).type == STT_FILE && !tp_vec_push(out, i))
            return false;
    return true;
}

const char *tp_symbols_file(const tp_symbols *symbols, const tp_symbol *symbol)
{
    const tp_elf_symbols *elf = &symbols->elf;
    if (!symbol->local || symbol->index >= elf->table.count)
        return "";
    uint32_t end = symbol->index;
    if (atomic_load(&symbols->indexed)) {
        const tp_u64_vec *files = &symbols->file_symbols;
        size_t count = tp_count_keys_up_to(files->items, files->count, sizeof *files->items, symbol->index);
        end = count ? (uint32_t)files->items[count - 1] + 1 : 0;
    }
    for (uint32_t i = end; i-- > 0;) {
        tp_elf_symbol entry = tp_elf_symbol_at(elf->object, &elf->table, i);
        if (entry.type == STT_FILE)
            return tp_string_at(elf->table.raw.strings, entry.name);
    }
    return "";
}

tp_error *tp_symbols_marks(const tp_symbols *symbols, tp_code_mark_vec *out)
{
    const tp_elf_symbols *elf = &symbols->elf;
    if (!elf->object || !has_mapping_symbols(elf->object))
        return NULL;
    size_t first = out->count;
    for (uint32_t i = 0; i < elf->table.count; i++) {
        tp_elf_symbol entry = tp_elf_symbol_at(elf->object, &elf->table, i);
        const tp_section *section = tp_section_by_index(elf->object, entry.section);
        if (entry.type != STT_NOTYPE || !section || !section->code)
            continue;
        char letter = mapping_letter(elf->object, tp_string_at(elf->table.raw.strings, entry.name));
        tp_code_mark mark = {
            .address = entry.value + (elf->object->type == TP_OBJECT_RELOCATABLE ? section->address : 0),
            .kind = letter == 'd'   ? TP_MARK_DATA
                    : letter == 't' ? TP_MARK_THUMB
                                    : TP_MARK_CODE,
        };
        TP_TRY_ALLOC(!letter || tp_vec_push(out, mark));
    }
    TP_TRY_ALLOC(out->count == first || tp_sort_by_key(out->items + first, out->count - first, sizeof *out->items));
    return NULL;
}
