// SPDX-License-Identifier: Apache-2.0
// inputs.c - the part of the builder that records inputs, with their threads, events and subtotals.
#include "profile/builder.h"
#include "profile/expansion.h"

// Kinds are searched one by one. A recording of every tracepoint of Linux has about 3,000.
enum { MOST_EVENT_KINDS = 1 << 14 };

tp_error *tp_builder_add_input(tp_builder *builder)
{
    tp_profile *profile = builder->profile;
    tp_input input = {.first_event = profile->events.count, .first_subtotal = profile->subtotal_samples.count};
    TP_TRY_ALLOC(profile->inputs.count < TP_NONE && tp_vec_push(&profile->inputs, input));
    return NULL;
}

static uint64_t thread_hash(const tp_thread *thread)
{
    return tp_hash_mix(tp_hash_mix(tp_hash_mix(0, thread->input), (uint64_t)thread->pid), (uint64_t)thread->tid);
}

tp_error *tp_builder_thread(tp_builder *builder, tp_thread thread, uint32_t *index)
{
    tp_profile *profile = builder->profile;
    for (size_t i = builder->threads.count; i < profile->threads.count; i++)
        TP_TRY_ALLOC(tp_index_add(&builder->threads, thread_hash(&profile->threads.items[i]), (uint32_t)i));
    thread.input = (uint32_t)profile->inputs.count - 1;
    tp_probe probe = tp_index_probe(&builder->threads, thread_hash(&thread));
    while ((*index = tp_probe_next(&probe)) != TP_NONE) {
        tp_thread *known = &profile->threads.items[*index];
        if (known->input == thread.input && known->pid == thread.pid && known->tid == thread.tid) {
            known->name = thread.name ? thread.name : known->name;
            known->process_name = thread.process_name ? thread.process_name : known->process_name;
            return NULL;
        }
    }
    *index = (uint32_t)profile->threads.count;
    TP_TRY_ALLOC(*index < TP_NONE && tp_vec_push(&profile->threads, thread));
    return NULL;
}

tp_error *tp_builder_event_kind(tp_builder *builder, tp_event_kind kind, uint32_t *index)
{
    tp_profile *profile = builder->profile;
    for (*index = 0; *index < profile->event_kinds.count; ++*index) {
        const tp_event_kind *known = &profile->event_kinds.items[*index];
        if (known->value_column == kind.value_column && known->sum_column == kind.sum_column &&
            known->count_column == kind.count_column && known->activity == kind.activity && known->lasts == kind.lasts)
            return NULL;
    }
    if (*index == MOST_EVENT_KINDS)
        return tp_error_new(TP_ERR_LIMIT, "the profile has more than %d kinds of event", MOST_EVENT_KINDS);
    return tp_vec_push(&profile->event_kinds, kind) ? NULL : tp_error_nomem();
}

tp_error *tp_builder_grow_events(tp_builder *builder)
{
    tp_profile *profile = builder->profile;
    TP_TRY(tp_check_expansion_in_memory(builder->context, profile, profile->events.count * sizeof(tp_event)));
    return tp_vec_reserve(&profile->events, 1) ? NULL : tp_error_nomem();
}

tp_error *tp_builder_add_subtotal(tp_builder *builder, uint32_t sample, const int64_t *values)
{
    tp_profile *profile = builder->profile;
    tp_input *input = tp_builder_input(builder);
    TP_TRY(tp_check_expansion_in_memory(builder->context, profile, profile->subtotal_values.count * sizeof *values));
    TP_TRY_ALLOC(tp_vec_reserve(&profile->subtotal_samples, 1) &&
                 tp_vec_append(&profile->subtotal_values, values, profile->sample_types.count));
    profile->subtotal_samples.items[profile->subtotal_samples.count++] = sample;
    input->has_subtotals = true;
    input->subtotal_count++;
    return NULL;
}

tp_error *tp_builder_subtotal_all_samples(tp_builder *builder)
{
    tp_profile *profile = builder->profile;
    if (profile->inputs.count > 1 || tp_builder_input(builder)->has_subtotals)
        return NULL;
    tp_builder_input(builder)->has_subtotals = true;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (!tp_sample_is_zero(profile, i))
            TP_TRY(tp_builder_add_subtotal(builder, i, tp_sample_values(profile, i)));
    return NULL;
}
