// SPDX-License-Identifier: Apache-2.0
// dwarf_writer.c - synthesizes DWARF for tests. Each entry gets an abbreviation of its own.
#include "support/dwarf_writer.h"

#include "support/check.h"

void test_put_uleb(tp_buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        tp_put_char(out, (char)(value | 0x80));
    tp_put_char(out, (char)value);
}

void test_put_sleb(tp_buffer *out, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        tp_put_char(out, (char)(value | 0x80));
    tp_put_char(out, (char)(value & 0x7f));
}

static unsigned offset_size(const test_dwarf *d)
{
    return d->wide ? 8 : 4;
}

static unsigned address_size(const test_dwarf *d)
{
    return d->elf.narrow ? 4 : 8;
}

static void put_string(tp_buffer *out, const char *text)
{
    tp_put(out, (tp_str){text, strlen(text) + 1});
}

static void patch(const test_dwarf *d, tp_buffer *out, size_t offset, uint64_t value, unsigned size)
{
    TP_AUTO_BUFFER field = {0};
    test_elf_put(&d->elf, &field, value, size);
    memcpy(out->data + offset, field.data, size);
}

// Returns where the table starts.
static size_t begin_table(const test_dwarf *d, tp_buffer *out, unsigned version)
{
    size_t start = out->size;
    tp_put_repeated(out, (char)0xff, d->wide ? 12 : 4);
    test_elf_put(&d->elf, out, version, 2);
    return start;
}

static void end_table(const test_dwarf *d, tp_buffer *out, size_t start)
{
    size_t field = start + (d->wide ? 4 : 0);
    patch(d, out, field, out->size - field - offset_size(d), offset_size(d));
}

static unsigned size_of_form(const test_dwarf *d, unsigned form)
{
    switch (form) {
    case DW_FORM_addr:
        return address_size(d);
    case DW_FORM_ref_addr:
        return d->version == 2 ? address_size(d) : offset_size(d);
    case DW_FORM_strp:
    case DW_FORM_sec_offset:
        return offset_size(d);
    case DW_FORM_data1:
        return 1;
    case DW_FORM_data2:
        return 2;
    case DW_FORM_data8:
        return 8;
    default:
        return 4;
    }
}

static void put_attribute(test_dwarf *d, test_attribute attribute)
{
    if (attribute.form == DW_FORM_sec_offset && d->version < 4)
        attribute.form = d->wide ? DW_FORM_data8 : DW_FORM_data4;
    test_put_uleb(&d->abbrev, attribute.name);
    test_put_uleb(&d->abbrev, attribute.form);
    if (attribute.name == DW_AT_sibling)
        d->sibling_fields[d->depth] = d->info.size;
    if (attribute.form == DW_FORM_strp && attribute.text) {
        attribute.value = d->str.size;
        put_string(&d->str, attribute.text);
    }
    if (attribute.form == DW_FORM_ref4)
        attribute.value -= d->unit_start;
    if (attribute.form == DW_FORM_indirect)
        test_put_uleb(&d->info, attribute.form = DW_FORM_udata);

    if (attribute.form == DW_FORM_string)
        put_string(&d->info, attribute.text);
    else if (attribute.form == DW_FORM_udata)
        test_put_uleb(&d->info, attribute.value);
    else if (attribute.form == DW_FORM_implicit_const)
        test_put_sleb(&d->abbrev, (int64_t)attribute.value);
    else
        test_elf_put(&d->elf, &d->info, attribute.value, size_of_form(d, attribute.form));
}

uint64_t test_dwarf_entry(test_dwarf *d, unsigned tag, bool has_children, const test_attribute *attributes)
{
    uint64_t offset = d->info.size;
    d->last_code += d->code_stride ? d->code_stride : 1;
    test_put_uleb(&d->info, d->last_code);
    test_put_uleb(&d->abbrev, d->last_code);
    test_put_uleb(&d->abbrev, tag);
    tp_put_char(&d->abbrev, (char)has_children);
    assert_true(d->depth < TP_COUNT_OF(d->sibling_fields));
    d->sibling_fields[d->depth] = 0;
    for (; attributes->name; attributes++)
        put_attribute(d, *attributes);
    tp_put_repeated(&d->abbrev, 0, 2);
    d->depth += has_children;
    return offset;
}

void test_dwarf_end(test_dwarf *d)
{
    tp_put_char(&d->info, 0);
    size_t field = d->sibling_fields[--d->depth];
    if (field)
        patch(d, &d->info, field, d->info.size - d->unit_start, 4);
}

uint64_t test_dwarf_unit(test_dwarf *d, const test_attribute *attributes)
{
    d->unit_start = begin_table(d, &d->info, d->version);
    if (d->version == 5) {
        tp_put_char(&d->info, DW_UT_compile);
        tp_put_char(&d->info, (char)address_size(d));
    }
    test_elf_put(&d->elf, &d->info, d->abbrev.size, offset_size(d));
    if (d->version < 5)
        tp_put_char(&d->info, (char)address_size(d));
    d->last_code = 0;
    test_dwarf_entry(d, DW_TAG_compile_unit, true, attributes);
    return d->unit_start;
}

void test_dwarf_end_unit(test_dwarf *d)
{
    while (d->depth)
        test_dwarf_end(d);
    tp_put_char(&d->abbrev, 0);
    end_table(d, &d->info, d->unit_start);
}

uint64_t test_dwarf_ranges(test_dwarf *d, const uint64_t *pairs, size_t pair_count)
{
    uint64_t offset = d->ranges.size;
    if (d->version < 5) {
        test_elf_put(&d->elf, &d->ranges, UINT64_MAX, 0); // sets the base
        test_elf_put(&d->elf, &d->ranges, 0, 0);
    }
    for (size_t i = 0; i < pair_count; i++) {
        if (d->version == 5)
            tp_put_char(&d->ranges, DW_RLE_start_end);
        test_elf_put(&d->elf, &d->ranges, pairs[2 * i], 0);
        test_elf_put(&d->elf, &d->ranges, pairs[2 * i + 1], 0);
    }
    tp_put_repeated(&d->ranges, 0, d->version == 5 ? 1 : 2 * address_size(d));
    return offset;
}

void test_dwarf_aranges(test_dwarf *d, uint64_t unit, uint64_t start, uint64_t end)
{
    size_t table = begin_table(d, &d->aranges, 2);
    test_elf_put(&d->elf, &d->aranges, unit, offset_size(d));
    tp_put_char(&d->aranges, (char)address_size(d));
    do
        tp_put_char(&d->aranges, 0);
    while ((d->aranges.size - table) % (2 * address_size(d)));
    test_elf_put(&d->elf, &d->aranges, start, 0);
    test_elf_put(&d->elf, &d->aranges, end - start, 0);
    tp_put_repeated(&d->aranges, 0, 2 * address_size(d));
    end_table(d, &d->aranges, table);
}

static void put_file_lists(const test_dwarf *d, tp_buffer *out)
{
    static const char old_lists[] = "lib\0/usr/include\0\0"
                                    "main.c\0\0\0\0inline.h\0\1\0\0stdio.h\0\2\0\0";
    static const char folders[] = "\1\1\x08\3/src\0lib\0/usr/include";
    static const char *const names[] = {"main.c", "main.c", "inline.h", "stdio.h"};
    if (d->version < 5) {
        tp_put(out, (tp_str){old_lists, sizeof old_lists});
        return;
    }
    tp_put(out, (tp_str){folders, sizeof folders});
    const char fields[] = {
        3, DW_LNCT_path, DW_FORM_string, DW_LNCT_directory_index, DW_FORM_udata, DW_LNCT_MD5, DW_FORM_data16, 4,
    };
    tp_put(out, (tp_str){fields, sizeof fields});
    for (unsigned i = 0; i < TP_COUNT_OF(names); i++) {
        put_string(out, names[i]);
        test_put_uleb(out, i ? i - 1 : 0);
        tp_put_repeated(out, names[i][0], 16);
    }
}

uint64_t test_dwarf_lines(test_dwarf *d, tp_buffer *program)
{
    TP_AUTO_BUFFER header = {0};
    tp_put_repeated(&header, 1, d->version >= 4 ? 3 : 2);
    const char constants[] = {TEST_LINE_BASE, TEST_LINE_RANGE, TEST_OPCODE_BASE, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
    tp_put(&header, (tp_str){constants, sizeof constants});
    put_file_lists(d, &header);

    size_t table = begin_table(d, &d->line, d->version);
    if (d->version == 5)
        tp_put(&d->line, (tp_str){(char[]){(char)address_size(d), 0}, 2});
    test_elf_put(&d->elf, &d->line, header.size, offset_size(d));
    tp_put(&d->line, tp_buffer_str(&header));
    tp_put(&d->line, tp_buffer_str(program));
    end_table(d, &d->line, table);
    tp_buffer_free(program);
    *program = (tp_buffer){0};
    return table;
}

void test_line_set_address(test_dwarf *d, tp_buffer *program, uint64_t address)
{
    tp_put(program, (tp_str){(char[]){0, (char)(1 + address_size(d)), DW_LNE_set_address}, 3});
    test_elf_put(&d->elf, program, address, 0);
}

void test_line_sequence(test_dwarf *d, tp_buffer *program, uint64_t start, uint64_t end, unsigned file, unsigned line)
{
    test_line_set_address(d, program, start);
    tp_put(program, (tp_str){(char[]){DW_LNS_set_file, (char)file, DW_LNS_advance_line}, 3});
    test_put_sleb(program, (int64_t)line - 1);
    tp_put(program, (tp_str){(char[]){DW_LNS_copy, DW_LNS_advance_pc}, 2});
    test_put_uleb(program, end - start);
    tp_put(program, (tp_str){(char[]){0, 1, DW_LNE_end_sequence}, 3});
}

void test_dwarf_add_sections(const test_dwarf *d, test_elf *elf)
{
    const struct {
        const char *name;
        const tp_buffer *contents;
    } sections[] = {
        {".debug_info", &d->info},       {".debug_abbrev", &d->abbrev},
        {".debug_str", &d->str},         {".debug_line", &d->line},
        {".debug_aranges", &d->aranges}, {d->version == 5 ? ".debug_rnglists" : ".debug_ranges", &d->ranges},
    };
    for (size_t i = 0; i < TP_COUNT_OF(sections); i++)
        if (sections[i].contents->size)
            test_elf_section(elf, (test_section){sections[i].name,
                                                 .contents = tp_str_as_bytes(tp_buffer_str(sections[i].contents))});
}

tp_object *test_dwarf_open(const test_dwarf *d)
{
    test_elf elf = d->elf;
    test_elf_section(&elf, (test_section){".text", TEST_CODE, TEST_TEXT_START, .size = TEST_TEXT_SIZE, SHT_NOBITS});
    test_dwarf_add_sections(d, &elf);
    return test_elf_open(&elf);
}

void test_dwarf_free(test_dwarf *d)
{
    tp_buffer *buffers[] = {&d->info, &d->abbrev, &d->str, &d->line, &d->ranges, &d->aranges};
    for (size_t i = 0; i < TP_COUNT_OF(buffers); i++)
        tp_buffer_free(buffers[i]);
}
