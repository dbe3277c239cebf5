// SPDX-License-Identifier: Apache-2.0
// read.c - reads functions, lines and inlined calls from a Go table.
#include "base/sort.h"
#include "object/go/layout.h"

static tp_cursor cursor_at(const tp_go_table *table, tp_bytes part, uint64_t offset)
{
    return tp_cursor_at(part, offset, table->object->big_endian);
}

static uint32_t u32_at(const tp_go_table *table, tp_bytes part, uint64_t offset)
{
    tp_cursor c = cursor_at(table, part, offset);
    return tp_cursor_u32(&c);
}

static const char *string_at(tp_bytes part, uint64_t offset)
{
    tp_cursor c = tp_cursor_at(part, offset, false);
    return tp_cursor_string(&c).data;
}

static unsigned directory_field_size(const tp_go_table *table)
{
    return table->version >= TP_GO_1_18 ? 4 : table->word_size;
}

static bool read_version(tp_cursor *c, tp_go_version *out)
{
    static const uint32_t magics[] = {0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1};
    uint32_t magic = tp_cursor_u32(c);
    for (*out = TP_GO_1_2; *out <= TP_GO_1_20; ++*out)
        if (magics[*out] == magic)
            return tp_cursor_u16(c) == 0;
    return false;
}

bool tp_go_read_header(tp_go_table *table, uint64_t address, tp_bytes bytes)
{
    tp_cursor c = cursor_at(table, bytes, 0);
    if (!read_version(&c, &table->version))
        return false;
    unsigned unit = table->instruction_unit = tp_cursor_u8(&c), word = table->word_size = tp_cursor_u8(&c);
    uint64_t count = tp_cursor_uint(&c, word);
    if ((unit != 1 && unit != 2 && unit != 4) || word != table->object->word_size || count == 0 || count > INT32_MAX)
        return false;
    table->address = address;
    table->function_count = (uint32_t)count;
    uint64_t directory_size = (2 * count + 1) * directory_field_size(table);
    if (table->version == TP_GO_1_2) { // every offset counts from the header
        table->names = table->files = table->pc_tables = table->functions = bytes;
        table->directory = tp_cursor_rest(&c);
        table->units = tp_bytes_from(bytes, u32_at(table, table->directory, directory_size));
    } else {
        tp_cursor_skip(&c, word); // the number of files
        table->text = table->version >= TP_GO_1_18 ? tp_cursor_uint(&c, word) : 0;
        table->names = tp_bytes_from(bytes, tp_cursor_uint(&c, word));
        table->units = tp_bytes_from(bytes, tp_cursor_uint(&c, word));
        table->files = tp_bytes_from(bytes, tp_cursor_uint(&c, word));
        table->pc_tables = tp_bytes_from(bytes, tp_cursor_uint(&c, word));
        table->directory = table->functions = tp_bytes_from(bytes, tp_cursor_uint(&c, word));
    }
    return !c.failed && table->names.size > 0 && table->directory.size >= directory_size;
}

// The address of a byte of the table.
static uint64_t address_of(const tp_go_table *table, const uint8_t *place)
{
    return table->address + (uint64_t)(place - tp_object_bytes_at(table->object, table->address).data);
}

uint64_t tp_go_function_start(const tp_go_table *table, uint32_t index)
{
    uint64_t offset = (uint64_t)index * 2 * directory_field_size(table);
    if (table->version >= TP_GO_1_18)
        return u32_at(table, table->directory, offset);
    return tp_go_pointer_at(table, address_of(table, table->directory.data) + offset);
}

typedef struct {
    uint32_t name, frame_size_table, file_table, line_table, first_file, start_line;
    uint8_t flags;      // since Go 1.17
    tp_bytes pc_tables; // their offsets
    tp_bytes data;      // pointers, or since Go 1.18 offsets
} function;

static bool read_function(const tp_go_table *table, uint32_t index, function *out)
{
    unsigned field = directory_field_size(table);
    tp_cursor entry = cursor_at(table, table->directory, ((uint64_t)index * 2 + 1) * field);
    tp_cursor c = cursor_at(table, table->functions, tp_cursor_uint(&entry, field));
    tp_cursor_skip(&c, field); // its start
    *out = (function){.name = tp_cursor_u32(&c)};
    tp_cursor_skip(&c, 8); // about its arguments and its deferred calls
    out->frame_size_table = tp_cursor_u32(&c);
    out->file_table = tp_cursor_u32(&c);
    out->line_table = tp_cursor_u32(&c);
    uint32_t table_count = tp_cursor_u32(&c);
    out->first_file = table->version >= TP_GO_1_16 ? tp_cursor_u32(&c) : 0;
    out->start_line = table->version >= TP_GO_1_20 ? tp_cursor_u32(&c) : 0;
    if (c.failed || tp_cursor_left(&c) < 4)
        return false;
    out->flags = table->version >= TP_GO_1_16 ? c.pos[1] : 0;
    // Go 1.12 shrank the count to the last of its four bytes.
    uint32_t data_count = c.pos[3], wide_count = tp_cursor_u32(&c);
    if (table->inlining && table->inlining->call_form == TP_GO_CALL_1_9)
        data_count = wide_count;
    tp_cursor tables = tp_cursor_take(&c, (uint64_t)table_count * 4);
    if (field == 8)
        tp_cursor_skip(&c, address_of(table, c.pos) & 4);
    tp_cursor data = tp_cursor_take(&c, (uint64_t)data_count * field);
    out->pc_tables = tp_cursor_rest(&tables);
    out->data = tp_cursor_rest(&data);
    return true;
}

// What a pc table says of the instruction `offset` bytes into its function, or -1.
// The table is a run of pairs: a change of value, and how far the new value holds.
static int32_t value_at(const tp_go_table *table, uint32_t pc_table, uint64_t offset)
{
    if (pc_table == 0)
        return -1;
    tp_cursor c = cursor_at(table, table->pc_tables, pc_table);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; end <= offset;) {
        uint32_t change = (uint32_t)tp_cursor_varint(&c);
        uint32_t length = (uint32_t)tp_cursor_varint(&c);
        if (c.failed || (change == 0 && end > 0))
            return -1;
        value += change >> 1 ^ -(change & 1);
        end += (uint64_t)length * table->instruction_unit;
    }
    return (int32_t)value;
}

static const char *file_name(const tp_go_table *table, const function *func, int32_t number)
{
    // The oldest layout has one list, whose first entry is its length.
    if (number < 0 ||
        (table->version == TP_GO_1_2 && (number == 0 || (uint32_t)number >= u32_at(table, table->units, 0))))
        return "";
    tp_cursor c = cursor_at(table, table->units, ((uint64_t)func->first_file + (uint32_t)number) * 4);
    uint32_t offset = tp_cursor_u32(&c);
    return c.failed ? "" : string_at(table->files, offset);
}

typedef struct {
    uint32_t index_table; // 0 if the function has no inlined calls
    tp_bytes calls;
} inline_tree;

static inline_tree tree_of(const tp_go_table *table, const function *func)
{
    const tp_go_inlining *inlining = table->inlining;
    unsigned slot = inlining ? inlining->tree_slot * directory_field_size(table) : 0;
    if (!inlining || slot >= func->data.size)
        return (inline_tree){0};
    uint64_t address;
    if (table->version >= TP_GO_1_18) {
        uint32_t offset = u32_at(table, func->data, slot);
        address = offset == UINT32_MAX ? 0 : table->function_data + offset;
    } else {
        address = tp_go_pointer_at(table, address_of(table, func->data.data + slot));
    }
    if (address == 0)
        return (inline_tree){0};
    return (inline_tree){u32_at(table, func->pc_tables, inlining->index_table * 4U),
                         tp_object_bytes_at(table->object, address)};
}

// A place in the source, and the inlined call that it lies in, or -1.
typedef struct {
    int32_t file, line, call;
} position;

static position position_at(const tp_go_table *table, const function *func, const inline_tree *tree, uint64_t offset)
{
    return (position){
        .file = value_at(table, func->file_table, offset),
        .line = value_at(table, func->line_table, offset),
        .call = value_at(table, tree->index_table, offset),
    };
}

typedef struct {
    const char *callee;
    uint32_t start_line;
    position site;
} inlined_call;

// A call comes after the one that it lies in, so a walk outwards always ends.
static bool read_call(const tp_go_table *table, const function *func, const inline_tree *tree, int32_t index,
                      inlined_call *out)
{
    unsigned form = table->inlining->call_form;
    tp_cursor c = cursor_at(table, tree->calls, (uint64_t)index * (form == TP_GO_CALL_1_12 ? 20 : 16));
    *out = (inlined_call){.site.call = (int32_t)tp_cursor_u32(&c)};
    if (form != TP_GO_CALL_1_20) {
        out->site.file = (int32_t)tp_cursor_u32(&c);
        out->site.line = (int32_t)tp_cursor_u32(&c);
    }
    uint32_t name = tp_cursor_u32(&c);
    out->callee = string_at(table->names, name);
    if (form != TP_GO_CALL_1_9) // these point to an instruction that stands for the call
        out->site = position_at(table, func, tree, tp_cursor_u32(&c));
    if (form == TP_GO_CALL_1_20)
        out->start_line = tp_cursor_u32(&c);
    bool starts_a_name = *out->callee && (table->version == TP_GO_1_2 || name == 0 || out->callee[-1] == '\0');
    return !c.failed && starts_a_name && out->site.line >= 0 && out->site.call >= -1 && out->site.call < index;
}

tp_go_verdict tp_go_try_inlining(const tp_go_table *table)
{
    enum { ENOUGH = 16 };
    unsigned sound = 0;
    for (uint32_t i = 0; i < table->function_count && sound < ENOUGH; i++) {
        function func;
        inline_tree tree = read_function(table, i, &func) ? tree_of(table, &func) : (inline_tree){0};
        if (tree.index_table == 0)
            continue;
        inlined_call call;
        if (!read_call(table, &func, &tree, 0, &call) || !strchr(call.callee, '.'))
            return TP_GO_UNSOUND_CALLS;
        sound++;
    }
    return sound ? TP_GO_SOUND_CALLS : TP_GO_NO_CALLS;
}

// An address as the directory would state it. False if it lies in no part of the code.
static bool directory_key(const tp_go_table *table, uint64_t address, uint64_t *key)
{
    const tp_go_text_part *parts = table->text_parts.items;
    size_t count = tp_count_keys_up_to(parts, table->text_parts.count, sizeof *parts, address);
    if (count == 0) {
        *key = address - table->text;
        return address >= table->text;
    }
    *key = address - parts[count - 1].address + parts[count - 1].offset;
    return address - parts[count - 1].address < parts[count - 1].size;
}

static bool find_function(const tp_go_table *table, uint64_t key, uint32_t *index)
{
    uint32_t low = 0, high = table->function_count;
    if (key < tp_go_function_start(table, low) || key >= tp_go_function_start(table, high))
        return false;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(tp_go_function_start(table, middle) <= key ? &low : &high) = middle;
    }
    *index = low;
    return true;
}

tp_error *tp_go_table_find(const tp_context *context, const tp_go_table *table, uint64_t address, tp_go_frame_vec *out)
{
    uint64_t key;
    uint32_t index;
    function func;
    if (!directory_key(table, address, &key) || !find_function(table, key, &index) ||
        !read_function(table, index, &func))
        return NULL;
    uint64_t offset = key - tp_go_function_start(table, index);
    inline_tree tree = tree_of(table, &func);
    position here = position_at(table, &func, &tree, offset);
    const char *name = string_at(table->names, func.name);
    if (!*name || (func.line_table != 0 && here.line < 0)) // past its lines: padding, or code that is not Go's
        return NULL;

    tp_go_frame frame = {.entry = address - offset, .end = address + (tp_go_function_start(table, index + 1) - key)};
    for (size_t first = out->count;;) {
        inlined_call call = {.callee = name, .start_line = func.start_line};
        if (here.call >= 0 && !read_call(table, &func, &tree, here.call, &call)) {
            out->count = first; // a damaged tree: the line is some callee's, so give only the outermost name
            here = (position){.file = -1, .line = 0, .call = -1};
            continue;
        }
        frame.function = call.callee;
        frame.file = file_name(table, &func, here.file);
        frame.line = (uint32_t)TP_MAX(here.line, 0);
        frame.start_line = call.start_line;
        TP_TRY_ALLOC(tp_vec_push(out, frame));
        TP_TRY(TP_CHECK_LIMIT(context, inline_depth, out->count - first));
        if (here.call < 0)
            return NULL;
        here = call.site;
    }
}

bool tp_go_table_find_stack_use(const tp_go_table *table, uint64_t address, tp_go_stack_use *out)
{
    enum { WRITES_STACK_POINTER = 2 };
    uint64_t key;
    uint32_t index;
    function func;
    if (!directory_key(table, address, &key) || !find_function(table, key, &index) ||
        !read_function(table, index, &func))
        return false;
    int32_t size = value_at(table, func.frame_size_table, key - tp_go_function_start(table, index));
    *out = (tp_go_stack_use){.function = string_at(table->names, func.name),
                             .frame_size = (uint32_t)size,
                             .switches_stacks = func.flags & WRITES_STACK_POINTER};
    return size >= 0;
}
