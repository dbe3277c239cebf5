// SPDX-License-Identifier: Apache-2.0
// trace.c - keeps a trace's threads and processes by their ids.
#include "formats/chrome_trace/trace.h"

void tp_trace_free(tp_trace *trace)
{
    tp_json_frames_free(&trace->frames);
    tp_vec_free(&trace->threads);
    tp_index_free(&trace->threads_by_id);
    tp_strings_free(&trace->names);
    tp_vec_free(&trace->spans);
    tp_vec_free(&trace->pieces);
}

static bool same_id(tp_json_id a, tp_json_id b)
{
    return a.number == b.number && tp_str_equal(a.text, b.text);
}

static uint64_t hash_id(uint64_t hash, tp_json_id id)
{
    return id.text.size ? tp_hash_bytes(id.text.data, id.text.size, hash) : tp_hash_mix(hash, (uint64_t)id.number);
}

static tp_error *find_entry(tp_trace *trace, tp_trace_thread wanted, uint32_t *index)
{
    uint64_t hash = hash_id(hash_id(tp_hash_mix(0, wanted.process), wanted.pid), wanted.tid);
    tp_probe probe = tp_index_probe(&trace->threads_by_id, hash);
    while ((*index = tp_probe_next(&probe)) != TP_NONE) {
        const tp_trace_thread *known = &trace->threads.items[*index];
        if (known->process == wanted.process && same_id(known->pid, wanted.pid) && same_id(known->tid, wanted.tid))
            return NULL;
    }
    *index = (uint32_t)trace->threads.count;
    TP_TRY_ALLOC(*index < TP_NONE && tp_vec_push(&trace->threads, wanted) &&
                 tp_index_add(&trace->threads_by_id, hash, *index));
    return NULL;
}

tp_error *tp_trace_find_thread(tp_trace *trace, tp_json_id pid, tp_json_id tid, uint32_t *index)
{
    *index = trace->last_thread;
    if (*index && same_id(trace->threads.items[*index].tid, tid) && same_id(trace->threads.items[*index].pid, pid))
        return NULL;
    tp_trace_thread thread = {.pid = pid, .tid = tid, .counted_until = INT64_MIN};
    TP_TRY(find_entry(trace, (tp_trace_thread){.pid = pid, .process = TP_NONE}, &thread.process));
    TP_TRY(find_entry(trace, thread, index));
    trace->last_thread = *index;
    return NULL;
}

tp_error *tp_trace_add_thread(tp_trace *trace, uint32_t index, tp_labelled_thread *out)
{
    const tp_trace_thread *thread = &trace->threads.items[index];
    tp_json_thread named = {.pid = thread->pid,
                            .tid = thread->tid,
                            .process_name = trace->threads.items[thread->process].name,
                            .name = thread->name};
    return tp_json_add_thread(&trace->frames, named, out);
}
