// SPDX-License-Identifier: Apache-2.0
// idle.c - tells idle samples by the name of their leaf.
#include "analysis/idle.h"

// V8's name for an empty event loop, and the functions in which Linux lets a processor wait.
static const char *const idle_names[] = {
    "(idle)",
    "acpi_idle_do_entry",
    "acpi_processor_ffh_cstate_enter",
    "acpi_safe_halt",
    "arch_cpu_idle",
    "cpu_do_idle",
    "cpu_idle_poll",
    "cpuidle_enter_state",
    "default_idle",
    "default_idle_call",
    "intel_idle",
    "intel_idle_ibrs",
    "intel_idle_irq",
    "mwait_idle",
    "native_safe_halt",
    "poll_idle",
    "pv_native_safe_halt",
};

static bool is_idle_location(const tp_profile *profile, const tp_map *names, uint32_t index)
{
    const tp_location *location = &profile->locations.items[index];
    for (uint32_t i = 0; i < location->line_count; i++) {
        const tp_function *function =
            &profile->functions.items[profile->lines.items[location->first_line + i].function];
        if (tp_map_get(names, function->name) != TP_NONE)
            return true;
    }
    return false;
}

tp_error *tp_find_idle_samples(const tp_profile *profile, tp_arena *arena, const bool **out)
{
    TP_AUTO_FREE tp_map names = {0};
    for (size_t i = 0; i < TP_COUNT_OF(idle_names); i++) {
        tp_string_id name = tp_strings_find(&profile->strings, tp_str_of(idle_names[i]));
        TP_TRY_ALLOC(name == TP_NONE || tp_map_put(&names, name, 0));
    }
    *out = NULL;
    if (!names.count)
        return NULL;
    bool *is_idle = TP_NEW(arena, bool, profile->samples.count);
    TP_TRY_ALLOC(*out = is_idle);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        is_idle[i] = sample->depth && is_idle_location(profile, &names, tp_sample_stack(profile, sample)[0]);
    }
    return NULL;
}
