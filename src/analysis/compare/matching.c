// SPDX-License-Identifier: Apache-2.0
// matching.c - joins the frames of different builds into entries, and lists the entries of each sample.
#include "analysis/compare/stable_name.h"
#include "analysis/compare/steps.h"
#include "analysis/own_code.h"
#include "base/path.h"
#include "base/texts.h"

typedef struct {
    tp_comparer *comparer;
    tp_v8_use v8;
    tp_strings keys; // numbered like the entries, after the empty string
    tp_buffer text;
    tp_u32_vec references;
    uint32_t *shown_lines; // when lines are compared: for each frame the one that stands for its line, or TP_NONE
} matcher;

static void free_matcher(matcher *self)
{
    tp_strings_free(&self->keys);
    tp_buffer_free(&self->text);
    tp_vec_free(&self->references);
}

static const tp_function *function_of(const tp_view *view, const tp_frame *frame)
{
    static const tp_function none;
    return frame->function == TP_NONE ? &none : &view->profile.functions.items[frame->function];
}

static tp_string_id binary_of(const tp_profile *profile, const tp_frame *frame)
{
    uint32_t mapping = profile->locations.items[frame->location].mapping;
    return mapping == TP_NONE ? 0 : profile->mappings.items[mapping].file;
}

static bool is_library_frame(const matcher *self, const tp_frame *frame)
{
    const tp_profile *profile = &self->comparer->view->profile;
    const tp_function *function = function_of(self->comparer->view, frame);
    tp_str binary = tp_profile_string(profile, binary_of(profile, frame));
    return (binary.size && tp_is_library_binary(binary, self->v8 == TP_V8_NATIVE)) ||
           tp_is_library_function_of(profile, self->v8, function);
}

// The frame at the comparison's granularity, still with the name that its build gave it.
static tp_frame coarsen(tp_frame frame, tp_granularity granularity)
{
    if (granularity != TP_GRANULARITY_ADDRESSES)
        frame.address = 0;
    if (granularity != TP_GRANULARITY_ADDRESSES && granularity != TP_GRANULARITY_LINES)
        frame.line = frame.column = frame.start_line = 0;
    if (granularity == TP_GRANULARITY_FILES)
        frame.name = TP_STR("");
    if (granularity == TP_GRANULARITY_UNSET || granularity == TP_GRANULARITY_FUNCTIONS)
        frame.file = TP_STR("");
    if (frame.name.size || frame.file.size)
        frame.object = TP_STR("");
    return frame;
}

// A function's file counts by its last component, so that it may move.
static void put_key(tp_buffer *key, const tp_frame *frame, tp_str source)
{
    tp_put_stable_name(key, frame->name, source);
    tp_put_char(key, '\0');
    tp_put(key, frame->name.size ? tp_last_component(frame->file) : frame->file);
    tp_put_char(key, '\0');
    tp_put(key, tp_last_component(frame->object));
}

void tp_put_function_key(tp_buffer *key, const tp_view *view, const tp_frame *frame)
{
    tp_frame function = coarsen(*frame, TP_GRANULARITY_FILEFUNCTIONS);
    put_key(key, &function, tp_profile_string(&view->profile, function_of(view, frame)->file));
}

// Gives each frame the cost of the samples that have it, and has the lines matched by those costs.
static tp_error *match_lines(matcher *self)
{
    tp_comparer *comparer = self->comparer;
    const tp_view *view = comparer->view;
    tp_line_cost *lines = TP_NEW(&comparer->arena, tp_line_cost, view->frames.count);
    uint32_t *last_stack = TP_NEW(&comparer->arena, uint32_t, view->frames.count);
    self->shown_lines = TP_NEW(&comparer->arena, uint32_t, view->frames.count);
    TP_TRY_ALLOC(lines && last_stack && self->shown_lines);
    for (size_t i = 0; i < view->sample_count; i++) {
        if (i % 4096 == 0)
            TP_TRY(tp_check_cancelled(view->context));
        TP_TRY_ALLOC(tp_view_stack(view, tp_view_sample_at(view, i), &self->references));
        for (size_t j = 0; j < self->references.count; j++) {
            uint32_t frame = tp_ref_frame(self->references.items[j]);
            for (size_t side = 0; side < 2 && last_stack[frame] != i + 1; side++)
                lines[frame].costs[side] += fabs(comparer->stacks[i].costs[side]);
            last_stack[frame] = (uint32_t)i + 1;
        }
    }
    size_t count = 0;
    for (uint32_t frame = 0; frame < view->frames.count; frame++) {
        self->shown_lines[frame] = TP_NONE;
        lines[frame].frame = frame;
        if (view->frames.items[frame].line && lines[frame].costs[TP_BEFORE] + lines[frame].costs[TP_AFTER] > 0)
            lines[count++] = lines[frame];
    }
    TP_TRY(tp_compare_match_lines(comparer, lines, count));
    for (size_t i = 0; i < count; i++)
        self->shown_lines[lines[i].frame] = lines[i].shown;
    return NULL;
}

// Frames come in the order of loading, in which the new side is first.
static tp_error *match_frame(matcher *self, uint32_t index, uint32_t *id)
{
    const tp_view *view = self->comparer->view;
    tp_comparison *result = self->comparer->result;
    uint32_t shown_line = self->shown_lines ? self->shown_lines[index] : TP_NONE;
    const tp_frame *original = &view->frames.items[shown_line == TP_NONE ? index : shown_line];
    tp_frame frame = *original;
    frame.line = shown_line == TP_NONE ? 0 : frame.line;
    frame.column = shown_line == TP_NONE ? 0 : view->frames.items[index].column;
    tp_compared entry = {.frame = coarsen(frame, self->comparer->options.granularity)};
    tp_str source = tp_profile_string(&view->profile, function_of(view, original)->file);
    uint64_t numbers[] = {shown_line, (uint64_t)entry.frame.column, entry.frame.address};
    tp_put(&self->text, (tp_str){(const char *)numbers, sizeof numbers});
    put_key(&self->text, &entry.frame, source);
    TP_TRY(tp_buffer_finish(&self->text));
    TP_TRY(tp_strings_intern(&self->keys, tp_buffer_str(&self->text), id));
    self->text.size = 0;
    if (--*id < result->entries.count)
        return NULL;
    entry.is_library = is_library_frame(self, original);
    tp_put_stable_name(&self->text, entry.frame.name, source);
    TP_TRY(tp_buffer_take(&self->text, &result->arena, &entry.frame.name));
    tp_put_frame_name(&self->text, &entry.frame);
    TP_TRY(tp_buffer_take(&self->text, &result->arena, &entry.name));
    return tp_vec_push(&result->entries, entry) ? NULL : tp_error_nomem();
}

// `last_stack` tells for each entry, plus one, the last sample in which it was seen.
static tp_error *list_members(matcher *self, size_t index, uint32_t *last_stack)
{
    tp_comparer *comparer = self->comparer;
    tp_u32_vec *members = &comparer->members;
    tp_view_sample sample = tp_view_sample_at(comparer->view, index);
    TP_TRY_ALLOC(tp_view_stack(comparer->view, sample, &self->references) &&
                 tp_vec_reserve(members, self->references.count));
    tp_compared_stack stack = comparer->stacks[index];
    stack.first = members->count;
    stack.owner = TP_NONE;
    size_t depth = comparer->stack_of_sample[sample.sample] == TP_IDLE_SAMPLE ? 0 : self->references.count;
    for (size_t i = 0; i < depth; i++) {
        uint32_t entry = comparer->result->entry_of_frame[tp_ref_frame(self->references.items[i])];
        if (last_stack[entry] == index + 1)
            continue;
        last_stack[entry] = (uint32_t)index + 1;
        members->items[members->count++] = entry;
        stack.count++;
        if (stack.owner == TP_NONE && !comparer->result->entries.items[entry].is_library)
            stack.owner = entry;
    }
    if (stack.owner == TP_NONE && stack.count)
        stack.owner = members->items[stack.first];
    comparer->stacks[index] = stack;
    return NULL;
}

tp_error *tp_compare_match_frames(tp_comparer *comparer)
{
    const tp_view *view = comparer->view;
    tp_comparison *result = comparer->result;
    TP_CLEANUP(free_matcher) matcher self = {comparer, tp_find_v8_use(&view->profile)};
    result->entry_of_frame = TP_NEW(&result->arena, uint32_t, view->frames.count);
    uint32_t *last_stack = TP_NEW(&comparer->arena, uint32_t, view->frames.count);
    TP_TRY_ALLOC(result->entry_of_frame && last_stack);
    if (comparer->options.granularity == TP_GRANULARITY_LINES ||
        comparer->options.granularity == TP_GRANULARITY_ADDRESSES)
        TP_TRY(match_lines(&self));
    for (size_t i = 0; i < view->frames.count; i++)
        TP_TRY(match_frame(&self, (uint32_t)i, &result->entry_of_frame[i]));
    for (size_t i = 0; i < view->sample_count; i++) {
        if (i % 4096 == 0)
            TP_TRY(tp_check_cancelled(view->context));
        TP_TRY(list_members(&self, i, last_stack));
    }
    return NULL;
}
