// SPDX-License-Identifier: Apache-2.0
// ledger.c - makes a sample and an event of each entry.
#include "record/ledger.h"

#include "record/clock.h"

enum { SAMPLES, CPU, OFF_CPU, WALL, COLUMNS };

#define KIND(column, counter, what, is_lasting)                                                      \
    {                                                                                                \
        .value_column = (column), .sum_column = WALL, .count_column = (counter), .activity = (what), \
        .lasts = (is_lasting)                                                                        \
    }

static const tp_event_kind event_kinds[TP_ENTRY_KIND_COUNT] = {
    [TP_ENTRY_CPU_SAMPLE] = KIND(CPU, SAMPLES, TP_ACTIVITY_RUNNING, false),
    [TP_ENTRY_CPU_TIME] = KIND(CPU, TP_NONE, TP_ACTIVITY_RUNNING, true),
    [TP_ENTRY_BLOCKED] = KIND(OFF_CPU, TP_NONE, TP_ACTIVITY_BLOCKED, true),
    [TP_ENTRY_RUNNABLE] = KIND(OFF_CPU, TP_NONE, TP_ACTIVITY_RUNNABLE, true),
};

tp_error *tp_ledger_start(tp_ledger *ledger, tp_builder *builder)
{
    *ledger = (tp_ledger){.builder = builder, .wall_clock = tp_clock_read(CLOCK_REALTIME) - tp_now()};
    for (size_t i = 0; i < TP_MARK_COUNT; i++)
        ledger->marks[i] = TP_NONE;
    static const char *const types[COLUMNS] = {"samples", "cpu", "off_cpu", "wall"};
    for (size_t i = 0; i < COLUMNS; i++)
        TP_TRY(tp_builder_add_sample_type(builder, types[i], i == SAMPLES ? "count" : "nanoseconds"));
    for (size_t i = 0; i < TP_ENTRY_KIND_COUNT; i++)
        TP_TRY(tp_builder_event_kind(builder, event_kinds[i], &ledger->event_kinds[i]));
    tp_profile *profile = builder->profile;
    profile->period_type = profile->sample_types.items[CPU];
    profile->default_sample_type = profile->period_type.type;
    return tp_builder_string(builder, TP_STR(TP_WALL_CLOCK), &tp_builder_input(builder)->clock);
}

// A process goes by the name of its first thread.
static tp_error *name_processes(tp_profile *profile)
{
    TP_AUTO_FREE tp_map name_by_pid = {0};
    tp_thread *threads = profile->threads.items;
    for (size_t i = 0; i < profile->threads.count; i++)
        if (threads[i].tid == threads[i].pid)
            TP_TRY_ALLOC(tp_map_put(&name_by_pid, (uint64_t)threads[i].pid, threads[i].name));
    for (size_t i = 0; i < profile->threads.count; i++) {
        uint32_t name = tp_map_get(&name_by_pid, (uint64_t)threads[i].pid);
        threads[i].process_name = name == TP_NONE ? 0 : name;
    }
    return NULL;
}

tp_error *tp_ledger_finish(tp_ledger *ledger, tp_span recording, uint64_t period)
{
    tp_profile *profile = ledger->builder->profile;
    tp_input *input = tp_builder_input(ledger->builder);
    profile->time_nanos = input->time_nanos = (int64_t)(recording.start + ledger->wall_clock);
    profile->duration_nanos = input->duration_nanos = (int64_t)recording.nanos;
    profile->period = input->period = (int64_t)period;
    return name_processes(profile);
}

void tp_ledger_free(tp_ledger *ledger)
{
    tp_vec_free(&ledger->frames);
}

tp_error *tp_ledger_name_owner(tp_ledger *ledger, tp_entry_owner *owner, tp_str name)
{
    owner->thread = TP_NONE;
    for (size_t i = 0; i < TP_ENTRY_KIND_COUNT; i++)
        owner->labels[i] = TP_NONE;
    return tp_builder_string(ledger->builder, name, &owner->name);
}

tp_error *tp_ledger_mark(tp_ledger *ledger, tp_mark mark, uint32_t *location)
{
    static const char *const names[TP_MARK_COUNT] = {"[kernel]", "[unsampled]", "[truncated]"};
    if (ledger->marks[mark] == TP_NONE) {
        tp_function function = {0};
        tp_line line = {0};
        TP_TRY(tp_builder_string(ledger->builder, tp_str_of(names[mark]), &function.name));
        TP_TRY(tp_builder_function(ledger->builder, function, &line.function));
        tp_location nowhere = {.mapping = TP_NONE, .origin.region = TP_NONE};
        TP_TRY(tp_builder_add_location(ledger->builder, nowhere, &line, 1, &ledger->marks[mark]));
    }
    *location = ledger->marks[mark];
    return NULL;
}

static tp_error *introduce(tp_builder *builder, tp_entry_owner *owner, tp_entry_kind kind)
{
    tp_thread thread = {.pid = owner->pid, .tid = owner->tid, .name = owner->name};
    TP_TRY(tp_builder_thread(builder, thread, &owner->thread));
    static const char *const keys[] = {"comm", "pid", "tid", "state"};
    tp_label labels[] = {{.text = owner->name}, {.number = owner->pid}, {.number = owner->tid}, {0}};
    for (size_t i = 0; i < TP_COUNT_OF(keys); i++)
        TP_TRY(tp_builder_string(builder, tp_str_of(keys[i]), &labels[i].key));
    bool waits = event_kinds[kind].value_column == OFF_CPU;
    if (waits)
        TP_TRY(
            tp_builder_string(builder, tp_str_of(kind == TP_ENTRY_BLOCKED ? "blocked" : "runnable"), &labels[3].text));
    size_t first = owner->name ? 0 : 1;
    return tp_builder_label_set(builder, labels + first, 3 + waits - first, &owner->labels[kind]);
}

// Appends the stack to the ledger's frames, since adding a sample may move those of the profile.
static tp_error *enter(tp_ledger *ledger, tp_entry_owner *owner, tp_entry_kind kind, tp_span span, tp_stack stack,
                       uint32_t *sample)
{
    TP_TRY_ALLOC(tp_vec_append(&ledger->frames, stack.frames, stack.depth));
    if (owner->labels[kind] == TP_NONE)
        TP_TRY(introduce(ledger->builder, owner, kind));
    int64_t values[COLUMNS] = {[SAMPLES] = kind == TP_ENTRY_CPU_SAMPLE, [WALL] = (int64_t)span.nanos};
    values[event_kinds[kind].value_column] = (int64_t)span.nanos;
    tp_new_sample added = {
        .stack = ledger->frames.items, .depth = ledger->frames.count, .labels = owner->labels[kind], .values = values};
    uint32_t index;
    TP_TRY(tp_builder_sum_sample(ledger->builder, added, &index));
    if (sample)
        *sample = index;
    return tp_builder_add_event(ledger->builder, (tp_event){.time_nanos = (int64_t)(span.start + ledger->wall_clock),
                                                            .value = (int64_t)span.nanos,
                                                            .sample = index,
                                                            .thread = owner->thread,
                                                            .kind = ledger->event_kinds[kind]});
}

tp_error *tp_ledger_enter(tp_ledger *ledger, tp_entry_owner *owner, tp_entry_kind kind, tp_span span, tp_stack stack,
                          uint32_t *sample)
{
    ledger->frames.count = 0;
    return enter(ledger, owner, kind, span, stack, sample);
}

tp_error *tp_ledger_enter_marked(tp_ledger *ledger, tp_entry_owner *owner, tp_entry_kind kind, tp_span span,
                                 tp_mark mark, tp_stack callers)
{
    uint32_t leaf;
    TP_TRY(tp_ledger_mark(ledger, mark, &leaf));
    ledger->frames.count = 0;
    TP_TRY_ALLOC(tp_vec_push(&ledger->frames, leaf));
    return enter(ledger, owner, kind, span, callers, NULL);
}

tp_stack tp_ledger_stack(const tp_ledger *ledger, uint32_t sample)
{
    const tp_profile *profile = ledger->builder->profile;
    return (tp_stack){tp_sample_stack(profile, &profile->samples.items[sample]), profile->samples.items[sample].depth};
}
