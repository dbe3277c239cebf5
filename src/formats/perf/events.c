// SPDX-License-Identifier: Apache-2.0
// events.c - reads the attributes of events.
#include "formats/perf/events.h"

#include <inttypes.h>

#include "base/sort.h"
#include "formats/perf/naming.h"

enum { FIRST_ATTRIBUTE_SIZE = 64, BRANCH_SAMPLE_TYPE_OFFSET = 72 };

tp_cursor tp_perf_take_attribute(tp_cursor *c)
{
    tp_cursor ahead = *c;
    tp_cursor_u32(&ahead);
    uint32_t size = tp_cursor_u32(&ahead);
    return tp_cursor_take(c, size ? size : FIRST_ATTRIBUTE_SIZE);
}

tp_str tp_perf_take_text(tp_cursor *c, uint64_t size)
{
    tp_cursor field = tp_cursor_take(c, size);
    tp_str text = tp_bytes_as_str(tp_cursor_rest(&field));
    return tp_str_head(text, tp_str_find_byte(text, 0));
}

// A big-endian compiler fills a bit field from the top.
static bool has_flag(uint64_t flags, unsigned position, bool big_endian)
{
    return flags >> (big_endian ? 63 - position : position) & 1;
}

static bool parse_attribute(tp_cursor c, tp_perf_event *event)
{
    tp_cursor later = tp_cursor_at(tp_cursor_rest(&c), BRANCH_SAMPLE_TYPE_OFFSET, c.big_endian);
    *event = (tp_perf_event){.type = tp_cursor_u32(&c), .place = TP_NONE};
    tp_cursor_u32(&c); // its size
    event->config = tp_cursor_u64(&c);
    event->period = tp_cursor_u64(&c);
    event->sample_type = tp_cursor_u64(&c);
    event->read_format = tp_cursor_u64(&c);
    uint64_t flags = tp_cursor_u64(&c);
    event->inherit = has_flag(flags, PERF_FLAG_INHERIT, c.big_endian);
    event->exclude_user = has_flag(flags, PERF_FLAG_EXCLUDE_USER, c.big_endian);
    event->exclude_kernel = has_flag(flags, PERF_FLAG_EXCLUDE_KERNEL, c.big_endian);
    event->by_frequency = has_flag(flags, PERF_FLAG_FREQ, c.big_endian);
    event->sample_id_all = has_flag(flags, PERF_FLAG_SAMPLE_ID_ALL, c.big_endian);
    event->enable_on_exec = has_flag(flags, PERF_FLAG_ENABLE_ON_EXEC, c.big_endian);
    event->records_switches = has_flag(flags, PERF_FLAG_CONTEXT_SWITCH, c.big_endian);
    // The attributes of old kernels end before these, which then read as 0.
    event->branch_sample_type = tp_cursor_u64(&later);
    event->user_registers = tp_cursor_u64(&later);
    tp_cursor_u32(&later); // the size of the copy of the stack
    uint32_t clock = tp_cursor_u32(&later);
    event->uses_monotonic_clock = has_flag(flags, PERF_FLAG_USE_CLOCKID, c.big_endian) && clock == PERF_CLOCK_MONOTONIC;
    tp_cursor_skip(&later, 12); // the registers at an interrupt, and a watermark
    uint16_t max_stack = tp_cursor_u16(&later);
    event->max_stack = max_stack ? max_stack : PERF_USUAL_MAX_STACK;
    return !c.failed;
}

// For files that do not name their events. NULL without memory.
static const char *usual_name(tp_arena *arena, const tp_perf_event *event)
{
    static const char *const hardware[] = {
        "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
        "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
    static const char *const software[] = {"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
                                           "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
                                           "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    const char *modifier = event->exclude_kernel ? ":u" : event->exclude_user ? ":k" : "";
    uint32_t number = (uint32_t)event->config, kind_of_core = (uint32_t)(event->config >> 32);
    if (event->type == PERF_TYPE_HARDWARE && number < TP_COUNT_OF(hardware) && kind_of_core)
        return tp_arena_printf(arena, "cpu_%" PRIu32 "/%s%s/", kind_of_core, hardware[number], modifier);
    if (event->type == PERF_TYPE_HARDWARE && number < TP_COUNT_OF(hardware))
        return tp_arena_printf(arena, "%s%s", hardware[number], modifier);
    if (event->type == PERF_TYPE_SOFTWARE && event->config < TP_COUNT_OF(software))
        return tp_arena_printf(arena, "%s%s", software[event->config], modifier);
    if (event->type == PERF_TYPE_TRACEPOINT)
        return tp_arena_printf(arena, "tracepoint-%" PRIu64, event->config);
    if (event->type == PERF_TYPE_RAW)
        return tp_arena_printf(arena, "r%" PRIx64 "%s", event->config, modifier);
    return tp_arena_printf(arena, "event-%" PRIu32 "-%" PRIx64 "%s", event->type, event->config, modifier);
}

tp_error *tp_perf_events_add(tp_perf_events *events, tp_cursor attribute, tp_cursor ids)
{
    tp_perf_event event;
    if (!parse_attribute(attribute, &event) || ids.failed)
        return tp_error_new(TP_ERR_MALFORMED, "the attributes of event %zu are incomplete", events->all.count + 1);
    if (events->all.count == TP_PERF_MAX_EVENTS)
        return tp_error_new(TP_ERR_UNSUPPORTED, "more than %d events", TP_PERF_MAX_EVENTS);
    const char *name = usual_name(&events->names, &event);
    TP_TRY_ALLOC(name);
    event.name = tp_str_of(name);
    while (tp_cursor_left(&ids) >= sizeof(uint64_t))
        TP_TRY_ALLOC(tp_map_put(&events->by_id, tp_cursor_u64(&ids), (uint32_t)events->all.count));
    TP_TRY_ALLOC(tp_vec_push(&events->all, event));
    return NULL;
}

tp_error *tp_perf_events_rename(tp_perf_events *events, size_t event, tp_str name)
{
    if (event >= events->all.count || name.size == 0)
        return NULL;
    const char *copy = tp_arena_string(&events->names, name);
    TP_TRY_ALLOC(copy);
    events->all.items[event].name = (tp_str){copy, name.size};
    return NULL;
}

void tp_perf_events_free(tp_perf_events *events)
{
    tp_vec_free(&events->all);
    tp_map_free(&events->by_id);
    tp_arena_release(&events->names);
}

bool tp_perf_events_use_monotonic_clock(const tp_perf_events *events)
{
    return events->all.count && events->all.items[0].uses_monotonic_clock; // perf gives all events one clock
}

bool tp_perf_events_start_late(const tp_perf_events *events)
{
    bool follows_from_exec = false;
    for (size_t i = 0; i < events->all.count; i++) {
        if (events->all.items[i].enable_on_exec && !tp_perf_is_dummy(&events->all.items[i]))
            return false;
        follows_from_exec |= events->all.items[i].enable_on_exec;
    }
    return follows_from_exec;
}

uint64_t tp_perf_nominal_period(const tp_perf_event *event)
{
    if (!event->by_frequency)
        return TP_MIN(event->period, (uint64_t)INT64_MAX);
    return event->period && tp_perf_is_clock(event->name) ? 1000000000 / event->period : 0;
}
