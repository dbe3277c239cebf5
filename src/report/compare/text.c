// SPDX-License-Identifier: Apache-2.0
// text.c - -compare for people: the same sentences and table as plain text or as Markdown.
#include <stdio.h>

#include "base/escape.h"
#include "base/sort.h"
#include "base/warning_log.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/compare/contents.h"

enum { NUMBER_WIDTH = 10, INTERVAL_WIDTH = 24, VERDICT_WIDTH = 10, MOST_CALLERS = 8 };

// What the sides are called.
typedef struct {
    const char *before, *after; // after a value
    const char *columns[2], *share_column;
    const char *base;
} side_words;

static const side_words of_runs = {
    .before = "before", .after = "after", .columns = {"before", "after"}, .share_column = "of base", .base = "base"};
static const side_words of_range = {.before = "in the rest",
                                    .after = "in the range",
                                    .columns = {"rest", "range"},
                                    .share_column = "of rest",
                                    .base = "rest"};

typedef struct {
    tp_buffer *out;
    const tp_compare_contents *contents;
    const tp_comparison *comparison;
    bool is_markdown;
    const side_words *words;
} printer;

typedef struct {
    char text[160];
} cell;

// A mean need not be whole, so a large value chooses the unit and a small one keeps three digits.
static cell format_value(const printer *self, double value, bool with_sign)
{
    tp_scale scale = tp_view_scale(self->contents->view);
    const char *unit;
    value *= scale.ratio > 0 ? scale.ratio : 1;
    int64_t whole = (int64_t)fmin(fmax(fabs(value), 1), 0x1p62);
    double scaled = tp_unit_scale(whole, scale.from, scale.to, &unit) / (double)whole * fabs(value);
    cell result = {"0"};
    if (value == 0)
        return result;
    double shown = scaled < 1 ? scaled : round(scaled * 100) / 100;
    snprintf(result.text, sizeof result.text, "%s%.*g%.24s",
             value < 0   ? "-"
             : with_sign ? "+"
                         : "",
             scaled < 1 ? 2 : 15, shown, unit);
    return result;
}

static cell format_interval(const printer *self, tp_change change)
{
    cell result = {"exact"};
    double amount = tp_change_amount(change);
    if (change.margin > 0)
        snprintf(result.text, sizeof result.text, "%.64s to %.64s",
                 format_value(self, amount - change.margin, true).text,
                 format_value(self, amount + change.margin, true).text);
    return result;
}

static cell format_share(double amount, double whole)
{
    cell result = {"-"};
    if (whole != 0)
        snprintf(result.text, sizeof result.text, "%+.2f%%", amount / fabs(whole) * 100);
    return result;
}

// In Markdown, a code span: it shows any text as it is, given a fence longer than any run of backticks inside.
static void put_name(const printer *self, tp_str name, bool in_table)
{
    if (!self->is_markdown) {
        tp_put_printable(self->out, name);
        return;
    }
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < name.size; i++) {
        run = name.data[i] == '`' ? run + 1 : 0;
        longest = TP_MAX(longest, run);
    }
    tp_put_repeated(self->out, '`', longest + 1);
    tp_puts(self->out, longest ? " " : "");
    for (tp_str before, after; in_table && tp_str_cut(name, "|", &before, &after); name = after) {
        tp_put_printable(self->out, before);
        tp_puts(self->out, "\\|");
    }
    tp_put_printable(self->out, name);
    tp_puts(self->out, longest ? " " : "");
    tp_put_repeated(self->out, '`', longest + 1);
}

static const char *basis_of(const printer *self)
{
    const tp_query *query = &self->contents->view->query;
    return query->per_second ? " per second" : *query->per ? " per request" : "";
}

static void end_paragraph(const printer *self)
{
    tp_puts(self->out, self->is_markdown ? "\n\n" : "\n");
}

// "1s before, 2s after: +1s (+25.00%), interval +0.5s to +1.5s"
static void put_change(const printer *self, tp_change change, double whole, bool names_whole)
{
    double amount = tp_change_amount(change);
    tp_printf(self->out, "%s %s, %s %s: %s", format_value(self, change.before, false).text, self->words->before,
              format_value(self, change.after, false).text, self->words->after, format_value(self, amount, true).text);
    if (whole != 0)
        tp_printf(self->out, " (%s%s%s)", format_share(amount, whole).text, names_whole ? " of the " : "",
                  names_whole ? self->words->base : "");
    tp_printf(self->out, ", %s%s", change.margin > 0 ? "interval " : "", format_interval(self, change).text);
}

static void put_range(const printer *self)
{
    const tp_side_summary *sides = self->comparison->sides;
    double start = (double)self->contents->view->selection.range.start, length = sides[TP_AFTER].duration_nanos;
    tp_printf(self->out, "The range from %.6gs to %.6gs is compared with the rest of the recording, which lasts %.4gs.",
              start / 1e9, (start + length) / 1e9, sides[TP_BEFORE].duration_nanos / 1e9);
    end_paragraph(self);
}

static void put_idle_time(const printer *self)
{
    const tp_side_summary *sides = self->comparison->sides;
    if (sides[TP_BEFORE].idle == 0 && sides[TP_AFTER].idle == 0)
        return;
    tp_printf(self->out, "Idle time is left out: %s %s, %s %s.", format_value(self, sides[TP_BEFORE].idle, false).text,
              self->words->before, format_value(self, sides[TP_AFTER].idle, false).text, self->words->after);
    end_paragraph(self);
}

static void put_totals(const printer *self)
{
    const tp_query *query = &self->contents->view->query;
    tp_change total = self->comparison->total;
    tp_puts(self->out, "Total ");
    put_name(self, tp_str_of(self->contents->view->type), false);
    tp_puts(self->out, basis_of(self));
    tp_puts(self->out, query->normalize ? ", normalized: " : ": ");
    put_change(self, total, total.before, false);
    tp_puts(self->out, tp_change_stands_out(total) ? ", beyond noise" : total.margin > 0 ? ", within noise" : "");
    end_paragraph(self);
}

static void put_gate(const printer *self)
{
    const tp_gate *gate = &self->contents->comparison.gate;
    const char *bold = self->is_markdown ? "**" : "";
    double percent = self->contents->limit * 100;
    tp_printf(self->out, "%sGate %s:%s ", bold, gate->failed ? "failed" : "passed", bold);
    if (gate->entry != TP_NONE)
        put_name(self, self->comparison->entries.items[gate->entry].name, false);
    else
        tp_puts(self->out, gate->failed ? "the total" : "nothing");
    if (gate->enclosing != TP_NONE) {
        tp_puts(self->out, " is the largest part of the growth of ");
        put_name(self, self->comparison->entries.items[gate->enclosing].name, false);
        tp_puts(self->out, ", which");
    }
    tp_printf(self->out, " grew beyond noise by more than %g%% of the %s's total", percent, self->words->base);
    tp_change total = self->comparison->total;
    double most_growth = (tp_change_amount(total) + total.margin) / fabs(self->comparison->reference) * 100;
    if (!gate->failed && !gate->within_drift && total.margin > 0 && most_growth > percent && isfinite(most_growth))
        tp_printf(self->out, ". Noise could hide a growth of the total by up to %.3g%%", most_growth);
    if (gate->within_drift)
        tp_printf(self->out,
                  ", unless the machine's speed was steady. The growth is broad, and within the %.3g%% by which the "
                  "sides may "
                  "drift. Give five runs a side, or -drift=0 for a steady machine",
                  self->comparison->drift * 100);
    tp_put_char(self->out, '.');
    end_paragraph(self);
}

static void put_sources_of_noise(const printer *self)
{
    const tp_side_summary *before = &self->comparison->sides[TP_BEFORE], *after = &self->comparison->sides[TP_AFTER];
    bool is_exact = self->comparison->sampling == TP_EXACT_COUNTS,
         has_runs = !tp_comparison_has_lone_runs(self->comparison);
    if (is_exact)
        tp_puts(self->out, "Noise: exact counts have no sampling error.");
    else if (self->comparison->sampling == TP_MEASURED_VALUES)
        tp_puts(self->out, "Noise: the values were measured, not sampled, and get a small allowance.");
    else
        tp_printf(self->out, "Noise: sampling error, from %s%.0f samples %s and %.0f %s%s.",
                  self->comparison->has_estimated_samples ? "an estimated " : "", before->samples, self->words->before,
                  after->samples, self->words->after,
                  self->comparison->has_measured_values ? ", and an allowance for measured times" : "");
    if (self->contents->view->selection.base_is_rest)
        tp_puts(self->out, " Work that comes in bursts may stand out in any range.");
    else if (has_runs)
        tp_printf(self->out, " Variation between runs counts too: costs are means of %zu before and %zu after.",
                  before->runs, after->runs);
    else
        tp_puts(self->out, " One profile a side leaves out variation between runs.");
    end_paragraph(self);
    if (is_exact && !has_runs)
        return;
    tp_printf(self->out, "Intervals: %g%% confidence, corrected for testing %zu costs at once.", TP_CONFIDENCE * 100,
              self->comparison->tests);
    end_paragraph(self);
}

static void put_place(const printer *self, const tp_cause *cause)
{
    const tp_view *view = self->contents->view;
    const tp_frame *frame = &view->frames.items[cause->place];
    TP_AUTO_BUFFER place = {0};
    tp_put_frame_name(
        &place, &(tp_frame){.name = TP_STR(""), .file = frame->file, .line = cause->knows_line ? frame->line : 0});
    tp_buffer_fail(self->out, tp_buffer_finish(&place));
    tp_puts(self->out, cause->knows_line ? " at " : " in ");
    put_name(self, tp_buffer_str(&place), false);
}

static void put_path(const printer *self, const tp_cause *cause)
{
    size_t start = 0; // past the runtime's code that starts the program or the thread
    while (start < cause->path_length && tp_entry_of_frame(self->contents, cause->path[start])->is_library)
        start++;
    start = self->comparison->entries.items[cause->entry].is_library && start == cause->path_length ? 0 : start;
    size_t first = cause->path_length - TP_MIN(cause->path_length - start, MOST_CALLERS);
    tp_puts(self->out, first > start ? "Path: ... > " : "Path: ");
    for (size_t i = first; i < cause->path_length; i++) {
        put_name(self, tp_entry_of_frame(self->contents, cause->path[i])->name, false);
        tp_puts(self->out, " > ");
    }
    put_name(self, self->comparison->entries.items[cause->entry].name, false);
}

static void put_cause(const printer *self, size_t rank)
{
    const tp_cause *cause = &self->comparison->causes.items[rank];
    const tp_compared *entry = &self->comparison->entries.items[cause->entry];
    const tp_frame *place = &self->contents->view->frames.items[cause->place];
    const char *next_line = self->is_markdown ? "\n    - " : "\n    ";
    tp_printf(self->out, self->is_markdown ? "%zu. " : "%2zu. ", rank + 1);
    put_name(self, entry->name, false);
    tp_printf(self->out, " %s", tp_verdict_name(entry, cause->change));
    if (place->file.size && !entry->frame.line && (cause->knows_line || !entry->frame.file.size))
        put_place(self, cause);
    tp_puts(self->out, next_line);
    if (cause->callee == TP_NONE) {
        tp_puts(self->out, cause->kind == TP_COST_OWN ? "With its library calls" : "With all its callees");
    } else {
        tp_puts(self->out, "In its calls to ");
        put_name(self, self->comparison->entries.items[cause->callee].name, false);
    }
    tp_puts(self->out, ": ");
    put_change(self, cause->change, self->comparison->reference, true);
    tp_puts(self->out, next_line);
    put_path(self, cause);
    tp_put_char(self->out, '\n');
}

static void put_causes(const printer *self)
{
    tp_puts(self->out, self->is_markdown ? "" : "\n");
    if (!self->comparison->causes.count)
        tp_puts(self->out,
                self->contents->changed ? "No single cause stands out.\n" : "No change stands out from noise.\n");
    else
        tp_puts(self->out, self->is_markdown ? "#### Causes\n\n" : "Causes:\n");
    for (size_t i = 0; i < self->comparison->causes.count; i++)
        put_cause(self, i);
}

// All cells but the name.
static void put_cells(const printer *self, const char *before, const char *after, const char *change, const char *share,
                      const char *interval, const char *verdict)
{
    if (self->is_markdown)
        tp_printf(self->out, "| %s | %s | %s | %s | %s | %s | ", before, after, change, share, interval, verdict);
    else
        tp_printf(self->out, "%*s %*s %*s %8s %*s  %-*s", NUMBER_WIDTH, before, NUMBER_WIDTH, after, NUMBER_WIDTH,
                  change, share, INTERVAL_WIDTH, interval, VERDICT_WIDTH, verdict);
}

static void put_row(const printer *self, const tp_compared *entry)
{
    tp_change change = entry->costs[self->contents->shown], cum = entry->costs[TP_COST_CUM];
    double amount = tp_change_amount(change);
    bool stands_out = tp_change_stands_out(change);
    put_cells(self, format_value(self, change.before, false).text, format_value(self, change.after, false).text,
              format_value(self, amount, true).text, format_share(amount, self->comparison->reference).text,
              format_interval(self, change).text,
              stands_out || change.margin > 0 ? tp_verdict_name(entry, change) : "same");
    put_name(self, entry->name, true);
    if (!stands_out)
        tp_puts(self->out, cum.before == 0 ? " (appeared)" : cum.after == 0 ? " (vanished)" : "");
    tp_puts(self->out, self->is_markdown ? " |\n" : "\n");
}

static void put_table(const printer *self)
{
    const tp_compare_contents *contents = self->contents;
    if (!contents->rows.count)
        return;
    tp_printf(self->out,
              "\n%s cost%s of %zu entries out of %zu:", contents->shown == TP_COST_CUM ? "Cumulative" : "Flat",
              basis_of(self), contents->rows.count, contents->rows.count + contents->dropped_rows);
    end_paragraph(self);
    put_cells(self, self->words->columns[TP_BEFORE], self->words->columns[TP_AFTER], "change",
              self->words->share_column, "interval", "verdict");
    tp_puts(self->out, self->is_markdown ? "name |\n|--:|--:|--:|--:|--:|---|---|\n" : "name\n");
    for (size_t i = 0; i < contents->rows.count; i++)
        put_row(self, &self->comparison->entries.items[contents->rows.items[i]]);
}

static void put_filters(const printer *self)
{
    TP_AUTO_LEGEND legend = {0};
    tp_buffer_fail(self->out, tp_legend_add_filters(&legend, self->contents->view));
    for (size_t i = 0; i < legend.lines.count; i++) {
        tp_puts(self->out, i ? " " : "");
        put_name(self, tp_str_trim(legend.lines.items[i]), false);
    }
    if (legend.lines.count)
        end_paragraph(self);
}

// Whether Markdown, and the sites that add mentions and links to it, show the text as it is.
static bool is_plain(tp_str text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!tp_is_alphanumeric(text.data[i]) && !tp_is_one_of(text.data[i], " ,.:;%()=+-/'\""))
            return false;
    return !tp_str_contains(text, "//") && !tp_str_contains(text, "www.");
}

// A pull request does not show the standard error.
static void put_warnings(const printer *self)
{
    TP_AUTO_FREE tp_warning_list warnings = {0};
    tp_buffer_fail(self->out, tp_warning_log_list(self->contents->view->context->log, &warnings));
    for (size_t i = 0; i < warnings.count; i++) {
        tp_puts(self->out, "> Warning: ");
        if (is_plain(warnings.items[i]))
            tp_put(self->out, warnings.items[i]);
        else
            put_name(self, warnings.items[i], false);
        tp_puts(self->out, tp_str_ends_with(warnings.items[i], ".") ? "\n\n" : ".\n\n");
    }
}

void tp_put_comparison(tp_buffer *out, const tp_compare_contents *contents)
{
    bool base_is_rest = contents->view->selection.base_is_rest;
    printer self = {.out = out,
                    .contents = contents,
                    .comparison = &contents->comparison,
                    .is_markdown = contents->format == TP_FORMAT_MARKDOWN,
                    .words = base_is_rest ? &of_range : &of_runs};
    if (base_is_rest)
        put_range(&self);
    put_totals(&self);
    if (contents->has_gate)
        put_gate(&self);
    put_filters(&self);
    put_idle_time(&self);
    put_sources_of_noise(&self);
    if (self.is_markdown)
        put_warnings(&self);
    put_causes(&self);
    put_table(&self);
}
