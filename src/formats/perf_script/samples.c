// SPDX-License-Identifier: Apache-2.0
// samples.c - groups the lines of perf script's output into samples.
#include "formats/perf_script/samples.h"

#include "base/sort.h"

enum { SNIFFED_SIZE = 1 << 20, SNIFFED_LINES = 16, ADDRESS_DIGITS = 16, SOURCE_INDENT = 2 };

tp_script_samples tp_script_samples_of(tp_bytes input)
{
    tp_script_samples samples = {.lines = tp_lines_of(input)};
    tp_lines_next(&samples.lines);
    return samples;
}

static tp_str whole_line(const tp_script_samples *s)
{
    size_t indent = s->lines.indent;
    return (tp_str){s->lines.line.data - indent, s->lines.line.size + indent};
}

// perf starts each frame of a call chain with a tab.
static bool is_tabbed_frame(const tp_script_samples *s)
{
    return whole_line(s).data[0] == '\t' && tp_script_starts_as_frame(s->lines.line);
}

// Whether no line that follows is needed to believe it.
static bool is_certain(const tp_script_heading *h)
{
    return h->has_time || h->frame.size || (h->event.size && (h->has_tid || h->has_period));
}

static bool has_fields(const tp_script_heading *h)
{
    return h->comm.size || h->event.size || h->has_time || h->has_tid || h->has_period;
}

static bool is_comment(const tp_script_samples *s)
{
    return s->lines.line.data[0] == '#' && !tp_script_parse_heading(whole_line(s)).has_time;
}

// The rows that follow such a line of -traces or -timeline can pass for samples.
static bool starts_a_report(tp_str line)
{
    return tp_str_starts_with(line, "-----------+") || tp_str_contains(line, "; a column is ");
}

bool tp_script_has_samples(tp_bytes input)
{
    input.size = TP_MIN(input.size, SNIFFED_SIZE);
    tp_script_samples s = tp_script_samples_of(input);
    bool follows_heading = false;
    size_t seen = 0, bare_frames = 0;
    for (; s.lines.line.size && seen < SNIFFED_LINES; tp_lines_next(&s.lines)) {
        if (is_comment(&s))
            continue;
        if (starts_a_report(s.lines.line))
            return false;
        tp_str line = whole_line(&s);
        bool has_column = tp_str_find_byte(s.lines.line, ' ') + s.lines.indent == ADDRESS_DIGITS + 1;
        if (tp_script_starts_as_frame(s.lines.line) && (follows_heading || (line.data[0] == '\t' && has_column)))
            return true;
        tp_script_heading h = tp_script_parse_heading(line);
        tp_script_frame frame = tp_script_parse_frame(h.frame);
        if (tp_str_starts_with(frame.symbol, "<") && tp_str_ends_with(frame.symbol, ">:")) // a disassembly's heading
            return false;
        // No event is named by a number or a percentage, but the rows of -raw and -tags look so.
        if (tp_consists_of(h.event, "0123456789.e+-%()"))
            return false;
        bool names_file = frame.has_brackets;
        if (names_file || (h.has_time && (h.frame.size || h.is_other_record || (h.has_tid && h.event.size))) ||
            (h.frame.size && (h.has_tid || h.has_period || h.event.size)))
            return true;
        follows_heading = h.has_time || (h.event.size && (h.has_tid || h.has_period));
        if (bare_frames && !h.frame.size &&
            (s.lines.indent == SOURCE_INDENT || line.data[0] == '|')) // srcline, srccode
            continue;
        bare_frames += h.frame.size && (frame.symbol.size || !has_fields(&h));
        seen++;
    }
    return bare_frames > 1 && bare_frames == seen; // -F ip,sym and the like
}

typedef enum {
    FRAME,
    SOURCE,  // of the frame before it
    TRAILER, // the fields that come after a call chain, which may look like anything
    DETAIL,
    OTHER,
} line_kind;

static bool is_source(const tp_script_samples *s)
{
    return s->lines.indent == SOURCE_INDENT && s->frames.count && !s->frames.items[s->frames.count - 1].source.size &&
           (tp_str_has_byte(s->lines.line, ':') || tp_str_has_byte(s->lines.line, '['));
}

// What the current line is to the sample before it.
static line_kind classify(const tp_script_samples *s, bool follows_blank, bool follows_trailer)
{
    // Without headings, only blank lines part the call chains.
    bool may_go_on = !follows_trailer && (has_fields(&s->heading) || !follows_blank);
    if (is_tabbed_frame(s))
        return may_go_on ? FRAME : OTHER;
    tp_str line = s->lines.line;
    if (line.data[0] == '|' && line.size > 1 && tp_is_digit(line.data[1])) // the field srccode
        return DETAIL;
    tp_script_heading h = tp_script_parse_heading(whole_line(s));
    if (has_fields(&h) && is_certain(&h) && !(s->frames.count && !h.has_time && s->heading.has_time))
        return OTHER;
    if (s->has_tabs && is_source(s))
        return SOURCE;
    if (s->has_tabs)
        return s->lines.indent && !follows_blank && !follows_trailer ? TRAILER : OTHER;
    if ((h.has_tid || h.has_period) && !h.comm.size) // a heading that starts with a padded number
        return OTHER;
    // Copying may have turned the tab into blanks, or lost it.
    bool is_placed = s->lines.indent || tp_str_ends_with(line, ")") || (!follows_blank && is_certain(&s->heading));
    if (may_go_on && (has_fields(&s->heading) || !s->heading.frame.size) && is_placed &&
        tp_script_starts_as_frame(line))
        return FRAME;
    if (!s->lines.indent || h.frame.size)
        return OTHER;
    return is_source(s) ? SOURCE : DETAIL;
}

static tp_error *take_frames(tp_script_samples *s)
{
    bool has_trailer = false;
    for (size_t previous = s->lines.number; tp_lines_next(&s->lines); previous = s->lines.number) {
        line_kind kind = classify(s, s->lines.number > previous + 1, has_trailer);
        has_trailer |= kind == TRAILER;
        if (kind == OTHER)
            break;
        if (kind == FRAME) {
            s->frames.count = s->has_chain ? s->frames.count : 0;
            s->has_tabs = s->has_chain ? s->has_tabs : is_tabbed_frame(s);
            s->has_chain = true;
            TP_TRY_ALLOC(tp_vec_push(&s->frames, (tp_script_frame_text){.frame = s->lines.line}));
        } else if (kind == SOURCE) {
            s->frames.items[s->frames.count - 1].source = s->lines.line;
        }
    }
    return NULL;
}

tp_error *tp_script_next_sample(tp_script_samples *s, bool *found)
{
    for (*found = false; !*found && s->lines.line.size;) {
        if (is_comment(s)) {
            tp_lines_next(&s->lines);
            continue;
        }
        size_t number = s->lines.number;
        bool lacks_heading = is_tabbed_frame(s);
        s->heading = lacks_heading ? (tp_script_heading){0} : tp_script_parse_heading(whole_line(s));
        s->frames.count = 0;
        s->has_chain = s->has_tabs = lacks_heading;
        s->first_byte = whole_line(s).data;
        if (__builtin_add_overflow(s->lost_count, s->heading.lost_count, &s->lost_count))
            s->lost_count = UINT64_MAX;
        tp_str first_frame = lacks_heading ? s->lines.line : s->heading.frame;
        if (first_frame.size)
            TP_TRY_ALLOC(tp_vec_push(&s->frames, (tp_script_frame_text){.frame = first_frame}));
        TP_TRY(take_frames(s));

        *found = !s->heading.is_other_record && (s->frames.count || is_certain(&s->heading));
        if (*found)
            s->first_line = number;
        else if (!s->heading.is_other_record && s->first_line && s->skipped_count++ == 0)
            s->first_skipped = number;
    }
    return NULL;
}

// What the samples before the last one show about the input's last line.
typedef struct {
    bool has_frames, has_events, has_brackets; // the one just before has them
    bool lacks_frames;                         // some sample has none
    bool ends_stack, has_callers, goes_on;     // the line was a root; was a callee; was the start of a longer frame
} precedent;

static void compare_frames(const tp_script_samples *s, tp_str last_line, precedent *seen)
{
    size_t count = s->frames.count;
    for (size_t i = 0; i < count; i++) {
        tp_str frame = s->frames.items[i].frame;
        if (!tp_str_equal(tp_str_head(frame, last_line.size), last_line))
            continue;
        seen->goes_on |= frame.size > last_line.size;
        seen->has_callers |= frame.size == last_line.size && i + 1 < count;
        seen->ends_stack |= frame.size == last_line.size && i + 1 == count;
    }
    seen->has_frames = count > 0;
    seen->lacks_frames |= count == 0;
    seen->has_events = s->heading.event.size > 0;
    seen->has_brackets = count && tp_script_parse_frame(s->frames.items[count - 1].frame).has_brackets;
}

static bool is_cut(const tp_script_samples *s, bool unended, precedent seen)
{
    size_t count = s->frames.count;
    if (count == 0)
        return (seen.has_frames && !seen.lacks_frames) || (unended && seen.has_events && !s->heading.event.size);
    if (seen.ends_stack)
        return false;
    bool had_brackets =
        count > 1 ? tp_script_parse_frame(s->frames.items[count - 2].frame).has_brackets : seen.has_brackets;
    bool lacks_brackets = had_brackets && !tp_script_parse_frame(s->frames.items[count - 1].frame).has_brackets;
    return seen.has_callers || (unended && (seen.goes_on || lacks_brackets));
}

tp_error *tp_script_whole_size(const tp_context *context, tp_bytes input, size_t *size)
{
    *size = input.size;
    tp_str text = tp_bytes_as_str(input), trimmed = tp_str_trim(text);
    tp_str ending = tp_str_skip(text, (size_t)(trimmed.data - text.data) + trimmed.size);
    char line_end = tp_lines_of(input).line_end;
    size_t first_end = tp_str_find_byte(ending, line_end), start = tp_str_find_last_byte(trimmed, line_end) + 1;
    tp_str last_line = tp_str_skip(trimmed, start);
    bool unended = first_end == ending.size;
    const char *last_start = last_line.data;
    bool is_tabbed = tp_str_starts_with(last_line, "\t");
    tp_str frame_in_heading = is_tabbed ? TP_STR("") : tp_script_parse_heading(last_line).frame;
    // perf ends a call chain with a blank line, and a sample without one with a line end.
    if (last_line.size == 0 || tp_str_has_byte(tp_str_skip(ending, first_end + 1), line_end) ||
        (!unended && frame_in_heading.size))
        return NULL;
    tp_str last_frame = frame_in_heading.size ? frame_in_heading : tp_str_trim(last_line);

    TP_AUTO_FREE tp_script_samples s = tp_script_samples_of(input);
    precedent seen = {0};
    bool found;
    TP_TRY(tp_script_next_sample(&s, &found));
    while (found && s.lines.line.size) {
        compare_frames(&s, last_frame, &seen);
        TP_TRY(tp_check_cancelled(context));
        TP_TRY(tp_script_next_sample(&s, &found));
    }
    // The start of a heading is no sample at all.
    bool is_stub = !found && unended && s.first_byte == last_start && !s.heading.is_other_record &&
                   !tp_str_ends_with(last_line, "!");
    if (found ? is_cut(&s, unended, seen) : is_stub)
        *size = (size_t)(s.first_byte - text.data);
    return NULL;
}
