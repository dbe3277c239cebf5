// SPDX-License-Identifier: Apache-2.0
// text.c - -list and -disasm in pprof's form.
#include <inttypes.h>

#include "base/escape.h"
#include "base/path.h"
#include "profile/units.h"
#include "report/listing/writers.h"

enum { VALUE_WIDTH = 10, INSTRUCTION_WIDTH = 40, PLACE_COLUMN = 74, LINE_END = 28, SIDE_WIDTH = 31, ADDRESS_END = 32 };

static void put_text(tp_buffer *out, const char *before, const char *text)
{
    tp_puts(out, before);
    tp_put_printable(out, tp_str_of(text));
}

static void put_total(const tp_listing *listing, tp_buffer *out)
{
    tp_puts(out, "Total: ");
    tp_put_scaled(out, tp_view_scale(&listing->view), listing->view.total, 0);
    tp_put_char(out, '\n');
}

static void put_value(const tp_listing *listing, int64_t value, bool as_dot, tp_buffer *out)
{
    if (as_dot)
        tp_printf(out, "%*s", VALUE_WIDTH, ".");
    else
        tp_put_scaled(out, tp_view_scale(&listing->view), value, VALUE_WIDTH);
    tp_put_char(out, ' ');
}

static void put_cost(const tp_listing *listing, uint32_t counter, tp_listed_side side, tp_buffer *out)
{
    tp_shown_cost cost = tp_listing_cost(listing, counter, side);
    put_value(listing, cost.flat, cost.flat == 0, out);
    put_value(listing, cost.cum, cost.cum == 0, out);
}

static void put_routine_cost(const tp_listing *listing, const tp_routine *routine, tp_buffer *out)
{
    tp_shown_cost cost = tp_listing_cost(listing, routine->counter, TP_SIDE_ALL);
    put_value(listing, cost.flat, false, out);
    put_value(listing, cost.cum, false, out);
    tp_puts(out, "(flat, cum) ");
    tp_put_percentage(out, cost.cum, listing->view.total);
    tp_puts(out, " of Total\n");
}

// Stands for the rows that -context leaves out. It ends in the column given.
static void put_gap(int column, tp_buffer *out)
{
    tp_printf(out, "%*s\n", column, "...");
}

static void put_source_line(const tp_listing *listing, const tp_routine *routine, const tp_listed_line *line,
                            tp_buffer *out)
{
    if (routine->side == TP_SIDE_BOTH) {
        put_cost(listing, line->counter, TP_SIDE_BASE, out);
        if (line->base_number)
            tp_printf(out, "%6" PRId64 " | ", line->base_number);
        else
            tp_printf(out, "%6s | ", "");
    }
    put_cost(listing, line->counter, tp_routine_own_side(routine), out);
    tp_printf(out, "%6" PRId64 ":", line->number);
    tp_str text = {0};
    tp_source_line(routine->source, line->number, &text);
    if (tp_str_is(text, "\f")) // the page break of GNU's style
        tp_put(out, text);
    else
        tp_put_printable(out, text);
    tp_put_char(out, '\n');
}

// pprof: costs outside the stretch of text, such as those of line 0, are only in the routine's total.
static void warn_of_lines_outside(const tp_listing *listing, const tp_routine *routine)
{
    TP_AUTO_BUFFER lines = {0};
    for (uint32_t i = 0; i < routine->lines.count; i++) {
        const tp_listed_line *line = &listing->lines.items[routine->lines.first + i];
        if (!line->outside)
            continue;
        tp_printf(&lines, line->number ? "%sline %" PRId64 " has " : "%scode without a line has ",
                  lines.size ? ", " : "", line->number);
        tp_put_scaled(&lines, tp_view_scale(&listing->view), tp_listing_cost(listing, line->counter, TP_SIDE_ALL).cum,
                      0);
    }
    if (lines.size)
        tp_warn(listing->context, "not listed in %s: %s", routine->name, tp_buffer_cstring(&lines));
}

static void put_source_routine(const tp_listing *listing, const tp_routine *routine, tp_buffer *out)
{
    put_text(out, "ROUTINE ======================== ", routine->name);
    put_text(out, " in ", routine->file);
    tp_puts(out, routine->side == TP_SIDE_BASE ? " (base)\n" : "\n");
    put_routine_cost(listing, routine, out);
    // pprof: a file is not missed if no line of it would be shown.
    if (routine->source && !routine->source->path && routine->has_shown_range) {
        put_text(out, " Error: ", routine->source->error);
        tp_put_char(out, '\n');
        if (tp_routine_is_generated(routine))
            return;
    }
    bool two_sided = routine->side == TP_SIDE_BOTH;
    const char *fallback = routine->unaligned ? "their numbers" : "their offset in the function";
    if (two_sided)
        tp_printf(out, " The base is another build; lines are aligned by %s.\n%10s %10s %6s | %10s %10s %6s\n",
                  routine->is_aligned_by_text ? "their text" : fallback, "base flat", "base cum", "line", "flat", "cum",
                  "line");
    else
        warn_of_lines_outside(listing, routine);
    const tp_listed_line *before = NULL;
    for (uint32_t i = 0; i < routine->lines.count; i++) {
        const tp_listed_line *line = &listing->lines.items[routine->lines.first + i];
        if (!two_sided && line->outside)
            continue;
        if (listing->options.has_context && before && before->number + 1 != line->number)
            put_gap(two_sided ? SIDE_WIDTH + LINE_END : LINE_END, out);
        put_source_line(listing, routine, line, out);
        before = line;
    }
}

void tp_listing_put_source_text(const tp_listing *listing, tp_buffer *out)
{
    put_total(listing, out);
    for (size_t i = 0; i < listing->shown.count; i++) {
        const tp_routine *routine = tp_shown_routine(listing, i);
        // pprof: what lacks a file is mentioned only if the rest of the function, which would come next, does too.
        bool has_sibling =
            i + 1 < listing->shown.count && strcmp(tp_shown_routine(listing, i + 1)->name, routine->name) == 0;
        if (routine->file[0]) {
            put_source_routine(listing, routine, out);
        } else if (!has_sibling) {
            put_text(out, "No source information for ", routine->name);
            tp_put_char(out, '\n');
        }
    }
}

// Where an instruction came from: its function, and the innermost file and line.
typedef struct {
    tp_str file;
    uint32_t line;
} place;

static void put_place(const char *function, place at, tp_buffer *out)
{
    put_text(out, ";", function);
    tp_put_char(out, ' ');
    tp_put_printable(out, at.file);
    if (at.file.size && at.line)
        tp_printf(out, ":%" PRIu32, at.line);
}

// `at` is NULL unless the place is new.
static void put_instruction(const tp_listing *listing, const tp_listed_instruction *instruction, const place *at,
                            tp_buffer *out)
{
    const char *function = listing->code.items[instruction->function].short_name;
    tp_str text = tp_str_of(instruction->code.text);
    if (at && text.size >= INSTRUCTION_WIDTH) {
        tp_put_repeated(out, ' ', PLACE_COLUMN);
        put_place(function, *at, out);
        tp_put_char(out, '\n');
    }
    put_cost(listing, instruction->counter, TP_SIDE_ALL, out);
    tp_printf(out, "%10" PRIx64 ": ", instruction->code.address);
    tp_put_printable(out, text);
    if (at && text.size < INSTRUCTION_WIDTH) {
        tp_put_repeated(out, ' ', INSTRUCTION_WIDTH - text.size);
        put_place(function, *at, out);
    }
    tp_put_char(out, '\n');
}

static void put_instructions(const tp_listing *listing, tp_index_range run, tp_buffer *out)
{
    place last = {0};
    const tp_listed_instruction *before = NULL; // the last that was shown
    bool starts_part = false;
    for (uint32_t i = 0; i < run.count; i++) {
        const tp_listed_instruction *instruction = &listing->instructions.items[run.first + i];
        starts_part |= i > 0 && !tp_instruction_follows(instruction - 1, instruction);
        if (instruction->is_hidden)
            continue;
        bool follows = before && tp_instruction_follows(before, instruction);
        if (starts_part)
            tp_puts(out, "   PART ======================== placed apart by the compiler\n");
        else if (before && !follows)
            put_gap(ADDRESS_END, out);
        place at = {0};
        if (instruction->frame_count)
            at = (place){tp_path_base(tp_str_of(instruction->frames[0].file)), instruction->frames[0].line};
        bool is_new = !follows || at.line != last.line || !tp_str_equal(at.file, last.file);
        put_instruction(listing, instruction, is_new ? &at : NULL, out);
        last = at;
        before = instruction;
        starts_part = false;
    }
}

void tp_listing_put_code_text(const tp_listing *listing, tp_buffer *out)
{
    static const char *const endings[] = {
        [TP_SIDE_ALL] = "\n", [TP_SIDE_NEW] = " (new)\n", [TP_SIDE_BASE] = " (base)\n"};
    put_total(listing, out);
    for (size_t i = 0; i < listing->shown.count; i++) {
        const tp_routine *routine = tp_shown_routine(listing, i);
        const tp_code_function *function = &listing->code.items[routine->code];
        put_text(out, "ROUTINE ======================== ", routine->title);
        tp_puts(out, endings[routine->side]);
        // pprof: only a function that was asked for by address shows its other names.
        for (size_t j = 0; function->at_argument && j < routine->aliases.count; j++) {
            put_text(out, "    AKA ======================== ", routine->aliases.items[j]);
            tp_put_char(out, '\n');
        }
        put_routine_cost(listing, routine, out);
        put_instructions(listing, function->instructions, out);
    }
}
