// SPDX-License-Identifier: Apache-2.0
// columns.c - lays out the sample types of a profile from perf.
#include "formats/perf/columns.h"

#include "base/buffer.h"

// The unit that counts an event on one kind of core, as in cpu_atom/cycles/P; or nothing.
static tp_str core_of(tp_str event)
{
    static const char *const prefixes[] = {"cpu_", "armv", "apple_", NULL};
    tp_str unit, rest;
    return tp_str_cut(event, "/", &unit, &rest) && tp_str_starts_with_any(unit, prefixes) ? unit : TP_STR("");
}

// Joins to an event the first free namesake on each other kind of core.
static tp_error *join_namesakes(tp_perf_columns *columns, tp_builder *builder, const tp_str *names, uint32_t first)
{
    tp_perf_event_columns *events = columns->events.items;
    TP_AUTO_FREE tp_map joined_cores = {0};
    tp_str name = tp_perf_short_name(names[first]);
    for (uint32_t i = first; i < columns->events.count; i++) {
        tp_str core_name = core_of(names[i]);
        if (events[i].sum_of != TP_NONE || !core_name.size || !tp_str_equal(tp_perf_short_name(names[i]), name))
            continue;
        tp_string_id core;
        TP_TRY(tp_builder_string(builder, core_name, &core));
        if (tp_map_get(&joined_cores, core) != TP_NONE)
            continue;
        TP_TRY_ALLOC(tp_map_put(&joined_cores, core, i));
        events[i].sum_of = first;
        events[i].core = core;
    }
    if (joined_cores.count == 1)
        events[first] = (tp_perf_event_columns){.sum_of = TP_NONE};
    return NULL;
}

// The event that tells best where threads ran: a clock, else cycles, else none, which gives `count`.
static size_t find_cpu_event(const tp_str *names, size_t count)
{
    static const char *const cycles[] = {"cycles", "cpu-cycles", "ref-cycles", NULL};
    for (size_t i = 0; i < count; i++)
        if (tp_perf_is_clock(names[i]) && !tp_perf_is_off_cpu(names[i]))
            return i;
    for (size_t i = 0; i < count; i++)
        if (tp_str_is_any(tp_perf_short_name(names[i]), cycles))
            return i;
    return count;
}

static tp_event_kind kind_of_pair(size_t pair)
{
    return (tp_event_kind){.value_column = (uint32_t)pair * TP_PERF_COLUMNS + TP_PERF_PERIOD_COLUMN,
                           .sum_column = TP_NONE,
                           .count_column = (uint32_t)pair * TP_PERF_COLUMNS + TP_PERF_COUNT_COLUMN,
                           .activity = TP_ACTIVITY_OTHER};
}

static tp_error *add_kinds_of_waiting(tp_perf_columns *columns, tp_builder *builder)
{
    tp_event_kind kind = {.value_column = columns->off_cpu,
                          .sum_column = columns->wall,
                          .count_column = TP_NONE,
                          .activity = TP_ACTIVITY_BLOCKED,
                          .lasts = true};
    TP_TRY(tp_builder_event_kind(builder, kind, &columns->blocked_kind));
    kind.activity = TP_ACTIVITY_RUNNABLE;
    return tp_builder_event_kind(builder, kind, &columns->runnable_kind);
}

static tp_error *add_kinds_of_events(tp_perf_columns *columns, tp_builder *builder, const tp_str *names,
                                     size_t cpu_event)
{
    tp_perf_event_columns *events = columns->events.items;
    size_t count = columns->events.count, next_pair = count;
    for (size_t i = 0; i < count; i++) {
        tp_perf_event_columns *event = &events[i];
        tp_event_kind kind = kind_of_pair(i);
        bool is_of_cpu = i == cpu_event || event->sum_of == cpu_event;
        bool is_only_sign_of_running = cpu_event == count && (i == 0 || event->sum_of == 0) &&
                                       !tp_perf_is_switch(names[i]) && !tp_perf_is_off_cpu(names[i]);
        if (is_of_cpu || is_only_sign_of_running)
            kind.activity = TP_ACTIVITY_RUNNING;
        if (is_of_cpu && tp_perf_is_clock(names[i]))
            kind.sum_column = columns->wall;
        else
            event->takes_running_time = is_of_cpu && columns->wall != TP_NONE;
        TP_TRY(tp_builder_event_kind(builder, kind, &event->kind));

        if (event->sum_of == i)
            TP_TRY(tp_builder_event_kind(builder, kind_of_pair(next_pair++), &event->sum_kind));
        else
            event->sum_kind = event->sum_of == TP_NONE ? TP_NONE : events[event->sum_of].sum_kind;
        tp_event_kind running = {.value_column = columns->wall,
                                 .sum_column = TP_NONE,
                                 .count_column = TP_NONE,
                                 .activity = TP_ACTIVITY_OTHER};
        if (event->takes_running_time)
            TP_TRY(tp_builder_event_kind(builder, running, &columns->running_kind));
    }
    return NULL;
}

tp_error *tp_perf_columns_lay_out(tp_perf_columns *columns, tp_builder *builder, const tp_str *events, size_t count,
                                  tp_perf_wait_timing timing)
{
    for (size_t i = 0; i < count; i++)
        TP_TRY_ALLOC(tp_vec_push(&columns->events, (tp_perf_event_columns){.sum_of = TP_NONE}));
    uint32_t pairs = (uint32_t)count;
    for (uint32_t i = 0; i < count; i++) {
        if (columns->events.items[i].sum_of == TP_NONE && core_of(events[i]).size)
            TP_TRY(join_namesakes(columns, builder, events, i));
        pairs += columns->events.items[i].sum_of == i;
    }
    size_t cpu_event = find_cpu_event(events, count);
    bool knows_cpu_time =
        cpu_event < count && (tp_perf_is_clock(events[cpu_event]) || timing == TP_PERF_WAITS_SWITCHED);
    columns->off_cpu = timing == TP_PERF_WAITS_UNTIMED ? TP_NONE : pairs * TP_PERF_COLUMNS;
    columns->wall = columns->off_cpu != TP_NONE && knows_cpu_time ? columns->off_cpu + 1 : TP_NONE;
    TP_TRY(tp_perf_columns_rename(columns, builder, events));
    TP_TRY(add_kinds_of_events(columns, builder, events, cpu_event));
    return columns->off_cpu == TP_NONE ? NULL : add_kinds_of_waiting(columns, builder);
}

// Each sample counts in just one type that ends in _sample, so that those add up. A sum's count ends in _samples.
static tp_error *mark_as_sum(tp_builder *builder, tp_value_type *count)
{
    TP_AUTO_BUFFER name = {0};
    tp_put(&name, tp_profile_string(builder->profile, count->type));
    tp_put_char(&name, 's');
    TP_TRY(tp_buffer_finish(&name));
    return tp_builder_string(builder, tp_buffer_str(&name), &count->type);
}

tp_error *tp_perf_columns_rename(const tp_perf_columns *columns, tp_builder *builder, const tp_str *events)
{
    TP_AUTO_FREE TP_VEC(tp_str) names = {0};
    TP_TRY_ALLOC(tp_vec_append(&names, events, columns->events.count));
    for (size_t i = 0; i < columns->events.count; i++)
        if (columns->events.items[i].sum_of == i)
            TP_TRY_ALLOC(tp_vec_push(&names, tp_perf_short_name(events[i])));
    TP_TRY(tp_perf_name_columns(builder, names.items, names.count));
    for (size_t pair = columns->events.count; pair < names.count; pair++)
        TP_TRY(mark_as_sum(builder, &builder->profile->sample_types.items[kind_of_pair(pair).count_column]));
    if (columns->off_cpu != TP_NONE)
        TP_TRY(tp_builder_add_sample_type(builder, "off_cpu", "nanoseconds"));
    return columns->wall == TP_NONE ? NULL : tp_builder_add_sample_type(builder, "wall", "nanoseconds");
}

static bool has_values(const tp_profile *profile, uint32_t column)
{
    for (size_t i = 0; i < profile->samples.count; i++)
        if (tp_sample_values(profile, i)[column])
            return true;
    return false;
}

static const tp_event_kind *widest_kind(const tp_profile *profile, const tp_perf_event_columns *event)
{
    return &profile->event_kinds.items[event->sum_kind == TP_NONE ? event->kind : event->sum_kind];
}

size_t tp_perf_columns_choose_default(const tp_perf_columns *columns, tp_profile *profile, const tp_str *events)
{
    size_t chosen = 0;
    while (chosen < columns->events.count &&
           !has_values(profile, widest_kind(profile, &columns->events.items[chosen])->count_column))
        chosen++;
    bool has_samples = chosen < columns->events.count;
    chosen = has_samples ? chosen : 0;
    const tp_event_kind *kind = widest_kind(profile, &columns->events.items[chosen]);
    uint32_t column = has_samples && !has_values(profile, kind->value_column) ? kind->count_column : kind->value_column;
    bool prefers_waits = !has_samples || tp_perf_is_switch(events[chosen]) || tp_perf_is_off_cpu(events[chosen]);
    if (prefers_waits && columns->off_cpu != TP_NONE && has_values(profile, columns->off_cpu))
        column = columns->off_cpu;
    profile->default_sample_type = profile->sample_types.items[column].type;
    // Profiles merge only if they have one period type, so that does not depend on the samples.
    profile->period_type = profile->sample_types.items[widest_kind(profile, &columns->events.items[0])->value_column];
    return chosen;
}

void tp_perf_columns_free(tp_perf_columns *columns)
{
    tp_vec_free(&columns->events);
}
