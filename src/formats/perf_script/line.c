// SPDX-License-Identifier: Apache-2.0
// line.c - splits one line of perf script's output.
#include "formats/perf_script/line.h"

#include "formats/lines.h"

// With the blank that precedes them.
enum { ADDRESS_WIDTH = 17, PERIOD_WIDTH = 11 };
enum { MAX_DECIMALS = 9 };

typedef struct {
    tp_str text;
    size_t width; // with the blanks before it
} word;

// Both consume the word, and give an empty one at the end.
static word take_first(tp_str *rest)
{
    size_t before = rest->size, size = 0;
    tp_eat_blanks(rest);
    while (size < rest->size && !tp_is_blank(rest->data[size]))
        size++;
    tp_str text = tp_str_head(*rest, size);
    *rest = tp_str_skip(*rest, size);
    return (word){text, before - rest->size};
}

static word take_last(tp_str *rest)
{
    while (rest->size && tp_is_blank(rest->data[rest->size - 1]))
        rest->size--;
    tp_str whole = *rest;
    while (rest->size && !tp_is_blank(rest->data[rest->size - 1]))
        rest->size--;
    tp_str text = tp_str_skip(whole, rest->size);
    while (rest->size && tp_is_blank(rest->data[rest->size - 1]))
        rest->size--;
    return (word){text, whole.size - rest->size};
}

static bool is_number(tp_str text, unsigned base)
{
    uint64_t value;
    return tp_parse_uint(text, base, &value);
}

static bool is_cpu(tp_str text)
{
    return tp_str_eat(&text, "[") && tp_str_eat_suffix(&text, "]") && tp_consists_of(text, "-0123456789");
}

static bool parse_time(tp_str text, tp_script_heading *out)
{
    uint64_t seconds, fraction;
    if (!tp_str_eat_uint(&text, 10, &seconds) || !tp_str_eat(&text, ".") || !tp_str_eat_suffix(&text, ":") ||
        text.size > MAX_DECIMALS || !tp_parse_uint(text, 10, &fraction))
        return false;
    out->seconds = seconds;
    out->fraction = fraction;
    out->decimals = (unsigned)text.size;
    return true;
}

static bool parse_ids(tp_str text, tp_script_heading *out)
{
    int64_t first, second = 0;
    if (!tp_str_eat_int(&text, &first))
        return false;
    bool has_both = tp_str_eat(&text, "/");
    if ((has_both && !tp_str_eat_int(&text, &second)) || text.size)
        return false;
    out->has_tid = true;
    out->has_pid = has_both;
    out->pid = first;
    out->tid = has_both ? second : first;
    return true;
}

static bool ends_thread_fields(tp_str text)
{
    return is_cpu(text) || parse_ids(text, &(tp_script_heading){0});
}

// A comm may hold blanks and digits, so the fields after it are taken from the right.
static void parse_thread(tp_str text, tp_script_heading *out)
{
    tp_str rest = text;
    word last = take_last(&rest);
    if (tp_consists_of(last.text, "0123456789:.") && tp_str_contains(last.text, ":")) { // the field tod
        tp_str ahead = rest;
        if (tp_consists_of(take_last(&ahead).text, "0123456789-")) {
            text = rest = ahead;
            last = take_last(&rest);
        }
    }
    tp_str ahead = rest;
    if (tp_consists_of(last.text, "KUHGgMESp") && ends_thread_fields(take_last(&ahead).text)) { // the field misc
        text = rest;
        last = take_last(&rest);
    }
    if (is_cpu(last.text)) {
        text = rest;
        last = take_last(&rest);
    }
    out->comm = tp_str_trim(parse_ids(last.text, out) ? rest : text);
}

// Without a time between them, a period is told from a thread id by its width, or by PID/TID before it.
static void parse_thread_and_period(tp_str text, tp_script_heading *out)
{
    tp_str rest = text;
    word last = take_last(&rest);
    tp_str ahead = rest;
    tp_script_heading ids = {0};
    bool follows_ids = parse_ids(take_last(&ahead).text, &ids) && ids.has_pid;
    out->has_period =
        (follows_ids || last.width + (rest.size == 0) >= PERIOD_WIDTH) && tp_parse_uint(last.text, 10, &out->period);
    parse_thread(out->has_period ? rest : text, out);
}

// Splits off the frame at the end of a line. An address of data, which has the same width, comes before it.
static tp_str take_frame(tp_str *line)
{
    for (tp_str rest = tp_str_head(*line, tp_str_find(*line, TP_STR(" ABI:"))); rest.size;) {
        word last = take_last(&rest);
        if (last.width >= ADDRESS_WIDTH && is_number(last.text, 16)) {
            tp_str frame = tp_str_trim(tp_str_skip(*line, rest.size));
            *line = rest;
            return frame;
        }
    }
    return TP_STR("");
}

static void parse_event(tp_str rest, tp_script_heading *out)
{
    tp_str event = take_first(&rest).text;
    out->is_other_record = tp_str_starts_with(event, "PERF_RECORD_");
    if (tp_str_starts_with(event, "PERF_RECORD_LOST"))
        tp_parse_uint(take_last(&rest).text, 10, &out->lost_count);
    if (!tp_str_eat_suffix(&event, ":"))
        return;
    out->event = event;
    rest = tp_str_trim(rest);
    if (!out->frame.size && tp_str_ends_with(rest, ")") && tp_script_starts_as_frame(rest)) // its blanks were squeezed
        out->frame = rest;
}

static bool parse_around_time(tp_str line, tp_script_heading *out)
{
    for (tp_str rest = line; rest.size;) {
        size_t start = line.size - rest.size;
        if (!parse_time(take_first(&rest).text, out))
            continue;
        out->has_time = true;
        parse_thread(tp_str_head(line, start), out);
        tp_str ahead = rest;
        out->has_period = tp_parse_uint(take_first(&ahead).text, 10, &out->period);
        parse_event(out->has_period ? ahead : rest, out);
        return true;
    }
    return false;
}

tp_script_heading tp_script_parse_heading(tp_str line)
{
    tp_script_heading out = {.frame = take_frame(&line)};
    if (parse_around_time(line, &out))
        return out;
    tp_str rest = line, previous = TP_STR("");
    while (rest.size) {
        tp_str from_here = rest, text = take_first(&rest).text;
        bool is_placed = ends_thread_fields(previous) || tp_str_trim(rest).size == 0;
        if ((is_placed && tp_str_ends_with(text, ":")) || tp_str_starts_with(text, "PERF_RECORD_")) {
            line.size -= from_here.size;
            parse_event(from_here, &out);
            break;
        }
        previous = text;
    }
    parse_thread_and_period(line, &out);
    return out;
}

bool tp_script_starts_as_frame(tp_str line)
{
    return is_number(take_first(&line).text, 16);
}

static bool eat_offset(tp_str *text)
{
    size_t plus = tp_str_find_last_byte(*text, '+');
    tp_str offset = tp_str_skip(*text, plus);
    if (!tp_str_eat(&offset, "+0x") || !is_number(offset, 16))
        return false;
    text->size = plus;
    return true;
}

// Symbols and paths may both hold blanks and brackets. Returns the offset of the file's bracket, or text.size.
static size_t find_file(tp_str text)
{
    size_t last = text.size;
    for (size_t i = tp_str_ends_with(text, ")") ? text.size - 1 : 0; i-- > 0;) {
        if (text.data[i] != '(' || (i > 0 && !tp_is_blank(text.data[i - 1])))
            continue;
        if (text.data[i + 1] == '/' || text.data[i + 1] == '[')
            return i;
        last = last == text.size ? i : last;
    }
    tp_str symbol = tp_str_trim(tp_str_head(text, last));
    return eat_offset(&symbol) || tp_str_is(symbol, "[unknown]") ? last : text.size;
}

static tp_str unless_unknown(tp_str text)
{
    eat_offset(&text);
    return tp_str_is(text, "[unknown]") ? TP_STR("") : text;
}

// A page's size, a physical address, or an entry of the branch stack.
static bool is_later_field(word last)
{
    tp_str size = last.text;
    bool is_size = tp_str_eat_suffix(&size, "K") || tp_str_eat_suffix(&size, "M") || tp_str_eat_suffix(&size, "G");
    return tp_str_is(last.text, "N/A") || (is_size && is_number(size, 10)) ||
           (last.width >= ADDRESS_WIDTH - 1 && last.width > last.text.size + 1 && is_number(last.text, 16)) ||
           tp_str_contains(last.text, "/-/");
}

// Without a call chain, fields such as the registers and the instruction follow the frame on its line.
static tp_str without_later_fields(tp_str line)
{
    static const char *const starts[] = {" ABI:", " ilen: ", " insn: ", " IPC: "};
    for (tp_str rest = line; !tp_str_ends_with(line, ")") && is_later_field(take_last(&rest)) && rest.size;)
        line = rest;
    if (tp_str_ends_with(line, ")"))
        return line;
    size_t end = tp_str_find_last_byte(line, ')') + 1;
    if (end < line.size && tp_is_blank(line.data[end]) && find_file(tp_str_head(line, end)) < end)
        return tp_str_head(line, end);
    for (size_t i = 0; i < TP_COUNT_OF(starts); i++)
        line = tp_str_head(line, tp_str_find(line, tp_str_of(starts[i])));
    return line;
}

tp_script_frame tp_script_parse_frame(tp_str line)
{
    tp_script_frame frame = {0};
    line = without_later_fields(line);
    tp_str_eat_uint(&line, 16, &frame.address);
    frame.has_brackets = tp_str_eat_suffix(&line, " (inlined)");
    size_t bracket = find_file(line);
    if (bracket < line.size) {
        frame.has_brackets = true;
        frame.file = unless_unknown((tp_str){line.data + bracket + 1, line.size - bracket - 2});
        tp_str_eat_suffix(&frame.file, " (deleted)");
    }
    frame.symbol = unless_unknown(tp_str_trim(tp_str_head(line, bracket)));
    return frame;
}

void tp_script_parse_source(tp_str line, tp_script_frame *frame)
{
    line = without_later_fields(line);
    tp_str_eat_suffix(&line, " (inlined)");
    size_t colon = tp_str_find_last_byte(line, ':');
    uint64_t number;
    if (tp_parse_uint(tp_str_skip(line, colon + 1), 10, &number) && number <= INT32_MAX &&
        !tp_str_starts_with(line, "??")) {
        frame->source_file = tp_str_head(line, colon);
        frame->source_line = (int64_t)number;
    }
}
