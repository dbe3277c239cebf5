// SPDX-License-Identifier: Apache-2.0
// stack_counts.c - the reader of the tables of stacks that bpftrace, DTrace and the tools of bcc print.
#include "base/sort.h"
#include "formats/not_a_profile.h"
#include "formats/stack_counts/bpftrace.h"
#include "formats/stack_counts/indented.h"

// A script may print much before its stacks.
enum { SNIFFED_SIZE = 256 << 10 };

typedef enum { NO_TABLE, BPFTRACE, INDENTED } table_kind;

static table_kind find_table(tp_bytes input)
{
    tp_lines lines = tp_lines_of(input);
    for (tp_lines previous = lines; tp_lines_next(&lines) && !tp_str_has_byte(lines.line, '\0'); previous = lines) {
        if (tp_bpftrace_opens_stack(lines.line))
            return BPFTRACE;
        if (tp_indented_is_evident(&lines, &previous))
            return INDENTED;
    }
    return NO_TABLE;
}

static tp_error *read_stack_counts(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(tp_stack_entry_free) tp_stack_entry entry = {.reader = reader, .into = into};
    tp_lines lines = tp_lines_of(input);
    TP_TRY(find_table(input) == BPFTRACE ? tp_bpftrace_read(lines, &entry) : tp_indented_read(lines, &entry));
    into->profile->period = 1;
    return tp_builder_value_type(into, "samples", "count", &into->profile->period_type);
}

static tp_match sniff_stack_counts(tp_bytes input)
{
    tp_bytes head = {input.data, TP_MIN(input.size, SNIFFED_SIZE)};
    return find_table(head) != NO_TABLE && !tp_is_known_non_profile(input) ? TP_MATCH_LIKELY : TP_MATCH_NONE;
}

const tp_format tp_format_stack_counts = {
    .name = "stack_counts", .is_text = true, .sniff = sniff_stack_counts, .read = read_stack_counts};
