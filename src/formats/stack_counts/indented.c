// SPDX-License-Identifier: Apache-2.0
// indented.c - reads the stacks that DTrace and the tools of bcc print.
// Nothing marks a frame, a key or a message as such, so they are told by their shapes and their indentation.
#include "formats/stack_counts/indented.h"

enum { DTRACE_INDENT = 8, SURVEYED_LINES = 4096 }; // DTrace indents frames at least this far, and keys less

typedef struct {
    tp_stack_entry *entry;
    bool is_indented;   // the counts are; copying may have lost that
    bool is_dtrace;     // and its frames are indented as it printed them
    bool is_off_cpu;    // the counts are microseconds
    bool has_keys_last; // DTrace then prints the count on the line of the keys
    bool is_in_waker;   // offwaketime prints the stack of the waking thread first
    size_t skipped_count, first_skipped;
} indented_reader;

static bool take_last_number(tp_str *line, int64_t *number)
{
    size_t blank = tp_str_find_last_byte(*line, ' ');
    if (!tp_parse_stack_count(tp_str_skip(*line, blank + 1), number))
        return false;
    *line = tp_str_trim(tp_str_head(*line, blank));
    return true;
}

// "MODULE`FUNCTION"
static bool is_dtrace_frame(tp_str line)
{
    size_t mark = tp_str_find_byte(line, '`');
    int64_t count;
    return mark > 0 && mark + 1 < line.size && !tp_str_has_byte(tp_str_head(line, mark), ' ') &&
           !tp_str_has_byte(tp_str_skip(line, mark + 1), '`') && !take_last_number(&line, &count);
}

// "- COMM (PID)" of profile and offcputime, and "COMM [PID]" of stackcount.
static bool parse_process(tp_str line, tp_str *comm, int64_t *pid)
{
    bool has_dash = tp_str_eat(&line, "- ");
    size_t open = tp_str_find_last_byte(line, has_dash ? '(' : '[');
    *comm = tp_str_trim(tp_str_head(line, open));
    return open > 0 && tp_str_eat_suffix(&line, has_dash ? ")" : "]") && open < line.size &&
           line.data[open - 1] == ' ' && tp_parse_stack_count(tp_str_skip(line, open + 1), pid);
}

bool tp_indented_is_evident(const tp_lines *lines, const tp_lines *previous)
{
    int64_t number;
    tp_str comm, before = previous->line;
    if (!tp_parse_stack_count(lines->line, &number))
        return lines->indent >= DTRACE_INDENT && is_dtrace_frame(lines->line) && tp_str_contains(lines->line, "+0x");
    if (is_dtrace_frame(before) || parse_process(before, &comm, &number))
        return true;
    return previous->indent >= 2 && lines->indent > previous->indent && before.size &&
           !take_last_number(&before, &number);
}

// "CPU ID MODULE:PROBE", below DTrace's heading.
static bool is_probe_line(tp_str line)
{
    tp_str cpu, id;
    return tp_is_digit(line.data[0]) && tp_str_next_word(&line, &cpu) && tp_str_next_word(&line, &id) &&
           tp_consists_of(cpu, "0123456789") && tp_consists_of(id, "0123456789") && tp_str_has_byte(line, ':');
}

// What the tracers say besides their table.
static bool is_message(tp_str line)
{
    static const char *const starts[] = {"dtrace: ",  "CPU  ", "CPU ID", "Sampling at ", "Tracing ", "Detaching...",
                                         "WARNING: ", "# ",    NULL};
    return tp_str_starts_with_any(line, starts) || tp_str_is(line, "^C") || is_probe_line(line) ||
           (tp_consists_of(line, "0123456789:") && tp_str_has_byte(line, ':'));
}

static void survey(tp_lines lines, indented_reader *reader)
{
    int64_t count;
    for (size_t i = 0; i < SURVEYED_LINES && tp_lines_next(&lines); i++) {
        bool is_frame = is_dtrace_frame(lines.line);
        reader->is_indented |= lines.indent && (is_frame || tp_parse_stack_count(lines.line, &count));
        reader->is_dtrace |= lines.indent >= DTRACE_INDENT && is_frame;
        reader->is_off_cpu |= tp_str_starts_with(lines.line, "Tracing ") && tp_str_contains(lines.line, " time (us) ");
    }
}

// A number that directly precedes a frame is a key, such as a pid. A blank line follows a count.
static bool precedes_frame(const tp_lines *lines)
{
    tp_lines next = *lines;
    return tp_lines_next(&next) && next.number == lines->number + 1 && next.indent >= DTRACE_INDENT &&
           !tp_consists_of(next.line, "0123456789");
}

// DTrace pads its keys to columns.
static tp_error *add_keys(tp_stack_entry *entry, tp_str line)
{
    for (tp_str key, rest; line.size; line = tp_str_trim(rest)) {
        if (!tp_str_cut(line, "  ", &key, &rest))
            rest = TP_STR("");
        TP_TRY(tp_stack_entry_add_key(entry, key));
    }
    return NULL;
}

static tp_error *read_dtrace_keys(indented_reader *reader, const tp_lines *lines)
{
    tp_stack_entry *entry = reader->entry;
    tp_str keys = lines->line;
    int64_t count;
    bool closes =
        (entry->frames.count || reader->has_keys_last) && !precedes_frame(lines) && take_last_number(&keys, &count);
    if (entry->frames.count == 0 && !closes)
        tp_stack_entry_clear(entry); // earlier keys were those of a table without stacks
    tp_stack_entry_end_stack(entry);
    TP_TRY(tp_lines_locate(lines, add_keys(entry, keys)));
    reader->has_keys_last |= closes;
    return closes ? tp_stack_entry_add_sample(entry, lines, 0, count) : NULL;
}

// What bcc prints among the frames. *is_frame is set if the line is none of that.
static tp_error *read_bcc_line(indented_reader *reader, tp_str line, bool *is_frame)
{
    tp_stack_entry *entry = reader->entry;
    tp_str comm;
    int64_t pid;
    *is_frame = false;
    if (parse_process(line, &comm, &pid)) {
        if (comm.size)
            TP_TRY(tp_stack_entry_add_label(entry, "comm", comm, 0));
        return tp_stack_entry_add_label(entry, "pid", TP_STR(""), pid);
    }
    bool is_waker = tp_str_eat(&line, "waker: ");
    if (is_waker || tp_str_eat(&line, "target: ")) {
        reader->is_in_waker = is_waker && entry->labels.count == 0;
        return tp_stack_entry_add_label(entry, is_waker ? "waker" : "target", tp_str_trim(line), 0);
    }
    if (tp_consists_of(line, "- ")) { // "--" parts the kernel from the user, and two such marks the two threads
        reader->is_in_waker &= !tp_str_has_byte(line, ' ');
        return NULL;
    }
    *is_frame = !reader->is_in_waker;
    return NULL;
}

static tp_error *read_line(indented_reader *reader, const tp_lines *lines)
{
    tp_stack_entry *entry = reader->entry;
    tp_str line = lines->line;
    int64_t count;
    if (tp_str_contains(line, "- Distribution -"))
        return tp_error_new(TP_ERR_UNSUPPORTED, "line %zu: this is a histogram, not a count; use count() or sum()",
                            lines->number);
    if (tp_parse_stack_count(line, &count) && (lines->indent || !reader->is_indented)) {
        if (reader->is_dtrace && !entry->frames.count && precedes_frame(lines))
            return read_dtrace_keys(reader, lines);
        reader->is_in_waker = false;
        return tp_stack_entry_add_sample(entry, lines, 0, count);
    }
    if (is_message(line))
        return NULL;
    // Once an editor has trimmed the start of a file, its first frame is flush left.
    if (reader->is_indented && lines->indent == 0 &&
        !(lines->number == 1 && !tp_str_has_byte(line, ' ') && is_dtrace_frame(line))) {
        if (entry->into->profile->samples.count && reader->skipped_count++ == 0)
            reader->first_skipped = lines->number;
        return NULL;
    }
    tp_str rest = line;
    if (reader->is_dtrace && !is_dtrace_frame(line) &&
        (lines->indent < DTRACE_INDENT || (take_last_number(&rest, &count) && tp_consists_of(rest, "0123456789 "))))
        return read_dtrace_keys(reader, lines);
    bool is_frame;
    TP_TRY(tp_lines_locate(lines, read_bcc_line(reader, line, &is_frame)));
    return is_frame ? tp_lines_locate(lines, tp_stack_entry_add_frame(entry, line)) : NULL;
}

tp_error *tp_indented_read(tp_lines lines, tp_stack_entry *entry)
{
    indented_reader reader = {.entry = entry};
    survey(lines, &reader);
    TP_TRY(reader.is_off_cpu ? tp_builder_add_sample_type(entry->into, "off_cpu", "microseconds")
                             : tp_builder_add_sample_type(entry->into, "samples", "count"));
    for (size_t previous = 0; tp_lines_next(&lines); previous = lines.number) {
        if (lines.number > previous + 1)
            tp_stack_entry_end_stack(entry);
        TP_TRY(read_line(&reader, &lines));
    }
    if (entry->into->profile->samples.count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "line %zu: the file is cut short: no stack has its count", lines.number);
    if (entry->frames.count)
        TP_TRY(tp_note_cut_short(entry->reader, entry->into,
                                 "the profile is cut short (truncated): its last stack has no count"));
    if (reader.skipped_count == 0)
        return NULL;
    return tp_warn_or_fail(entry->reader->context, "%s: skipped %zu lines that are part of no stack, from line %zu on",
                           entry->reader->name, reader.skipped_count, reader.first_skipped);
}
