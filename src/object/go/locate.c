// SPDX-License-Identifier: Apache-2.0
// locate.c - finds a Go program's table, and the runtime's record of it (moduledata), which says where the code
// and the inlined calls are. That record has no version, so each field taken from it is checked against the table.
#include "base/sort.h"
#include "object/elf/elf.h"
#include "object/go/layout.h"

// Places in moduledata, in words, since Go 1.18. The fields after the code's bounds move from release to release.
enum { FIRST_PC = 20, TEXT = 22, FIRST_DATA_CANDIDATE = 38, LAST_DATA_CANDIDATE = 50 };

static const tp_go_inlining inlining_1_9 = {.index_table = 1, .tree_slot = 2, .call_form = TP_GO_CALL_1_9};
static const tp_go_inlining inlining_1_12 = {.index_table = 1, .tree_slot = 2, .call_form = TP_GO_CALL_1_12};
static const tp_go_inlining inlining_1_13 = {.index_table = 2, .tree_slot = 4, .call_form = TP_GO_CALL_1_12};
static const tp_go_inlining inlining_1_16 = {.index_table = 2, .tree_slot = 3, .call_form = TP_GO_CALL_1_12};
static const tp_go_inlining inlining_1_20 = {.index_table = 2, .tree_slot = 3, .call_form = TP_GO_CALL_1_20};

// Apple's linker packs a chain of fixups above the 36 bits of a pointer's target, which may be an offset.
static uint64_t unpack_pointer(const tp_object *object, uint64_t stored)
{
    if (object->format != TP_OBJECT_MACHO || stored == 0)
        return stored;
    uint64_t target = stored & (((uint64_t)1 << 36) - 1);
    return target < object->image_base ? target + object->image_base : target;
}

static uint64_t word_at(const tp_go_table *table, uint64_t address)
{
    tp_cursor c = tp_object_cursor(table->object, tp_object_bytes_at(table->object, address));
    return tp_cursor_uint(&c, table->object->word_size);
}

uint64_t tp_go_pointer_at(const tp_go_table *table, uint64_t address)
{
    const tp_go_pointer *pointers = table->pointers.items;
    size_t count = tp_count_keys_up_to(pointers, table->pointers.count, sizeof *pointers, address);
    if (count > 0 && pointers[count - 1].address == address)
        return pointers[count - 1].value;
    return unpack_pointer(table->object, word_at(table, address));
}

// Some linkers leave zeros where a PIE's pointers go, and put their values only in the relocations.
static tp_error *load_pointers(tp_go_table *table)
{
    const tp_object *object = table->object;
    tp_bytes entries = tp_bytes_part(tp_object_bytes_at(object, tp_elf_dynamic_value(object, DT_RELA)), 0,
                                     tp_elf_dynamic_value(object, DT_RELASZ));
    tp_cursor c = tp_object_cursor(object, entries);
    for (tp_elf_relocation entry; tp_elf_next_relocation(object, &(tp_section){.type = SHT_RELA}, &c, &entry);)
        if (entry.symbol == 0)
            TP_TRY_ALLOC(tp_vec_push(&table->pointers, (tp_go_pointer){entry.offset, entry.addend}));
    TP_TRY_ALLOC(tp_sort_by_key(table->pointers.items, table->pointers.count, sizeof(tp_go_pointer)));
    return NULL;
}

static uint64_t module_field(const tp_go_table *table, uint64_t module, unsigned word)
{
    return tp_go_pointer_at(table, module + word * table->word_size);
}

// Given a word that points to the table, whether the words after it go on to describe the table.
static bool is_module(const tp_go_table *table, uint64_t module)
{
    tp_bytes part = table->version == TP_GO_1_2 ? table->directory : table->names;
    if (tp_object_bytes_at(table->object, module_field(table, module, table->version == TP_GO_1_2 ? 3 : 1)).data !=
        part.data)
        return false;
    if (table->version < TP_GO_1_18)
        return true;
    uint64_t first_pc = module_field(table, module, FIRST_PC);
    return first_pc == module_field(table, module, TEXT) + tp_go_function_start(table, 0) &&
           tp_object_is_code(table->object, first_pc);
}

static uint64_t find_module_in(const tp_go_table *table, uint64_t address, tp_bytes bytes)
{
    tp_cursor c = tp_object_cursor(table->object, bytes);
    for (; !c.failed; address += table->word_size)
        if (unpack_pointer(table->object, tp_cursor_uint(&c, table->word_size)) == table->address &&
            is_module(table, address))
            return address;
    return 0;
}

// The address of moduledata, or 0.
static uint64_t find_module(const tp_go_table *table)
{
    const tp_object *object = table->object;
    for (size_t i = 0; i < table->pointers.count; i++)
        if (table->pointers.items[i].value == table->address && is_module(table, table->pointers.items[i].address))
            return table->pointers.items[i].address;
    uint64_t module = 0;
    static const char *const usual_sections[] = {".go.module", ".go_module", ".noptrdata"};
    for (size_t i = 0; i < TP_COUNT_OF(usual_sections) && !module; i++) {
        const tp_section *section = tp_object_section(object, usual_sections[i]);
        module = section ? find_module_in(table, section->address, section->stored) : 0;
    }
    size_t budget = object->bytes.size; // segments that overlap must not multiply the work
    for (size_t i = 0; i < object->segment_count && !module; i++) {
        const tp_segment *segment = &object->segments[i];
        uint64_t size = segment->writable ? TP_MIN(segment->file_size, budget) : 0;
        budget -= size;
        module = find_module_in(table, segment->address, tp_bytes_part(object->bytes, segment->offset, size));
    }
    return module;
}

// Looks through the file for a header that a moduledata points to; programs may embed other Go programs.
static uint64_t search_for_table(tp_go_table *table)
{
    enum { MAX_CANDIDATES = 64 };
    const tp_object *object = table->object;
    tp_str file = tp_bytes_as_str(object->bytes);
    tp_str marker = object->big_endian ? TP_STR("\xff\xff\xff") : TP_STR("\xff\xff\xff\0\0");
    unsigned candidates = 0;
    for (size_t at = 1; candidates < MAX_CANDIDATES; at++) {
        at += tp_str_find(tp_str_skip(file, at), marker);
        if (at >= file.size)
            break;
        size_t offset = object->big_endian ? at : at - 1;
        if (offset % 4 != 0 || !tp_go_read_header(table, 0, tp_bytes_from(object->bytes, offset)))
            continue;
        candidates++;
        for (size_t i = 0; i < object->segment_count; i++) {
            const tp_segment *segment = &object->segments[i];
            if (offset - segment->offset >= segment->file_size)
                continue;
            uint64_t address = segment->address + (offset - segment->offset);
            uint64_t module =
                tp_go_read_header(table, address, tp_object_bytes_at(object, address)) ? find_module(table) : 0;
            if (module)
                return module;
            break;
        }
    }
    return 0;
}

// The slice of text parts follows the function data's address, at once or a word later.
static tp_error *read_text_parts(tp_go_table *table, uint64_t module, unsigned data_word)
{
    unsigned word = table->word_size;
    for (unsigned field = data_word + 1; field <= data_word + 2; field++) {
        uint64_t address = module_field(table, module, field), count = word_at(table, module + (field + 1) * word);
        bool is_slice = count == word_at(table, module + (field + 2) * word) &&
                        count <= tp_object_bytes_at(table->object, address).size / (3 * word);
        if (!is_slice || count < 2 || tp_go_pointer_at(table, address + 2 * word) != table->text)
            continue;
        for (; count > 0; count--, address += 3 * word) {
            tp_go_text_part part = {tp_go_pointer_at(table, address + 2 * word), word_at(table, address)};
            part.size = word_at(table, address + word) - part.offset;
            TP_TRY_ALLOC(tp_vec_push(&table->text_parts, part));
        }
        break;
    }
    return NULL;
}

static tp_go_verdict try_inlining(tp_go_table *table, const tp_go_inlining *inlining)
{
    table->inlining = inlining;
    tp_go_verdict verdict = tp_go_try_inlining(table);
    if (verdict != TP_GO_SOUND_CALLS)
        table->inlining = NULL;
    return verdict;
}

// Sets *lost if the table has inlined calls that cannot be read.
static tp_error *find_inlined_calls(tp_go_table *table, uint64_t module, bool *lost)
{
    tp_go_verdict verdict = TP_GO_UNSOUND_CALLS;
    if (table->version == TP_GO_1_2) { // before Go 1.9 there were none, so no form need fit
        const tp_go_inlining *forms[] = {&inlining_1_13, &inlining_1_12, &inlining_1_9};
        for (size_t i = 0; i < TP_COUNT_OF(forms) && !table->inlining; i++)
            try_inlining(table, forms[i]);
        verdict = TP_GO_NO_CALLS;
    } else if (table->version == TP_GO_1_16) {
        verdict = try_inlining(table, &inlining_1_16);
    }
    for (unsigned word = FIRST_DATA_CANDIDATE; table->version >= TP_GO_1_18 && word <= LAST_DATA_CANDIDATE; word++) {
        table->function_data = module ? module_field(table, module, word) : 1;
        verdict = try_inlining(table, table->version == TP_GO_1_18 ? &inlining_1_16 : &inlining_1_20);
        if (verdict == TP_GO_SOUND_CALLS) {
            TP_TRY(read_text_parts(table, module, word));
            break;
        }
    }
    *lost = verdict == TP_GO_UNSOUND_CALLS;
    return NULL;
}

static const tp_section *table_section(const tp_object *object)
{
    const tp_section *section = tp_object_section(object, ".gopclntab");
    return section ? section : tp_object_section(object, ".data.rel.ro.gopclntab");
}

static bool is_go_program(const tp_object *object)
{
    if (*object->go_build_id || table_section(object) || tp_object_section(object, ".noptrdata"))
        return true;
    if (object->format != TP_OBJECT_PE && object->section_count > 0)
        return false;
    for (size_t i = 0, tried = 0; i < object->segment_count && tried < 4; i++) {
        const tp_segment *segment = &object->segments[i];
        tp_str start = tp_str_head(tp_bytes_as_str(tp_object_bytes_at(object, segment->address)), 64 << 10);
        tried += segment->writable;
        if (segment->writable && tp_str_contains(start, "\xff Go buildinf:"))
            return true;
    }
    return false;
}

// Gives 0 for *module if only the table is found, and false if not even that.
static bool find_table(tp_go_table *table, uint64_t *module)
{
    const tp_section *section = table_section(table->object);
    if (!section)
        return (*module = search_for_table(table)) != 0;
    bool found = tp_go_read_header(table, section->address, tp_object_bytes_at(table->object, section->address));
    *module = found ? find_module(table) : 0;
    return found;
}

static tp_error *load_table(const tp_context *context, tp_go_table *table, bool *usable)
{
    const tp_object *object = table->object;
    uint64_t module;
    bool found = find_table(table, &module);
    if (!module && object->format == TP_OBJECT_ELF && object->type == TP_OBJECT_MOVABLE) {
        TP_TRY(load_pointers(table));
        found = find_table(table, &module);
    }
    if (found && module && table->version >= TP_GO_1_18)
        table->text = module_field(table, module, TEXT);
    // Without moduledata the header's own text start must do, which Go 1.26 leaves 0.
    *usable = found && (table->version < TP_GO_1_18 || table->text != 0) &&
              tp_object_is_code(object, table->text + tp_go_function_start(table, 0));
    if (!*usable) {
        tp_warn(context, "%s: Go's function table is missing, damaged or of an unknown layout", object->path);
        return NULL;
    }
    bool lost;
    TP_TRY(find_inlined_calls(table, module, &lost));
    if (lost)
        tp_warn(context,
                "%s: the inlined calls in Go's function table cannot be read, so inlined code is "
                "credited to its caller",
                object->path);
    return NULL;
}

void tp_go_table_free(tp_go_table *table)
{
    if (!table)
        return;
    tp_vec_free(&table->text_parts);
    tp_vec_free(&table->pointers);
    free(table);
}

static tp_error *open_table(const tp_context *context, const tp_object *object, tp_go_table **out)
{
    if (object->debug_only || object->type == TP_OBJECT_RELOCATABLE || !is_go_program(object))
        return NULL;
    tp_go_table *table = calloc(1, sizeof *table);
    TP_TRY_ALLOC(table);
    table->object = object;
    bool usable = false;
    tp_error *error = load_table(context, table, &usable);
    if (error || !usable)
        tp_go_table_free(table);
    else
        *out = table;
    return error;
}

tp_error *tp_object_go_table(const tp_context *context, const tp_object *object, const tp_go_table **out)
{
    struct tp_object_state *state = object->state;
    pthread_mutex_lock(&state->go_lock);
    tp_error *error = state->go_searched ? NULL : open_table(context, object, &state->go_table);
    state->go_searched = !error;
    *out = state->go_table;
    pthread_mutex_unlock(&state->go_lock);
    return error;
}
