// SPDX-License-Identifier: Apache-2.0
// text.c - -summary for people. The sections get fewer rows until all of them fit on one screen.
#include "base/compare.h"
#include "profile/units.h"
#include "report/fit.h"
#include "report/owner_forms.h"
#include "report/summary/digest.h"
#include "report/summary/sheet.h"
#include "report/timeline.h"
#include "report/trend.h"

enum { MOST_LINES = 60, SHORT_ROWS = 5, VALUE_WIDTH = 8, DETAIL_INDENT = 21, WIDEST_NOTE = 24 };

// Binaries and threads with less of the cost are not named.
static const double least_named_share = 0.01;

typedef struct {
    tp_sheet sheet;
    const tp_digest *digest;
    const tp_summary *summary;
    const tp_view *view;
    size_t rows, commands; // the most in one section
    bool is_short;
} printer;

static void free_printer(printer *self)
{
    tp_sheet_free(&self->sheet);
}

static void put_heading(printer *self, const char *title)
{
    if (!self->is_short) {
        tp_sheet_heading(&self->sheet, title);
        return;
    }
    tp_printf(&self->sheet.out, "%s:", title);
    tp_sheet_end_line(&self->sheet);
}

// The lines at the top are a list only in Markdown.
static tp_buffer *start_fact(printer *self)
{
    tp_puts(&self->sheet.out, self->sheet.is_markdown ? "- " : "");
    return &self->sheet.scratch;
}

static void put_time(tp_buffer *out, double nanos)
{
    tp_put_value(out, tp_whole_cost(nanos), "nanoseconds", "auto");
}

static double duration_of(const printer *self)
{
    if (self->view->selection.base)
        return self->summary->is_compared ? self->summary->comparison.sides[TP_AFTER].duration_nanos : 0;
    const tp_time_range *range = &self->summary->threads.range;
    bool is_one_input = self->view->selection.input_counts[TP_AFTER] == 1;
    return self->view->profile.duration_nanos || !is_one_input ? (double)self->view->profile.duration_nanos
                                                               : (double)(range->end - range->start);
}

static void put_thread_count(tp_buffer *out, const tp_timeline *threads)
{
    tp_printf(out, "%zu thread%s", threads->thread_count, threads->thread_count == 1 ? "" : "s");
    if (threads->process_count > 1)
        tp_printf(out, " of %zu processes", threads->process_count);
}

static void put_subject(printer *self)
{
    const tp_summary *summary = self->summary;
    const tp_selection *selection = &self->view->selection;
    tp_buffer *text = start_fact(self);
    tp_str program = tp_program_name(&self->view->profile);
    tp_printf(text, "%.*s%s", TP_STR_ARGS(program), program.size ? ": " : "");
    tp_put_cost(text, tp_view_scale(self->view), summary->costs.total, 0);
    tp_printf(text, strcmp(self->view->unit, "count") == 0 ? " %s" : " of %s", self->view->type);
    if (duration_of(self) > 0) {
        tp_puts(text, " over ");
        put_time(text, duration_of(self));
    }
    if (summary->threads.thread_count && self->view->profile.threads.count) {
        tp_puts(text, ", on ");
        put_thread_count(text, &summary->threads);
    }
    if (summary->samples >= 1 && summary->samples != summary->costs.total)
        tp_printf(text, ", from %.0f sample%s", summary->samples, summary->samples < 1.5 ? "" : "s");
    if (selection->input_counts[TP_AFTER] > 1)
        tp_printf(text, ", the %s of %zu profiles", selection->is_averaged ? "mean" : "sum",
                  selection->input_counts[TP_AFTER]);
    for (size_t i = 0;
         selection->earlier_states && selection->input_counts[TP_AFTER] == 1 && i < self->view->profile.inputs.count;
         i++)
        if (selection->inputs[i].is_on[TP_AFTER])
            tp_printf(text, ", in the %s state of the process",
                      self->view->profile.inputs.items[i].is_peak ? "peak" : "last");
    tp_sheet_prose(&self->sheet, 2);
}

static void put_part(printer *self, tp_scale scale, double cost, const char *words)
{
    tp_buffer *text = &self->sheet.scratch;
    if (cost <= 0)
        return;
    tp_puts(text, text->size ? ", " : "Split: ");
    tp_put_cost(text, scale, cost, 0);
    if (strcmp(scale.from, "count") == 0)
        tp_printf(text, " %s", self->view->type);
    tp_puts(text, words);
}

// Without a sample in the kernel, nothing tells whether the profiler could see it.
static void put_split(printer *self)
{
    const tp_summary *summary = self->summary;
    bool has_waits = summary->wait_column != TP_NONE && summary->blocked.total + summary->runnable > 0;
    if (summary->kernel == 0 && summary->idle == 0 && !has_waits)
        return;
    start_fact(self);
    put_part(self, tp_view_scale(self->view), summary->user, summary->kernel > 0 ? " in user code" : " running");
    put_part(self, tp_view_scale(self->view), summary->kernel, " in the kernel");
    put_part(self, tp_view_scale(self->view), summary->unsampled, " between samples");
    put_part(self, tp_view_scale(self->view), summary->idle, " idle");
    if (has_waits) {
        tp_scale scale = tp_column_scale(self->view, summary->wait_column);
        put_part(self, scale, summary->blocked.total, " blocked");
        put_part(self, scale, summary->runnable, " waiting for a CPU");
    }
    tp_sheet_prose(&self->sheet, 2);
}

static void put_binaries(printer *self)
{
    const tp_summary *summary = self->summary;
    double total = summary->user + summary->kernel;
    if (summary->binary_count == 0 || (summary->binary_count == 1 && summary->binaries[0].name.size == 0))
        return;
    tp_buffer *text = start_fact(self);
    for (size_t i = 0; i < summary->binary_count && i < 4; i++) {
        const tp_binary_cost *binary = &summary->binaries[i];
        if (i && binary->cost < least_named_share * total)
            break;
        tp_puts(text, i ? ", " : "By binary: ");
        tp_put_fitted(text, binary->name.size ? binary->name : TP_STR("unknown"), WIDEST_NOTE);
        tp_printf(text, " %.0f%%", 100 * binary->cost / total);
    }
    tp_sheet_prose(&self->sheet, 2);
}

static void put_threads(printer *self)
{
    const tp_timeline *threads = &self->summary->threads;
    if (threads->tracks.count < 2 || !(threads->tracks.items[0].total.amounts[TP_ACTIVITY_RUNNING] > 0))
        return;
    tp_buffer *text = start_fact(self);
    for (size_t i = 0; i < threads->tracks.count && i < 4; i++) {
        double running = threads->tracks.items[i].total.amounts[TP_ACTIVITY_RUNNING];
        if (running < least_named_share * threads->tracks.items[0].total.amounts[TP_ACTIVITY_RUNNING])
            break;
        tp_puts(text, i ? ", " : "Busiest threads: ");
        tp_put_track_name(text, &threads->tracks.items[i]);
        tp_puts(text, " (");
        tp_put_activity(text, self->view, threads, TP_ACTIVITY_RUNNING, running, 0);
        tp_put_char(text, ')');
    }
    tp_sheet_prose(&self->sheet, 2);
}

static void put_filters(printer *self)
{
    TP_AUTO_LEGEND legend = {0};
    tp_buffer_fail(&self->sheet.out, tp_legend_add_filters(&legend, self->view));
    if (legend.lines.count == 0)
        return;
    tp_buffer *text = start_fact(self);
    for (size_t i = 0; i < legend.lines.count; i++)
        tp_printf(text, "%.*s ", TP_STR_ARGS(legend.lines.items[i]));
    tp_sheet_prose(&self->sheet, 2);
}

static void put_doubt(printer *self, const tp_doubt *doubt)
{
    tp_printf(&self->sheet.scratch, "%.*s; %.*s.", TP_STR_ARGS(doubt->text), TP_STR_ARGS(doubt->remedy));
    tp_sheet_prose(&self->sheet, TP_MIN(self->rows + 1, 5));
}

static void put_doubts(printer *self)
{
    const tp_digest *digest = self->digest;
    for (size_t i = 0; i < digest->doubts.count; i++) {
        if (i == 0)
            put_heading(self, "Doubts");
        tp_sheet_item(&self->sheet);
        put_doubt(self, &digest->doubts.items[i]);
    }
}

static void start_row(printer *self, tp_scale scale, double cost, double whole)
{
    tp_buffer *out = &self->sheet.out;
    tp_sheet_item(&self->sheet);
    tp_put_cost(out, scale, cost, self->sheet.is_markdown ? 0 : VALUE_WIDTH);
    tp_printf(out, self->sheet.is_markdown ? ", %.1f%%: " : " %5.1f%%  ", whole > 0 ? 100 * cost / whole : 0);
}

// Adds " at app.c:12" or the like, if there is a text for it.
static void put_note(printer *self, const char *before, tp_str text)
{
    size_t room = tp_sheet_room(&self->sheet);
    if (text.size == 0 || room < strlen(before) + WIDEST_NOTE / 2)
        return;
    tp_puts(&self->sheet.out, before);
    tp_sheet_name(&self->sheet, text, 0);
}

// The name leaves room for its place.
static void put_name_and_place(printer *self, tp_str name, const tp_frame *place)
{
    tp_buffer *text = &self->sheet.scratch;
    tp_put_short_place(text, place);
    tp_sheet_name(&self->sheet, name, text->size ? TP_MIN(text->size, WIDEST_NOTE) + WIDEST_NOTE / 2 : 0);
    put_note(self, " at ", tp_buffer_str(text));
    text->size = 0;
}

static bool has_several_names(const tp_timeline *threads)
{
    for (size_t i = 1; i < threads->tracks.count; i++)
        if (!tp_str_equal(threads->tracks.items[i].name, threads->tracks.items[0].name))
            return true;
    return false;
}

static void put_trace(printer *self, const tp_owner_trace *row, tp_str thread, tp_str source)
{
    const tp_owners *owners = &self->summary->owners;
    const tp_owner *owner = &owners->items.items[row->owner];
    put_name_and_place(self, owner->name, owner->frame.file.size ? &(tp_frame){0} : tp_trace_place(owners, row));
    const tp_owner *callee = row->callee == TP_NONE ? NULL : &owners->items.items[row->callee];
    if (callee)
        put_note(self, ", in ", callee->kind == TP_CODE_KERNEL ? TP_STR("the kernel") : callee->name);
    if (has_several_names(&self->summary->threads))
        put_note(self, ", thread ", thread);
    tp_sheet_end_line(&self->sheet);
    if (source.size == 0)
        return;
    tp_sheet_detail(&self->sheet, DETAIL_INDENT);
    tp_str start = tp_first_characters(source, tp_sheet_room(&self->sheet) - strlen("``."));
    tp_printf(&self->sheet.scratch, "%.*s%s", TP_STR_ARGS(start), start.size < source.size ? "…" : "");
    tp_sheet_scratch_as_name(&self->sheet, 0);
    tp_sheet_end_line(&self->sheet);
}

static const char *title_of_costs(const printer *self)
{
    if (tp_summary_is_of_held_memory(self->summary))
        return "What holds the memory, by the code that allocated it";
    if (tp_str_starts_with(tp_str_of(self->view->type), "alloc_"))
        return "What allocates, with its library calls";
    if (self->is_short)
        return "On a CPU in";
    return "Costliest functions, with their library calls";
}

static void put_paths(printer *self, const char *title, const tp_hot_paths *hot, tp_scale scale, double whole)
{
    for (size_t i = 0; !self->is_short && i < hot->count && i <= self->rows / 2; i++) {
        if (i == 0)
            put_heading(self, title);
        start_row(self, scale, hot->paths[i].weight, whole);
        size_t room = tp_sheet_room(&self->sheet);
        tp_put_owner_path(&self->sheet.scratch, &self->summary->owners, &hot->paths[i], room > 2 ? room - 2 : 0);
        tp_sheet_scratch_as_name(&self->sheet, 0);
        tp_sheet_end_line(&self->sheet);
    }
}

static void put_costs(printer *self)
{
    const tp_ranking *costs = &self->summary->costs;
    if (tp_digest_hardly_runs(self->digest))
        return;
    for (size_t i = 0; i < costs->count && i < self->rows; i++) {
        if (i == 0)
            put_heading(self, title_of_costs(self));
        start_row(self, tp_view_scale(self->view), costs->rows[i].weight, self->summary->reference);
        put_trace(self, &costs->rows[i], costs->threads[i], self->digest->cost_lines[i]);
    }
    bool has_calls = false;
    for (size_t i = 0; i < costs->hot.count; i++)
        has_calls |= costs->hot.paths[i].length > 1;
    if (has_calls)
        put_paths(self, "Hot paths", &costs->hot, tp_view_scale(self->view), self->summary->reference);
}

// Whether one function waits on behalf of several callers, which its row cannot tell apart.
static bool has_shared_end(const tp_hot_paths *hot)
{
    for (size_t i = 0; i < hot->count; i++)
        for (size_t j = 0; j < i; j++)
            if (hot->paths[i].owners[hot->paths[i].length - 1] == hot->paths[j].owners[hot->paths[j].length - 1])
                return true;
    return false;
}

static void put_waits(printer *self)
{
    const tp_summary *summary = self->summary;
    const tp_ranking *blocked = &summary->blocked;
    if (!tp_digest_has_waits(self->digest))
        return;
    tp_scale scale = tp_column_scale(self->view, summary->wait_column);
    for (size_t i = 0; i < blocked->count && i <= self->rows / 2; i++) {
        if (i == 0)
            put_heading(self, self->is_short ? "Blocked in" : "Where threads were blocked");
        start_row(self, scale, blocked->rows[i].weight, blocked->total);
        put_trace(self, &blocked->rows[i], blocked->threads[i], self->digest->blocked_lines[i]);
    }
    if (summary->omits_parked && !self->is_short) {
        start_row(self, scale, summary->parked, blocked->total);
        tp_puts(&self->sheet.out, "(threads that waited from start to end)");
        tp_sheet_end_line(&self->sheet);
    }
    if (has_shared_end(&blocked->hot))
        put_paths(self, "Paths to those waits", &blocked->hot, scale, blocked->total);
}

static void put_costs_and_waits(printer *self)
{
    bool waits_first = tp_digest_mostly_waits(self->digest);
    (waits_first ? put_waits : put_costs)(self);
    (waits_first ? put_costs : put_waits)(self);
}

static void put_phase(printer *self, const tp_phase *phase, size_t width)
{
    tp_sheet *sheet = &self->sheet;
    tp_sheet_item(sheet);
    tp_puts(&sheet->scratch, "-time=");
    tp_put_phase_range(&sheet->scratch, self->view, phase);
    size_t padding = sheet->is_markdown || sheet->scratch.size > width ? 0 : width - sheet->scratch.size;
    tp_sheet_scratch_as_name(sheet, 0);
    tp_put_repeated(&sheet->out, ' ', padding + 1);
    tp_put_cost(&sheet->out, tp_view_scale(self->view), phase->cost, sheet->is_markdown ? 0 : VALUE_WIDTH);
    tp_puts(&sheet->out, sheet->is_markdown ? ": " : "  ");
    size_t room = tp_sheet_room(sheet);
    tp_put_phase_leaders(&sheet->scratch, &self->summary->owners, phase, room > 2 ? room - 2 : 0);
    tp_sheet_scratch_as_name(sheet, 0);
    tp_sheet_end_line(sheet);
}

// If there are too many, only the spike.
static void put_phases(printer *self)
{
    enum { USUAL_RANGE_WIDTH = 16 };
    const tp_phases *phases = &self->summary->phases;
    const tp_phase *spike = tp_summary_spike(self->summary);
    if (phases->count > 1 && phases->count <= self->rows && !self->is_short) {
        put_heading(self, "Phases");
        for (size_t i = 0; i < phases->count; i++)
            put_phase(self, &phases->items[i], USUAL_RANGE_WIDTH);
    } else if (spike) {
        put_heading(self, "The phase that stands out most");
        put_phase(self, spike, 0);
    }
}

static void put_growth(printer *self)
{
    const tp_trend *trend = &self->summary->trend;
    tp_sheet *sheet = &self->sheet;
    if (!trend->point_count)
        return;
    put_heading(self, "Over the series");
    tp_sheet_item(sheet);
    tp_printf(&sheet->scratch, "In %zu profiles the total went from ", trend->point_count);
    tp_put_scaled(&sheet->scratch, tp_view_scale(self->view), trend->total.values[0], 0);
    tp_puts(&sheet->scratch, " to ");
    tp_put_scaled(&sheet->scratch, tp_view_scale(self->view), trend->total.values[trend->point_count - 1], 0);
    bool grows = trend->rows.count && trend->rows.items[0].shape == TP_TREND_GROWS;
    tp_puts(&sheet->scratch, grows ? "" : "; no function grows steadily");
    tp_sheet_prose(sheet, 2);
    for (size_t i = 0; i < trend->rows.count && i <= self->rows / 2; i++) {
        const tp_trend_row *row = &trend->rows.items[i];
        if (row->shape > TP_TREND_LEVELLED)
            break;
        tp_sheet_item(sheet);
        if (row->shape == TP_TREND_GROWS) {
            tp_puts(&sheet->out, "Grows steadily, by ");
            tp_put_trend_rate(&sheet->out, trend, row->rate);
            tp_puts(&sheet->out, trend->has_times ? "" : " a profile");
        } else {
            tp_puts(&sheet->out, row->shape == TP_TREND_JUMPED ? "Jumped to " : "Levelled off at ");
            tp_put_scaled(&sheet->out, tp_view_scale(self->view), row->values[trend->point_count - 1], 0);
        }
        tp_puts(&sheet->out, ": ");
        put_name_and_place(self, trend->owners.items.items[row->trace.owner].name,
                           tp_trace_place(&trend->owners, &row->trace));
        tp_sheet_end_line(sheet);
    }
}

static void put_change(printer *self, tp_change change)
{
    tp_buffer *out = &self->sheet.out;
    tp_puts(out, "from ");
    tp_put_cost(out, tp_view_scale(self->view), change.before, 0);
    tp_puts(out, " to ");
    tp_put_cost(out, tp_view_scale(self->view), change.after, 0);
}

static void put_change_row(printer *self, tp_change change, tp_str name, const tp_frame *place)
{
    tp_sheet_item(&self->sheet);
    tp_puts(&self->sheet.out, tp_change_amount(change) > 0 ? "Grew " : "Shrank ");
    put_change(self, change);
    tp_puts(&self->sheet.out, ": ");
    put_name_and_place(self, name, place);
    tp_sheet_end_line(&self->sheet);
}

static void put_changes(printer *self)
{
    const tp_summary *summary = self->summary;
    const tp_comparison *comparison = &summary->comparison;
    tp_change total = summary->total_change;
    tp_buffer *out = &self->sheet.out;
    if (!self->view->selection.base)
        return;
    put_heading(self, summary->compared_view.query.per_second ? "What changed from the base, per second"
                                                              : "What changed from the base");
    tp_sheet_item(&self->sheet);
    tp_puts(out, "The total went ");
    put_change(self, total);
    if (total.before > 0)
        tp_printf(out, " (%+.1f%%)", 100 * tp_change_amount(total) / total.before);
    if (total.margin > 0)
        tp_puts(out, tp_change_stands_out(total) ? ", beyond noise" : ", within noise");
    tp_puts(out, !summary->is_compared      ? "; noise is not known"
                 : comparison->causes.count ? ""
                                            : "; no function stands out");
    tp_sheet_end_line(&self->sheet);
    for (size_t i = 0; summary->is_compared && i < comparison->causes.count && i < self->rows; i++) {
        const tp_cause *cause = &comparison->causes.items[i];
        put_change_row(self, cause->change, comparison->entries.items[cause->entry].name,
                       &summary->compared_view.frames.items[cause->place]);
    }
    for (size_t i = 0; i < summary->change_count && i <= self->rows / 2; i++)
        put_change_row(self, summary->changes[i].change, summary->owners.items.items[summary->changes[i].owner].name,
                       &(tp_frame){0});
}

static void put_setting(printer *self, const char *name, const char *value)
{
    tp_printf(&self->sheet.out, "    %s=", name);
    tp_put_fitted(&self->sheet.out, tp_str_of(value), tp_sheet_room(&self->sheet));
    tp_sheet_end_line(&self->sheet);
}

// The shell keeps its options, so the lines set them back.
static void put_shell_lines(printer *self, const tp_suggestion *next)
{
    const tp_query *query = self->digest->request->query;
    if (next->time)
        put_setting(self, "time", next->time);
    if (next->sample_index)
        put_setting(self, "sample_index", next->sample_index);
    tp_printf(&self->sheet.out, "    %s%s", next->command, next->argument.size ? " " : "");
    // The shell splits a line at blanks, for which a dot stands in.
    size_t start = self->sheet.out.size;
    tp_put_fitted(&self->sheet.out, next->argument, tp_sheet_room(&self->sheet));
    for (size_t i = start; !query->literal && i < self->sheet.out.size; i++)
        if (self->sheet.out.data[i] == ' ')
            self->sheet.out.data[i] = '.';
    tp_sheet_end_line(&self->sheet);
    if (next->time)
        put_setting(self, "time", query->time);
    if (next->sample_index)
        put_setting(self, "sample_index", self->view->type);
}

static tp_error *put_next(printer *self)
{
    const tp_digest *digest = self->digest;
    tp_sheet *sheet = &self->sheet;
    size_t count = TP_MIN(digest->next_count, self->commands);
    if (count == 0)
        return NULL;
    put_heading(self, "Next");
    // Every line in it starts with a word of ours or a quoted one, so none can end the block.
    if (sheet->is_markdown) {
        tp_puts(&sheet->out, "```sh");
        tp_sheet_end_line(sheet);
    }
    TP_AUTO_ARENA arena = {0};
    TP_AUTO_FREE tp_words words = {0};
    for (size_t i = 0; i < count; i++, words.count = 0) {
        tp_printf(&sheet->out, digest->request->arguments ? "  # %s" : "  %s:", digest->next[i].purpose);
        tp_sheet_end_line(sheet);
        if (!digest->request->arguments) {
            put_shell_lines(self, &digest->next[i]);
            continue;
        }
        TP_TRY(tp_suggestion_words(digest, &digest->next[i], &arena, &words));
        tp_puts(&sheet->out, "  ");
        tp_sheet_command(sheet, words.items, words.count, digest->request->arguments->pattern);
    }
    if (sheet->is_markdown) {
        tp_puts(&sheet->out, "```");
        tp_sheet_end_line(sheet);
    }
    return NULL;
}

static printer start_printer(const tp_digest *digest, size_t rows)
{
    return (printer){.sheet.is_markdown = digest->request->format == TP_FORMAT_MARKDOWN,
                     .digest = digest,
                     .summary = &digest->summary,
                     .view = &digest->summary.owners.view,
                     .rows = rows};
}

static tp_error *deliver_sheet(tp_buffer *out, tp_sheet *sheet)
{
    TP_TRY(tp_buffer_finish(&sheet->scratch));
    TP_TRY(tp_buffer_finish(&sheet->out));
    tp_put(out, tp_buffer_str(&sheet->out));
    return NULL;
}

tp_error *tp_put_digest(tp_buffer *out, const tp_digest *digest)
{
    enum { FEWEST_USEFUL_ROWS = 3 };
    for (size_t rows = TP_SUMMARY_ROWS, commands = TP_MOST_SUGGESTIONS;;) {
        TP_CLEANUP(free_printer) printer self = start_printer(digest, rows);
        self.commands = commands;
        put_subject(&self);
        put_filters(&self);
        put_split(&self);
        put_binaries(&self);
        put_threads(&self);
        put_doubts(&self);
        put_changes(&self);
        put_growth(&self);
        put_costs_and_waits(&self);
        put_phases(&self);
        TP_TRY(put_next(&self));
        if (self.sheet.lines <= MOST_LINES || rows == 1)
            return deliver_sheet(out, &self.sheet);
        if (rows > FEWEST_USEFUL_ROWS || commands == 0)
            rows--;
        else
            commands--;
    }
}

tp_error *tp_put_short_digest(tp_buffer *out, const tp_digest *digest)
{
    const tp_summary *summary = &digest->summary;
    TP_CLEANUP(free_printer) printer self = start_printer(digest, SHORT_ROWS);
    self.is_short = true;
    tp_buffer *text = &self.sheet.out;
    put_time(text, duration_of(&self));
    tp_puts(text, " of wall time: ");
    put_time(text, summary->costs.total);
    tp_puts(text, " on a CPU and ");
    put_time(text, summary->blocked.total + summary->runnable);
    tp_puts(text, " waiting, in ");
    put_thread_count(text, &summary->threads);
    tp_put_char(text, '.');
    tp_sheet_end_line(&self.sheet);
    put_costs_and_waits(&self);
    put_phases(&self);
    for (size_t i = 0; i < digest->doubts.count; i++)
        if (strcmp(digest->doubts.items[i].kind, "unnamed_code") == 0) // the recorder tells of its own faults
            put_doubt(&self, &digest->doubts.items[i]);
    return deliver_sheet(out, &self.sheet);
}
