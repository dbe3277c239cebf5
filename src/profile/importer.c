// SPDX-License-Identifier: Apache-2.0
// importer.c - copies a profile's samples into another, renumbering what they refer to.
#include "profile/importer.h"

#include "base/sort.h"
#include "profile/matching.h"

enum { BATCH = 32 };

// In tp_import.samples: not imported yet, but needed by an event or a subtotal even if its values are zero.
#define NEEDED_SAMPLE (TP_NONE - 1)

void tp_importer_free(tp_importer *importer)
{
    tp_builder_free(&importer->builder);
    tp_index_free(&importer->mappings);
    tp_index_free(&importer->locations);
    tp_index_free(&importer->spaces);
    tp_map_free(&importer->comments);
    tp_vec_free(&importer->renumbering);
    tp_vec_free(&importer->stacks);
    tp_vec_free(&importer->unknown);
    tp_vec_free(&importer->lines);
    tp_vec_free(&importer->labels);
}

// Each of these turns an index of the input into that of the result, in place.
static inline tp_error *import_string(const tp_import *self, tp_string_id *id)
{
    if (self->strings[*id] == TP_NONE)
        TP_TRY(tp_strings_intern(&self->to->strings, tp_profile_string(self->from, *id), &self->strings[*id]));
    *id = self->strings[*id];
    return NULL;
}

static inline tp_error *import_function(const tp_import *self, uint32_t *index)
{
    if (self->functions[*index] == TP_NONE) {
        tp_function function = self->from->functions.items[*index];
        function.id = 0;
        TP_TRY(import_string(self, &function.name));
        TP_TRY(import_string(self, &function.system_name));
        TP_TRY(import_string(self, &function.file));
        TP_TRY(tp_builder_function(self->builder, function, &self->functions[*index]));
    }
    *index = self->functions[*index];
    return NULL;
}

static tp_error *import_mapping(const tp_import *self, uint32_t *index)
{
    uint32_t *known = &self->mappings[*index];
    if (*known == TP_NONE) {
        tp_mapping mapping = self->from->mappings.items[*index];
        mapping.id = 0;
        TP_TRY(import_string(self, &mapping.file));
        TP_TRY(import_string(self, &mapping.build_id));
        uint64_t hash;
        if ((*known = tp_match_mapping(self, *index, &hash)) == TP_NONE) {
            TP_TRY(tp_builder_add_mapping(self->builder, mapping, known));
            TP_TRY_ALLOC(tp_index_add(&self->importer->mappings, hash, *known));
        }
    }
    *index = *known;
    return NULL;
}

static bool same_region(const tp_region *a, const tp_region *b)
{
    return a->start == b->start && a->limit == b->limit && a->offset == b->offset && a->bias == b->bias &&
           a->path == b->path && a->build_id == b->build_id && a->chosen_file == b->chosen_file &&
           a->executable == b->executable && a->has_bias == b->has_bias && a->module == b->module &&
           a->is_main == b->is_main && a->is_deleted == b->is_deleted;
}

// Whether the space that starts at `known` equals the newest one, which starts at `added`.
static bool same_space(const tp_profile *profile, size_t known, size_t added)
{
    const tp_region *regions = profile->regions.items;
    uint32_t space = regions[known].space;
    for (; added < profile->regions.count; known++, added++)
        if (regions[known].space != space || !same_region(&regions[known], &regions[added]))
            return false;
    return regions[known].space != space;
}

// A region is of use only with the rest of its process's map. Dumps of one process share theirs.
static tp_error *import_space(const tp_import *self, uint32_t member)
{
    const tp_region *regions = self->from->regions.items;
    size_t first = member, end = member, added = self->to->regions.count;
    while (first && regions[first - 1].space == regions[member].space)
        first--;
    while (end < self->from->regions.count && regions[end].space == regions[member].space)
        end++;
    uint64_t hash = 0;
    for (size_t i = first; i < end; i++) {
        tp_region region = regions[i];
        region.space = added ? self->to->regions.items[added - 1].space + 1 : 0;
        TP_TRY(import_string(self, &region.path));
        TP_TRY(import_string(self, &region.build_id));
        TP_TRY(import_string(self, &region.chosen_file));
        TP_TRY(tp_builder_add_region(self->builder, region, NULL));
        hash = tp_hash_mix(tp_hash_mix(hash, region.start + region.path), region.limit + region.build_id);
    }
    tp_probe probe = tp_index_probe(&self->importer->spaces, hash);
    uint32_t known;
    while ((known = tp_probe_next(&probe)) != TP_NONE && !same_space(self->to, known, added)) {
    }
    if (known == TP_NONE)
        TP_TRY_ALLOC(tp_index_add(&self->importer->spaces, hash, known = (uint32_t)added));
    else
        self->to->regions.count = added;
    for (size_t i = first; i < end; i++)
        self->regions[i] = known++;
    return NULL;
}

static tp_error *import_location(const tp_import *self, uint32_t index)
{
    tp_importer *importer = self->importer;
    tp_location location = self->from->locations.items[index];
    if (location.mapping != TP_NONE)
        TP_TRY(import_mapping(self, &location.mapping));
    TP_TRY_ALLOC(tp_vec_reserve(&importer->lines, location.line_count));
    tp_line *lines = importer->lines.items;
    for (size_t i = 0; i < location.line_count; i++) {
        lines[i] = self->from->lines.items[location.first_line + i];
        TP_TRY(import_function(self, &lines[i].function));
    }
    uint64_t hash;
    if ((self->locations[index] = tp_match_location(self, index, &hash)) != TP_NONE)
        return NULL;

    location.address = tp_shifted_address(self, &self->from->locations.items[index]);
    location.id = 0;
    if (location.origin.region != TP_NONE) {
        if (self->regions[location.origin.region] == TP_NONE)
            TP_TRY(import_space(self, location.origin.region));
        location.origin.region = self->regions[location.origin.region];
    }
    TP_TRY(tp_builder_add_location(self->builder, location, lines, location.line_count, &self->locations[index]));
    return tp_index_add(&importer->locations, hash, self->locations[index]) ? NULL : tp_error_nomem();
}

static tp_error *import_label_set(const tp_import *self, uint32_t *index)
{
    if (self->label_sets[*index] == TP_NONE) {
        tp_label_set set = self->from->label_sets.items[*index];
        TP_TRY_ALLOC(tp_vec_reserve(&self->importer->labels, set.count));
        tp_label *labels = self->importer->labels.items;
        for (size_t i = 0; i < set.count; i++) {
            labels[i] = self->from->labels.items[set.first + i];
            TP_TRY(import_string(self, &labels[i].key));
            TP_TRY(import_string(self, &labels[i].text));
            TP_TRY(import_string(self, &labels[i].unit));
        }
        TP_TRY(tp_builder_label_set(self->builder, labels, set.count, &self->label_sets[*index]));
    }
    *index = self->label_sets[*index];
    return NULL;
}

// Renumbers a sample's stack into `stack`, but for the locations that the result is not known to have.
static tp_error *renumber_sample(const tp_import *self, size_t index, uint32_t *stack, tp_new_sample *out)
{
    const tp_sample *sample = &self->from->samples.items[index];
    const uint32_t *original = tp_sample_stack(self->from, sample), *locations = self->locations;
    *out = (tp_new_sample){stack, sample->depth, sample->labels, tp_sample_values(self->from, index)};
    for (size_t i = 0, depth = sample->depth; i < depth; i++) {
        if ((stack[i] = locations[original[i]]) == TP_NONE) {
            stack[i] = original[i];
            TP_TRY_ALLOC(tp_vec_push(&self->importer->unknown, &stack[i]));
        }
    }
    return sample->labels == TP_NONE ? NULL : import_label_set(self, &out->labels);
}

static tp_error *import_unknown_locations(const tp_import *self)
{
    for (size_t first = 0; first < self->importer->unknown.count; first += BATCH) {
        uint32_t *const *entries = self->importer->unknown.items + first, indexes[BATCH];
        size_t count = TP_MIN(BATCH, self->importer->unknown.count - first), left = 0;
        for (size_t i = 0; i < count; i++)
            if (self->locations[*entries[i]] == TP_NONE)
                indexes[left++] = *entries[i];
        tp_prefetch_locations(self, indexes, left);
        for (size_t i = 0; i < count; i++) {
            if (self->locations[*entries[i]] == TP_NONE)
                TP_TRY(import_location(self, *entries[i]));
            *entries[i] = self->locations[*entries[i]];
        }
    }
    self->importer->unknown.count = 0;
    return NULL;
}

static tp_error *import_batch(const tp_import *self, size_t first, size_t count)
{
    size_t frames = 1;
    for (size_t i = 0; i < count; i++)
        frames += self->from->samples.items[first + i].depth;
    TP_TRY_ALLOC(tp_vec_reserve(&self->importer->stacks, frames));
    uint32_t *stack = self->importer->stacks.items;
    tp_new_sample samples[BATCH];
    for (size_t i = 0; i < count; i++) {
        samples[i].stack = NULL;
        if (self->samples[first + i] != NEEDED_SAMPLE && tp_sample_is_zero(self->from, first + i))
            continue;
        TP_TRY(renumber_sample(self, first + i, stack, &samples[i]));
        stack += samples[i].depth;
    }
    TP_TRY(import_unknown_locations(self));
    for (size_t i = 0; i < count; i++)
        if (samples[i].stack)
            TP_TRY(tp_builder_sum_sample(self->builder, samples[i], &self->samples[first + i]));
    return tp_check_cancelled(self->builder->context);
}

static void mark_needed_samples(const tp_import *self)
{
    for (size_t i = 0; i < self->from->subtotal_samples.count; i++)
        self->samples[self->from->subtotal_samples.items[i]] = NEEDED_SAMPLE;
    for (size_t i = 0; i < self->from->events.count; i++)
        self->samples[self->from->events.items[i].sample] = NEEDED_SAMPLE;
}

static tp_error *import_inputs(const tp_import *self)
{
    for (size_t i = 0; i < self->from->inputs.count; i++) {
        tp_input input = self->from->inputs.items[i];
        TP_TRY(import_string(self, &input.name));
        TP_TRY(import_string(self, &input.process));
        TP_TRY(import_string(self, &input.broken_stack_remedy));
        TP_TRY(import_string(self, &input.clock));
        input.first_event += self->to->events.count;
        input.first_subtotal += self->to->subtotal_samples.count;
        TP_TRY_ALLOC(self->to->inputs.count < TP_NONE && tp_vec_push(&self->to->inputs, input));
    }
    return NULL;
}

static tp_error *import_subtotals(const tp_import *self)
{
    const tp_profile *from = self->from;
    tp_profile *to = self->to;
    if (!from->subtotal_samples.count)
        return NULL;
    TP_TRY_ALLOC(tp_vec_reserve(&to->subtotal_samples, from->subtotal_samples.count) &&
                 tp_vec_append(&to->subtotal_values, from->subtotal_values.items, from->subtotal_values.count));
    for (size_t i = 0; i < from->subtotal_samples.count; i++)
        to->subtotal_samples.items[to->subtotal_samples.count++] = self->samples[from->subtotal_samples.items[i]];
    return NULL;
}

// `first_input` is the number that the first of the profile's inputs has in the result.
static tp_error *import_threads_and_events(const tp_import *self, uint32_t first_input)
{
    const tp_profile *from = self->from;
    tp_profile *to = self->to;
    if (!from->events.count)
        return NULL;
    uint32_t first_thread = (uint32_t)to->threads.count;
    for (size_t i = 0; i < from->threads.count; i++) {
        tp_thread thread = from->threads.items[i];
        thread.input += first_input;
        TP_TRY(import_string(self, &thread.process_name));
        TP_TRY(import_string(self, &thread.name));
        TP_TRY_ALLOC(to->threads.count < TP_NONE && tp_vec_push(&to->threads, thread));
    }
    for (size_t i = 0; i < from->event_kinds.count; i++)
        TP_TRY(tp_builder_event_kind(self->builder, from->event_kinds.items[i], &self->event_kinds[i]));
    TP_TRY_ALLOC(tp_vec_reserve(&to->events, from->events.count));
    for (size_t i = 0; i < from->events.count; i++) {
        tp_event event = from->events.items[i];
        event.sample = self->samples[event.sample];
        event.kind = self->event_kinds[event.kind];
        event.thread += event.thread == TP_NONE ? 0 : first_thread;
        to->events.items[to->events.count++] = event;
    }
    return NULL;
}

static tp_error *import_if_unset(const tp_import *self, tp_string_id *field, tp_string_id value)
{
    if (*field)
        return NULL;
    *field = value;
    return import_string(self, field);
}

static tp_error *import_first_header(const tp_import *self)
{
    const tp_profile *from = self->from;
    tp_profile *to = self->to;
    TP_TRY_ALLOC(tp_vec_append(&to->sample_types, from->sample_types.items, from->sample_types.count));
    for (size_t i = 0; i < to->sample_types.count; i++) {
        TP_TRY(import_string(self, &to->sample_types.items[i].type));
        TP_TRY(import_string(self, &to->sample_types.items[i].unit));
    }
    TP_TRY(import_if_unset(self, &to->period_type.type, from->period_type.type));
    TP_TRY(import_if_unset(self, &to->period_type.unit, from->period_type.unit));
    TP_TRY(import_if_unset(self, &to->drop_frames, from->drop_frames));
    return import_if_unset(self, &to->keep_frames, from->keep_frames);
}

static tp_error *import_header(const tp_import *self)
{
    const tp_profile *from = self->from;
    tp_profile *to = self->to;
    if (!self->importer->has_header)
        TP_TRY(import_first_header(self));
    self->importer->has_header = true;
    // pprof: an input without a time makes the search for the earliest start again.
    to->time_nanos = to->time_nanos ? TP_MIN(to->time_nanos, from->time_nanos) : from->time_nanos;
    to->period = to->period ? TP_MAX(to->period, from->period) : from->period;
    if (__builtin_add_overflow(to->duration_nanos, from->duration_nanos, &to->duration_nanos))
        return tp_error_new(TP_ERR_LIMIT, "the sum of the profiles' durations does not fit in 64 bits");
    for (size_t i = 0; i < from->comments.count; i++) {
        tp_string_id comment = from->comments.items[i];
        TP_TRY(import_string(self, &comment));
        if (tp_map_get(&self->importer->comments, comment) == TP_NONE)
            TP_TRY_ALLOC(tp_map_put(&self->importer->comments, comment, 0) && tp_vec_push(&to->comments, comment));
    }
    TP_TRY(import_if_unset(self, &to->default_sample_type, from->default_sample_type));
    return import_if_unset(self, &to->doc_url, from->doc_url);
}

static tp_error *make_renumbering(tp_import *self)
{
    const tp_profile *from = self->from;
    struct {
        uint32_t **array;
        size_t count;
    } parts[] = {
        {&self->strings, tp_strings_count(&from->strings)},
        {&self->functions, from->functions.count},
        {&self->mappings, from->mappings.count},
        {&self->regions, from->regions.count},
        {&self->locations, from->locations.count},
        {&self->label_sets, from->label_sets.count},
        {&self->samples, from->samples.count},
        {&self->event_kinds, from->event_kinds.count},
    };
    size_t total = 0;
    for (size_t i = 0; i < TP_COUNT_OF(parts); i++)
        total += parts[i].count;
    TP_TRY_ALLOC(tp_vec_reserve(&self->importer->renumbering, total));
    uint32_t *next = memset(self->importer->renumbering.items, 0xff, total * sizeof *next);
    for (size_t i = 0; i < TP_COUNT_OF(parts); next += parts[i++].count)
        *parts[i].array = next;
    return NULL;
}

static tp_error *import_records(const tp_import *self)
{
    const tp_profile *input = self->from;
    self->to->input_size += input->input_size;
    TP_TRY(import_header(self));
    // The main binary stays first, even if no sample lies in it.
    if (input->mappings.count && !self->to->mappings.count)
        TP_TRY(import_mapping(self, &(uint32_t){0}));
    mark_needed_samples(self);
    for (size_t first = 0; first < input->samples.count; first += BATCH)
        TP_TRY(import_batch(self, first, TP_MIN(BATCH, input->samples.count - first)));
    uint32_t first_input = (uint32_t)self->to->inputs.count;
    TP_TRY(import_inputs(self));
    TP_TRY(import_subtotals(self));
    return import_threads_and_events(self, first_input);
}

tp_error *tp_import_profile(tp_importer *importer, const tp_profile *input)
{
    tp_import self = {
        .importer = importer, .builder = &importer->builder, .from = input, .to = importer->builder.profile};
    TP_TRY(make_renumbering(&self));
    tp_match_in_bulk(&self);
    return import_records(&self);
}

tp_error *tp_import_first_profile(tp_importer *importer, tp_profile *input)
{
    tp_import self = {
        .importer = importer, .builder = &importer->builder, .from = input, .to = importer->builder.profile};
    TP_TRY(make_renumbering(&self));
    for (uint32_t id = 0; id < tp_strings_count(&input->strings); id++)
        self.strings[id] = id;
    self.to->strings = input->strings;
    input->strings = (tp_strings){0};
    return import_records(&self);
}
