// SPDX-License-Identifier: Apache-2.0
// line_files.c - the header of a line table, and the paths of its files.
#include <limits.h>

#include "object/dwarf/entry.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/problems.h"

// LLVM's number for embedded source, and that of DWARF 6.
enum { CONTENT_LLVM_SOURCE = 0x2001, CONTENT_SOURCE = 6 };

static tp_error *read_old_lists(tp_cursor *c, tp_line_table *table)
{
    TP_TRY_ALLOC(tp_vec_append(&table->folders, NULL, 1) && tp_vec_append(&table->files, NULL, 1));
    for (tp_str name; (name = tp_cursor_string(c)).size;)
        TP_TRY_ALLOC(tp_vec_push(&table->folders, (tp_line_file){.name = name.data}));
    for (tp_str name; (name = tp_cursor_string(c)).size;) {
        tp_line_file file = {.name = name.data, .folder = tp_cursor_varint(c)};
        tp_cursor_varint(c); // its time
        tp_cursor_varint(c); // its size
        TP_TRY_ALLOC(tp_vec_push(&table->files, file));
    }
    return NULL;
}

tp_error *tp_line_table_define_file(tp_line_table *table, tp_cursor operands)
{
    if (table->encoding.version >= 5)
        return NULL; // the opcode is reserved
    tp_line_file file = {.name = tp_cursor_string(&operands).data};
    file.folder = tp_cursor_varint(&operands);
    if (operands.failed)
        return tp_dwarf_malformed("a file's name cannot be read");
    TP_TRY_ALLOC(tp_vec_push(&table->files, file));
    return NULL;
}

static void take_field(const tp_dwarf_file *file, uint64_t content, const tp_dwarf_value *value, tp_line_file *item)
{
    if (content == DW_LNCT_path) {
        item->name = tp_dwarf_unindexed_string(file, value);
    } else if (content == DW_LNCT_directory_index && value->meaning == TP_VALUE_NUMBER) {
        item->folder = value->number;
    } else if (content == DW_LNCT_MD5 && value->meaning == TP_VALUE_BLOCK && value->size == 16) {
        item->md5 = value->data;
    } else if (content == CONTENT_LLVM_SOURCE || content == CONTENT_SOURCE) {
        const char *text = tp_dwarf_unindexed_string(file, value);
        item->text = text && *text ? text : NULL;
    }
}

// DWARF 5 describes the fields of a list, and then gives its items.
static tp_error *read_list(const tp_dwarf_file *file, tp_cursor *c, tp_line_table *table, bool of_files)
{
    struct {
        uint64_t content;
        tp_dwarf_form form;
    } fields[UINT8_MAX];
    uint8_t field_count = tp_cursor_u8(c);
    for (unsigned i = 0; i < field_count; i++) {
        fields[i].content = tp_cursor_varint(c);
        fields[i].form = tp_dwarf_form_of(table->encoding, tp_cursor_varint(c));
    }
    uint64_t count = tp_cursor_varint(c);
    if (count > tp_cursor_left(c))
        return tp_dwarf_malformed("the header lists more files than it has room for");
    __typeof__(table->files) *list = of_files ? &table->files : &table->folders;
    TP_TRY_ALLOC(tp_vec_reserve(list, count));
    while (count-- > 0 && !c->failed) {
        tp_line_file item = {0};
        for (unsigned i = 0; i < field_count; i++) {
            tp_dwarf_value value;
            tp_dwarf_read_value(c, fields[i].form, 0, &value);
            take_field(file, fields[i].content, &value, &item);
        }
        if (!item.name)
            return tp_dwarf_malformed("a file's name cannot be read");
        list->items[list->count++] = item;
    }
    return NULL;
}

tp_error *tp_line_table_read_header(const tp_dwarf_file *file, uint64_t offset, tp_line_table *table)
{
    tp_cursor section = tp_dwarf_cursor(file, TP_DEBUG_LINE, offset);
    tp_cursor program = tp_dwarf_take_table(&section, &table->encoding.offset_size);
    uint16_t version = tp_cursor_u16(&program);
    if (version < 2 || version > 5 || tp_cursor_left(&program) > UINT32_MAX)
        return tp_dwarf_malformed("no valid line table header");
    table->encoding.version = version;
    table->encoding.address_size = file->object->word_size;
    if (version == 5)
        tp_cursor_skip(&program, 2); // the sizes of an address and a segment, which operands state again

    tp_cursor c = tp_cursor_take(&program, tp_cursor_uint(&program, table->encoding.offset_size));
    table->program = program;
    table->instruction_size = tp_cursor_u8(&c);
    tp_cursor_skip(&c, version >= 4 ? 2 : 1); // operations in an instruction; whether rows start as statements
    table->line_base = (int8_t)tp_cursor_u8(&c);
    table->line_range = tp_cursor_u8(&c);
    table->opcode_base = tp_cursor_u8(&c);
    if (!table->line_range || !table->opcode_base)
        return tp_dwarf_malformed("no valid line table header");
    table->operand_counts = tp_cursor_take(&c, table->opcode_base - 1U).pos;

    if (version < 5) {
        TP_TRY(read_old_lists(&c, table));
    } else {
        TP_TRY(read_list(file, &c, table, false));
        TP_TRY(read_list(file, &c, table, true));
    }
    return c.failed ? tp_dwarf_malformed("the line table's header is cut short") : NULL;
}

static tp_error *find_lines(tp_dwarf_unit *unit)
{
    if (unit->line_offset == TP_NO_OFFSET)
        return NULL;
    const tp_line_table *table;
    TP_TRY(tp_line_table_at(unit->file, unit->line_offset, &table));
    if (table->damaged)
        unit->damaged = true;
    TP_TRY_ALLOC(unit->paths = calloc(table->files.count + 1, sizeof *unit->paths));
    unit->lines = table;
    return NULL;
}

tp_error *tp_dwarf_unit_find_lines(tp_dwarf_unit *unit)
{
    return tp_dwarf_once_begin(&unit->lines_found) ? tp_dwarf_once_end(&unit->lines_found, find_lines(unit)) : NULL;
}

// On Unix or on Windows.
static bool is_absolute(const char *path)
{
    bool has_drive = path[0] > ' ' && path[1] == ':' && (path[2] == '/' || path[2] == '\\');
    return path[0] == '/' || has_drive || (path[0] == '\\' && path[1] == '\\');
}

void tp_dwarf_use_relative_paths(tp_dwarf *dwarf)
{
    dwarf->relative_paths = true;
}

// Like llvm-symbolizer, it leaves "." and ".." as they are.
static const char *join_path(tp_dwarf_unit *unit, const tp_line_file *file)
{
    const tp_line_table *table = unit->lines;
    bool relative = table->dwarf->relative_paths;
    if (is_absolute(file->name) || (relative && file->folder == 0))
        return file->name;
    const char *folder = file->folder < table->folders.count ? table->folders.items[file->folder].name : NULL;
    bool is_whole = relative || (folder && (is_absolute(folder) || file->folder == 0));
    tp_str parts[] = {tp_str_of(is_whole ? "" : unit->folder), tp_str_of(folder), tp_str_of(file->name)};

    if (parts[0].size + parts[1].size > 2 * PATH_MAX)
        return file->name; // no real folder is so long, and each file would get a copy
    pthread_mutex_lock(&unit->file->lock);
    char *path = tp_arena_alloc_raw(&unit->file->arena, parts[0].size + parts[1].size + parts[2].size + 3, 1);
    pthread_mutex_unlock(&unit->file->lock);
    if (!path)
        return NULL;
    char *end = path;
    for (size_t i = 0; i < TP_COUNT_OF(parts); i++) {
        if (parts[i].size && end > path && end[-1] != '/')
            *end++ = '/';
        end = mempcpy(end, parts[i].data, parts[i].size);
    }
    *end = '\0';
    return path;
}

tp_error *tp_dwarf_unit_path(tp_dwarf_unit *unit, uint64_t file, const char **out)
{
    *out = "";
    TP_TRY(tp_dwarf_unit_find_lines(unit));
    if (!unit->lines || file >= unit->lines->files.count || !unit->lines->files.items[file].name)
        return NULL;
    const char *path = atomic_load_explicit(&unit->paths[file], memory_order_acquire);
    if (!path) {
        TP_TRY_ALLOC(path = join_path(unit, &unit->lines->files.items[file]));
        atomic_store_explicit(&unit->paths[file], path, memory_order_release);
    }
    *out = path;
    return NULL;
}
