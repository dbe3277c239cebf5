// SPDX-License-Identifier: Apache-2.0
// jit_code.c - reads perf-PID.map and jitdump.
#include "formats/perf/jit_code.h"

#include "base/hash.h"
#include "base/sort.h"
#include "base/utf8.h"
#include "formats/lines.h"

enum { JITDUMP_LOAD, JITDUMP_MOVE, JITDUMP_LINES };
enum {
    JITDUMP_MAGIC = 0x4A695444,
    JITDUMP_HEADER_SIZE = 40,
    JITDUMP_RECORD_HEADER_SIZE = 16,
    JITDUMP_COUNTS_CYCLES = 1, // a flag: times are of the processor's own counter
    V8_LINE_SHIFT = 0x40,      // V8 adds the size of the header of the ELF files that perf inject writes
};
#define V8_MARK 0xDEADBEEFU // in the header's unused word

static uint64_t limit_of(uint64_t start, uint64_t size)
{
    return start + TP_MIN(size, UINT64_MAX - start);
}

static bool eat_hex_word(tp_str *line, uint64_t *value)
{
    tp_str word;
    if (!tp_str_next_word(line, &word))
        return false;
    tp_str_eat(&word, "0x");
    return tp_parse_uint(word, 16, value);
}

// Each line is START SIZE NAME.
tp_error *tp_jit_map_read(tp_bytes file, tp_jit_list *out)
{
    tp_str text = tp_bytes_as_str(file);
    tp_str_eat_bom(&text);
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(text)); tp_lines_next(&lines);) {
        tp_str line = lines.line;
        uint64_t start, size;
        if (!eat_hex_word(&line, &start) || !eat_hex_word(&line, &size))
            continue;
        tp_jit_code code = {.start = start, .limit = limit_of(start, size), .name = tp_str_trim(line)};
        TP_TRY_ALLOC(!code.name.size || tp_vec_push(&out->codes, code));
    }
    return NULL;
}

typedef struct {
    tp_jit_list *list;
    uint64_t line_shift;
    tp_map code_by_number;
    TP_VEC(tp_bytes) line_tables;
    tp_map line_table_by_address; // a table comes before its code, though not always just before
} jitdump;

static void jitdump_free(jitdump *dump)
{
    tp_map_free(&dump->code_by_number);
    tp_vec_free(&dump->line_tables);
    tp_map_free(&dump->line_table_by_address);
}

static tp_error *read_line_table(jitdump *dump, tp_cursor c)
{
    uint64_t address = tp_cursor_u64(&c);
    TP_TRY_ALLOC(tp_map_put(&dump->line_table_by_address, address, (uint32_t)dump->line_tables.count));
    return tp_vec_push(&dump->line_tables, tp_cursor_rest(&c)) ? NULL : tp_error_nomem();
}

static tp_error *read_load(jitdump *dump, uint64_t time, tp_cursor c)
{
    tp_cursor_skip(&c, 16); // the process, the thread, and the address once more
    uint64_t start = tp_cursor_u64(&c), size = tp_cursor_u64(&c), number = tp_cursor_u64(&c);
    tp_jit_code code = {.time = time,
                        .start = start,
                        .limit = limit_of(start, size),
                        .name = tp_cursor_string(&c),
                        .lines_base = start + dump->line_shift};
    if (c.failed)
        return NULL;
    uint32_t table = tp_map_get(&dump->line_table_by_address, start);
    if (table != TP_NONE) {
        code.lines = dump->line_tables.items[table];
        dump->line_tables.items[table] = (tp_bytes){0}; // later code at this address has its own, or none
    }
    TP_TRY_ALLOC(tp_map_put(&dump->code_by_number, number, (uint32_t)dump->list->codes.count));
    return tp_vec_push(&dump->list->codes, code) ? NULL : tp_error_nomem();
}

static tp_error *read_move(jitdump *dump, uint64_t time, tp_cursor c)
{
    tp_cursor_skip(&c, 24); // the process, the thread, the new address once more, and the old one
    uint64_t start = tp_cursor_u64(&c), size = tp_cursor_u64(&c);
    uint32_t original = tp_map_get(&dump->code_by_number, tp_cursor_u64(&c));
    if (c.failed || original == TP_NONE)
        return NULL;
    tp_jit_code code = dump->list->codes.items[original];
    code.time = time;
    code.start = start;
    code.limit = limit_of(start, size);
    return tp_vec_push(&dump->list->codes, code) ? NULL : tp_error_nomem();
}

tp_error *tp_jitdump_read(tp_bytes file, tp_jit_list *out)
{
    out->big_endian = tp_str_starts_with(tp_bytes_as_str(file), "JiTD");
    tp_cursor c = tp_cursor_of(file, out->big_endian);
    uint32_t magic = tp_cursor_u32(&c);
    tp_cursor_u32(&c); // the version
    uint32_t header_size = tp_cursor_u32(&c);
    tp_cursor_u32(&c); // the CPU
    TP_CLEANUP(jitdump_free)
    jitdump dump = {.list = out, .line_shift = tp_cursor_u32(&c) == V8_MARK ? V8_LINE_SHIFT : 0};
    tp_cursor_skip(&c, 12); // the process, and a time
    out->has_times = !(tp_cursor_u64(&c) & JITDUMP_COUNTS_CYCLES);
    if (magic != JITDUMP_MAGIC || !tp_cursor_skip(&c, (uint64_t)header_size - JITDUMP_HEADER_SIZE))
        return NULL;

    while (tp_cursor_left(&c)) {
        uint32_t type = tp_cursor_u32(&c), size = tp_cursor_u32(&c);
        uint64_t time = tp_cursor_u64(&c);
        tp_cursor body = tp_cursor_take(&c, (uint64_t)size - JITDUMP_RECORD_HEADER_SIZE);
        if (type == JITDUMP_LOAD)
            TP_TRY(read_load(&dump, time, body));
        else if (type == JITDUMP_MOVE)
            TP_TRY(read_move(&dump, time, body));
        else if (type == JITDUMP_LINES)
            TP_TRY(read_line_table(&dump, body));
    }
    return tp_sort_by_key(out->codes.items, out->codes.count, sizeof(tp_jit_code)) ? NULL : tp_error_nomem();
}

// V8 often writes stray bytes of its heap in place of a file's name.
static bool is_file_name(tp_str text)
{
    for (tp_str rest = text; rest.size; rest = tp_str_skip(rest, tp_utf8_size(rest)))
        if ((uint8_t)rest.data[0] < ' ' || !tp_utf8_size(rest))
            return false;
    return text.size > 0;
}

bool tp_jit_code_find_line(const tp_jit_list *list, const tp_jit_code *code, uint64_t address, tp_str *file,
                           int64_t *line)
{
    tp_cursor c = tp_cursor_of(code->lines, list->big_endian);
    uint64_t count = tp_cursor_u64(&c), best_offset = 0;
    tp_str name = {0};
    *line = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = tp_cursor_u64(&c) - code->lines_base;
        uint32_t number = tp_cursor_u32(&c);
        tp_cursor_u32(&c); // a discriminator, or V8's column
        tp_str written = tp_cursor_string(&c);
        bool repeats = i > 0 && (tp_str_is(written, "\xff") || tp_str_equal(written, name));
        if (c.failed || offset > code->limit - code->start || !(repeats || is_file_name(written)))
            return false;
        name = repeats ? name : written;
        if (i == 0)
            *file = name;
        if (offset <= address - code->start && offset >= best_offset) {
            best_offset = offset;
            *file = name;
            *line = number <= INT32_MAX ? number : 0;
        }
    }
    return count > 0;
}
