// SPDX-License-Identifier: Apache-2.0
// reader.c - what the readers of legacy formats share.
#include "formats/legacy/reader.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/sort.h"
#include "formats/legacy/memory_map.h"

void tp_legacy_free(tp_legacy *reader)
{
    tp_vec_free(&reader->addresses);
    tp_vec_free(&reader->stack);
    tp_map_free(&reader->locations);
}

tp_legacy tp_legacy_at_header(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    tp_legacy reader = {.reading = reading, .into = into, .lines = tp_lines_of(input)};
    tp_legacy_header_find(&reader.lines);
    return reader;
}

bool tp_legacy_next_line(tp_legacy *reader)
{
    for (tp_lines *lines = &reader->lines; tp_lines_next(lines);) {
        if (lines->line.data[0] != '#')
            lines->line = tp_without_log_prefix(lines->line);
        if (lines->line.size && lines->line.data[0] != '#')
            return true;
    }
    return false;
}

static bool starts_memory_map(tp_str line)
{
    return tp_str_ends_with(line, "MAPPED_LIBRARIES:") || tp_str_ends_with(line, "--- Memory map: ---");
}

bool tp_legacy_rows_ended(const tp_legacy *reader)
{
    tp_str line = reader->lines.line;
    return line.size == 0 || tp_str_starts_with(line, "---") || starts_memory_map(line);
}

tp_error *tp_legacy_parse_addresses(tp_legacy *reader, tp_str text, bool *valid)
{
    reader->addresses.count = 0;
    *valid = false;
    for (uint64_t address; tp_eat_token(&text, "0x");) {
        if (!tp_str_eat_uint(&text, 16, &address) || (text.size && !tp_is_blank(text.data[0])))
            return NULL;
        TP_TRY_ALLOC(tp_vec_push(&reader->addresses, address));
    }
    // printf writes a null pointer, which ends a stack, as "(nil)" or "0".
    *valid = text.size == 0 || text.data[0] == '#' || tp_str_starts_with(text, "(nil)") || tp_str_is(text, "0") ||
             tp_str_starts_with(text, "0 ");
    return NULL;
}

tp_error *tp_legacy_bad_row(tp_legacy *reader, const char *expected)
{
    TP_TRY(tp_refuse_second_profile(&reader->lines));
    if (!reader->lines.unended)
        return tp_lines_unexpected(&reader->lines, expected);
    return tp_lines_cut_short(&reader->lines, reader->reading, reader->into);
}

tp_error *tp_legacy_check_total(tp_legacy *reader, const char *what, int64_t sum, int64_t total)
{
    if (sum >= total || tp_builder_input(reader->into)->is_cut_short)
        return NULL;
    TP_TRY(tp_refuse_second_profile(&reader->lines));
    return tp_note_cut_short(reader->reading, reader->into,
                             "the profile is cut short (truncated) or incomplete: its rows add up to %" PRId64
                             " %s, but its header's total is %" PRId64,
                             sum, what, total);
}

tp_error *tp_legacy_expect_map(tp_legacy *reader)
{
    if (reader->lines.rest.size || tp_builder_input(reader->into)->is_cut_short)
        return NULL;
    return tp_note_cut_short(reader->reading, reader->into,
                             "the profile seems cut short (truncated): it ends without a memory map");
}

static tp_error *add_location(tp_legacy *reader, uint64_t address, tp_address_kind kind, uint32_t *index)
{
    tp_location location = {.address = address,
                            .mapping = TP_NONE,
                            .origin = {.address = address, .region = TP_NONE, .kind = (uint8_t)kind}};
    TP_TRY(tp_builder_add_location(reader->into, location, NULL, 0, index));
    TP_TRY_ALLOC(tp_map_put(&reader->locations, address, *index));
    return NULL;
}

tp_error *tp_legacy_add_sample(tp_legacy *reader, tp_stack_kind kind, const int64_t *values, uint32_t labels)
{
    size_t depth = reader->addresses.count;
    const uint64_t *addresses = reader->addresses.items;
    TP_TRY(tp_check_cancelled(reader->reading->context));
    TP_TRY(TP_CHECK_LIMIT(reader->reading->context, stack_depth, depth));
    TP_TRY_ALLOC(tp_vec_reserve(&reader->stack, depth));
    uint32_t *stack = reader->stack.items;
    for (size_t i = 0; i < depth; i++) {
        bool is_return = kind == TP_STACK_RETURNS || (kind == TP_STACK_LEAF_RUNNING && i > 0);
        uint64_t address = addresses[i] - is_return;
        stack[i] = tp_map_get(&reader->locations, address);
        if (stack[i] == TP_NONE)
            TP_TRY(add_location(reader, address, is_return ? TP_ADDRESS_RETURN : TP_ADDRESS_EXACT, &stack[i]));
    }
    // pprof: the repeated leaf leaves the stack, yet its location stays in the profile.
    if (kind == TP_STACK_LEAF_RUNNING && depth > 1 && addresses[0] == addresses[1]) {
        tp_origin *repeated = &reader->into->profile->locations.items[stack[1]].origin;
        repeated->kind = TP_ADDRESS_UNKNOWN;
        stack[1] = stack[0];
        stack++;
        depth--;
    }
    return tp_builder_add_sample(
        reader->into, (tp_new_sample){.stack = stack, .depth = depth, .labels = labels, .values = values}, NULL);
}

tp_error *tp_legacy_check_wraps(const tp_legacy *reader)
{
    if (!reader->has_wrapped)
        return NULL;
    const tp_profile *profile = reader->into->profile;
    TP_AUTO_BUFFER types = {0};
    size_t first_line = SIZE_MAX;
    for (size_t i = 0; i < TP_LEGACY_COLUMNS; i++) {
        if (!reader->wrapped_line[i])
            continue;
        tp_puts(&types, types.size ? " and " : "");
        tp_put(&types, tp_profile_string(profile, profile->sample_types.items[i].type));
        first_line = TP_MIN(first_line, reader->wrapped_line[i]);
    }
    TP_TRY(tp_buffer_finish(&types));
    return tp_warn_or_fail(reader->reading->context,
                           "%s: line %zu: a counter of %.*s has wrapped to a negative value, so that sample type may "
                           "be too low",
                           reader->reading->name, first_line, TP_STR_ARGS(tp_buffer_str(&types)));
}

tp_error *tp_legacy_finish(tp_legacy *reader)
{
    TP_TRY(tp_legacy_check_wraps(reader));
    tp_lines *lines = &reader->lines;
    while (lines->line.size && !starts_memory_map(lines->line)) {
        TP_TRY(tp_refuse_second_profile(lines));
        tp_lines_next(lines);
    }
    return tp_memory_map_read(reader->reading, lines, reader->into);
}
