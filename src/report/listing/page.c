// SPDX-License-Identifier: Apache-2.0
// page.c - -weblist: one page in which each source line opens to its instructions. It needs no script, and allows none.
#include <inttypes.h>

#include "base/escape.h"
#include "base/path.h"
#include "report/listing/page_style.h"
#include "report/listing/writers.h"

typedef struct {
    const tp_listing *listing;
    const tp_routine *routine; // being written
    tp_buffer *out;
    tp_buffer scratch;
} writer;

static void free_writer(writer *w)
{
    tp_buffer_free(&w->scratch);
}

static void put_wrapped(writer *w, const char *before, tp_str text, const char *after)
{
    tp_puts(w->out, before);
    tp_put_html(w->out, text);
    tp_puts(w->out, after);
}

// A unit is text from the profile too.
static void put_value(writer *w, const char *before, int64_t value, const char *after)
{
    w->scratch.size = 0;
    tp_put_scaled(&w->scratch, tp_view_scale(&w->listing->view), value, 0);
    put_wrapped(w, before, tp_buffer_str(&w->scratch), after);
}

static void put_cost(writer *w, tp_shown_cost cost)
{
    const int64_t values[] = {cost.flat, cost.cum};
    for (size_t i = 0; i < TP_COUNT_OF(values); i++) {
        if (values[i])
            put_value(w, "<span>", values[i], "</span>");
        else
            tp_puts(w->out, "<span></span>");
    }
}

static void put_number(writer *w, int64_t number)
{
    if (number)
        tp_printf(w->out, "<span class=\"number\">%" PRId64 "</span>", number);
    else
        tp_puts(w->out, "<span></span>");
}

// All cells before the text.
static void put_margin(writer *w, uint32_t counter, int64_t base_number, int64_t number)
{
    if (w->routine->side == TP_SIDE_BOTH) {
        put_cost(w, tp_listing_cost(w->listing, counter, TP_SIDE_BASE));
        put_number(w, base_number);
    }
    put_cost(w, tp_listing_cost(w->listing, counter, tp_routine_own_side(w->routine)));
    put_number(w, number);
    tp_puts(w->out, "<span class=\"mark\"></span>");
}

// The classes that shade a row by its part of the routine's cost.
static void put_heat(writer *w, uint32_t counter)
{
    static const double thresholds[] = {0, 0.03, 0.12, 0.35};
    const tp_listing *listing = w->listing;
    int64_t cum = tp_listing_cost(listing, counter, TP_SIDE_ALL).cum;
    double whole = (double)tp_magnitude(tp_listing_cost(listing, w->routine->counter, TP_SIDE_NEW).cum) +
                   (double)tp_magnitude(tp_listing_cost(listing, w->routine->counter, TP_SIDE_BASE).cum);
    size_t level = 0;
    while (level < TP_COUNT_OF(thresholds) && (double)tp_magnitude(cum) > thresholds[level] * whole)
        level++;
    if (level)
        tp_printf(w->out, " heat%zu%s", level, cum < 0 ? " less" : "");
}

// Starts the text of a row under a line. `address` is NULL for an inlined call.
static void open_code(writer *w, const uint64_t *address, uint32_t indent)
{
    if (indent)
        tp_printf(w->out, "<code style=\"--depth:%" PRIu32 "\">", indent);
    else
        tp_puts(w->out, "<code>");
    tp_puts(w->out, "<span>");
    if (address)
        tp_put_hex(w->out, *address, 1);
    tp_puts(w->out, "</span>");
}

static void put_call(writer *w, const tp_listed_instruction *instruction, uint32_t depth, uint32_t indent,
                     bool starts_block)
{
    const tp_source_frame *frame = &instruction->frames[depth];
    tp_puts(w->out, starts_block ? "<div class=\"row call block\">" : "<div class=\"row call\">");
    put_margin(w, TP_NONE, 0, 0);
    open_code(w, NULL, indent);
    put_wrapped(w, "<b>", tp_frame_function_name(frame, &w->scratch), "</b>");
    tp_str text;
    if (tp_frame_text(w->listing, instruction, depth, &text))
        put_wrapped(w, "  ", text, "");
    put_wrapped(w, "</code><i>", tp_path_base(tp_str_of(frame->file)), "");
    tp_printf(w->out, ":%" PRIu32 "</i></div>\n", frame->line);
}

// How many of the outermost inlined calls two instructions have in common.
static uint32_t count_shared_calls(const tp_listing *listing, tp_line_instruction a, tp_line_instruction b)
{
    const tp_source_frame *x = listing->instructions.items[a.instruction].frames + a.depth;
    const tp_source_frame *y = listing->instructions.items[b.instruction].frames + b.depth;
    uint32_t shared = 0;
    while (shared < a.depth && shared < b.depth && (--x)->line == (--y)->line && strcmp(x->file, y->file) == 0)
        shared++;
    return shared;
}

static void put_instruction(writer *w, tp_line_instruction placed, const tp_line_instruction *before)
{
    const tp_listing *listing = w->listing;
    const tp_listed_instruction *instruction = &listing->instructions.items[placed.instruction];
    bool starts_block =
        before && !tp_instruction_follows(&listing->instructions.items[before->instruction], instruction);
    for (uint32_t i = before ? count_shared_calls(listing, *before, placed) : 0; i < placed.depth; i++) {
        put_call(w, instruction, placed.depth - 1 - i, i, starts_block);
        starts_block = false;
    }
    tp_puts(w->out, starts_block ? "<div class=\"row block" : "<div class=\"row");
    put_heat(w, instruction->counter);
    tp_puts(w->out, "\">");
    put_margin(w, instruction->counter, 0, 0);
    open_code(w, &instruction->code.address, placed.depth);
    put_wrapped(w, "", tp_instruction_without_tab(&instruction->code, &w->scratch), "</code>");
    tp_puts(w->out, tp_instruction_is_of_base(listing, instruction) ? "<i>base</i></div>\n" : "</div>\n");
}

static void put_line(writer *w, const tp_listed_line *line, bool after_gap)
{
    tp_index_range run = line->instructions;
    tp_printf(w->out, "%s class=\"row%s%s", run.count ? "<details><summary" : "<div", after_gap ? " block" : "",
              !run.count && line->counter == TP_NONE ? " idle" : "");
    put_heat(w, line->counter);
    tp_puts(w->out, "\">");
    put_margin(w, line->counter, line->base_number, line->number);
    tp_str text = line->number ? TP_STR("") : TP_STR("(code without a line number)");
    tp_source_line(w->routine->source, line->number, &text);
    put_wrapped(w, "<code>", tp_str_is(text, "\f") ? TP_STR("") : text, "</code>");
    tp_puts(w->out, run.count ? "</summary><div>\n" : "</div>\n");
    const tp_line_instruction *placed = w->listing->line_instructions.items;
    for (uint32_t i = run.first; i < run.first + run.count; i++)
        put_instruction(w, placed[i], i > run.first ? &placed[i - 1] : NULL);
    tp_puts(w->out, run.count ? "</div></details>\n" : "");
}

static void put_notes(writer *w, const tp_text_vec *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        put_wrapped(w, "<p class=\"note\">", tp_str_of(notes->items[i]), "</p>\n");
}

static void put_routine(writer *w, size_t index)
{
    const tp_listing *listing = w->listing;
    const tp_routine *routine = w->routine = tp_shown_routine(listing, index);
    tp_shown_cost cost = tp_listing_cost(listing, routine->counter, TP_SIDE_ALL);
    tp_printf(w->out, "<section id=\"routine%zu\"><header>", index + 1);
    put_wrapped(w, "<h2>", tp_str_of(routine->name), "</h2>");
    put_value(w, "<p><b>", cost.flat, "</b> flat, ");
    put_value(w, "<b>", cost.cum, "</b> cum (");
    tp_put_share(w->out, cost.cum, listing->view.total);
    put_wrapped(w, routine->file[0] ? " of the total) in " : " of the total)", tp_str_of(routine->file),
                "</p></header>\n");
    put_notes(w, &routine->notes);
    bool two_sided = routine->side == TP_SIDE_BOTH;
    tp_printf(w->out,
              "<div class=\"rows%s\"><div><div class=\"row "
              "head\">%s<span>flat</span><span>cum</span><span>line</span></div>\n",
              two_sided ? " two" : "", two_sided ? "<span>base flat</span><span>base cum</span><span>line</span>" : "");
    for (uint32_t i = 0; i < routine->lines.count; i++) {
        const tp_listed_line *line = &listing->lines.items[routine->lines.first + i];
        put_line(w, line, i > 0 && routine->source && routine->source->path && line[-1].number + 1 != line->number);
    }
    tp_puts(w->out, "</div></div></section>\n");
}

static void put_contents(writer *w)
{
    const tp_listing *listing = w->listing;
    tp_puts(w->out, "<table><tr><th>flat</th><th>cum</th><th>cum%</th><th>function</th></tr>\n");
    for (size_t i = 0; i < listing->shown.count; i++) {
        const tp_routine *routine = tp_shown_routine(listing, i);
        tp_shown_cost cost = tp_listing_cost(listing, routine->counter, TP_SIDE_ALL);
        put_value(w, "<tr><td>", cost.flat, "</td>");
        put_value(w, "<td>", cost.cum, "</td><td>");
        tp_put_share(w->out, cost.cum, listing->view.total);
        tp_printf(w->out, "</td><td><a href=\"#routine%zu\">", i + 1);
        put_wrapped(w, "", tp_str_of(routine->name), "</a>");
        put_wrapped(w, " <small>", tp_path_base(tp_str_of(routine->file)), "</small></td></tr>\n");
    }
    tp_puts(w->out, "</table>\n");
}

static tp_error *put_top(writer *w)
{
    const tp_listing *listing = w->listing;
    TP_AUTO_LEGEND legend = {0};
    TP_TRY(tp_legend_add_profile(&legend, &listing->view, tp_view_scale(&listing->view)));
    TP_TRY(tp_legend_add_filters(&legend, &listing->view));
    tp_str pattern = tp_str_of(listing->request.argument);
    tp_puts(w->out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
            "<style>\n" TP_LISTING_STYLE "</style>\n");
    put_wrapped(w, "<title>Listing of ", pattern, "</title>\n</head>\n<body>\n");
    put_wrapped(w, "<h1>Listing of ", pattern, "</h1>\n<p class=\"legend\">");
    for (size_t i = 0; i < legend.lines.count; i++)
        put_wrapped(w, "<span>", legend.lines.items[i], "</span> ");
    put_value(w, "<span>Total: ", listing->view.total, "</span></p>\n");
    if (listing->line_instructions.count)
        tp_puts(w->out,
                "<p class=\"legend\">Click a line marked &#x25b8; for its instructions and inlined calls.</p>\n");
    put_notes(w, &listing->notes);
    if (listing->shown.count > 1)
        put_contents(w);
    return NULL;
}

tp_error *tp_listing_put_page(const tp_listing *listing, tp_buffer *out)
{
    TP_CLEANUP(free_writer) writer w = {listing, .out = out};
    TP_TRY(put_top(&w));
    for (size_t i = 0; i < listing->shown.count; i++) {
        TP_TRY(tp_check_cancelled(listing->context));
        put_routine(&w, i);
    }
    tp_puts(out, "</body>\n</html>\n");
    return tp_buffer_finish(&w.scratch);
}
