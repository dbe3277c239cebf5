// SPDX-License-Identifier: Apache-2.0
// folded.c - reads folded stacks: lines of "ROOT;...;LEAF COUNT".
// The format has no header, so a first pass finds what the counts are like, and which lines need a closer look.
#include <math.h>

#include "formats/folded/row.h"
#include "formats/legacy/header.h"
#include "formats/not_a_profile.h"
#include "object/demangle.h"

enum { SNIFFED_LINES = 256, BRACKET_KINDS = 3, QUOTED_SIZE = 40, BILLION = 1000000000 };

// Values are whole numbers, so counts with fractions are kept in the coarsest unit that holds them all.
static const struct {
    const char *name;
    int64_t per_count;
} units[] = {{"count", 1}, {"millicount", 1000}, {"microcount", 1000000}, {"nanocount", BILLION}};

typedef struct {
    unsigned kind;
    size_t ends_before; // how many frames had ended when it opened
} open_bracket;

typedef struct {
    tp_str name;
    uint32_t location;
} known_frame;

// Lines that draw one warning together.
typedef struct {
    size_t count, first_number;
    tp_str first_text;
} line_group;

typedef struct {
    const tp_read_context *reading;
    tp_builder *into;
    tp_lines lines;
    TP_VEC(size_t) frame_ends;
    TP_VEC(open_bracket) brackets;
    TP_VEC(known_frame) recent; // by depth from the root: sorted lines share most of their frames
    tp_u32_vec stack;
    tp_strings frame_texts; // a frame's location is its id less one

    size_t unit;
    bool has_two_counts;
    bool has_callers; // some row has several frames
    double total;     // of the rows that read like code
    tp_strings roots; // of the rows with several frames; filled only if some row reads like a message
    line_group skipped, doubted;
} folded_reader;

static void folded_reader_free(folded_reader *reader)
{
    tp_vec_free(&reader->frame_ends);
    tp_vec_free(&reader->brackets);
    tp_vec_free(&reader->recent);
    tp_vec_free(&reader->stack);
    tp_strings_free(&reader->frame_texts);
    tp_strings_free(&reader->roots);
}

// "#name" may be a frame, such as a private method in JavaScript.
static bool is_comment(tp_str line)
{
    tp_folded_count count;
    return (line.data[0] == '#' &&
            (line.size == 1 || tp_is_blank(line.data[1]) || !tp_folded_take_count(&line, &count))) ||
           tp_str_starts_with(line, "// ");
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

static double value_of(tp_folded_count count)
{
    return (double)count.whole + (double)count.billionths / BILLION;
}

static bool fits_unit(tp_folded_count count, size_t unit)
{
    return count.billionths == 0 || count.billionths % (BILLION / units[unit].per_count) == 0;
}

static tp_error *collect_roots(folded_reader *reader)
{
    for (tp_lines lines = reader->lines; next_line(&lines);) {
        tp_str root, rest;
        tp_string_id id;
        if (tp_str_cut(lines.line, ";", &root, &rest) && rest.size && !tp_is_blank(rest.data[0]))
            TP_TRY(tp_strings_intern(&reader->roots, root, &id));
    }
    return NULL;
}

static tp_error *survey(folded_reader *reader)
{
    size_t rows = 0, two_count_rows = 0, other_rows = 0;
    double magnitude = 0;
    for (tp_lines lines = reader->lines; next_line(&lines);) {
        tp_str stack = lines.line;
        tp_folded_count count, earlier = {0};
        TP_TRY(tp_check_cancelled(reader->reading->context));
        if (!tp_folded_take_count(&stack, &count))
            continue;
        tp_str shorter = stack;
        bool has_two = two_count_rows == rows && tp_folded_take_count(&shorter, &earlier) && shorter.size;
        tp_folded_wording wording = tp_folded_judge(has_two ? shorter : stack);
        other_rows += wording != TP_FOLDED_CODE;
        if (wording == TP_FOLDED_PROSE)
            continue;
        while (!fits_unit(count, reader->unit) || !fits_unit(earlier, reader->unit))
            reader->unit++;
        magnitude += fabs(value_of(count)) + fabs(value_of(earlier));
        if (wording == TP_FOLDED_DOUBTFUL)
            continue;
        rows++;
        two_count_rows += has_two;
        reader->has_callers = reader->has_callers || tp_str_has_byte(stack, ';');
        reader->total += value_of(count);
    }
    // The sum must leave room for merging many such files. What is then rounded away is under 10^-12 of it.
    while (reader->unit > 0 && magnitude * (double)units[reader->unit].per_count > 0x1p53)
        reader->unit--;
    reader->has_two_counts = reader->has_callers && two_count_rows == rows;
    return other_rows ? collect_roots(reader) : NULL;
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

static tp_error *find_location(folded_reader *reader, tp_str text, uint32_t *index)
{
    tp_string_id id;
    TP_TRY(tp_strings_intern(&reader->frame_texts, text, &id));
    *index = id - 1;
    if (*index < reader->into->profile->locations.count)
        return NULL;
    tp_folded_frame frame = tp_folded_parse_frame(text);
    tp_function function = {0};
    TP_TRY(tp_builder_string(reader->into, frame.name, &function.name));
    TP_TRY(tp_builder_string(reader->into, frame.file, &function.file));
    // A name that is its own system name is demangled later.
    function.system_name = tp_looks_mangled(frame.name) ? function.name : 0;
    tp_line line = {.line = frame.line, .column = frame.column};
    TP_TRY(tp_builder_function(reader->into, function, &line.function));
    tp_location location = {.mapping = TP_NONE, .origin.region = TP_NONE};
    return tp_builder_add_location(reader->into, location, &line, 1, NULL);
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
        tp_eat_blanks(&name);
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

static tp_error *add_row(folded_reader *reader, tp_str stack, const tp_folded_count *counts)
{
    int64_t values[2], per_count = units[reader->unit].per_count;
    for (size_t i = 0; i < reader->into->profile->sample_types.count; i++) {
        int64_t part = counts[i].billionths ? llround((double)counts[i].billionths / BILLION * (double)per_count) : 0;
        if (__builtin_mul_overflow(counts[i].whole, per_count, &values[i]) ||
            __builtin_add_overflow(values[i], part, &values[i]))
            return tp_error_new(TP_ERR_MALFORMED, "the count overflows 64 bits");
    }
    TP_TRY(fill_stack(reader, stack));
    tp_new_sample sample = {
        .stack = reader->stack.items, .depth = reader->stack.count, .labels = TP_NONE, .values = values};
    return tp_builder_sum_sample(reader->into, sample, NULL);
}

static void add_to_group(line_group *group, const tp_lines *lines)
{
    if (group->count++ == 0) {
        group->first_number = lines->number;
        group->first_text = tp_str_head(lines->line, QUOTED_SIZE);
    }
}

// Other rows vouch for a thread's name by starting with it, and against a total by adding up to it.
static tp_folded_wording judge_in_file(const folded_reader *reader, tp_str stack, tp_folded_count count)
{
    tp_folded_wording wording = tp_folded_judge(stack);
    if (wording == TP_FOLDED_CODE || tp_strings_find(&reader->roots, stack) != TP_NONE)
        return TP_FOLDED_CODE;
    bool is_total = tp_str_is(stack, "total") || tp_str_is(stack, "samples");
    return is_total && value_of(count) == reader->total ? TP_FOLDED_PROSE : wording;
}

static tp_error *read_line(folded_reader *reader)
{
    const tp_lines *lines = &reader->lines;
    tp_str stack = lines->line;
    tp_folded_count counts[2] = {0};
    TP_TRY(tp_check_cancelled(reader->reading->context));
    bool is_row = tp_folded_take_count(&stack, &counts[reader->has_two_counts]) &&
                  (!reader->has_two_counts || tp_folded_take_count(&stack, &counts[0]));
    if (!is_row || !tp_str_has_byte(stack, ';'))
        TP_TRY(tp_refuse_second_profile(lines));
    tp_folded_wording wording = is_row ? judge_in_file(reader, stack, counts[reader->has_two_counts]) : TP_FOLDED_PROSE;
    if (wording == TP_FOLDED_DOUBTFUL)
        add_to_group(&reader->doubted, lines);
    if (wording != TP_FOLDED_PROSE)
        return tp_lines_locate(lines, add_row(reader, stack, counts));
    if (!is_row && lines->unended && tp_folded_judge(lines->line) == TP_FOLDED_CODE)
        return tp_lines_cut_short(lines, reader->reading, reader->into);
    add_to_group(&reader->skipped, lines);
    return NULL;
}

static tp_error *describe(const folded_reader *reader)
{
    tp_builder *into = reader->into;
    const char *unit = units[reader->unit].name;
    if (reader->has_two_counts)
        TP_TRY(tp_builder_add_sample_type(into, "before", unit));
    TP_TRY(tp_builder_add_sample_type(into, "samples", unit));
    into->profile->period = 1;
    return tp_builder_value_type(into, "samples", "count", &into->profile->period_type);
}

static tp_error *report_doubts(const folded_reader *reader)
{
    const tp_context *context = reader->reading->context;
    const char *name = reader->reading->name;
    const line_group *skipped = &reader->skipped, *doubted = &reader->doubted;
    if (reader->into->profile->samples.count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "no line is a folded stack, \"ROOT;...;LEAF COUNT\"");
    if (skipped->count)
        TP_TRY(tp_warn_or_fail(context, "%s: line %zu is not a folded stack, and is skipped (\"%.*s\"; %zu in all)",
                               name, skipped->first_number, TP_STR_ARGS(skipped->first_text), skipped->count));
    if (doubted->count)
        tp_warn(context,
                "%s: line %zu is counted as a stack of one frame; remove it if it is a message (\"%.*s\"; %zu in all)",
                name, doubted->first_number, TP_STR_ARGS(doubted->first_text), doubted->count);
    if (reader->has_two_counts)
        tp_warn(context,
                "%s: every line ends in two counts, as difffolded.pl writes them; the first is the sample type "
                "\"before\". To compare them, give the two original files to -diff_base",
                name);
    return NULL;
}

static tp_error *read_folded(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(folded_reader_free)
    folded_reader reader = {.reading = reading, .into = into, .lines = tp_lines_of(input)};
    TP_TRY(survey(&reader));
    TP_TRY(describe(&reader));
    while (next_line(&reader.lines))
        TP_TRY(read_line(&reader));
    return report_doubts(&reader);
}

// One of the first lines must be a row of several frames, or else nearly all of them must be rows.
static tp_match sniff_folded(tp_bytes input)
{
    if (tp_is_known_non_profile(input))
        return TP_MATCH_NONE;
    tp_lines lines = tp_lines_of(input);
    size_t seen = 0, rows = 0, named_rows = 0, code_rows = 0;
    for (; seen < SNIFFED_LINES && next_line(&lines); seen++) {
        tp_str stack = lines.line;
        tp_folded_count count;
        if (tp_str_has_byte(stack, '\0'))
            return TP_MATCH_NONE;
        tp_folded_wording wording = tp_folded_take_count(&stack, &count) ? tp_folded_judge(stack) : TP_FOLDED_PROSE;
        if (wording == TP_FOLDED_CODE && tp_str_has_byte(stack, ';'))
            return TP_MATCH_GUESS;
        rows += wording != TP_FOLDED_PROSE;
        named_rows += wording != TP_FOLDED_PROSE && stack.size;
        code_rows += wording == TP_FOLDED_CODE && stack.size;
    }
    bool mostly_rows = rows == seen ? named_rows > 0 : code_rows >= 2 * (seen - rows);
    return mostly_rows ? TP_MATCH_GUESS : TP_MATCH_NONE;
}

const tp_format tp_format_folded = {.name = "folded", .is_text = true, .sniff = sniff_folded, .read = read_folded};
