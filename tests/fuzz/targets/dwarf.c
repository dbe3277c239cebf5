// SPDX-License-Identifier: Apache-2.0
// dwarf.c - debug sections, each a part of the input, so that they can grow and shrink without harm to the file.
// The first part is two bytes: the file's form and the resolver's options. Sections named *.dwo go to "a.dwo" or,
// with a .debug_cu_index, to a package; those named sup* go to the supplementary file.
#include "base/cursor.h"
#include "support/elf_writer.h"
#include "support/symbols.h"

enum { CODE = 0x1000, CODE_SIZE = 0x200, DATA = 0x4000, ADDRESS_COUNT = 24, MAX_PARTS = 24 };
enum { MAIN, SPLIT, SUPPLEMENTARY, FILE_COUNT };

typedef struct {
    fuzz_part parts[MAX_PARTS];
    test_elf elf[FILE_COUNT];
    tp_object *objects[FILE_COUNT];
    void *blocks[FILE_COUNT][MAX_PARTS + 8];
} files;

static void close_files(files *self)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        tp_object_close(self->objects[i]);
        for (size_t j = 0; j < TP_COUNT_OF(self->blocks[i]); j++)
            free(self->blocks[i][j]);
    }
}

// Each section gets a block of its own, so that ASan sees a read past its end.
static tp_object *open_file(const test_elf *elf, void **blocks)
{
    tp_object *object = test_elf_open(elf);
    for (size_t i = 0; i < object->section_count; i++) {
        tp_bytes *stored = &((tp_section *)object->sections)[i].stored;
        blocks[i] = stored->size ? malloc(stored->size) : NULL;
        if (blocks[i])
            stored->data = memcpy(blocks[i], stored->data, stored->size);
    }
    return object;
}

static void open_files(files *self, tp_bytes input, unsigned form)
{
    bool is_package = false;
    for (fuzz_part *part = self->parts; part < self->parts + MAX_PARTS && fuzz_next_part(&input, part); part++) {
        tp_str name = tp_str_of(part->name);
        bool is_index = tp_str_is(name, ".debug_cu_index");
        int file = tp_str_eat(&name, "sup") ? SUPPLEMENTARY : is_index || tp_str_ends_with(name, ".dwo") ? SPLIT : MAIN;
        test_elf_section(&self->elf[file], (test_section){name.data, .contents = part->bytes});
        is_package |= is_index;
    }
    unsigned text = test_elf_section(&self->elf[MAIN], (test_section){".text", TEST_CODE, CODE, .size = CODE_SIZE});
    test_elf_symbol(&self->elf[MAIN], (test_symbol){"work", text, CODE, 0x40});
    test_elf_symbol(&self->elf[MAIN], (test_symbol){"alias", text, CODE, 0x40});
    for (int i = 0; i < FILE_COUNT; i++) {
        self->elf[i].narrow = form & 1;
        self->elf[i].big_endian = form & 2;
        if (i == SPLIT && !is_package && self->elf[i].section_count)
            test_elf_save(&self->elf[i], "a.dwo");
        else if (self->elf[i].section_count)
            self->objects[i] = open_file(&self->elf[i], self->blocks[i]);
    }
}

static tp_error *ask_about_code(tp_dwarf *dwarf, uint64_t address)
{
    TP_AUTO_ARENA arena = {0};
    tp_dwarf_query query = {address};
    TP_TRY(tp_dwarf_find(&fuzz_context, dwarf, (tp_dwarf_options){true, true}, &query, 1, &arena));
    tp_source_info info = {""};
    if (query.frame_count)
        TP_TRY(tp_dwarf_source_info(&fuzz_context, dwarf, address, query.frames[0].file, &info));
    fuzz_touch_string(info.compilation_folder);
    fuzz_touch_string(info.text ? info.text : "");
    fuzz_touch((tp_bytes){info.md5, info.md5 ? 16 : 0});
    bool is_folded;
    return tp_dwarf_is_folded(&fuzz_context, dwarf, address, &is_folded);
}

tp_error *fuzz_target(tp_bytes input)
{
    tp_cursor header = tp_cursor_of(fuzz_first_part(&input), false);
    unsigned form = tp_cursor_u8(&header), variant = tp_cursor_u8(&header);
    TP_CLEANUP(close_files) files self = {0};
    open_files(&self, input, form);
    AUTO_FUZZ_RESOLVER *resolver = NULL;
    tp_resolver_files given = {self.objects[MAIN], .companions = {self.objects[SUPPLEMENTARY], self.objects[SPLIT]}};
    TP_TRY(tp_resolver_new(&given, &resolver));

    uint64_t addresses[ADDRESS_COUNT] = {DATA};
    for (uint64_t i = 1; i < ADDRESS_COUNT; i++)
        addresses[i] = CODE + (i - 1) * 9;
    TP_TRY(fuzz_resolve(resolver, variant, addresses, ADDRESS_COUNT));
    tp_dwarf *dwarf = tp_resolver_dwarf(resolver);
    if (!dwarf)
        return NULL;
    TP_TRY(ask_about_code(dwarf, CODE + (form & 0xfc)));
    tp_source_frame variable = TP_UNKNOWN_FRAME;
    TP_TRY(tp_dwarf_find_variable(&fuzz_context, dwarf, DATA, &variable));
    tp_dwarf_problems problems = tp_dwarf_problems_of(dwarf);
    fuzz_touch_string(problems.first_damage ? problems.first_damage : variable.file);
    TP_AUTO_FREE tp_u64_vec index = {0};
    return tp_dwarf_index_functions(&fuzz_context, self.objects[MAIN], &index);
}
