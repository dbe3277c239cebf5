// SPDX-License-Identifier: Apache-2.0
// builder.h - adds records to a profile. Start with (tp_builder){.profile = p, .context = c}.
// It may be started on a profile that has content. Set the sample types before adding samples.
// A record whose id is 0 gets the next free one. Adding may move the profile's arrays.
#pragma once

#include "base/compare.h"
#include "base/context.h"
#include "profile/profile.h"

typedef struct {
    tp_profile *profile;
    const tp_context *context;
    bool keeps_events; // otherwise tp_builder_add_event only notes that the input has times
    // The indexes cover the first `count` records of their kind, and catch up when they are next used.
    tp_index functions, label_sets, samples, threads;
    uint64_t last_function_id;
    TP_VEC(tp_label) sorted_labels;
} tp_builder;

#define TP_AUTO_BUILDER TP_CLEANUP(tp_builder_free) tp_builder
void tp_builder_free(tp_builder *builder); // leaves the profile

// Checks the limit on name length.
TP_MUST_USE tp_error *tp_builder_string(tp_builder *builder, tp_str text, tp_string_id *id);
TP_MUST_USE tp_error *tp_builder_value_type(tp_builder *builder, const char *type, const char *unit,
                                            tp_value_type *out);
TP_MUST_USE tp_error *tp_builder_add_sample_type(tp_builder *builder, const char *type, const char *unit);
TP_MUST_USE tp_error *tp_builder_add_comment(tp_builder *builder, tp_str text);

// Both ignore the id.
static inline uint64_t tp_function_hash(const tp_function *function)
{
    uint64_t names = tp_hash_mix((uint64_t)function->name << 32, function->system_name);
    return tp_hash_mix(tp_hash_mix(names, function->file), (uint64_t)function->start_line);
}

static inline bool tp_functions_equal(const tp_function *a, const tp_function *b)
{
    return a->name == b->name && a->system_name == b->system_name && a->file == b->file &&
           a->start_line == b->start_line;
}

// These find an equal record, or else add one.
TP_MUST_USE tp_error *tp_builder_function(tp_builder *builder, tp_function function, uint32_t *index);
// The name is also the system name, so that it is demangled later.
TP_MUST_USE tp_error *tp_builder_named_function(tp_builder *builder, tp_str name, tp_str file, int64_t start_line,
                                                uint32_t *index);
// The labels may be in any order. None gives TP_NONE.
TP_MUST_USE tp_error *tp_builder_label_set(tp_builder *builder, const tp_label *labels, size_t count, uint32_t *index);

// These always add. `index` may be NULL.
TP_MUST_USE tp_error *tp_builder_add_mapping(tp_builder *builder, tp_mapping mapping, uint32_t *index);
TP_MUST_USE tp_error *tp_builder_add_region(tp_builder *builder, tp_region region, uint32_t *index);
// Sets the location's first_line and line_count. Mind that its mapping and origin.region are TP_NONE, not 0, for none.
TP_MUST_USE tp_error *tp_builder_add_location(tp_builder *builder, tp_location location, const tp_line *lines,
                                              size_t line_count, uint32_t *index);
// Replaces a location's lines. Checks the limit on inline depth.
TP_MUST_USE tp_error *tp_builder_set_lines(tp_builder *builder, uint32_t location, const tp_line *lines, size_t count);

typedef struct {
    const uint32_t *stack; // locations, leaf first
    size_t depth;
    uint32_t labels;       // a label set, or TP_NONE
    const int64_t *values; // one for each sample type
} tp_new_sample;

// Both check the limit on stack depth; `index` may be NULL.
TP_MUST_USE tp_error *tp_builder_add_sample(tp_builder *builder, tp_new_sample sample, uint32_t *index);
// Adds the values to the sample with the same stack and labels, if there is one. Overflow is an error.
TP_MUST_USE tp_error *tp_builder_sum_sample(tp_builder *builder, tp_new_sample sample, uint32_t *index);
// The same in steps, for a caller that needs the hash ahead of the sum.
uint64_t tp_sample_hash(const uint32_t *stack, size_t depth, uint32_t labels);
TP_MUST_USE tp_error *tp_builder_sum_hashed_sample(tp_builder *builder, tp_new_sample sample, uint64_t hash,
                                                   uint32_t *index);

// Starts an input, to which the threads, events and subtotals that follow belong. tp_profile_read starts the first.
// A file that holds a series of states starts one more for each further state, and gives each its subtotals.
TP_MUST_USE tp_error *tp_builder_add_input(tp_builder *builder);

// The input that was started last, for its reader to fill in.
static inline tp_input *tp_builder_input(const tp_builder *builder)
{
    return &builder->profile->inputs.items[builder->profile->inputs.count - 1];
}

// Finds the input's thread with the same pid and tid, or adds one. A name that is not 0 replaces the earlier one.
TP_MUST_USE tp_error *tp_builder_thread(tp_builder *builder, tp_thread thread, uint32_t *index);
// Finds an equal kind, or adds one. Mind that a column that is not used is TP_NONE, not 0.
TP_MUST_USE tp_error *tp_builder_event_kind(tp_builder *builder, tp_event_kind kind, uint32_t *index);

// The part of tp_builder_add_event that is not inlined.
TP_MUST_USE tp_error *tp_builder_grow_events(tp_builder *builder);

// Notes when a part of a sample's values came about. The values themselves must be added to the sample as well.
// It is inlined because passing the event to a call took 7% of the time of reading a perf.data.
TP_MUST_USE static inline tp_error *tp_builder_add_event(tp_builder *builder, tp_event event)
{
    tp_profile *profile = builder->profile;
    tp_input *input = tp_builder_input(builder);
    int64_t end = tp_event_end(profile, &event);
    input->first_event_nanos = input->has_times ? TP_MIN(input->first_event_nanos, event.time_nanos) : event.time_nanos;
    input->last_event_nanos = input->has_times ? TP_MAX(input->last_event_nanos, end) : end;
    input->has_times = true;
    if (!builder->keeps_events)
        return NULL;
    if (profile->events.count == profile->events.capacity)
        TP_TRY(tp_builder_grow_events(builder));
    profile->events.items[profile->events.count++] = event;
    input->event_count++;
    return NULL;
}

// Notes the input's part of a sample. The values themselves must be added to the sample as well.
TP_MUST_USE tp_error *tp_builder_add_subtotal(tp_builder *builder, uint32_t sample, const int64_t *values);

// Gives the input every sample's values as its subtotals, unless its reader has given it some.
TP_MUST_USE tp_error *tp_builder_subtotal_all_samples(tp_builder *builder);

// For formats whose mappings are as recorded: adds a region for each mapping, all in one space, and
// makes each location's address its origin, keeping the origin's kind.
TP_MUST_USE tp_error *tp_builder_regions_from_mappings(tp_builder *builder);
