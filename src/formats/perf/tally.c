// SPDX-License-Identifier: Apache-2.0
// tally.c - sums perf's samples into the profile.
#include "formats/perf/tally.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/sort.h"

static inline tp_error *count(tp_perf_tally *tally, uint32_t kind, uint64_t value)
{
    if (value > INT64_MAX)
        return tp_error_new(TP_ERR_MALFORMED, "a sample's period of %" PRIu64 " is too large", value);
    return tp_vec_push(&tally->amounts, (tp_perf_amount){(int64_t)value, kind}) ? NULL : tp_error_nomem();
}

tp_error *tp_perf_tally_count(tp_perf_tally *tally, size_t event, uint64_t period)
{
    const tp_perf_event_columns *columns = &tally->columns.events.items[event];
    TP_TRY(count(tally, columns->kind, period));
    return columns->sum_kind == TP_NONE ? NULL : count(tally, columns->sum_kind, period);
}

tp_error *tp_perf_tally_count_time(tp_perf_tally *tally, uint32_t kind, uint64_t nanos)
{
    return count(tally, kind, nanos);
}

static int64_t time_nanos(const tp_perf_tally *tally, uint64_t time)
{
    return (int64_t)((time + tally->wall_clock) & INT64_MAX);
}

// Each step toward an equal sample is likely to miss the processor's cache. Without the prefetching in this file,
// -top on a JVM's recording takes 7% longer.
static void prefetch_equals(const tp_perf_tally *tally)
{
    const tp_profile *profile = tally->builder->profile;
    uint32_t equals[TP_PERF_BATCH];
    size_t count = 0;
    for (size_t i = 0; i < tally->batch_size; i++) {
        tp_probe probe = tp_index_probe(&tally->builder->samples, tally->batch[i].hash);
        equals[count] = tp_probe_next(&probe);
        if (equals[count] == TP_NONE)
            continue;
        __builtin_prefetch(tp_sample_values(profile, equals[count]));
        __builtin_prefetch(&profile->samples.items[equals[count++]]);
    }
    for (size_t i = 0; i < count; i++) {
        const tp_sample *sample = &profile->samples.items[equals[i]];
        __builtin_prefetch(tp_sample_stack(profile, sample));
        __builtin_prefetch(tp_sample_stack(profile, sample) + sample->depth);
    }
}

// Adds the amounts to tally->values. False on overflow.
static bool add_amounts(tp_perf_tally *tally, const tp_perf_amount *amounts, size_t count)
{
    int64_t *values = tally->values.items;
    bool overflows = false;
    for (const tp_perf_amount *amount = amounts; amount < amounts + count; amount++) {
        const tp_event_kind *kind = &tally->builder->profile->event_kinds.items[amount->kind];
        overflows |= __builtin_add_overflow(values[kind->value_column], amount->value, &values[kind->value_column]);
        if (kind->sum_column != TP_NONE)
            overflows |= __builtin_add_overflow(values[kind->sum_column], amount->value, &values[kind->sum_column]);
        if (kind->count_column != TP_NONE)
            values[kind->count_column]++;
    }
    return !overflows;
}

static tp_error *sum_sample(tp_perf_tally *tally, const tp_perf_batched_sample *batched, const uint32_t *stack,
                            const tp_perf_amount *amounts)
{
    memset(tally->values.items, 0, tally->values.count * sizeof *tally->values.items);
    if (!add_amounts(tally, amounts, batched->amount_count))
        return tp_error_new(TP_ERR_MALFORMED, "the periods of a sample do not fit in 64 bits");
    tp_new_sample sample = {
        .stack = stack, .depth = batched->depth, .labels = batched->occasion.labels, .values = tally->values.items};
    tp_event event = {.time_nanos = time_nanos(tally, batched->occasion.time), .thread = batched->occasion.thread};
    uint32_t index;
    TP_TRY(tp_builder_sum_hashed_sample(tally->builder, sample, batched->hash, &index));
    event.sample = index;
    for (size_t i = 0; i < batched->amount_count && tp_perf_is_time(batched->occasion.time); i++) {
        event.value = amounts[i].value;
        event.kind = amounts[i].kind;
        TP_TRY(tp_builder_add_event(tally->builder, event));
    }
    return NULL;
}

static tp_error *sum_batch(tp_perf_tally *tally)
{
    if (!tally->values.count)
        TP_TRY_ALLOC(tp_vec_append(&tally->values, NULL, tally->builder->profile->sample_types.count));
    prefetch_equals(tally);
    size_t first_frame = 0, first_amount = 0;
    for (size_t i = 0; i < tally->batch_size; i++) {
        const tp_perf_batched_sample *batched = &tally->batch[i];
        TP_TRY(sum_sample(tally, batched, batched->depth ? tally->batch_frames.items + first_frame : NULL,
                          tally->batch_amounts.items + first_amount));
        first_frame += batched->depth;
        first_amount += batched->amount_count;
    }
    tally->batch_size = tally->batch_frames.count = tally->batch_amounts.count = 0;
    return NULL;
}

// Replaces a set of labels by one that has another as well. Without `text`, that has the number.
static tp_error *add_label(tp_builder *builder, const char *key, tp_str text, int64_t number, uint32_t *labels)
{
    tp_label added = {.number = number};
    TP_TRY(tp_builder_string(builder, tp_str_of(key), &added.key));
    TP_TRY(tp_builder_string(builder, text, &added.text));
    added.unit = text.size ? 0 : added.key; // profile.proto cannot hold a label of 0 that has no unit
    TP_AUTO_FREE TP_VEC(tp_label) all = {0};
    if (*labels != TP_NONE) {
        tp_label_set set = builder->profile->label_sets.items[*labels];
        TP_TRY_ALLOC(tp_vec_append(&all, builder->profile->labels.items + set.first, set.count));
    }
    TP_TRY_ALLOC(tp_vec_push(&all, added));
    return tp_builder_label_set(builder, all.items, all.count, labels);
}

// The same, by way of a memo in which `number` stands for the label.
static tp_error *extend_labels(tp_perf_tally *tally, tp_map *memo, const char *key, tp_str text, uint32_t number,
                               uint32_t *labels)
{
    uint64_t memo_key = (uint64_t)*labels << 32 | number;
    uint32_t known = tp_map_get(memo, memo_key);
    if (known != TP_NONE) {
        *labels = known;
        return NULL;
    }
    TP_TRY(add_label(tally->builder, key, text, text.size ? 0 : number, labels));
    return tp_map_put(memo, memo_key, *labels) ? NULL : tp_error_nomem();
}

// The first amount tells the kind of core, and the last whether the sample is a wait.
static tp_error *complete_labels(tp_perf_tally *tally, tp_perf_occasion *occasion)
{
    const tp_profile *profile = tally->builder->profile;
    uint32_t *labels = &occasion->labels;
    if (occasion->cpu != TP_NONE)
        TP_TRY(extend_labels(tally, &tally->label_sets_with_cpu, "cpu", TP_STR(""), occasion->cpu, labels));
    uint32_t first = tally->amounts.items[0].kind, last = tally->amounts.items[tally->amounts.count - 1].kind;
    if (profile->event_kinds.items[last].lasts) {
        tp_str state = last == tally->columns.runnable_kind ? TP_STR("runnable") : TP_STR("blocked");
        return extend_labels(tally, &tally->label_sets_with_kind, "state", state, last, labels);
    }
    size_t event = profile->event_kinds.items[first].value_column / TP_PERF_COLUMNS;
    tp_string_id core = event < tally->columns.events.count ? tally->columns.events.items[event].core : 0;
    return core ? extend_labels(tally, &tally->label_sets_with_kind, "core", tp_profile_string(profile, core), first,
                                labels)
                : NULL;
}

tp_error *tp_perf_tally_add(tp_perf_tally *tally, tp_perf_occasion occasion)
{
    TP_TRY(TP_CHECK_LIMIT(tally->builder->context, stack_depth, tally->stack.count));
    tp_perf_tally_note_time(tally, occasion.time);
    TP_TRY(complete_labels(tally, &occasion));
    uint64_t hash = tp_sample_hash(tally->stack.items, tally->stack.count, occasion.labels);
    tp_index_prefetch(&tally->builder->samples, hash);
    TP_TRY_ALLOC(tp_vec_append(&tally->batch_frames, tally->stack.items, tally->stack.count));
    for (size_t i = 0; i < tally->amounts.count; i++)
        TP_TRY_ALLOC(tp_vec_push(&tally->batch_amounts, tally->amounts.items[i]));
    tally->batch[tally->batch_size++] = (tp_perf_batched_sample){
        .hash = hash, .occasion = occasion, .depth = tally->stack.count, .amount_count = tally->amounts.count};
    tp_perf_tally_clear(tally);
    return tally->batch_size == TP_PERF_BATCH ? sum_batch(tally) : NULL;
}

tp_error *tp_perf_tally_finish(tp_perf_tally *tally, tp_str host)
{
    TP_TRY(sum_batch(tally));
    tp_profile *profile = tally->builder->profile;
    tp_input *input = tp_builder_input(tally->builder);
    input->period = profile->period;
    input->duration_nanos = profile->duration_nanos = (int64_t)(tally->end_time - tally->start_time);
    if (tally->wall_clock && tally->start_time)
        input->time_nanos = profile->time_nanos = time_nanos(tally, tally->start_time);

    TP_AUTO_BUFFER clock = {0};
    if (tally->wall_clock)
        tp_puts(&clock, TP_WALL_CLOCK);
    else
        tp_printf(&clock, "perf%s%.*s", host.size ? " " : "", TP_STR_ARGS(host));
    TP_TRY(tp_buffer_finish(&clock));
    return tp_builder_string(tally->builder, tp_buffer_str(&clock), &input->clock);
}

void tp_perf_tally_free(tp_perf_tally *tally)
{
    tp_perf_columns_free(&tally->columns);
    tp_vec_free(&tally->stack);
    tp_vec_free(&tally->amounts);
    tp_map_free(&tally->label_sets_with_cpu);
    tp_map_free(&tally->label_sets_with_kind);
    tp_vec_free(&tally->batch_frames);
    tp_vec_free(&tally->batch_amounts);
    tp_vec_free(&tally->values);
}
