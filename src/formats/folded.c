// SPDX-License-Identifier: Apache-2.0
// folded.c - reads folded stacks: lines of "ROOT;...;LEAF COUNT".
#include <math.h>
#include <stdlib.h>

#include "formats/legacy/header.h"
#include "formats/not_a_profile.h"
#include "object/demangle.h"

enum { SNIFFED_LINES = 16, BRACKET_KINDS = 3 };

typedef struct {
    tp_str stack;
    int64_t count;
    bool is_rounded;
} folded_row;

typedef struct {
    unsigned kind;
    size_t ends_before; // how many frames had ended when it opened
} open_bracket;

typedef struct {
    tp_str name;
    uint32_t location;
} known_frame;

typedef struct {
    const tp_read_context *source;
    tp_builder *into;
    tp_lines lines;
    TP_VEC(size_t) frame_ends;
    TP_VEC(open_bracket) brackets;
    TP_VEC(known_frame) recent; // by depth from the root: sorted lines share most of their frames
    tp_u32_vec stack;
    tp_u32_vec location_of_name; // by string id, plus one
    size_t rows, rounded_rows, two_count_rows;
} folded_reader;

static void folded_reader_free(folded_reader *reader)
{
    tp_vec_free(&reader->frame_ends);
    tp_vec_free(&reader->brackets);
    tp_vec_free(&reader->recent);
    tp_vec_free(&reader->stack);
    tp_vec_free(&reader->location_of_name);
}

// Scripts write times as fractions, and awk writes large sums with an exponent.
static bool parse_fraction(tp_str number, folded_row *row)
{
    char text[64], *end;
    if (number.size >= sizeof text)
        return false;
    memcpy(text, number.data, number.size);
    text[number.size] = '\0';
    double value = strtod(text, &end);
    if (end != text + number.size || !(fabs(value) < 0x1p63))
        return false;
    row->count = llround(value);
    row->is_rounded = value != round(value);
    return true;
}

static bool parse_row(tp_str line, folded_row *row)
{
    size_t start = line.size;
    while (start > 0 && !tp_is_blank(line.data[start - 1]))
        start--;
    *row = (folded_row){.stack = tp_str_trim(tp_str_head(line, start))};
    tp_str number = tp_str_skip(line, start);
    tp_str rest = number;
    if (!tp_str_eat_int(&rest, &row->count))
        return false;
    return rest.size == 0 || ((rest.data[0] == '.' || tp_str_starts_with(rest, "e+")) && parse_fraction(number, row));
}

// A line such as "Listening on port 8080" has the form of a row with one frame.
static bool is_sentence(tp_str stack)
{
    tp_str first, second, third;
    return !tp_str_contains(stack, ";") && tp_str_next_word(&stack, &first) && tp_str_next_word(&stack, &second) &&
           tp_str_next_word(&stack, &third) && tp_consists_of(second, "abcdefghijklmnopqrstuvwxyz") &&
           tp_consists_of(tp_str_head(first, 1), "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

// "#name" may be a frame, such as a private method in JavaScript.
static bool is_comment(tp_str line)
{
    folded_row row;
    return line.data[0] == '#' && (line.size == 1 || tp_is_blank(line.data[1]) || !parse_row(line, &row));
}

static bool next_line(tp_lines *lines)
{
    while (tp_lines_next(lines)) {
        tp_str_eat_bom(&lines->line); // that of a file that was appended
        if (lines->line.size && !is_comment(lines->line))
            return true;
    }
    return false;
}

// Closing a bracket takes back the frame ends that were seen inside it. One that never closes protects nothing.
static void close_bracket(folded_reader *reader, unsigned kind, size_t *open_counts)
{
    for (bool closed = open_counts[kind] == 0; !closed;) {
        open_bracket last = reader->brackets.items[--reader->brackets.count];
        open_counts[last.kind]--;
        reader->frame_ends.count = last.ends_before;
        closed = last.kind == kind;
    }
}

static tp_error *find_frame_ends(folded_reader *reader, tp_str stack)
{
    enum { SEPARATOR = 1, OPENS, CLOSES = OPENS + BRACKET_KINDS };
    static const uint8_t roles[256] = {
        [';'] = SEPARATOR, ['['] = OPENS,      ['('] = OPENS + 1,  ['{'] = OPENS + 2,
        [']'] = CLOSES,    [')'] = CLOSES + 1, ['}'] = CLOSES + 2,
    };
    size_t open_counts[BRACKET_KINDS] = {0};
    reader->frame_ends.count = reader->brackets.count = 0;
    for (size_t i = 0; i < stack.size; i++) {
        unsigned role = roles[(uint8_t)stack.data[i]];
        if (role == 0)
            continue;
        if (role == SEPARATOR) {
            TP_TRY_ALLOC(tp_vec_push(&reader->frame_ends, i));
        } else if (role < CLOSES) {
            TP_TRY_ALLOC(tp_vec_push(&reader->brackets, (open_bracket){role - OPENS, reader->frame_ends.count}));
            open_counts[role - OPENS]++;
        } else {
            close_bracket(reader, role - CLOSES, open_counts);
        }
    }
    TP_TRY_ALLOC(tp_vec_push(&reader->frame_ends, stack.size));
    return NULL;
}

static tp_error *find_location(folded_reader *reader, tp_str name, uint32_t *index)
{
    tp_u32_vec *known = &reader->location_of_name;
    tp_string_id id;
    TP_TRY(tp_builder_string(reader->into, name, &id));
    if (id >= known->count)
        TP_TRY_ALLOC(tp_vec_append(known, NULL, id + 1 - known->count));
    if (known->items[id] == 0) {
        // A name that is its own system name is demangled later.
        bool is_mangled = tp_looks_mangled(name);
        tp_line line = {0};
        TP_TRY(tp_builder_function(reader->into, (tp_function){.name = id, .system_name = is_mangled ? id : 0},
                                   &line.function));
        tp_location location = {.mapping = TP_NONE, .origin.region = TP_NONE};
        TP_TRY(tp_builder_add_location(reader->into, location, &line, 1, &known->items[id]));
        known->items[id]++;
    }
    *index = known->items[id] - 1;
    return NULL;
}

static tp_error *fill_stack(folded_reader *reader, tp_str stack)
{
    TP_TRY(find_frame_ends(reader, stack));
    const size_t *ends = reader->frame_ends.items, count = reader->frame_ends.count;
    if (count > reader->recent.count)
        TP_TRY_ALLOC(tp_vec_append(&reader->recent, NULL, count - reader->recent.count));
    reader->stack.count = 0;
    for (size_t i = count; i-- > 0;) {
        tp_str name = tp_str_skip(tp_str_head(stack, ends[i]), i ? ends[i - 1] + 1 : 0);
        known_frame *recent = &reader->recent.items[i];
        if (name.size == 0)
            continue;
        if (!tp_str_equal(name, recent->name))
            TP_TRY(find_location(reader, name, &recent->location));
        recent->name = name;
        TP_TRY_ALLOC(tp_vec_push(&reader->stack, recent->location));
    }
    return NULL;
}

static tp_error *add_row(folded_reader *reader, const folded_row *row)
{
    folded_row before;
    reader->rows++;
    reader->rounded_rows += row->is_rounded;
    if (reader->two_count_rows + 1 == reader->rows)
        reader->two_count_rows += parse_row(row->stack, &before) && before.stack.size;
    TP_TRY(tp_check_cancelled(reader->source->context));
    TP_TRY(fill_stack(reader, row->stack));
    tp_new_sample sample = {reader->stack.items, reader->stack.count, TP_NONE, &row->count};
    return tp_builder_sum_sample(reader->into, sample, NULL);
}

static tp_error *read_line(folded_reader *reader)
{
    const tp_lines *lines = &reader->lines;
    const tp_read_context *source = reader->source;
    folded_row row;
    bool valid = parse_row(lines->line, &row) && (reader->rows || !is_sentence(row.stack));
    if (!valid || !tp_str_has_byte(row.stack, ';'))
        TP_TRY(tp_refuse_second_profile(lines));
    if (valid)
        return tp_lines_locate(lines, add_row(reader, &row));
    if (reader->rows == 0) {
        tp_warn(source->context, "%s: line %zu is not a folded stack, and is skipped", source->name, lines->number);
        return NULL;
    }
    if (!lines->unended)
        return tp_lines_unexpected(lines, "a folded stack, \"ROOT;...;LEAF COUNT\"");
    return tp_warn_or_fail(source->context, "%s: the profile is cut short (truncated) within line %zu", source->name,
                           lines->number);
}

static tp_error *read_folded(const tp_read_context *source, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(folded_reader_free) folded_reader reader = {source, into, tp_lines_of(input)};
    TP_TRY(tp_builder_add_sample_type(into, "samples", "count"));
    TP_TRY(tp_builder_value_type(into, "samples", "count", &into->profile->period_type));
    into->profile->period = 1;
    while (next_line(&reader.lines))
        TP_TRY(read_line(&reader));
    if (reader.rounded_rows)
        tp_warn(source->context, "%s: %zu fractional counts were rounded", source->name, reader.rounded_rows);
    if (reader.rows < 2 || reader.two_count_rows < reader.rows)
        return NULL;
    return tp_warn_or_fail(
        source->context,
        "%s: every line ends in two numbers, as difffolded.pl writes them, and only the last counts; "
        "compare the two original files with -diff_base instead",
        source->name);
}

// There is no header, so one of the first lines must be a row of several frames, or else all of them rows.
static tp_match sniff_folded(tp_bytes input)
{
    if (tp_is_known_non_profile(input))
        return TP_MATCH_NONE;
    tp_lines lines = tp_lines_of(input);
    bool all_rows = true, has_frame = false;
    for (size_t i = 0; i < SNIFFED_LINES && next_line(&lines); i++) {
        if (tp_str_has_byte(lines.line, '\0'))
            return TP_MATCH_NONE;
        folded_row row;
        bool is_row = parse_row(lines.line, &row);
        if (is_row && tp_str_contains(row.stack, ";"))
            return TP_MATCH_GUESS;
        all_rows &= is_row && (i > 0 || !is_sentence(row.stack));
        has_frame |= row.stack.size > 0;
    }
    return all_rows && has_frame ? TP_MATCH_GUESS : TP_MATCH_NONE;
}

const tp_format tp_format_folded = {.name = "folded", .is_text = true, .sniff = sniff_folded, .read = read_folded};
