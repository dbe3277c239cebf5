// SPDX-License-Identifier: Apache-2.0
// header.c - tells the legacy formats apart by their headers.
#include "formats/legacy/header.h"

#include "formats/not_a_profile.h"

// Log lines may fill this much of a file before its header.
enum { PREAMBLE_SIZE = 256 << 10 };

tp_str tp_without_log_prefix(tp_str line)
{
    size_t end = tp_str_find_byte(line, ']'), digits = end;
    if (end == line.size || (end + 1 < line.size && !tp_is_blank(line.data[end + 1])))
        return line;
    while (digits > 0 && tp_is_digit(line.data[digits - 1]))
        digits--;
    bool ends_in_line_number = digits < end && digits >= 2 && line.data[digits - 1] == ':';
    if (!ends_in_line_number || tp_str_find_byte(tp_str_head(line, end), '[') < end)
        return line;
    return tp_str_trim(tp_str_skip(line, end + 1));
}

bool tp_legacy_header_is_thread(tp_str line)
{
    return tp_str_contains(line, "--- Thread ") && tp_str_contains(line, " (name: ") &&
           tp_str_contains(line, ") stack: ---");
}

static bool is_heap_header(tp_str line)
{
    tp_str before, after;
    return tp_str_cut(line, "heap profile:", &before, &after) && tp_str_contains(after, "]") &&
           tp_str_contains(after, "@");
}

static bool is_go_count_header(tp_str line)
{
    tp_str name, total;
    uint64_t value;
    return tp_str_cut(line, " profile: total ", &name, &total) && name.size && !tp_str_has_byte(name, ' ') &&
           tp_parse_uint(total, 10, &value);
}

static tp_legacy_header header_of_line(tp_str line)
{
    line = tp_without_log_prefix(line);
    tp_str_eat_bom(&line); // that of a second file
    if (tp_str_starts_with(line, "#"))
        return TP_LEGACY_NONE;
    if (tp_str_starts_with(line, "--- ")) {
        if (tp_str_is(line, "--- symbol"))
            return TP_LEGACY_SYMBOLS;
        if (tp_str_is(line, "--- heapz 1 ---"))
            return TP_LEGACY_JAVA_HEAP;
        if (tp_str_starts_with(line, "--- contentionz ") || tp_str_starts_with(line, "--- mutex:") ||
            tp_str_starts_with(line, "--- contention:"))
            return TP_LEGACY_CONTENTION;
    }
    if (tp_str_starts_with(line, "heap_v2/"))
        return TP_LEGACY_JEMALLOC;
    if (tp_str_contains(line, "--- threadz ") || tp_legacy_header_is_thread(line))
        return TP_LEGACY_THREADS;
    if (is_heap_header(line))
        return TP_LEGACY_HEAP;
    return is_go_count_header(line) ? TP_LEGACY_GO_COUNT : TP_LEGACY_NONE;
}

// Folded stacks and V8's JSON have no header, and must not pass for the log lines of a profile that was appended.
static bool is_headless_profile(tp_str first_line, tp_str preamble)
{
    size_t semicolon = tp_str_find_byte(first_line, ';'), blank = tp_str_find_last_byte(first_line, ' ');
    uint64_t count;
    bool is_folded = semicolon < blank && blank < first_line.size && !tp_is_blank(first_line.data[semicolon + 1]) &&
                     !tp_str_contains(first_line, "\x1b[") &&
                     tp_parse_uint(tp_str_skip(first_line, blank + 1), 10, &count);
    return is_folded || tp_str_contains(preamble, "\"callFrame\"");
}

tp_legacy_header tp_legacy_header_find(tp_lines *lines)
{
    tp_str text = lines->rest, first_line = TP_STR("");
    while (text.size - lines->rest.size < PREAMBLE_SIZE && tp_lines_next(lines)) {
        tp_str start = tp_str_head(lines->line, PREAMBLE_SIZE);
        if (tp_str_has_byte(start, '\0'))
            break;
        tp_legacy_header header = header_of_line(start);
        if (header != TP_LEGACY_NONE) {
            if (is_headless_profile(first_line, tp_str_head(text, text.size - lines->rest.size)))
                break;
            lines->line = tp_without_log_prefix(lines->line);
            return header;
        }
        if (first_line.size == 0)
            first_line = start;
    }
    return TP_LEGACY_NONE;
}

tp_lines tp_legacy_header_window(tp_bytes input)
{
    return tp_lines_of(tp_str_as_bytes(tp_str_head(tp_bytes_as_str(input), 2 * (size_t)PREAMBLE_SIZE)));
}

tp_legacy_header tp_legacy_header_of_input(tp_bytes input)
{
    tp_lines lines = tp_legacy_header_window(input);
    return tp_legacy_header_find(&lines);
}

static bool starts_other_format(const tp_lines *lines)
{
    static const char *const magics[] = {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\3757zXZ",
                                         "PERFILE2", "2ELIFREP",         "{\"nodes\""};
    for (size_t i = 0; i < TP_COUNT_OF(magics); i++)
        if (tp_str_starts_with(lines->line, magics[i]))
            return true;
    // A binary header may hold a line end.
    const char *end = lines->rest.data + lines->rest.size;
    tp_cpu_header header;
    return tp_cpu_header_parse(tp_str_as_bytes((tp_str){lines->line.data, (size_t)(end - lines->line.data)}), &header);
}

tp_error *tp_refuse_second_profile(const tp_lines *lines)
{
    if (lines->line.size == 0 || (header_of_line(lines->line) == TP_LEGACY_NONE && !starts_other_format(lines)))
        return NULL;
    return tp_error_new(TP_ERR_MALFORMED, "line %zu: " TP_JOINED_PROFILES, lines->number);
}

bool tp_cpu_header_parse(tp_bytes input, tp_cpu_header *header)
{
    for (unsigned layout = 0; layout < 4; layout++) {
        unsigned word_size = layout < 2 ? 4 : 8;
        tp_cursor cursor = tp_cursor_of(input, layout % 2);
        uint64_t words[5]; // 0, the number of words that follow, the version, the period, padding
        for (size_t i = 0; i < TP_COUNT_OF(words); i++)
            words[i] = tp_cursor_uint(&cursor, word_size);
        if (!cursor.failed && words[0] == 0 && words[1] == 3 && words[2] <= 1 && words[4] == 0) {
            *header = (tp_cpu_header){
                .records = cursor, .word_size = word_size, .period_micros = words[3], .is_java = words[2] == 1};
            return true;
        }
    }
    return false;
}
