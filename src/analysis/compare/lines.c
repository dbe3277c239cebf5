// SPDX-License-Identifier: Apache-2.0
// lines.c - tells which line of a function in the base is which on the new side.
// Lines match by their text if each side has its own source file. Otherwise they match by their distance from the
// function's start, provided that the sides are one build or that the costs show no sign of lines having shifted.
#include "analysis/compare/alignment.h"
#include "analysis/compare/steps.h"
#include "base/sort.h"

enum { CONTEXT_LINES = 20 }; // around the sampled lines, to give the alignment something to hold on to

// In standard errors: when one line's cost differs between the sides, and when that of all other lines together does.
static const double line_errors = 3, other_lines_errors = 2;

// The sampled lines of one function.
typedef struct {
    tp_comparer *comparer;
    tp_line_cost *begin, *end;
} function_lines;

// The function as one side has it.
typedef struct {
    const tp_frame *frame; // any of its lines; NULL if the side has none
    tp_string_id file;     // as recorded
    int64_t first_line, last_line;
    bool has_one_file;
} function_version;

static const tp_frame *frame_of(const function_lines *self, const tp_line_cost *line)
{
    return &self->comparer->view->frames.items[line->frame];
}

static int compare_lines(const void *left, const void *right, void *unused)
{
    (void)unused;
    const tp_line_cost *a = left, *b = right;
    if (a->function != b->function)
        return TP_COMPARE(a->function, b->function);
    return a->key != b->key ? TP_COMPARE(a->key, b->key) : TP_COMPARE(a->frame, b->frame);
}

static function_version find_version(const function_lines *self, tp_side side)
{
    function_version version = {.first_line = INT64_MAX, .has_one_file = true};
    for (const tp_line_cost *line = self->begin; line < self->end; line++) {
        const tp_frame *frame = frame_of(self, line);
        if (line->costs[side] == 0)
            continue;
        tp_string_id file = self->comparer->view->profile.functions.items[frame->function].file;
        version.has_one_file &= !version.frame || file == version.file;
        version.frame = frame;
        version.file = file;
        version.first_line = TP_MIN(version.first_line, frame->line);
        version.last_line = TP_MAX(version.last_line, frame->line);
    }
    return version;
}

// Leaves *file NULL unless the search is sure of one that has all the lines.
static tp_error *find_source(tp_comparer *comparer, const function_version *version, const tp_source_file **file)
{
    const tp_view *view = comparer->view;
    const tp_frame *frame = version->frame;
    tp_source_options options = {.source_path = view->query.source_path, .trim_path = view->query.trim_path};
    if (!comparer->sources)
        TP_TRY(tp_sources_new(view->context, options, &comparer->sources));
    tp_source_request request = {.recorded = tp_profile_string(&view->profile, version->file).data,
                                 .shown = frame->file.data,
                                 .function = frame->name.data,
                                 .start_line = frame->start_line,
                                 .last_line = version->last_line,
                                 .build_id = ""};
    const tp_source_file *found;
    TP_TRY(tp_sources_find(comparer->sources, &request, &found));
    bool has_lines = version->first_line >= 1 && (uint64_t)version->last_line <= found->line_count;
    *file = found->path && !found->note && has_lines ? found : NULL;
    return NULL;
}

static tp_error *key_by_text(const function_lines *self, const function_version versions[2], bool *is_done)
{
    if (!versions[TP_BEFORE].has_one_file || !versions[TP_AFTER].has_one_file ||
        versions[TP_BEFORE].file == versions[TP_AFTER].file)
        return NULL;
    TP_AUTO_ARENA arena = {0};
    const tp_source_file *files[2];
    tp_aligned_text texts[2];
    int64_t first_lines[2];
    for (size_t side = 0; side < 2; side++) {
        TP_TRY(find_source(self->comparer, &versions[side], &files[side]));
        if (!files[side])
            return NULL;
        int64_t first = versions[side].first_line, start = versions[side].frame->start_line;
        first_lines[side] = start >= 1 && start <= first ? start : TP_MAX(first - CONTEXT_LINES, 1);
        size_t end = TP_MIN((size_t)versions[side].last_line + CONTEXT_LINES, files[side]->line_count);
        size_t skipped = (size_t)first_lines[side] - 1, count = end - skipped;
        if (count > TP_MOST_ALIGNED_LINES)
            return NULL;
        texts[side] = (tp_aligned_text){
            .lines = files[side]->lines + skipped, .count = count, .groups = TP_NEW(&arena, uint32_t, count)};
        TP_TRY_ALLOC(texts[side].groups);
    }
    if (strcmp(files[TP_BEFORE]->path, files[TP_AFTER]->path) == 0)
        return NULL;
    TP_TRY(tp_align_texts(texts));
    for (tp_line_cost *line = self->begin; line < self->end; line++) {
        tp_side side = line->costs[TP_BEFORE] != 0 ? TP_BEFORE : TP_AFTER; // the files differ, so it is on one side
        line->key = texts[side].groups[frame_of(self, line)->line - first_lines[side]];
    }
    *is_done = true;
    return NULL;
}

static void key_by_distance(const function_lines *self)
{
    bool knows_start = true;
    for (const tp_line_cost *line = self->begin; line < self->end; line++)
        knows_start &= frame_of(self, line)->start_line != 0;
    for (tp_line_cost *line = self->begin; line < self->end; line++) {
        const tp_frame *frame = frame_of(self, line);
        line->key = (int64_t)((uint64_t)frame->line - (knows_start ? (uint64_t)frame->start_line : 0));
    }
}

// Whether all the lines are known to be from one build of one binary.
static bool is_one_build(const function_lines *self)
{
    const tp_view *view = self->comparer->view;
    const tp_profile *profile = &view->profile;
    if (view->selection.base_is_rest)
        return true;
    const tp_mapping *first = NULL;
    for (const tp_line_cost *line = self->begin; line < self->end; line++) {
        uint32_t index = profile->locations.items[frame_of(self, line)->location].mapping;
        if (index == TP_NONE)
            return false;
        const tp_mapping *mapping = &profile->mappings.items[index];
        if (first && mapping->file == first->file && mapping->build_id == first->build_id)
            continue;
        first = first ? first : mapping;
        if (!mapping->build_id || mapping->build_id != first->build_id)
            return false;
        for (size_t i = 0; i < profile->mappings.count; i++) // a frame stands for all builds at one path
            if (profile->mappings.items[i].file == mapping->file &&
                profile->mappings.items[i].build_id != mapping->build_id)
                return false;
    }
    return true;
}

// Adds up the lines that have the key of *at, and moves past them.
static tp_change take_group(const function_lines *self, tp_line_cost **at)
{
    tp_change sum = {0};
    for (int64_t key = (*at)->key; *at < self->end && (*at)->key == key; ++*at) {
        sum.before += (*at)->costs[TP_BEFORE];
        sum.after += (*at)->costs[TP_AFTER];
    }
    return sum;
}

static bool differs(const tp_comparer *comparer, tp_change change, double errors)
{
    change.margin = errors * sqrt(fabs(change.before) * comparer->variance_per_cost[TP_BEFORE] +
                                  fabs(change.after) * comparer->variance_per_cost[TP_AFTER]);
    return tp_change_stands_out(change);
}

// Where lines have shifted, some gain what others lose, or one comes or goes beside another change.
static bool may_have_shifted(const function_lines *self)
{
    size_t risen = 0, fallen = 0, on_one_side = 0;
    tp_change others = {0};
    for (tp_line_cost *at = self->begin; at < self->end;) {
        tp_change line = take_group(self, &at);
        if (differs(self->comparer, line, line_errors)) {
            ++*(tp_change_amount(line) > 0 ? &risen : &fallen);
            on_one_side += line.before == 0 || line.after == 0;
        } else {
            others.before += line.before;
            others.after += line.after;
        }
    }
    if (on_one_side && risen + fallen > 1)
        return true;
    if (differs(self->comparer, others, other_lines_errors))
        ++*(tp_change_amount(others) > 0 ? &risen : &fallen);
    return risen && fallen;
}

// The costliest line on the new side stands for its group.
static void choose_shown_lines(const function_lines *self)
{
    for (tp_line_cost *at = self->begin; at < self->end;) {
        tp_line_cost *first = at, *shown = at;
        take_group(self, &at);
        for (tp_line_cost *line = first; line < at; line++)
            shown = fabs(line->costs[TP_AFTER]) > fabs(shown->costs[TP_AFTER]) ? line : shown;
        for (tp_line_cost *line = first; line < at; line++)
            line->shown = shown->frame;
    }
}

static tp_error *match_function(const function_lines *self)
{
    function_version versions[2] = {find_version(self, TP_BEFORE), find_version(self, TP_AFTER)};
    bool is_on_both = versions[TP_BEFORE].frame && versions[TP_AFTER].frame, has_text = false;
    if (is_on_both)
        TP_TRY(key_by_text(self, versions, &has_text));
    if (!has_text)
        key_by_distance(self);
    tp_sort(self->begin, (size_t)(self->end - self->begin), sizeof *self->begin, compare_lines, NULL);
    if (!is_on_both || has_text || !may_have_shifted(self) || is_one_build(self))
        choose_shown_lines(self);
    return tp_check_cancelled(self->comparer->view->context);
}

tp_error *tp_compare_match_lines(tp_comparer *comparer, tp_line_cost *lines, size_t count)
{
    if (!count)
        return NULL;
    TP_CLEANUP(tp_strings_free) tp_strings functions = {0};
    TP_AUTO_BUFFER key = {0};
    for (size_t i = 0; i < count; i++) {
        key.size = 0;
        tp_put_function_key(&key, comparer->view, &comparer->view->frames.items[lines[i].frame]);
        TP_TRY(tp_buffer_finish(&key));
        TP_TRY(tp_strings_intern(&functions, tp_buffer_str(&key), &lines[i].function));
        lines[i].shown = TP_NONE;
        lines[i].key = 0;
    }
    tp_sort(lines, count, sizeof *lines, compare_lines, NULL);
    for (function_lines self = {.comparer = comparer, .begin = lines, .end = lines}; self.begin < lines + count;
         self.begin = self.end) {
        while (self.end < lines + count && self.end->function == self.begin->function)
            self.end++;
        TP_TRY(match_function(&self));
    }
    return NULL;
}
