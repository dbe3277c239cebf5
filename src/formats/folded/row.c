// SPDX-License-Identifier: Apache-2.0
// row.c - splits one line of folded stacks, and judges whether it is a stack at all.
#include "formats/folded/row.h"

#include <math.h>
#include <stdlib.h>

#include "formats/lines.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// Scripts write times as fractions, and awk writes large sums with an exponent.
static bool parse_real(tp_str number, tp_folded_count *count)
{
    char text[64], *end;
    if (number.size >= sizeof text || !tp_consists_of(number, "0123456789.eE+-") ||
        !(tp_str_has_byte(number, '.') || tp_str_has_byte(tp_str_skip(number, 1), '+') ||
          tp_str_has_byte(tp_str_skip(number, 1), '-')))
        return false;
    memcpy(text, number.data, number.size);
    text[number.size] = '\0';
    long double whole, value = strtold(text, &end);
    if (end != text + number.size || !(fabsl(value) < 0x1p63L))
        return false;
    count->billionths = llroundl(modfl(value, &whole) * 1e9L);
    count->whole = (int64_t)whole;
    return true;
}

bool tp_folded_take_count(tp_str *line, tp_folded_count *count)
{
    size_t start = line->size;
    while (start > 0 && !tp_is_blank(line->data[start - 1]))
        start--;
    tp_str number = tp_str_skip(*line, start), rest = number;
    *count = (tp_folded_count){0};
    if (!(tp_str_eat_int(&rest, &count->whole) && rest.size == 0) && !parse_real(number, count))
        return false;
    *line = tp_str_trim(tp_str_head(*line, start));
    return true;
}

// A sentence has a blank after each of its semicolons, and a terminal's colour codes have semicolons too.
static bool has_several_frames(tp_str stack)
{
    size_t semicolon = tp_str_find_byte(stack, ';');
    if (tp_str_has_byte(tp_str_head(stack, semicolon), '\x1b'))
        return false;
    bool has_phrase = false;
    tp_str frame;
    for (tp_str rest = stack; semicolon < stack.size && tp_str_next_item(&rest, ';', &frame);) {
        if (frame.data > stack.data && !tp_is_blank(frame.data[0]))
            return true;
        has_phrase |= tp_str_has_byte(tp_str_trim(frame), ' ');
    }
    return semicolon < stack.size && !has_phrase;
}

// A scope, a list of parameters, or the brackets of an Objective-C method.
static bool has_marks_of_code(tp_str name)
{
    size_t open = tp_str_find_byte(name, '(');
    return tp_str_contains(name, "::") || tp_str_starts_with(name, "-[") || tp_str_starts_with(name, "+[") ||
           (open > 0 && open < name.size && !tp_is_blank(name.data[open - 1]) && !tp_str_contains(name, "(s)"));
}

tp_folded_wording tp_folded_judge(tp_str stack)
{
    static const char *const labels[] = {"Total", "TOTAL", "Totals",  "Samples",  "Process", "PID",  "Pid",   "Count",
                                         "Lost",  "Port",  "Elapsed", "Duration", "Dropped", "Exit", "Wrote", NULL};
    static const char *const doubtful_names[] = {"total", "samples", "pid", NULL};
    if (has_several_frames(stack) || tp_folded_parse_frame(stack).name.size < stack.size)
        return TP_FOLDED_CODE;
    if (tp_str_has_byte(stack, '\x1b'))
        return TP_FOLDED_PROSE;
    if (has_marks_of_code(stack))
        return TP_FOLDED_CODE;
    size_t words = 0, plain_words = 0;
    for (tp_str rest = stack, word; tp_str_next_word(&rest, &word); words++) {
        if (tp_is_one_of(word.data[word.size - 1], ":=") && !tp_str_starts_with(word, "operator"))
            return TP_FOLDED_PROSE;
        if (words == 0 && tp_str_is_any(word, labels))
            return TP_FOLDED_PROSE;
        plain_words += words > 0 && tp_consists_of(word, LOWER_CASE);
    }
    if (words > 1)
        return words > 2 && plain_words ? TP_FOLDED_PROSE : TP_FOLDED_DOUBTFUL;
    bool is_capitalized = tp_consists_of(tp_str_head(stack, 1), UPPER_CASE) && //
                          tp_consists_of(tp_str_skip(stack, 1), LOWER_CASE);
    return is_capitalized || tp_str_is_any(stack, doubtful_names) ? TP_FOLDED_DOUBTFUL : TP_FOLDED_CODE;
}

static bool take_number(tp_str *place, int64_t *number)
{
    size_t colon = tp_str_find_last_byte(*place, ':');
    uint64_t value;
    if (!tp_parse_uint(tp_str_skip(*place, colon + 1), 10, &value) || value > INT32_MAX)
        return false;
    place->size = colon;
    *number = (int64_t)value;
    return true;
}

// Without a line, only its extension tells a source file from a library. A host's port is no line.
static bool parse_place(tp_str place, tp_folded_frame *frame)
{
    static const char *const extensions[] = {".py", ".pyx", ".rb", ".erb", ".rake", NULL};
    if (!take_number(&place, &frame->line)) {
        frame->file = place;
        return tp_str_ends_with_any(place, extensions) || tp_str_starts_with(place, "<frozen ");
    }
    int64_t last = frame->line;
    if (take_number(&place, &frame->line))
        frame->column = last;
    frame->file = place;
    tp_str extension = tp_str_skip(place, tp_str_find_last_byte(place, '.') + 1);
    return (extension.size && tp_is_letter(extension.data[0])) || tp_str_has_byte(place, '/') ||
           tp_str_has_byte(place, '\\') || tp_str_starts_with(place, "<") || tp_str_starts_with(place, "(") ||
           tp_str_is(place, "-e");
}

// The offset of the bracket that the text's last byte closes, or 0.
static size_t find_opening(tp_str text)
{
    size_t depth = 0;
    for (size_t i = tp_str_ends_with(text, ")") ? text.size : 0; i-- > 0;) {
        depth += text.data[i] == ')';
        if (text.data[i] == '(' && --depth == 0)
            return i;
    }
    return 0;
}

static bool parse_austin_frame(tp_str text, tp_folded_frame *frame)
{
    if (!take_number(&text, &frame->line))
        return false;
    size_t colon = tp_str_find_last_byte(text, ':');
    frame->file = tp_str_head(text, colon);
    frame->name = tp_str_skip(text, colon + 1);
    return frame->name.size && (tp_str_ends_with(frame->file, ".py") || tp_str_starts_with(frame->file, "<frozen "));
}

tp_folded_frame tp_folded_parse_frame(tp_str text)
{
    tp_folded_frame frame = {0};
    if (parse_austin_frame(text, &frame))
        return frame;
    frame = (tp_folded_frame){0};
    size_t open = find_opening(text);
    if (open > 1 && text.data[open - 1] == ' ' &&
        parse_place(tp_str_skip(tp_str_head(text, text.size - 1), open + 1), &frame)) {
        frame.name = tp_str_head(text, open - 1);
        return frame;
    }
    frame = (tp_folded_frame){0};
    tp_str place;
    if (!tp_str_cut(text, " - ", &frame.name, &place) || frame.name.size == 0)
        return (tp_folded_frame){.name = text};
    if (tp_str_ends_with(frame.name, "[c function]") && tp_str_contains(tp_str_head(place, 8), "unknown"))
        return frame;
    return parse_place(place, &frame) ? frame : (tp_folded_frame){.name = text};
}
