// SPDX-License-Identifier: Apache-2.0
// samples.c - groups the lines of perf script's output into samples.
#include "formats/perf_script/samples.h"

#include "base/sort.h"

enum { SNIFFED_SIZE = 1 << 20, SNIFFED_LINES = 16, ADDRESS_DIGITS = 16, SOURCE_INDENT = 2 };

tp_script_samples tp_script_samples_of(tp_bytes input)
{
    tp_script_samples samples = {.start = (const char *)input.data, .lines = tp_lines_of(input)};
    tp_lines_next(&samples.lines);
    return samples;
}

static size_t indent_of(const tp_script_samples *s)
{
    const char *at = s->lines.line.data;
    while (at > s->start && tp_is_blank(at[-1]))
        at--;
    return (size_t)(s->lines.line.data - at);
}

static tp_str whole_line(const tp_script_samples *s)
{
    size_t indent = indent_of(s);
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

bool tp_script_has_samples(tp_bytes input)
{
    input.size = TP_MIN(input.size, SNIFFED_SIZE);
    tp_script_samples s = tp_script_samples_of(input);
    bool follows_time = false;
    size_t seen = 0, bare_frames = 0;
    for (; s.lines.line.size && seen < SNIFFED_LINES; tp_lines_next(&s.lines)) {
        if (is_comment(&s))
            continue;
        tp_str line = whole_line(&s);
        bool has_column = tp_str_find_byte(s.lines.line, ' ') + indent_of(&s) == ADDRESS_DIGITS + 1;
        if (tp_script_starts_as_frame(s.lines.line) && (follows_time || (line.data[0] == '\t' && has_column)))
            return true;
        tp_script_heading h = tp_script_parse_heading(line);
        tp_script_frame frame = tp_script_parse_frame(h.frame);
        if (tp_str_starts_with(frame.symbol, "<") && tp_str_ends_with(frame.symbol, ">:")) // a disassembly's heading
            return false;
        bool names_file = frame.has_brackets;
        if (names_file || (h.has_time && (h.frame.size || h.is_other_record || (h.has_tid && h.event.size))) ||
            (h.frame.size && h.has_tid))
            return true;
        follows_time = h.has_time;
        bare_frames += has_column && frame.symbol.size && !has_fields(&h);
        seen++;
    }
    return bare_frames > 1 && bare_frames == seen; // -F ip,sym
}

typedef enum { FRAME, DETAIL, OTHER } line_kind;

// What the current line is to the sample before it.
static line_kind classify(const tp_script_samples *s, bool follows_blank)
{
    // Without headings, only blank lines part the call chains.
    bool may_go_on = !s->heading.frame.size && (has_fields(&s->heading) || !follows_blank);
    if (is_tabbed_frame(s))
        return may_go_on ? FRAME : OTHER;
    tp_script_heading h = tp_script_parse_heading(whole_line(s));
    if (has_fields(&h) && is_certain(&h) && !(s->frames.count && !h.has_time && s->heading.has_time))
        return OTHER;
    if ((h.has_tid || h.has_period) && !h.comm.size) // a heading that starts with a padded number
        return OTHER;
    // Copying may have turned the tab into blanks, or lost it.
    if (may_go_on && tp_script_starts_as_frame(s->lines.line) && (indent_of(s) || tp_str_ends_with(s->lines.line, ")")))
        return FRAME;
    return indent_of(s) && !h.frame.size ? DETAIL : OTHER;
}

static tp_error *take_frames(tp_script_samples *s)
{
    for (size_t previous = s->lines.number; tp_lines_next(&s->lines); previous = s->lines.number) {
        line_kind kind = classify(s, s->lines.number > previous + 1);
        if (kind == OTHER)
            break;
        if (kind == FRAME)
            TP_TRY_ALLOC(tp_vec_push(&s->frames, (tp_script_frame_text){.frame = s->lines.line}));
        else if (s->frames.count && indent_of(s) == SOURCE_INDENT && !s->frames.items[s->frames.count - 1].source.size)
            s->frames.items[s->frames.count - 1].source = s->lines.line;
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
