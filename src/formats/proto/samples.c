// SPDX-License-Identifier: Apache-2.0
// samples.c - decodes the samples of profile.proto, which are nearly all of a large file, on several threads.
#include <inttypes.h>

#include "base/parallel.h"
#include "base/sort.h"
#include "formats/proto/reader.h"
#include "formats/proto/short_ids.h"

enum { BATCHES_PER_THREAD = 4 };

// A worker numbers the distinct runs of label bytes that it meets. They become label sets afterwards, in the
// order of the samples, so that the profile does not depend on which thread took which batch.
typedef struct {
    _Alignas(64) tp_u32_vec frames; // of the current batch
    tp_strings label_runs;
    tp_u32_vec label_sets; // for each run, its set plus 2; 0 until known
} worker_state;

typedef struct {
    tp_proto_reader *reader;
    tp_profile *profile;
    worker_state *workers;
    unsigned worker_count;
    tp_short_ids_decoder *decode_short_ids; // NULL if none suits
    atomic_size_t frame_count;
} decoder;

static void free_decoder(decoder *self)
{
    for (unsigned i = 0; self->workers && i < self->worker_count; i++) {
        tp_vec_free(&self->workers[i].frames);
        tp_strings_free(&self->workers[i].label_runs);
        tp_vec_free(&self->workers[i].label_sets);
    }
    free(self->workers);
}

static tp_error *add_frame(const tp_proto_reader *reader, uint64_t id, tp_u32_vec *frames)
{
    uint32_t location = tp_id_table_find(&reader->locations, id);
    if (location == TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "it refers to location %" PRIu64 ", which is not in the file", id);
    frames->items[frames->count++] = location;
    return NULL;
}

// `frames` has room for one in each byte, and for the slack.
static inline tp_error *add_packed_frames(const decoder *self, tp_bytes packed, tp_u32_vec *frames)
{
    const tp_proto_reader *reader = self->reader;
    size_t after = reader->input.size - (size_t)(packed.data - reader->input.data) - packed.size;
    bool suits = after >= TP_SHORT_IDS_SLACK && self->decode_short_ids;
    uint32_t *end =
        suits ? self->decode_short_ids(packed, reader->locations.in_order, frames->items + frames->count) : NULL;
    if (end) {
        frames->count = (size_t)(end - frames->items);
        return NULL;
    }
    for (tp_cursor ids = tp_cursor_of(packed, false); ids.pos != ids.end;) {
        uint64_t id = tp_cursor_varint(&ids);
        TP_TRY(ids.failed ? tp_proto_malformed(reader, "list of locations", packed) : add_frame(reader, id, frames));
    }
    return NULL;
}

// Counts every value, and stores those that fit.
static inline bool add_values(const tp_wire_field *field, int64_t *row, size_t columns, size_t *count)
{
    bool packed = field->type == TP_WIRE_BYTES;
    tp_cursor list = tp_cursor_of(packed ? field->bytes : (tp_bytes){0}, false);
    for (bool single = !packed; single || list.pos != list.end; single = false, ++*count) {
        uint64_t value = single ? field->value : tp_cursor_varint(&list);
        if (*count < columns)
            row[*count] = (int64_t)value;
    }
    return !list.failed && (packed || field->type == TP_WIRE_VARINT);
}

static inline tp_error *decode_sample(const decoder *self, worker_state *worker, tp_bytes bytes, size_t index)
{
    const tp_proto_reader *reader = self->reader;
    size_t columns = self->profile->sample_types.count, values = 0, first_frame = worker->frames.count;
    tp_str labels = {0};
    tp_cursor message = tp_cursor_of(bytes, false);
    tp_wire_field field = {0};
    for (const uint8_t *start = message.pos; tp_wire_next(&message, &field); start = message.pos) {
        bool valid = true;
        if (field.number == TP_SAMPLE_LOCATION && field.type == TP_WIRE_BYTES) {
            TP_TRY(add_packed_frames(self, field.bytes, &worker->frames));
        } else if (field.number == TP_SAMPLE_LABEL && field.type == TP_WIRE_BYTES) {
            labels.data = labels.data ? labels.data : (const char *)start;
            labels.size = (size_t)((const char *)message.pos - labels.data);
        } else if (field.number == TP_SAMPLE_VALUE) {
            valid = add_values(&field, self->profile->values.items + index * columns, columns, &values);
        } else if (field.number == TP_SAMPLE_LOCATION && field.type == TP_WIRE_VARINT) {
            TP_TRY(add_frame(reader, field.value, &worker->frames));
        } else {
            valid = field.number > TP_SAMPLE_LABEL;
        }
        if (!valid)
            tp_cursor_fail(&message);
    }
    if (message.failed)
        return tp_proto_malformed(reader, "message", bytes);
    if (values != columns)
        return tp_error_new(TP_ERR_MALFORMED, "it has %zu values for %zu sample types", values, columns);
    tp_sample *sample = &self->profile->samples.items[index];
    *sample = (tp_sample){(uint32_t)first_frame, (uint32_t)(worker->frames.count - first_frame), 0};
    TP_TRY(TP_CHECK_LIMIT(reader->builder->context, stack_depth, worker->frames.count - first_frame));
    return tp_strings_intern(&worker->label_runs, labels, &sample->labels);
}

static tp_error *decode_batch(void *shared, size_t number, unsigned worker_number)
{
    decoder *self = shared;
    tp_sample_batch *batch = &self->reader->batches.items[number];
    worker_state *worker = &self->workers[worker_number];
    batch->worker = worker_number;
    worker->frames.count = 0;
    TP_TRY_ALLOC(tp_vec_reserve(&worker->frames, batch->bytes.size + TP_SHORT_IDS_SLACK));

    size_t index = batch->first;
    tp_cursor top = tp_cursor_of(batch->bytes, false);
    for (tp_wire_field field = {0}; index < batch->first + batch->count;) {
        if (!tp_wire_next(&top, &field))
            return tp_error_new(TP_ERR_IO, "the file changed while it was being read");
        if (field.number != TP_PROTO_SAMPLE || field.type != TP_WIRE_BYTES)
            continue;
        tp_error *error = decode_sample(self, worker, field.bytes, index++);
        if (error)
            return tp_error_wrap(error, "sample %zu", index);
    }

    size_t first_frame = atomic_fetch_add(&self->frame_count, worker->frames.count);
    if (first_frame + worker->frames.count > self->profile->frames.capacity ||
        first_frame + worker->frames.count >= TP_NONE)
        return tp_error_new(TP_ERR_LIMIT, "the profile has more than 4 billion stack frames");
    memcpy(self->profile->frames.items + first_frame, worker->frames.items, worker->frames.count * sizeof(uint32_t));
    for (index = batch->first; index < batch->first + batch->count; index++)
        self->profile->samples.items[index].first_frame += (uint32_t)first_frame;
    return NULL;
}

typedef TP_VEC(tp_label) label_list;

static tp_error *read_label_set(const tp_proto_reader *reader, tp_str run, label_list *labels, uint32_t *set)
{
    labels->count = 0;
    tp_cursor fields = tp_cursor_of(tp_str_as_bytes(run), false);
    for (tp_wire_field field = {0}; tp_wire_next(&fields, &field);) {
        tp_wire_label wire = {0};
        tp_label label = {0};
        if (field.number != TP_SAMPLE_LABEL)
            continue;
        if (!tp_wire_read_integers(tp_str_as_bytes(run), field.bytes, &wire, sizeof wire))
            return tp_error_new(TP_ERR_MALFORMED, "a label is not valid profile.proto");
        TP_TRY(tp_proto_string(reader, wire.key, &label.key));
        TP_TRY(wire.text ? tp_proto_string(reader, wire.text, &label.text)
                         : tp_proto_string(reader, wire.unit, &label.unit));
        label.number = wire.text ? 0 : (int64_t)wire.number;
        // pprof: a label with no text, number or unit is dropped.
        if (label.text || label.number || label.unit)
            TP_TRY_ALLOC(tp_vec_push(labels, label));
    }
    return tp_builder_label_set(reader->builder, labels->items, labels->count, set);
}

static tp_error *settle_labels(const decoder *self, const tp_sample_batch *batch, label_list *scratch)
{
    worker_state *worker = &self->workers[batch->worker];
    TP_TRY_ALLOC(
        tp_vec_append(&worker->label_sets, NULL, tp_strings_count(&worker->label_runs) - worker->label_sets.count));
    for (size_t i = batch->first; i < batch->first + batch->count; i++) {
        uint32_t *labels = &self->profile->samples.items[i].labels, *known = &worker->label_sets.items[*labels];
        if (!*known) {
            uint32_t set = TP_NONE;
            tp_error *error = read_label_set(self->reader, tp_strings_get(&worker->label_runs, *labels), scratch, &set);
            if (error)
                return tp_error_wrap(error, "sample %zu", i + 1);
            *known = set + 2;
        }
        *labels = *known - 2;
    }
    return NULL;
}

tp_error *tp_proto_read_samples(tp_proto_reader *reader)
{
    tp_profile *profile = reader->builder->profile;
    size_t count = reader->sample_count, columns = profile->sample_types.count;
    if (!count)
        return NULL;
    if (!columns)
        return tp_error_new(TP_ERR_MALFORMED, "it has samples, but no sample types");
    if (columns > reader->sample_bytes / count || count >= TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "its %zu samples do not have a value for each of its %zu sample types",
                            count, columns);
    // A frame takes at least a byte. The part of the array that stays untouched costs no memory.
    TP_TRY_ALLOC(tp_vec_reserve(&profile->samples, count) && tp_vec_reserve(&profile->values, count * columns) &&
                 tp_vec_reserve(&profile->frames, reader->sample_bytes));

    tp_context context = *reader->builder->context;
    context.threads = tp_worker_count(&context, reader->batches.count / BATCHES_PER_THREAD);
    TP_CLEANUP(free_decoder) decoder self = {.reader = reader, .profile = profile, .worker_count = context.threads};
    self.decode_short_ids = reader->locations.others.count ? NULL : tp_find_short_ids_decoder();
    TP_TRY_ALLOC(self.workers = aligned_alloc(_Alignof(worker_state), self.worker_count * sizeof *self.workers));
    memset(self.workers, 0, self.worker_count * sizeof *self.workers);
    TP_TRY(tp_parallel_for(&context, reader->batches.count, decode_batch, &self));

    TP_AUTO_FREE label_list scratch = {0};
    for (size_t i = 0; i < reader->batches.count; i++)
        TP_TRY(settle_labels(&self, &reader->batches.items[i], &scratch));
    profile->samples.count = count;
    profile->values.count = count * columns;
    profile->frames.count = atomic_load(&self.frame_count);
    return NULL;
}
