// SPDX-License-Identifier: Apache-2.0
// naming.c - what perf.data and the text of perf script have in common.
#include "formats/perf/naming.h"

#include "base/buffer.h"
#include "object/demangle.h"

static bool is_modifier_list(tp_str text)
{
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        bool repeats = letter != 'p' && memchr(text.data, letter, i);
        if (!letter || repeats || !strchr("ukhIGHpPSDWebRX", letter))
            return false;
    }
    return true;
}

// The colon in sched:sched_switch introduces no modifiers.
static tp_str without_modifiers(tp_str name)
{
    size_t colon = tp_str_find_last_byte(name, ':');
    return colon > 0 && is_modifier_list(tp_str_skip(name, colon + 1)) ? tp_str_head(name, colon) : name;
}

static bool is_setting(tp_str term)
{
    tp_str_eat(&term, "no-");
    return term.size == 0 || tp_str_contains(term, "=") || tp_str_is(term, "inherit") || tp_str_is(term, "overwrite") ||
           tp_str_is(term, "percore") || tp_str_is(term, "aux-output");
}

// cpu-clock:u and cpu-clock/freq=99/ give cpu-clock; cpu/cycles,period=9/u gives cycles.
tp_str tp_perf_short_name(tp_str name)
{
    tp_str head, terms, first, rest;
    if (!tp_str_cut(name, "/", &head, &rest) || head.size == 0)
        return without_modifiers(name);
    tp_str_cut(rest, "/", &terms, &rest);
    tp_str_cut(terms, ",", &first, &rest);
    return without_modifiers(is_setting(first) ? head : first);
}

bool tp_perf_is_clock(tp_str event)
{
    tp_str name = tp_perf_short_name(event);
    return tp_str_is(name, "cpu-clock") || tp_str_is(name, "task-clock") || tp_perf_is_off_cpu(event);
}

bool tp_perf_is_off_cpu(tp_str event)
{
    return tp_str_is(tp_perf_short_name(event), "offcpu-time");
}

bool tp_perf_is_switch(tp_str event)
{
    static const char *const names[] = {"context-switches", "cs", "sched:sched_switch", NULL};
    return tp_str_is_any(tp_perf_short_name(event), names);
}

// Counts one more use of a name.
static tp_error *count_use(tp_builder *builder, tp_map *uses, tp_str name, uint32_t *count)
{
    tp_string_id id;
    TP_TRY(tp_builder_string(builder, name, &id));
    uint32_t before = tp_map_get(uses, id);
    *count = before == TP_NONE ? 1 : before + 1;
    TP_TRY_ALLOC(tp_map_put(uses, id, *count));
    return NULL;
}

static tp_error *add_column(tp_builder *builder, tp_str name, uint32_t use, const char *suffix, const char *unit)
{
    TP_AUTO_BUFFER type = {0};
    tp_put(&type, name);
    if (use > 1)
        tp_printf(&type, "#%u", use);
    tp_puts(&type, suffix);
    const char *text = tp_buffer_cstring(&type);
    TP_TRY(tp_buffer_finish(&type));
    return tp_builder_add_sample_type(builder, text, unit);
}

tp_error *tp_perf_name_columns(tp_builder *builder, const tp_str *events, size_t count)
{
    tp_profile *profile = builder->profile;
    TP_AUTO_FREE tp_map short_uses = {0};
    TP_AUTO_FREE tp_map uses = {0};
    uint32_t use;
    for (size_t i = 0; i < count; i++)
        TP_TRY(count_use(builder, &short_uses, tp_perf_short_name(events[i]), &use));

    profile->sample_types.count = 0;
    for (size_t i = 0; i < count; i++) {
        tp_str name = tp_perf_short_name(events[i]);
        if (tp_map_get(&short_uses, tp_strings_find(&profile->strings, name)) > 1)
            name = events[i];
        TP_TRY(count_use(builder, &uses, name, &use));
        TP_TRY(add_column(builder, name, use, "_sample", "count"));
        TP_TRY(add_column(builder, name, use, "_event", tp_perf_is_clock(events[i]) ? "nanoseconds" : "count"));
    }
    profile->period_type = profile->sample_types.items[TP_PERF_PERIOD_COLUMN];
    profile->default_sample_type = profile->period_type.type;
    return NULL;
}

tp_error *tp_perf_thread_labels(tp_builder *builder, tp_str comm, const int64_t *pid, const int64_t *tid,
                                uint32_t *label_set)
{
    tp_label labels[3] = {0};
    size_t count = 0;
    if (comm.size) {
        TP_TRY(tp_builder_string(builder, comm, &labels[count].text));
        TP_TRY(tp_builder_string(builder, TP_STR("comm"), &labels[count++].key));
    }
    if (pid) {
        labels[count].number = *pid;
        TP_TRY(tp_builder_string(builder, TP_STR("pid"), &labels[count++].key));
    }
    if (tid) {
        labels[count].number = *tid;
        TP_TRY(tp_builder_string(builder, TP_STR("tid"), &labels[count++].key));
    }
    return tp_builder_label_set(builder, labels, count, label_set);
}

tp_error *tp_perf_jit_function(tp_builder *builder, tp_str name, uint32_t *index)
{
    return tp_perf_jit_function_in_file(builder, name, TP_STR(""), index);
}

tp_error *tp_perf_jit_function_in_file(tp_builder *builder, tp_str name, tp_str file, uint32_t *index)
{
    tp_function function = {0};
    TP_TRY(tp_builder_string(builder, file, &function.file));
    TP_TRY(tp_builder_string(builder, name, &function.name));
    if (tp_looks_mangled(name))
        function.system_name = function.name;
    return tp_builder_function(builder, function, index);
}

void tp_perf_move_mapping_first(tp_profile *profile, uint32_t index)
{
    tp_mapping moved = profile->mappings.items[index];
    memmove(profile->mappings.items + 1, profile->mappings.items, index * sizeof moved);
    profile->mappings.items[0] = moved;
    for (size_t i = 0; i <= index; i++)
        profile->mappings.items[i].id = i + 1;
    for (size_t i = 0; i < profile->locations.count; i++) {
        uint32_t *mapping = &profile->locations.items[i].mapping;
        *mapping = *mapping == index ? 0 : *mapping + (*mapping < index);
    }
}
