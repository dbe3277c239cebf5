// SPDX-License-Identifier: Apache-2.0
// module_layout.c - places a relocatable file's sections as Linux places a module's.
#include "object/elf/elf.h"

// The loader's order. It allocates the .init sections elsewhere, and frees them once the module has started.
typedef enum { CODE, READ_ONLY, READ_ONLY_AFTER_INIT, WRITABLE, INIT, NOT_IN_IMAGE, GROUP_COUNT } section_group;

enum { GROUP_ALIGNMENT = 4096, BEYOND_ANY_MODULE = 1 << 30 };

static section_group group_of(const tp_section *section)
{
    const char *name = section->name;
    if (!strcmp(name, ".modinfo") || !strcmp(name, "__versions") || !strcmp(name, ".data..percpu"))
        return NOT_IN_IMAGE;
    if (!strncmp(name, ".init", strlen(".init")))
        return INIT;
    if (section->code)
        return CODE;
    if (!section->writable)
        return READ_ONLY;
    return !strcmp(name, ".data..ro_after_init") || !strcmp(name, "__jump_table") ? READ_ONLY_AFTER_INIT : WRITABLE;
}

static uint64_t align_up(uint64_t address, uint64_t alignment)
{
    return alignment > 1 ? (address + alignment - 1) / alignment * alignment : address;
}

// On ARM, AArch64, ppc64 and RISC-V the loader makes room in this section for as many stubs as the module needs.
static bool is_enlarged(const tp_section *section)
{
    return !strcmp(section->name, ".plt") || !strcmp(section->name, ".stubs");
}

// The code after such a section lies at a place that the file does not tell, so it gets addresses that no mapping has.
static void displace_moved_code(tp_section *sections, size_t count)
{
    bool is_moved = false;
    for (size_t i = 0; i < count; i++) {
        if (is_moved && sections[i].loaded && group_of(&sections[i]) == CODE)
            sections[i].address += BEYOND_ANY_MODULE;
        is_moved |= is_enlarged(&sections[i]);
    }
}

void tp_elf_lay_out(tp_section *sections, size_t count)
{
    uint64_t next = 0;
    for (section_group group = CODE; group < GROUP_COUNT; group++) {
        next = align_up(next, GROUP_ALIGNMENT);
        for (size_t i = 0; i < count; i++) {
            if (sections[i].loaded && group_of(&sections[i]) == group) {
                sections[i].address = align_up(next, sections[i].alignment);
                next = sections[i].address + sections[i].size;
            }
        }
    }
    displace_moved_code(sections, count);
}
