// SPDX-License-Identifier: Apache-2.0
// symbol_section.c - reads what `--raw` of the Perl pprof and jeprof writes: a table of names, then a profile.
#include "formats/legacy/memory_map.h"
#include "formats/legacy/reader.h"

extern const tp_format tp_format_go_text, tp_format_jemalloc;

// The period that the Perl pprof puts in the header of the stacks that it has read from a local file.
// PHP's memprof writes such stacks with a period of 0.
enum { REWRITTEN_PERIOD = 1 };

typedef struct {
    TP_VEC(tp_str) names; // each a chain of inlined functions
    tp_map by_address;
    TP_VEC(tp_line) lines; // of the current location
    tp_str binary;
} symbol_table;

static void symbol_table_free(symbol_table *table)
{
    tp_vec_free(&table->names);
    tp_map_free(&table->by_address);
    tp_vec_free(&table->lines);
}

// Lines of "0xADDRESS NAMES" and "binary=PATH", up to "---".
static tp_error *read_table(tp_lines *lines, symbol_table *table)
{
    while (tp_lines_next(lines) && !tp_str_is(lines->line, "---")) {
        tp_str text = lines->line;
        uint64_t address;
        if (tp_str_eat(&text, "0x") && tp_str_eat_uint(&text, 16, &address)) {
            TP_TRY_ALLOC(tp_map_put(&table->by_address, address, (uint32_t)table->names.count));
            TP_TRY_ALLOC(tp_vec_push(&table->names, tp_str_trim(text)));
        } else if (tp_str_eat(&text, "binary") && tp_eat_token(&text, "=")) {
            table->binary = tp_str_trim(text);
        } else {
            TP_TRY(tp_refuse_second_profile(lines));
        }
    }
    return lines->line.size ? NULL : tp_lines_unexpected(lines, "\"---\" and a profile after the symbols");
}

// The stacks have been adjusted already, lack an end marker, and no longer say what they count.
static tp_error *read_rewritten(const tp_read_context *reading, tp_cpu_header header, tp_builder *into)
{
    TP_TRY(tp_builder_add_sample_type(into, "samples", "count"));
    TP_AUTO_LEGACY reader = {.reading = reading, .into = into};
    tp_cursor *records = &header.records;
    while (tp_cursor_left(records)) {
        int64_t count = (int64_t)tp_cursor_uint(records, header.word_size);
        uint64_t depth = tp_cursor_uint(records, header.word_size);
        if (records->failed || depth > tp_cursor_left(records) / header.word_size)
            return tp_error_new(TP_ERR_MALFORMED, "record %zu is cut short (truncated)",
                                into->profile->samples.count + 1);
        for (reader.addresses.count = 0; reader.addresses.count < depth;)
            TP_TRY_ALLOC(tp_vec_push(&reader.addresses, tp_cursor_uint(records, header.word_size)));
        if (count == 0 && depth == 1 && reader.addresses.items[0] == 0)
            break;
        TP_TRY(tp_legacy_add_sample(&reader, TP_STACK_IDS, &count, TP_NONE));
    }
    reader.lines = tp_lines_of(tp_cursor_rest(records));
    return tp_memory_map_read(reading, &reader.lines, into);
}

static tp_error *read_embedded(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    static const tp_format *const formats[] = {&tp_format_legacy_cpu, &tp_format_jemalloc, &tp_format_legacy_heap,
                                               &tp_format_contention, &tp_format_go_text,  &tp_format_threads};
    tp_cpu_header header;
    if (tp_cpu_header_parse(input, &header) && header.period_micros <= REWRITTEN_PERIOD)
        return read_rewritten(reading, header, into);
    for (size_t i = 0; i < TP_COUNT_OF(formats); i++)
        if (formats[i]->sniff(input))
            return formats[i]->read(reading, input, into);
    return tp_error_new(TP_ERR_MALFORMED, input.size ? "its format is unknown" : "the file is cut short (truncated)");
}

// The size of the first name in "OUTER--INNER--...", which may itself be operator--.
static size_t first_name_size(tp_str chain)
{
    size_t size = tp_str_find(chain, TP_STR("--"));
    while (size < chain.size && tp_str_ends_with(tp_str_head(chain, size), "operator"))
        size += 2 + tp_str_find(tp_str_skip(chain, size + 2), TP_STR("--"));
    return size;
}

// The writers tell functions of one name apart by "<ADDRESS>", and write an address or "??" for no name.
static tp_str plain_name(tp_str name)
{
    size_t open = tp_str_find_last_byte(name, '<');
    tp_str suffix = tp_str_skip(name, open + 1);
    uint64_t address;
    if (tp_str_eat_suffix(&suffix, ">") && (suffix.size == 8 || suffix.size == 16) && suffix.data[0] == '0' &&
        tp_parse_uint(suffix, 16, &address))
        name = tp_str_head(name, open);
    tp_str digits = name;
    tp_str_eat(&digits, "0x");
    bool is_address = (digits.size < name.size || name.size == 16) && tp_parse_uint(digits, 16, &address);
    return is_address || tp_str_is(name, "??") ? TP_STR("") : name;
}

static tp_error *name_location(symbol_table *table, tp_str chain, uint32_t location, tp_builder *into)
{
    table->lines.count = 0;
    while (chain.size) {
        size_t size = first_name_size(chain);
        tp_str name = plain_name(tp_str_head(chain, size));
        chain = tp_str_skip(chain, size + 2);
        if (name.size == 0)
            continue;
        tp_line line = {0};
        TP_TRY(tp_builder_named_function(into, name, TP_STR(""), 0, &line.function));
        TP_TRY_ALLOC(tp_vec_push(&table->lines, line));
    }
    tp_line *lines = table->lines.items;
    for (size_t i = 0, count = table->lines.count; i < count / 2; i++) {
        tp_line outer = lines[i];
        lines[i] = lines[count - 1 - i];
        lines[count - 1 - i] = outer;
    }
    return tp_builder_set_lines(into, location, lines, table->lines.count);
}

static tp_error *apply_table(symbol_table *table, tp_builder *into)
{
    tp_profile *profile = into->profile;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        uint32_t name = tp_map_get(&table->by_address, location->address);
        // The writers differ from us, and from each other, in whether they take one off a leaf's address.
        uint64_t neighbour = location->origin.kind == TP_ADDRESS_RETURN ? location->address + 1 : location->address - 1;
        if (name == TP_NONE)
            name = tp_map_get(&table->by_address, neighbour);
        if (name == TP_NONE)
            continue;
        TP_TRY(name_location(table, table->names.items[name], i, into));
        if (location->line_count && location->mapping != TP_NONE)
            profile->mappings.items[location->mapping].has_functions = true;
    }
    if (profile->mappings.count == 0 || profile->mappings.items[0].file)
        return NULL;
    return tp_builder_string(into, table->binary, &profile->mappings.items[0].file);
}

static tp_error *read_with_symbols(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(symbol_table_free) symbol_table table = {0};
    tp_lines lines = tp_lines_of(input);
    tp_legacy_header_find(&lines);
    TP_TRY(read_table(&lines, &table));
    // A binary profile starts right after its marker. A text reader skips its own marker like a log line.
    tp_lines marker = lines;
    if (tp_lines_next(&marker) && tp_str_is(marker.line, "--- profile"))
        lines = marker;
    tp_error *error = read_embedded(reading, tp_str_as_bytes(lines.rest), into);
    if (error)
        return tp_error_wrap(error, "the profile after line %zu", lines.number);
    return apply_table(&table, into);
}

static tp_match sniff_symbols(tp_bytes input)
{
    return tp_legacy_header_of_input(input) == TP_LEGACY_SYMBOLS ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_symbol_section = {
    .name = "symbolized", .is_text = true, .sniff = sniff_symbols, .read = read_with_symbols};
