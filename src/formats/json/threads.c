// SPDX-License-Identifier: Apache-2.0
// threads.c - reads the ids of processes and threads, and adds a thread with its labels.
#include "formats/json/threads.h"

tp_json_id tp_json_read_id(tp_json_reader *json)
{
    if (tp_json_peek(json) != '"') {
        tp_json_number number = tp_json_read_number(json);
        return (tp_json_id){.number = number.integer, .has_number = number.is_integer};
    }
    tp_json_id id = {.text = tp_json_read_string(json)};
    tp_str rest = id.text;
    // samply writes "12.1" for what thread 12 became by exec.
    id.has_number = tp_str_eat_int(&rest, &id.number) && (!rest.size || rest.data[0] == '.');
    if (!id.has_number)
        id.number = 0;
    else if (!rest.size)
        id.text = TP_STR("");
    return id;
}

static tp_error *add_label(tp_builder *builder, const char *key, tp_label label, tp_labelled_thread *out)
{
    TP_TRY(tp_builder_string(builder, tp_str_of(key), &label.key));
    out->labels[out->label_count++] = label;
    return NULL;
}

static tp_str name_or_id(tp_str name, tp_json_id id)
{
    return name.size || id.has_number ? name : id.text;
}

tp_error *tp_json_add_thread(tp_json_frames *frames, tp_json_thread given, tp_labelled_thread *out)
{
    tp_builder *builder = frames->builder;
    *out = (tp_labelled_thread){0};
    // The builder tells threads apart by their ids, so one without an id gets a number that no system gives.
    bool is_numbered = given.tid.has_number && (given.pid.has_number || !given.pid.text.size);
    tp_thread thread = {.pid = given.pid.number,
                        .tid = is_numbered ? given.tid.number : -2 - (int64_t)builder->profile->threads.count};
    TP_TRY(tp_json_frames_string(frames, name_or_id(given.process_name, given.pid), &thread.process_name));
    TP_TRY(tp_json_frames_string(frames, name_or_id(given.name, given.tid), &thread.name));
    if (thread.process_name)
        TP_TRY(add_label(builder, "process", (tp_label){.text = thread.process_name}, out));
    if (thread.name)
        TP_TRY(add_label(builder, "thread", (tp_label){.text = thread.name}, out));
    if (given.pid.number)
        TP_TRY(add_label(builder, "pid", (tp_label){.number = given.pid.number}, out));
    if (given.tid.number)
        TP_TRY(add_label(builder, "tid", (tp_label){.number = given.tid.number}, out));
    TP_TRY(tp_builder_label_set(builder, out->labels, out->label_count, &out->label_set));
    return tp_builder_thread(builder, thread, &out->index);
}
