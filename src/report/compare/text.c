// SPDX-License-Identifier: Apache-2.0
// text.c - -compare for people: the same sentences and table as plain text or as Markdown.
#include <stdio.h>

#include "base/escape.h"
#include "base/sort.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/compare/findings.h"

enum { NUMBER_WIDTH = 10, INTERVAL_WIDTH = 24, VERDICT_WIDTH = 10, MOST_CALLERS = 8 };

typedef struct {
    tp_buffer *out;
    const tp_findings *findings;
    const tp_comparison *comparison;
    bool is_markdown;
} printer;

typedef struct {
    char text[160];
} cell;

// A mean need not be whole, so a large value chooses the unit and a small one keeps three digits.
static cell format_value(const printer *self, double value, bool with_sign)
{
    tp_scale scale = tp_view_scale(self->findings->view);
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

static void end_paragraph(const printer *self)
{
    tp_puts(self->out, self->is_markdown ? "\n\n" : "\n");
}

// "1s before, 2s after: +1s (+25.00%), interval +0.5s to +1.5s"
static void put_change(const printer *self, tp_change change, double whole, const char *of_what)
{
    double amount = tp_change_amount(change);
    tp_printf(self->out, "%s before, %s after: %s", format_value(self, change.before, false).text,
              format_value(self, change.after, false).text, format_value(self, amount, true).text);
    if (whole != 0)
        tp_printf(self->out, " (%s%s)", format_share(amount, whole).text, of_what);
    tp_printf(self->out, ", %s%s", change.margin > 0 ? "interval " : "", format_interval(self, change).text);
}

static void put_totals(const printer *self)
{
    const tp_query *query = &self->findings->view->query;
    tp_change total = self->comparison->total;
    tp_puts(self->out, "Total ");
    put_name(self, tp_str_of(self->findings->view->type), false);
    tp_puts(self->out, query->per_second ? " per second" : *query->per ? " per request" : "");
    tp_puts(self->out, query->normalize ? ", normalized: " : ": ");
    put_change(self, total, total.before, "");
    tp_puts(self->out, tp_change_stands_out(total) ? ", beyond noise" : total.margin > 0 ? ", within noise" : "");
    end_paragraph(self);
}

static void put_gate(const printer *self)
{
    const tp_gate *gate = &self->findings->gate;
    const char *bold = self->is_markdown ? "**" : "";
    double percent = self->findings->limit * 100;
    tp_printf(self->out, "%sGate %s:%s ", bold, gate->failed ? "failed" : "passed", bold);
    if (gate->entry != TP_NONE)
        put_name(self, self->comparison->entries.items[gate->entry].name, false);
    else
        tp_puts(self->out, gate->failed ? "the total" : "nothing");
    tp_printf(self->out, " grew beyond noise by more than %g%% of the base's total", percent);
    if (gate->within_drift)
        tp_printf(
            self->out,
            ", unless the machine's speed was steady. The growth is broad, and within the %.3g%% by which two runs may "
            "drift. Give five runs a side, or -drift=0 for a steady machine",
            self->comparison->drift * 100);
    tp_put_char(self->out, '.');
    end_paragraph(self);
}

static void put_noise(const printer *self)
{
    const tp_side_summary *before = &self->comparison->sides[TP_BEFORE], *after = &self->comparison->sides[TP_AFTER];
    bool is_exact = self->comparison->sampling == TP_EXACT_COUNTS,
         has_runs = !tp_comparison_has_lone_runs(self->comparison);
    if (is_exact)
        tp_puts(self->out, "Noise: exact counts have no sampling error.");
    else
        tp_printf(self->out, "Noise: sampling error, from %.0f samples before and %.0f after.", before->samples,
                  after->samples);
    if (has_runs)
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

static void put_place(const printer *self, const tp_frame *frame)
{
    TP_AUTO_BUFFER place = {0};
    tp_put_frame_name(&place, &(tp_frame){.name = TP_STR(""), .file = frame->file, .line = frame->line});
    tp_buffer_fail(self->out, tp_buffer_finish(&place));
    tp_puts(self->out, " at ");
    put_name(self, tp_buffer_str(&place), false);
}

static void put_path(const printer *self, const tp_cause *cause)
{
    size_t first = cause->path_length > MOST_CALLERS ? cause->path_length - MOST_CALLERS : 0;
    tp_puts(self->out, first ? "Path: ... > " : "Path: ");
    for (size_t i = first; i < cause->path_length; i++) {
        put_name(self, tp_findings_entry_of(self->findings, cause->path[i])->name, false);
        tp_puts(self->out, " > ");
    }
    put_name(self, self->comparison->entries.items[cause->entry].name, false);
}

static void put_cause(const printer *self, size_t rank)
{
    const tp_cause *cause = &self->comparison->causes.items[rank];
    const tp_compared *entry = &self->comparison->entries.items[cause->entry];
    const tp_frame *place = &self->findings->view->frames.items[cause->place];
    const char *next_line = self->is_markdown ? "\n    - " : "\n    ";
    tp_printf(self->out, self->is_markdown ? "%zu. " : "%2zu. ", rank + 1);
    put_name(self, entry->name, false);
    tp_printf(self->out, " %s", tp_verdict_name(entry, cause->change));
    if (place->file.size && !entry->frame.line)
        put_place(self, place);
    tp_puts(self->out, next_line);
    if (cause->callee == TP_NONE) {
        tp_puts(self->out, cause->kind == TP_COST_OWN ? "With its library calls" : "With all its callees");
    } else {
        tp_puts(self->out, "In its calls to ");
        put_name(self, self->comparison->entries.items[cause->callee].name, false);
    }
    tp_puts(self->out, ": ");
    put_change(self, cause->change, self->comparison->reference, " of the base");
    tp_puts(self->out, next_line);
    put_path(self, cause);
    tp_put_char(self->out, '\n');
}

static void put_causes(const printer *self)
{
    tp_puts(self->out, self->is_markdown ? "" : "\n");
    if (!self->comparison->causes.count)
        tp_puts(self->out,
                self->findings->changed ? "No single cause stands out.\n" : "No change stands out from noise.\n");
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
    tp_change change = entry->costs[self->findings->shown], cum = entry->costs[TP_COST_CUM];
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
    const tp_findings *findings = self->findings;
    if (!findings->rows.count)
        return;
    tp_printf(self->out, "\n%s cost of %zu entries out of %zu:", findings->shown == TP_COST_CUM ? "Cumulative" : "Flat",
              findings->rows.count, findings->rows.count + findings->dropped_rows);
    end_paragraph(self);
    put_cells(self, "before", "after", "change", "of base", "interval", "verdict");
    tp_puts(self->out, self->is_markdown ? "name |\n|--:|--:|--:|--:|--:|---|---|\n" : "name\n");
    for (size_t i = 0; i < findings->rows.count; i++)
        put_row(self, &self->comparison->entries.items[findings->rows.items[i]]);
}

static void put_filters(const printer *self)
{
    TP_AUTO_LEGEND legend = {0};
    tp_buffer_fail(self->out, tp_legend_add_filters(&legend, self->findings->view));
    for (size_t i = 0; i < legend.lines.count; i++) {
        tp_puts(self->out, i ? " " : "");
        put_name(self, tp_str_trim(legend.lines.items[i]), false);
    }
    if (legend.lines.count)
        end_paragraph(self);
}

void tp_put_findings(tp_buffer *out, const tp_findings *findings)
{
    printer self = {out, findings, &findings->comparison, findings->format == TP_FORMAT_MARKDOWN};
    put_totals(&self);
    if (findings->has_gate)
        put_gate(&self);
    put_filters(&self);
    put_noise(&self);
    // A pull request does not show the standard error.
    for (size_t i = 0; self.is_markdown && i < findings->comparison.warnings.count; i++)
        tp_printf(out, "> Warning: %s.\n\n", findings->comparison.warnings.items[i]);
    put_causes(&self);
    put_table(&self);
}
